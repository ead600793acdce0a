"""Places for output, none of which overwrites anything."""

import os
import re
import secrets
import time
from pathlib import PurePath
from typing import Any

from a3c.errors import InputError
from a3c.runtime.project import is_temporary
from a3c.storage import Location


def new_folder(parent: str, target: Any) -> Location:
    """A name for output that the user gave no place for."""
    given = (
        os.fspath(target)
        if isinstance(target, str | os.PathLike)
        else getattr(target, "__name__", "")
    )
    name = re.sub(r"[^a-z0-9]+", "-", PurePath(given.rpartition(":")[2]).stem.lower()).strip("-")
    # Ray deletes a job's working folder when the job ends.
    folder = Location.of(f"~/{parent}" if is_temporary(Location.of(parent)) else parent)
    return folder / f"{name or 'env'}-{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def new_file(place: str | os.PathLike[str] | Location) -> Location:
    file = Location.of(place)
    if file.exists():
        raise InputError(f"{file} already exists. Remove it, or choose another name.")
    file.check_writable()
    return file
