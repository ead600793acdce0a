"""Which files of a folder are tables, and which reader takes each."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from a3c.episodes.limits import check_steps, check_text_size
from a3c.episodes.tables.sheet import Piece, Sheet
from a3c.episodes.tables.sources.delta import (
    DELTA_LOG,
    current_files,
    refuse_other_versioned_tables,
)
from a3c.episodes.tables.sources.partitions import Constants, folder_constants, mark_scattered
from a3c.episodes.tables.sources.staging import DECOMPRESSORS
from a3c.errors import InputError
from a3c.storage import Location, StoredFile

_PARQUET = (".parquet", ".pq", ".parq")
_JSON = (".jsonl", ".ndjson", ".json")
_DELIMITED = (".csv", ".tsv", ".tab")
_NOT_READ = (".xlsx", ".xls", ".ods", ".pkl", ".pickle", ".npz", ".npy", ".h5", ".hdf5", ".feather")


@dataclass(frozen=True)
class Listing:
    folder: Location
    tables: dict[StoredFile, Constants]  # in the order in which they are read
    others: list[str]  # the folder's files that are no tables
    is_delta: bool = False


def list_tables(place: Location, folder: Location, files: Sequence[StoredFile]) -> Listing:
    """`place` is the `folder`, or the one file in it that the user gave."""
    if place == folder:
        if any(file.name.startswith(f"{DELTA_LOG}/") for file in files):
            return Listing(folder, current_files(folder, files), [], is_delta=True)
        refuse_other_versioned_tables(folder, files)
    tables = _table_files(place, files, single=place != folder)
    others = sorted(file.name for file in set(files) - set(tables) if file.size)
    return Listing(folder, {file: folder_constants(file.name) for file in tables}, others)


def _suffix(name: str) -> str:
    path = PurePosixPath(name.lower())
    return PurePosixPath(path.stem).suffix if path.suffix in DECOMPRESSORS else path.suffix


def _table_files(place: Location, files: Sequence[StoredFile], single: bool) -> list[StoredFile]:
    """In the order in which a person would number them: part-2 before part-10."""
    if single and _suffix(place.name) in _NOT_READ:
        raise InputError(f"{place}: this kind of file is not read. Save it as CSV or Parquet.")
    tables = [
        file
        for file in files
        if single
        or (
            _suffix(file.name) in (*_PARQUET, *_JSON, *_DELIMITED)
            and not re.search(r"(^|/)(_|~\$)", file.name)
        )
    ]
    if not tables:
        raise InputError(f"There is no log in {place}: no CSV, TSV, Parquet or JSON Lines file.")
    kinds = {
        kind: file.name
        for file in tables
        for kind in (_PARQUET, _JSON, _DELIMITED)
        if _suffix(file.name) in kind
    }
    if len(kinds) > 1:
        raise InputError(
            f"{place} holds files of different formats ({', '.join(kinds.values())}), perhaps of "
            "the same rows. Give one file, or a folder with one format."
        )
    texts = (file for file in tables if _suffix(file.name) not in _PARQUET)
    check_text_size(str(place), sum(file.size for file in texts))
    return sorted(tables, key=lambda file: re.sub(r"\d+", lambda n: n[0].zfill(20), file.name))


def read_files(
    source: str, listing: Listing, columns: Mapping[str, str], missing: Mapping[str, str]
) -> Sheet:
    pieces, rows = [], 0
    for listed, constants in listing.tables.items():
        file = listing.folder / listed.name
        current = file.as_file()
        if current is None or current.size != listed.size:
            raise InputError(f"{file} changed while it was in use. Evaluate a copy of it.")
        if not current.size:
            raise InputError(f"{file} is empty.")
        piece = mark_scattered(_read_piece(file, columns, constants), constants)
        pieces.append(replace(piece, scattered=True) if listing.is_delta else piece)
        rows += len(pieces[-1].table)
        check_steps(source, rows)
    sheet = Sheet(source, pieces, missing)
    if others := listing.others:
        sheet.notes.append(f"{len(others):,} other files were not read, such as {others[0]}.")
    return sheet


def _read_piece(file: Location, columns: Mapping[str, str], constants: Constants) -> Piece:
    if _suffix(file.name) in _PARQUET:
        from a3c.episodes.tables.sources.parquet import read_parquet

        return read_parquet(file, columns, constants)
    if _suffix(file.name) in _JSON:
        from a3c.episodes.tables.sources.json_lines import read_json_lines

        return read_json_lines(file, columns, constants)
    from a3c.episodes.tables.sources.delimited import read_delimited

    return read_delimited(file, columns, constants)
