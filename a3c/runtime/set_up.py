"""What a worker does first, so that a user's code finds there what it would in a new Python."""

import importlib
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from types import ModuleType
from typing import Any
from unittest.mock import patch

from a3c import user_code
from a3c.runtime.main_program import COMMON_PACKAGES, SCRIPT_MODULE, MainProgram
from a3c.runtime.parcel import Parcel, Program
from a3c.user_code import SourceFile

# With these alone, as for Gymnasium's environments, none of the user's code is needed.
_OURS = COMMON_PACKAGES | {"ale_py", "cloudpickle", "pandas", "pyarrow", "pydantic"}


@dataclass(frozen=True)
class SetUp:
    arguments: list[str] = field(default_factory=list)
    has_main: bool = False
    script: SourceFile | None = None
    package: str | None = None  # the script's, if it was run by `python -m`
    imports: tuple[str, ...] = ()  # of a main program, which a node may not need and may lack
    # In the order in which they were loaded: files with their text, and modules by name.
    code: tuple[SourceFile | str, ...] = ()
    # Each holds a function that repeats something which the main program has done.
    steps: tuple[Parcel, ...] = ()

    def run(self, find: Callable[[str], str]) -> None:
        """`find` gives this node's path for one of the sender's."""
        global _received
        sys.argv = list(self.arguments)
        if self.has_main and not (_received and _received.has_main):
            self._start_main(find)
        for name in self.imports:
            with suppress(ModuleNotFoundError):
                importlib.import_module(name)
        for code in self.code:
            if isinstance(code, str):
                importlib.import_module(code)
            else:
                user_code.sent[code.path] = user_code.run_file(code._replace(path=find(code.path)))
        for step in self.steps:
            with suppress(ModuleNotFoundError):
                step.open(find)()
        _received = self

    def _start_main(self, find: Callable[[str], str]) -> None:
        if not self.script:
            sys.modules["__main__"] = ModuleType("__main__")
            return
        # The script may start Ray outside its guard, and a worker has one already.
        with patch("ray.init"):
            script = self.script._replace(path=find(self.script.path))
            user_code.run_file(script, self.package, also_as="__main__")


# A trial passes this on to its own workers.
_received: SetUp | None = None


def is_set_up() -> bool:
    return _received is not None


def set_up_for(modules: set[str], main: Program, copied: str | None) -> SetUp | None:
    """For objects that need these modules. None if no code of the user's is among them."""
    if all(name.partition(".")[0] in _OURS for name in modules):
        return None
    set_up = _received or SetUp(sys.argv)
    if program := main():
        steps = tuple(_packed(_steps(program), main, copied))
        modules = modules.union(*(step.modules for step in steps))
        package, imports = program.module.__package__, tuple(program.imports)
        set_up = SetUp(sys.argv, True, program.script, package, imports, steps=steps)
    loaded = [name for name in dict.fromkeys(user_code.imported.values()) if name in modules]
    known = {"__main__", SCRIPT_MODULE, *(getattr(code, "module", code) for code in set_up.code)}
    more = [user_code.file_of(name) or name for name in loaded if name not in known]
    return replace(set_up, code=(*set_up.code, *more))


def _steps(program: MainProgram) -> Iterator[Callable[[], object]]:
    for owner, name, value in program.values():
        yield partial(_assign, owner, name, value)
    if gymnasium := sys.modules.get("gymnasium"):
        by_name = []
        for spec in gymnasium.registry.values():
            if not isinstance(spec.entry_point, str):
                yield partial(_register, [spec])
            elif spec.entry_point.startswith("__main__:"):
                made_by = vars(program.module).get(spec.entry_point.partition(":")[2])
                yield partial(_register, [replace(spec, entry_point=made_by)])
            elif not spec.entry_point.startswith(("ale_py", "a3c.")):
                by_name.append(spec)
        yield partial(_register, by_name)
    if torch := sys.modules.get("torch"):
        if torch.get_default_dtype() != torch.float32:
            yield partial(torch.set_default_dtype, torch.get_default_dtype())
        if not torch.is_grad_enabled():
            yield partial(torch.set_grad_enabled, False)


def _packed(
    steps: Iterator[Callable[[], object]], program: Program, copied: str | None
) -> Iterator[Parcel]:
    for step in steps:
        # What cannot be pickled, such as an open file, belongs to this process.
        with suppress(Exception):
            yield Parcel(step, program, copied)


def _assign(owner: Any, name: str, value: Any) -> None:
    owner = sys.modules["__main__"] if owner is None else owner
    old = vars(owner).get(name)
    # In place, since other modules may have imported it by name.
    if type(old) is type(value) is dict:
        old.clear()
        old.update(value)
    elif type(old) is type(value) is list:
        old[:] = value
    else:
        setattr(owner, name, value)


def _register(specs: list[Any]) -> None:
    from gymnasium import registry

    # A package that is imported later registers its ids again.
    warnings.filterwarnings("ignore", ".*Overriding environment")
    for spec in specs:
        registry.setdefault(spec.id, spec)
