"""Tools that partition a table move a column into the names of folders: day=3/…."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from urllib.parse import unquote

import pyarrow as pa

from a3c.episodes.tables.sheet import Piece
from a3c.errors import InputError

# The value of each such column on all the rows of one file. None is an empty cell.
Constants = Mapping[str, str | None]


def folder_constants(name: str) -> Constants:
    """`name` is the file's path within the log."""
    folders = name.split("/")[:-1]
    keys = dict.fromkeys(unquote(folder.partition("=")[0]) for folder in folders if "=" in folder)
    if not keys:
        return {}
    # Imported here, since it loads pandas.
    from pyarrow import dataset

    hive = dataset.HivePartitioning(pa.schema([(key, pa.string()) for key in keys]))
    try:
        return dataset.get_partition_keys(hive.parse(name))
    except pa.ArrowException as error:
        raise InputError(f"The folders of {name} cannot be read: {error}. Rename them.") from None


def with_names(stored: Collection[str], constants: Constants) -> list[str]:
    return [*stored, *(name for name in constants if name not in stored)]


def append_constants(table: pa.Table, constants: Constants, used: Collection[str]) -> pa.Table:
    for name, value in constants.items():
        if name in used and name not in table.column_names:
            table = table.append_column(name, pa.repeat(pa.scalar(value, pa.string()), len(table)))
    return table


def mark_scattered(piece: Piece, constants: Constants) -> Piece:
    """Partitioning by anything that changes within an episode takes its rows out of order."""
    scattered = set(constants).intersection(piece.roles.used) - set(piece.roles.all("episode"))
    return replace(piece, scattered=bool(scattered))
