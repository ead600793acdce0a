"""Opens any log: ours, a user's tables, RLlib's files or a Minari data set."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Any

from a3c.episodes.format import HEADER_FILE, read_description
from a3c.episodes.log import Log
from a3c.episodes.manifest import LOST, list_parts, single_part
from a3c.episodes.tables.roles import check_roles
from a3c.errors import InputError
from a3c.storage import Location, StoredFile

if TYPE_CHECKING:
    from a3c.episodes.tables.sheet import Sheet

RUN_LOG = "episodes"
_TABLE = "the table"
_MINARI_FILE = re.compile(r"(data/)?(main_data\.hdf5|0/metadata\.json)")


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
    columns, missing = check_roles(columns or {}), dict(missing or {})
    if not isinstance(source, str | os.PathLike | Location):
        return _open_table(source, columns, missing)
    place = Location.of(source)
    single = place.as_file()
    if not single and (place / RUN_LOG / HEADER_FILE).exists():
        place = place / RUN_LOG
    folder, files = (place.parent, [single]) if single else (place, place.files())
    if not files:
        raise InputError(
            f"There is no log at {place}. Give a file, a folder or a run that recorded."
        )
    names = [file.name for file in files]
    if single and single.name == HEADER_FILE:
        return open_log(folder, columns, missing)
    ours = HEADER_FILE in names or (place.name.endswith(".parquet") and _has_header(folder))
    minari = next(filter(None, map(_MINARI_FILE.fullmatch, names)), None)
    if not ours and not minari:
        return _open_files(place, folder, files, columns, missing)
    if minari and not ours:
        if missing or columns.keys() - {"observation"}:
            raise InputError(
                f"{place} is a Minari data set. Of --column and --missing it takes only "
                "--column observation=a,b, which joins those parts of its observations."
            )
        data = folder / "data" if minari[1] else folder
        return _open_minari(place, data, columns.get("observation"))
    if columns == {"probability": ""} and not missing:
        whole = _open_native(place, folder, files)
        read = partial(_without_probabilities, whole.read)
        return LogSource(whole.name, _digest(whole.fingerprint, columns), read)
    if columns or missing:
        raise InputError(f"{place} names its own columns. Leave out --column and --missing.")
    return _open_native(place, folder, files)


def _has_header(folder: Location) -> bool:
    return (folder / HEADER_FILE).exists()


def _open_native(place: Location, folder: Location, files: list[StoredFile]) -> LogSource:
    from a3c.episodes.native import read_native

    description = read_description(folder)
    names = {file.name for file in files}
    parts = list_parts(folder, names) if place == folder else [single_part(place)]
    if not parts:
        raise InputError(f"The log {place} has no finished episode yet.")
    notes = [
        f"The episodes of {name} are not read." for name in sorted(names) if name.endswith(LOST)
    ]
    if place != folder:
        notes.append("One part alone may favour short or long episodes. The whole log does not.")
    read = partial(read_native, place, description, parts, notes)
    stored = [file for file in files if file.name.endswith(".parquet")]
    cutoffs = [part.cutoff for part in parts]
    return LogSource(str(place), _digest(description, stored, cutoffs), read)


def _without_probabilities(read: Callable[[], Log]) -> Log:
    log = read()
    header = replace(log.header, min_probability=None)
    return replace(
        log, header=header, log_probabilities=None, distributions=None, distribution_of_row=None
    )


def _open_minari(place: Location, data: Location, wanted: str | None) -> LogSource:
    from a3c.episodes.minari import read_minari

    files = data.files()
    read = partial(read_minari, str(place), data, [file.name for file in files], wanted)
    return LogSource(str(place), _digest(files, wanted), read)


def _open_files(
    place: Location,
    folder: Location,
    files: list[StoredFile],
    columns: dict[str, str],
    missing: dict[str, str],
) -> LogSource:
    from a3c.episodes.tables.sources.files import list_tables, read_files

    if {"run.json", "settings.yaml"} <= {file.name for file in files}:
        raise InputError(f"{place} is a run that kept no log. Train with --record, or a3c collect.")
    if logs := [file.name for file in files if file.name.endswith(f"/{HEADER_FILE}")]:
        raise InputError(
            f"{place} is a folder of logs. Give one of them, such as {(folder / logs[0]).parent}."
        )
    listing = list_tables(place, folder, files)
    read = partial(_build, read_files, str(place), listing, columns, missing)
    return LogSource(str(place), _digest(list(listing.tables), columns, missing), read)


def _open_table(table: Any, columns: dict[str, str], missing: dict[str, str]) -> LogSource:
    from a3c.episodes.tables.sheet import Sheet
    from a3c.episodes.tables.sources.in_memory import content_digest, table_piece

    piece = table_piece(_TABLE, table, columns)
    read = partial(_build, Sheet, _TABLE, [piece], missing)
    return LogSource(_TABLE, _digest(content_digest(piece.table), columns, missing), read)


def _build(read_sheet: Callable[..., Sheet], *arguments: Any) -> Log:
    from a3c.episodes.tables.build import build_log

    return build_log(read_sheet(*arguments))


def _digest(*contents: Any) -> str:
    return hashlib.sha256(repr(contents).encode()).hexdigest()[:16]
