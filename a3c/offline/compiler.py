"""All that touches numba. Compiled functions are kept on disk, where it can be written."""

import functools
import hashlib
from collections.abc import Callable
from contextlib import suppress
from types import FunctionType
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic, overload, overload_method, register_jitable

from a3c.offline.jit import JITABLE, SOURCE_DIGEST, prefetch

_method_names: set[str] = set()


def compile_for(
    function: Callable[..., Any], examples: tuple[Any, ...], allocates: bool
) -> Callable[..., Any]:
    while JITABLE:
        code = JITABLE.pop()
        (_register_methods if isinstance(code, type) else register_jitable)(code)
    signature = tuple(map(numba.typeof, examples))
    dispatcher = _dispatcher(function, signature, allocates)
    # If the disk is full, the function is compiled all the same, and the next line finds it.
    with suppress(OSError):
        dispatcher.compile(signature)
    # The entry point skips numba's look at the types, which can take longer than a short replay.
    return dispatcher.compile(signature)


@functools.cache
def _dispatcher(function: Callable[..., Any], signature: tuple[Any, ...], allocates: bool) -> Any:
    """numba notices an edit only in the function's own file, so the cache is named after all of
    this package's source. It is named after the signature too, so that two workers never add to
    one cache index at once."""
    copy = FunctionType(function.__code__, function.__globals__, function.__name__)
    variant = hashlib.sha256(str(signature).encode()).hexdigest()[:8]
    copy.__qualname__ = f"{function.__name__}_{variant}_{SOURCE_DIGEST}"
    # Counting references to arrays would take longer than a tabular replay itself.
    options: Any = {"_nrt": allocates, "error_model": "numpy"}
    dispatcher = numba.njit(**options)(copy)
    # numba refuses if it can write neither beside the source nor in the user's home.
    with suppress(RuntimeError):
        dispatcher.enable_caching()
    return dispatcher


def _register_methods(named_tuple: type) -> None:
    """A jitclass would be plainer, but cannot be cached."""
    for name, method in vars(named_tuple).items():
        if isinstance(method, FunctionType) and name[0] != "_" and name not in _method_names:
            _method_names.add(name)
            overload_method(types.BaseNamedTuple, name, strict=False)(_finder(method))  # type: ignore[call-arg]


def _finder(method: FunctionType) -> Callable[..., Any]:
    """numba takes the parameters from this, so methods of one name must have the same ones."""

    @functools.wraps(method)
    def find(self: Any, *_: Any) -> Any:
        return getattr(self.instance_class, method.__name__, None)

    return find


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
