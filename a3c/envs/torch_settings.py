"""torch's global settings, of which a user's simulator and a3c's networks each keep their own."""

import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple


class _Settings(NamedTuple):
    dtype: str = "torch.float32"
    device: str = "cpu"
    gradients: bool = True
    threads: int = 1


# The user's, while they are set aside.
_users: _Settings | None = None


@contextmanager
def standard_torch() -> Iterator[None]:
    """For a3c's networks in a process that has run the user's code, such as the caller's own."""
    global _users
    before, outermost = _current(), _users is None
    if outermost:
        _users = before
    _change(before, _Settings())
    try:
        yield
    finally:
        # With what a simulator has changed since, which it may do only once in a process.
        _change(_current(), _users if outermost else before)
        if outermost:
            _users = None


@contextmanager
def users_torch() -> Iterator[None]:
    """What is changed in here holds in here alone, now and the next time."""
    global _users
    ours = _current() or _Settings()
    _change(ours, _users)
    try:
        yield
    finally:
        theirs = _current()
        if _users or theirs != ours:
            _users = theirs
        _change(theirs, ours)


def as_user() -> AbstractContextManager[None]:
    """For code that may also run while nothing is set aside, and must then leave it so."""
    return users_torch() if _users else nullcontext()


def _current() -> _Settings | None:
    if not (torch := sys.modules.get("torch")):
        return None
    return _Settings(
        str(torch.get_default_dtype()),
        str(torch.get_default_device()),
        torch.is_grad_enabled(),
        torch.get_num_threads(),
    )


def _change(old: _Settings | None, new: _Settings | None) -> None:
    if not (old and new) or old == new:
        return
    torch = sys.modules["torch"]
    torch.set_default_dtype(getattr(torch, new.dtype.removeprefix("torch.")))
    torch.set_grad_enabled(new.gradients)
    torch.set_num_threads(new.threads)
    if new.device != old.device:
        # Naming even the CPU would put a hook in front of every call of torch.
        torch.set_default_device(None if new.device == "cpu" else new.device)
