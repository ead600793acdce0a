"""Users' classes and functions, named as `file.py:Name` or `module:Name`."""

import hashlib
import importlib
import importlib.util
import inspect
import os
import re
import sys
import sysconfig
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import dropwhile, takewhile
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

from a3c.credentials import redacted
from a3c.errors import InputError, suggest

_REFERENCE = re.compile(r"(?P<source>.+\.py|[A-Za-z_][\w.]*):(?P<name>[A-Za-z_][\w.]*)")

# Objects at hand, under the names that settings give them.
Code = Mapping[str, Any]

# The name of the module for each `file.py` or `module` that a reference has brought in.
imported: dict[str, str] = {}
# On a worker, the files that came with its work, by their paths on the sender's machine.
sent: dict[str, ModuleType] = {}
_importing: list[str] = []


class SourceFile(NamedTuple):
    """A file as it was read. Workers run this text, even if the file is edited or not there."""

    module: str
    path: str
    text: bytes


def signature(code: Callable[..., Any]) -> inspect.Signature:
    """Its annotations may name things that are imported only for type checkers."""
    return inspect.signature(code, annotation_format=Format.FORWARDREF)


def require_main_guard() -> None:
    """A script that trains as it is imported would do so again whenever its run is opened."""
    if _importing:
        raise InputError(
            f"{_importing[-1]} trains as soon as it is imported. Put that call under "
            '`if __name__ == "__main__":`.'
        )


def is_reference(text: str) -> bool:
    return _REFERENCE.fullmatch(text) is not None


def names_code(text: str) -> bool:
    """A reference, or the name given to an object that has none that can be imported."""
    return is_reference(text) or "<" in text


def find(name: str, at_hand: Code) -> Any:
    return at_hand[name] if name in at_hand else load(name)


def gather(names: Iterable[str], at_hand: Code) -> dict[str, Any]:
    return {name: find(name, at_hand) for name in names}


def absolute(reference: str) -> str:
    """The same reference, in a form that still holds in another working folder."""
    source, _, name = reference.rpartition(":")
    return f"{Path(source).expanduser().resolve()}:{name}" if source.endswith(".py") else reference


def name_of(code: Any) -> str:
    """The reference under which a class or function, given as an object, is stored."""
    named = code if hasattr(code, "__qualname__") else type(code)
    script = getattr(sys.modules["__main__"], "__file__", None)
    if named.__module__ == "__main__" and script:
        return absolute(f"{script}:{named.__qualname__}")
    source = getattr(sys.modules.get(named.__module__), "__a3c_source__", named.__module__)
    return f"{source}:{named.__qualname__}"


def source_digest(code: Any) -> str | None:
    """Changes when the file that defines this is edited. None if there is no such file."""
    file = getattr(sys.modules.get(getattr(code, "__module__", "")), "__file__", None)
    if not (file and Path(file).is_file()):
        return None
    return hashlib.sha256(Path(file).read_bytes()).hexdigest()[:16]


def is_installed(path: Path) -> bool:
    """Whether the file is Python's, a library's or a3c's, rather than the user's own."""
    folders = (sysconfig.get_path("stdlib"), sysconfig.get_path("scripts"), Path(__file__).parent)
    in_packages = {"site-packages", "dist-packages"} & set(path.parts)
    return bool(in_packages) or any(path.is_relative_to(folder) for folder in folders)


def require_trust(references: Sequence[str], trusted: bool, holder: str) -> None:
    """Stored data names code but never runs it unasked."""
    if references and not trusted:
        raise InputError(
            f"{holder} would import this code: {', '.join(references)}. "
            "If you trust it, add --trust-code (trust_code=True in Python)."
        )


def load(reference: str) -> Any:
    source, _, name = reference.rpartition(":")
    if "<" in name:
        raise InputError(
            f"{reference} has no name that can be imported. Pass it again from Python, in "
            'settings={…}: a3c.train takes an environment there as "target", and others take it '
            "as env=…. load_policy and export take encoder=… and policy=…"
        )
    try:
        found: Any = _import_file(source) if source.endswith(".py") else _import_module(source)
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cannot import {source}:\n{own_traceback(error)}") from error
    imported[absolute(reference).rpartition(":")[0]] = getattr(found, "__name__", source)
    for part in name.split("."):
        if not hasattr(found, part):
            public = [known for known in dir(found) if not known.startswith("_")]
            raise InputError(f"{source} has no '{name}'. {suggest(part, public)}")
        found = getattr(found, part)
    return found


def own_traceback(error: BaseException) -> str:
    """From the first frame that is neither a3c's nor the import machinery's."""
    report = traceback.TracebackException.from_exception(error)
    ours = (str(Path(__file__).parent) + os.sep, "<frozen", importlib.__file__)
    report.stack[:] = dropwhile(lambda frame: frame.filename.startswith(ours), report.stack)
    return redacted("".join(report.format()).rstrip())


def last_words(cause: str) -> str:
    """On one line, and without any traceback's frames, which are indented."""
    lines = cause.splitlines()
    after_frames = list(takewhile(lambda line: not line.startswith("  "), reversed(lines)))
    return " ".join(reversed(after_frames or lines[-1:]))


def _import_module(name: str) -> ModuleType:
    """Like `python -m`, this finds modules in the working folder too."""
    _search(Path.cwd())
    return importlib.import_module(name)


def _search(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_file(source: str) -> ModuleType:
    if source in sent:
        return sent[source]
    path = Path(source).expanduser().resolve()
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    script = getattr(sys.modules["__main__"], "__file__", None)
    if script and Path(script).resolve() == path:
        return sys.modules["__main__"]
    _search(path.parent)
    text = path.read_bytes()
    return run_file(SourceFile(_module_name(path, text), str(path), text))


def _module_name(path: Path, text: bytes) -> str:
    """The file's own if that is free, so that its neighbours and child processes can import it."""
    if known := file_of(path.stem):
        is_free = known.path == str(path)
    elif path.stem.isidentifier() and path.stem not in sys.modules:
        origin = getattr(importlib.util.find_spec(path.stem), "origin", None)
        is_free = origin is not None and Path(origin).resolve() == path
    else:
        is_free = False
    other = f"a3c_user_{hashlib.sha256(bytes(path) + text).hexdigest()[:12]}"
    return path.stem if is_free and other not in sys.modules else other


def file_of(module: str) -> SourceFile | None:
    return getattr(sys.modules.get(module), "__dict__", {}).get("__a3c_file__")


def run_file(file: SourceFile, package: str | None = None, also_as: str = "") -> ModuleType:
    """Once in a process, and again if the file has been edited."""
    if file_of(file.module) == file:
        return sys.modules[file.module]
    # multiprocessing takes a main module with a spec for one that it can import by name.
    spec = None if also_as else importlib.util.spec_from_file_location(file.module, file.path)
    module = importlib.util.module_from_spec(spec) if spec else ModuleType(file.module)
    vars(module).update(
        __file__=file.path, __package__=package, __a3c_source__=file.path, __a3c_file__=file
    )
    sys.modules.update(dict.fromkeys(filter(None, (file.module, also_as)), module))
    _importing.append(file.path)
    try:
        exec(compile(file.text, file.path, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[file.module]
        raise
    finally:
        _importing.pop()
    return module
