"""The private Ray's temporary folders, which only this user can enter."""

import logging
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

from a3c.errors import InputError

logger = logging.getLogger(__name__)

# A socket's whole path may have 103 bytes, of which the folder and the longest name take 26.
_MOST_PARENT_BYTES = 77


def socket_folder() -> tempfile.TemporaryDirectory[str]:
    parent = _parent()
    fits = len(os.fsencode(parent)) <= _MOST_PARENT_BYTES
    return tempfile.TemporaryDirectory(prefix="a3c-", dir=parent if fits else "/tmp")


@contextmanager
def ray_folder() -> Iterator[str]:
    """For Ray's logs, which hold all that workers print. It is kept only after a failure."""
    folder, failed = tempfile.mkdtemp(prefix="a3c-ray-", dir=_parent()), False
    try:
        # One level down, because Ray opens the folder that it is given to everyone.
        yield os.path.join(folder, "ray")
    except Exception as error:
        failed = not isinstance(error, InputError)
        raise
    finally:
        if failed:
            logger.warning("Ray's logs are kept in %s.", folder)
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _parent() -> str:
    parent = os.path.abspath(os.environ.get("RAY_TMPDIR") or tempfile.gettempdir())
    os.makedirs(parent, exist_ok=True)
    return parent
