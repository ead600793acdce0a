"""Users' objects on their way to another process, perhaps on another machine."""

import copy
import functools
import os
import socket
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from a3c.envs import generators
from a3c.envs.torch_settings import users_torch
from a3c.errors import InputError
from a3c.runtime.main_program import main_program
from a3c.runtime.parcel import Parcel
from a3c.runtime.set_up import is_set_up, set_up_for
from a3c.storage.mounts import is_within

if TYPE_CHECKING:
    from a3c.runtime.loan import Loan


class _Original(NamedTuple):
    """The folder that Ray's workers start in copies of."""

    folder: str
    node: str
    working_folder: str


_original: _Original | None = None


@contextmanager
def copies_of(folder: Path | None) -> Iterator[None]:
    """While Ray's workers start in copies of this folder, shipped paths into it lead there."""
    global _original
    _original = _Original(str(folder), this_node(), os.getcwd()) if folder else None
    try:
        yield
    finally:
        _original = None


def this_node() -> str:
    return sys.modules["ray"].get_runtime_context().get_node_id()


class Shipment:
    """An object that holds users' code, whose top level runs where it is unpacked.

    With a `loan`, its paths on this machine's disk work on other nodes too.
    """

    def __init__(self, contents: Any, loan: Loan | None = None) -> None:
        self._loan, self._original = loan, _original
        self._lender = this_node() if loan else None
        copied = _original.folder if _original else None
        self._folders = [os.path.abspath(folder) for folder in sys.path]
        program = functools.cache(lambda: None if is_set_up() else main_program())
        try:
            self._parcel = Parcel(contents, program, copied)
        except InputError:
            raise
        except Exception as error:
            raise InputError(
                f"Your code cannot be sent to the workers ({error}). Pass a class or a function "
                "that makes such things, rather than holds them, or use --workers 0."
            ) from None
        self._set_up = set_up_for(self._parcel.modules, program, copied)

    def emptied(self) -> Shipment:
        """One that readies a process for the same code, and holds None."""
        empty = copy.copy(self)
        empty._parcel = Parcel(None, lambda: None, None)
        return empty

    def unpack(self) -> Any:
        global _original
        if self._loan and self._lender != this_node():
            self._loan.borrow()
        # A trial's own workers need it too.
        _original = original = self._original
        if original and original.node == this_node():
            # The original also has the files that were left out of the copy.
            sys.path[:] = [original.folder if path == _copy() else path for path in sys.path]
            os.chdir(original.working_folder)
            original = None
        find = functools.partial(_in_copy, original.folder if original else None)
        sys.path += [path for path in map(find, self._folders) if path not in sys.path]
        generators.copied.clear()
        try:
            with users_torch():
                if self._set_up:
                    self._set_up.run(find)
                return self._parcel.open(find)
        except ModuleNotFoundError as error:
            raise InputError(
                f"Your code needs the module '{error.name}', which the node "
                f"{socket.gethostname()} lacks. Install it there, or send it: see docs/clusters.md."
            ) from None

    def close(self) -> None:
        if self._loan:
            self._loan.give_back()


@functools.cache
def _copy() -> str:
    """Where Ray started this worker."""
    return os.getcwd()


def _in_copy(copied: str | None, path: str) -> str:
    if not (copied and is_within(path, copied)):
        return path
    in_copy = _copy() + path.removeprefix(copied)
    return in_copy if os.path.exists(in_copy) else path
