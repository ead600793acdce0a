"""Runs one function two ways: compiled by numba, or as Python for learners written in Python."""

import functools
import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload, overload_method

T = TypeVar("T")


def source_digest(folder: Path) -> str:
    sources = (file.read_bytes() for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:12]


# Taken on import: a later edit must not lend its name to the code that is running.
SOURCE_DIGEST = source_digest(Path(__file__).parent)


@functools.cache
def compiled(function: Callable[..., Any], variant: str = "") -> Callable[..., Any]:
    """`function`, compiled and kept on disk. It must allocate nothing.

    numba notices an edit only in the function's own file, so the cache is named after all of this
    package's source. Each `variant` (one for each set of argument types) has a name of its own,
    so that two workers never add to one cache index at once.
    """
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    copy.__qualname__ = f"{function.__name__}_{variant}_{SOURCE_DIGEST}"
    # Counting references to arrays would take longer than the replay itself.
    options: Any = {"cache": True, "_nrt": False, "error_model": "numpy"}
    return numba.njit(**options)(copy)


def compile_methods(*classes: type) -> None:
    """Let compiled code call the methods of these named tuples. A jitclass cannot be cached."""
    methods = {
        name: method
        for kind in classes
        for name, method in vars(kind).items()
        if isinstance(method, FunctionType) and not name.startswith("_")
    }
    for name, method in methods.items():
        overload_method(types.BaseNamedTuple, name, strict=False)(_finder(method))  # type: ignore[call-arg]


def _finder(method: FunctionType) -> Callable[..., Any]:
    """numba takes the parameters from this, so methods of one name must have the same ones."""

    @functools.wraps(method)
    def find(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, method.__name__, None)

    return find


def read_only(value: T) -> T:
    """Arrays from Ray's object store are read-only, which numba takes for another type."""
    return _map_arrays(value, _read_only_view)


def _read_only_view(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def interpreted(value: T) -> T:
    """Python indexes a memoryview several times faster than an array, and gets plain numbers."""
    return _map_arrays(value, memoryview)


def _map_arrays(value: Any, change: Callable[[Any], Any]) -> Any:
    if isinstance(value, tuple):
        return type(value)(*(_map_arrays(field, change) for field in value))
    return change(value) if isinstance(value, np.ndarray) else value


class BufferedRandom:
    """The numbers of `rng.random()`, in the same order, at a tenth of the cost in Python."""

    def __init__(self, rng: np.random.Generator) -> None:
        blocks = (rng.random(1024).tolist() for _ in itertools.count())
        self.random = itertools.chain.from_iterable(blocks).__next__


def prefetch(columns: tuple[np.ndarray, ...], order: np.ndarray, first: int, last: int) -> None:
    """Start fetching rows `order[first:last]` from memory. Only compiled code gains by it."""


@overload(prefetch, strict=False)
def _prefetch(*_: Any) -> Callable[..., None]:
    def fetch(columns: Any, order: Any, first: Any, last: Any) -> None:
        for position in range(first, last):
            _touch(columns, order[position])  # type: ignore[call-arg]

    return fetch


@intrinsic
def _touch(_: Any, columns: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> None:
        word, pointer = ir.IntType(32), cgutils.voidptr_t
        shape = ir.FunctionType(ir.VoidType(), [pointer, word, word, word])
        hint = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        for kind, column in zip(columns, cgutils.unpack_tuple(builder, arguments[0]), strict=True):
            data = context.make_array(kind)(context, builder, column).data
            address = builder.bitcast(builder.gep(data, [arguments[1]]), pointer)
            builder.call(hint, [address, word(0), word(2), word(1)])

    return types.void(columns, row), generate
