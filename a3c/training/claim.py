"""Keeps a second run out of a folder in which one is training."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from a3c.errors import InputError
from a3c.storage import Location
from a3c.storage.lease import Lease
from a3c.training.forks import undone_in_forks


@contextmanager
def claimed(location: Location) -> Iterator[None]:
    """By a lock, which ends with its process, or where there are no locks by a lease."""
    with ExitStack() as held:
        if not (_lock(location, held) if location.is_local else _lease(location, held)):
            raise InputError(f"Another run is training in {location}. Stop that one first.")
        yield


def _lock(location: Location, held: ExitStack) -> bool:
    os.makedirs(location.uri, exist_ok=True)
    try:
        import fcntl

        descriptor = os.open(location.uri, os.O_RDONLY)
        # A child with a copy of it would keep the lock after this process was killed.
        held.enter_context(undone_in_forks()).callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except ImportError, OSError:
        # Windows and some network file systems cannot lock a folder.
        return _lease(location, held)
    return True


def _lease(location: Location, held: ExitStack) -> bool:
    lease = Lease(location)
    if taken := lease.take():
        held.callback(lease.release)
    return taken
