"""Pickling users' objects, and noting whose code they need."""

import io
import os
import pickle
import sys
from annotationlib import Format, get_annotations
from collections.abc import Callable
from operator import attrgetter
from pathlib import Path
from types import FunctionType
from typing import Any

import cloudpickle

from a3c import user_code
from a3c.envs import generators
from a3c.runtime.main_program import MainProgram
from a3c.storage.mounts import is_within

# Asked only where the user's code is among the contents.
Program = Callable[[], MainProgram | None]


class Parcel:
    def __init__(self, contents: Any, program: Program, copied: str | None) -> None:
        """Paths into the folder `copied` are marked, for `open` to find them elsewhere."""
        packed = io.BytesIO()
        packer = _Packer(packed, program, copied)
        packer.dump(contents)
        # The same pickler, so that these are the very objects within the contents.
        packer.dump((dict(packer.definitions), list(packer.generators)))
        self._pickled = packed.getvalue()
        # Those of its classes and functions, and those that its settings name.
        self.modules = packer.modules

    def open(self, find: Callable[[str], str]) -> Any:
        unpacker = _Unpacker(io.BytesIO(self._pickled), find)
        contents = unpacker.load()
        definitions, copies = unpacker.load()
        # multiprocessing looks a function up by its name.
        vars(sys.modules["__main__"]).update(definitions)
        generators.copied += copies
        return contents


class _Packer(cloudpickle.Pickler):
    def __init__(self, file: io.BytesIO, program: Program, copied: str | None) -> None:
        super().__init__(file)
        self._program, self._copied = program, copied
        self.modules: set[str] = set()
        self.definitions: dict[str, Any] = {}
        self.generators: list[Any] = []

    def persistent_id(self, value: Any) -> tuple[type, bytes] | None:
        if type(value) is str and (module := user_code.imported.get(value.rpartition(":")[0])):
            self.modules.add(module)
        if self._copied and (type(value) is str or isinstance(value, Path)):
            within = is_within(str(value), self._copied)
            return (type(value), os.fsencode(value)) if within else None
        return None

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, type | FunctionType):
            self.modules.add(str(value.__module__))
            if value.__module__ == "__main__":
                if (program := self._program()) and program.defines_again(value):
                    return _of_script, (value.__qualname__,)
                if vars(sys.modules["__main__"]).get(name := value.__qualname__) is value:
                    self.definitions[name] = value
            if isinstance(value, FunctionType):
                _settle_annotations(value)
        elif generators.is_generator(value):
            self.generators.append(value)
        return super().reducer_override(value)


class _Unpacker(pickle.Unpickler):
    def __init__(self, file: io.BytesIO, find: Callable[[str], str]) -> None:
        super().__init__(file)
        self._find = find

    def persistent_load(self, marked: tuple[type, bytes]) -> Any:
        kind, path = marked
        return kind(self._find(os.fsdecode(path)))


def _settle_annotations(function: FunctionType) -> None:
    """cloudpickle evaluates them, and fails on a name that only type checkers know."""
    try:
        get_annotations(function)
    except NameError:
        function.__annotations__ = get_annotations(function, format=Format.STRING)


def _of_script(name: str) -> Any:
    return attrgetter(name)(sys.modules["__main__"])
