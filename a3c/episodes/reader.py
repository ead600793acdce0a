"""Opens any log: ours, a user's tables, RLlib's files or a Minari data set."""

import hashlib
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from a3c.episodes.format import HEADER_FILE, read_description
from a3c.episodes.log import Log
from a3c.errors import InputError
from a3c.storage import Location, StoredFile

RUN_LOG = "episodes"


@dataclass(frozen=True)
class LogSource:
    """A log as it was when it was opened. It is cheap to send to a task, which reads it there."""

    name: str
    fingerprint: str
    read: Callable[[], Log]


def read_log(
    source: Any, columns: Mapping[str, str] | None = None, missing: Mapping[str, str] | None = None
) -> Log:
    return open_log(source, columns, missing).read()


def open_log(
    source: Any, columns: Mapping[str, str] | None = None, missing: Mapping[str, str] | None = None
) -> LogSource:
    """`source` is a path, a URI, a run that recorded, or a pandas or Arrow table."""
    if isinstance(source, LogSource):
        return source
    place = Location.of(source)
    single = place.as_file()
    folder, files = (place.parent, [single]) if single else (place, place.files())
    names = {file.name for file in files}
    if f"{RUN_LOG}/{HEADER_FILE}" in names:
        return open_log(place / RUN_LOG, columns, missing)
    if not files:
        raise InputError(f"There is no log at {place}.")
    return _open_native(place, folder, files)


def _open_native(place: Location, folder: Location, files: list[StoredFile]) -> LogSource:
    from a3c.episodes.native import read_native

    description = read_description(folder)
    parts = [file for file in files if file.name.endswith(".parquet")]
    if not parts:
        raise InputError(f"The log {place} has no finished episode yet.")
    read = partial(read_native, place, description, [folder / part.name for part in parts])
    return LogSource(str(place), _digest(description, parts), read)


def _digest(*contents: Any) -> str:
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]
