"""JSON Lines, or one JSON array of rows, through DuckDB's reader."""

import glob
import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from itertools import islice
from typing import Any

import duckdb
import pyarrow as pa

from a3c.episodes.limits import MAX_NESTING
from a3c.episodes.tables.database import cause, connect, identifier, literal
from a3c.episodes.tables.roles import assign_roles
from a3c.episodes.tables.sheet import Piece
from a3c.episodes.tables.sources.compact import batch_rows, compact_table
from a3c.episodes.tables.sources.partitions import Constants, append_constants, with_names
from a3c.episodes.tables.sources.staging import unpacked
from a3c.episodes.tables.sources.typed import typed_piece
from a3c.errors import InputError
from a3c.storage import Location

# RLlib writes a whole batch of steps on one line.
_OPTIONS = "hive_partitioning = false, maximum_object_size = 67108864"
# A mapping for an object, a list of one shape for a list, and anything else for a single value.
Shape = Any


def read_json_lines(file: Location, given: Mapping[str, str], constants: Constants) -> Piece:
    with unpacked(file) as path, connect() as database:
        source = f"{literal(glob.escape(str(path)))}, {_OPTIONS}"
        try:
            shapes = _shapes(database, source)
            leaves = [(leaf, key) for key in shapes for leaf in _leaves(key, shapes[key])]
            names = with_names([leaf for leaf, _ in leaves], constants)
            roles = assign_roles(str(file), names, given)
            used = set(roles.used)
            wanted = {key: shapes[key] for leaf, key in leaves if leaf in used}
            table = _read(database, source, wanted, batch_rows(len(used)))
        except duckdb.NotImplementedException as error:
            raise InputError(
                f"{file} has keys in a nested object that differ only in letter case. Rename one. "
                f"({cause(error).partition(', try')[0]})"
            ) from None
        except (duckdb.Error, OSError, RecursionError) as error:
            raise InputError(
                f"{file} is not JSON Lines, with one object of UTF-8 text on each line. "
                f"({cause(error).replace(str(path), file.name)})"
            ) from None
    table = append_constants(table, constants, used)
    return typed_piece(str(file), table, roles, partial(_line_number, file))


def _shapes(database: duckdb.DuckDBPyConnection, source: str) -> dict[str, Shape]:
    """From every row, or a key that first appears late would be dropped."""
    described = database.sql(
        f"""FROM read_json({source}, records = true, maximum_depth = {2 * MAX_NESTING},
        map_inference_threshold = -1, field_appearance_threshold = 0, sample_size = -1)"""
    )
    names = {name.lower() for name in described.columns}
    # DuckDB's names ignore letter case, so it calls R beside r "R_1". The true keys take longer.
    if any((copy := re.fullmatch(r"(.*)_\d+", name)) and copy[1] in names for name in names):
        query = f"SELECT json_group_structure(json) FROM read_json_objects({source})"
        return json.loads(database.sql(query).fetchall()[0][0])
    return dict(zip(described.columns, map(_shape, described.types), strict=True))


def _shape(kind: Any) -> Shape:
    if kind.id == "struct":
        return {field: _shape(child) for field, child in kind.children}
    return [_shape(kind.child)] if kind.id == "list" else None


def _read(
    database: duckdb.DuckDBPyConnection, source: str, shapes: dict[str, Shape], rows: int
) -> pa.Table:
    """Keys that differ only in letter case take a pass each."""
    columns: dict[str, pa.ChunkedArray] = {}
    while keys := {key.lower(): key for key in shapes if key not in columns}.values():
        types = ", ".join(f"{literal(key)}: {literal(_as_text(shapes[key]))}" for key in keys)
        query = database.sql(f"FROM read_json({source}, records = true, columns = {{{types}}})")
        batches = query.to_arrow_reader(rows)
        columns |= zip(keys, compact_table(batches.schema, batches).columns, strict=True)
    return pa.Table.from_arrays(list(columns.values()), list(columns))


def _leaves(name: str, shape: Shape) -> Iterator[str]:
    if not isinstance(shape, dict):
        yield name
        return
    for field, child in shape.items():
        yield from _leaves(f"{name}.{field}", child)


def _as_text(shape: Shape) -> str:
    """A type with text in every leaf: a guessed one would round or refuse later rows."""
    if isinstance(shape, list):
        return f"{_as_text(shape[0])}[]"
    if isinstance(shape, dict):
        fields = (f"{identifier(field)} {_as_text(child)}" for field, child in shape.items())
        return f"STRUCT({', '.join(fields)})"
    return "VARCHAR"


def _line_number(file: Location, row: int) -> int:
    with unpacked(file) as path, path.open("rb") as text:
        if text.read(100).lstrip().startswith(b"["):
            return row + 1
        text.seek(0)
        filled = (number for number, line in enumerate(text, start=1) if line.strip())
        return next(islice(filled, row, None), row + 1)
