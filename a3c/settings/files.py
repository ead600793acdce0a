"""Settings as text: YAML files and KEY=VALUE options."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from a3c import user_code
from a3c.credentials import without_secrets
from a3c.errors import InputError
from a3c.storage import Location

MAX_BYTES = 16 << 20
MAX_DEPTH = 64
MAX_VALUES = 5_000_000

_INT, _FLOAT, _DATE = (f"tag:yaml.org,2002:{name}" for name in ("int", "float", "timestamp"))
_DIGITS = r"\d[\d_]*"
# YAML 1.1 reads 1e-4 as text, 010 as 8 and 1:30 as 90. A decimal comma is taken only after a
# lone 0, since 1,000 and 64,64 mean other things.
_NUMBERS = {
    _INT: rf"[-+]?{_DIGITS}|0x[\da-fA-F]+",
    _FLOAT: rf"[-+]?(({_DIGITS}(\.[\d_]*)?|\.\d+|0,\d+)([eE][-+]?\d+)?|\.(inf|Inf|INF))|\.nan",
}


class _Loader(yaml.SafeLoader):
    def construct_decimal(self, node: yaml.ScalarNode) -> float:
        return self.construct_yaml_float(yaml.ScalarNode(_FLOAT, node.value.replace(",", ".")))

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(
                    None, None, f"'{key.value}' is set twice", key.start_mark
                )
            seen.add(key.value)
        return super().construct_mapping(node, deep)


class _Dumper(yaml.SafeDumper):
    """Quotes whatever text `_Loader` would take for a number."""


_Loader.yaml_implicit_resolvers = {
    first: [(tag, pattern) for tag, pattern in resolvers if tag not in (_INT, _FLOAT, _DATE)]
    for first, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
}
for _tag, _pattern in _NUMBERS.items():
    for _dialect in (_Loader, _Dumper):
        _dialect.add_implicit_resolver(_tag, re.compile(f"({_pattern})$"), list("-+.0123456789"))
_Loader.add_constructor(_INT, lambda _, node: int(node.value, 16 if "x" in node.value else 10))
_Loader.add_constructor(_FLOAT, _Loader.construct_decimal)


def read_settings(file: Location) -> dict[str, Any]:
    stored = file.as_file()
    if stored is None:
        raise InputError(f"There is no settings file {file}.")
    if stored.size > MAX_BYTES:
        raise InputError(f"{file} is larger than {MAX_BYTES >> 20} MiB, too large for settings.")
    values = _parse(file.read(), str(file))
    if not isinstance(values, dict):
        raise InputError(f"{file} must hold 'key: value' lines, with a space after the colon.")
    return _in_plain_spelling(values, file)


def settings_text(values: Mapping[str, Any]) -> bytes:
    return yaml.dump(dict(values), Dumper=_Dumper, sort_keys=False, allow_unicode=True).encode()


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`--set` options as a mapping. Values are YAML; dotted keys stay dotted."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{without_secrets(assignment)}'.")
        values[key.strip()] = _parse(text, f"The value in --set {key[:80]}=…")
    return values


def _parse(text: bytes | str, source: str) -> Any:
    too_deep = InputError(f"{source} is nested more than {MAX_DEPTH} levels deep.")
    try:
        documents = [found for found in yaml.load_all(text, _Loader) if found is not None]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{source}{line} is not valid YAML: {error.problem}. Write 'key: value', indent with "
            "spaces, and begin a title or a comment with #."
        ) from None
    except yaml.YAMLError:
        raise InputError(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, KeyError, AttributeError) as error:
        raise InputError(f"{source} has a value that does not fit its tag: {error}") from None
    except RecursionError:
        raise too_deep from None
    if len(documents) > 1:
        raise InputError(f"{source} holds {len(documents)} YAML documents. Keep one.")
    # Aliases let a small file stand for an endless or enormous value.
    level, count = documents, 0
    for _ in range(MAX_DEPTH + 1):
        holders = [value for value in level if isinstance(value, dict | list)]
        count += sum(map(len, holders))
        if count > MAX_VALUES:
            raise InputError(f"{source} expands to more than {MAX_VALUES:,} values.")
        level = [x for held in holders for x in (held.values() if isinstance(held, dict) else held)]
    if level:
        raise too_deep
    return documents[0] if documents else None


def _in_plain_spelling(values: dict[Any, Any], file: Location) -> dict[str, Any]:
    """`Learning Rate` is `learning_rate`. The arguments of a user's class keep their spelling."""
    algo = str(next((values[key] for key in values if str(key).lower() == "algo"), ""))
    plain: dict[str, Any] = {}
    for key, value in values.items():
        head, dot, rest = str(key).partition(".")
        name = re.sub(r"[ -]", "_", head.lower()) + dot + rest
        if ":" in algo and name != "algo":
            name = str(key)
        if name in plain:
            raise InputError(f"{file} sets '{name}' twice. Keep one.")
        plain[name] = value
    if re.fullmatch(r"[\w-]+", algo):
        plain["algo"] = algo.lower()
    return plain


def reference_in(file: Location, reference: str, trust_code: bool) -> str:
    """An algorithm that a file names is found from that file's folder, and needs trust."""
    if file.is_local and ".py:" in reference and not reference.startswith("/"):
        reference = str(file.parent / reference)
    user_code.require_trust([reference], trust_code, str(file))
    return reference
