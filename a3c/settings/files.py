"""Settings as text: YAML files and KEY=VALUE options."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import yaml

from a3c.errors import InputError
from a3c.storage import Location


class _Loader(yaml.SafeLoader):
    pass


# YAML 1.1 reads 1e-4 as text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?[\d.]+[eE][-+]?\d+$"), list("-+.0123456789")
)


def read_settings(file: Location) -> dict[str, Any]:
    try:
        values = yaml.load(file.read(), _Loader)
    except FileNotFoundError:
        raise InputError(f"There is no settings file {file}.") from None
    except yaml.YAMLError as error:
        raise InputError(f"{file} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise InputError(f"{file} must hold 'key: value' lines.")
    return values


def settings_text(values: Mapping[str, Any]) -> bytes:
    return yaml.safe_dump(dict(values), sort_keys=False, allow_unicode=True).encode()


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """`--set` options as a mapping. Values are YAML; dotted keys stay dotted."""
    values = {}
    for assignment in assignments:
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set takes KEY=VALUE, not '{assignment}'.")
        try:
            values[key.strip()] = yaml.load(text, _Loader)
        except yaml.YAMLError as error:
            raise InputError(f"Cannot read the value in --set {assignment}: {error}") from None
    return values
