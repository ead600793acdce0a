"""Runs one function two ways: compiled by numba, or as Python. Only the first imports numba."""

import hashlib
import itertools
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

JITABLE: list[Any] = []


def source_digest(folder: Path) -> str:
    sources = (file.read_bytes() for file in sorted(folder.rglob("*.py")))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:12]


# Taken on import: a later edit must not lend its name to the code that is running.
SOURCE_DIGEST = source_digest(Path(__file__).parent)


def jitable[T](code: T) -> T:
    """Lets compiled code call this function, or the methods of this named tuple."""
    JITABLE.append(code)
    return code


def compiled(
    function: Callable[..., Any], *examples: Any, allocates: bool = False
) -> Callable[..., Any]:
    """`function` for arguments of the very types of `examples`, which no call checks again."""
    from a3c.offline.compiler import compile_for

    return compile_for(function, examples, allocates)


def read_only[T](value: T) -> T:
    """Arrays from Ray's object store are read-only, which numba takes for another type."""
    return _map_arrays(value, _read_only_view)


def _read_only_view(array: np.ndarray) -> np.ndarray:
    view = array.view()
    view.flags.writeable = False
    return view


def interpreted[T](value: T) -> T:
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
