"""What a run holds that a child process of its environment must not inherit."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

_held: list[ExitStack] = []


@contextmanager
def undone_in_forks() -> Iterator[ExitStack]:
    """A stack that is closed on leaving, and also at once in any process forked meanwhile."""
    with ExitStack() as stack:
        _held.append(stack)
        stack.callback(_held.remove, stack)
        yield stack


def _undo() -> None:
    while _held:
        _held[-1].close()


if hasattr(os, "fork"):
    os.register_at_fork(after_in_child=_undo)
