"""Tables whose cells have types: Parquet, Arrow, pandas, and RLlib's use of them."""

import hashlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from a3c.episodes.arrow import contiguous, to_numpy
from a3c.episodes.limits import MAX_NESTING, check_steps
from a3c.episodes.log import Log
from a3c.episodes.tables.build import build_log
from a3c.episodes.tables.cells import is_list
from a3c.episodes.tables.compact import BATCH_ROWS, compact_table
from a3c.episodes.tables.roles import Roles, assign_roles
from a3c.episodes.tables.sheet import Piece, Sheet, counted_from_one
from a3c.errors import InputError
from a3c.storage import Location

_PLAIN_RLLIB = (
    "Export plain columns: config.offline_data(output=…, output_write_episodes=False, "
    "output_compress_columns=[])"
)
# The magic number of an LZ4 frame, in base 64: RLlib's packed pickles begin with it.
_PACKED = "BCJNG"


def read_parquet(file: Location, given: Mapping[str, str]) -> Piece:
    try:
        with pa.OSFile(file.uri) if file.is_local else file.open() as stream:
            parquet = pq.ParquetFile(stream, page_checksum_verification=True)
            check_steps(str(file), parquet.metadata.num_rows)
            schema = parquet.schema_arrow
            if schema.names == ["item"]:
                raise InputError(f"{file} holds RLlib's serialised episodes. {_PLAIN_RLLIB}")
            # Tools that partition a table move the column into the folder's name: day=3/….
            folders = (name.partition("=") for name in file.uri.split("/")[:-1])
            constants = {
                key: value for key, _, value in folders if value and key not in schema.names
            }
            roles = assign_roles(str(file), [*_leaf_names(schema), *constants], given)
            wanted = [field.name for field in schema if set(_leaf_names([field])) & set(roles.used)]
            table = compact_table(
                pa.schema(map(schema.field, wanted)),
                parquet.iter_batches(BATCH_ROWS, columns=wanted),
            )
    except (pa.ArrowException, OSError) as error:
        raise InputError(
            f"{file} is damaged, or is not Parquet ({error}). Export it again."
        ) from None
    for name in constants.keys() & set(roles.used):
        table = table.append_column(name, pa.repeat(constants[name], len(table)))
    return typed_piece(str(file), table, roles)


def table_piece(source: str, table: Any, given: Mapping[str, str]) -> Piece:
    """From a pandas or Arrow table, or anything else that Arrow takes as one."""
    if hasattr(table, "reset_index"):
        table = _from_pandas(table)
    try:
        table = pa.table(table)
    except (pa.ArrowException, TypeError, ValueError):
        raise InputError(
            f"A log is a path, a URI, or a pandas or Arrow table, not {type(table).__name__}."
        ) from None
    return typed_piece(source, table, assign_roles(source, _leaf_names(table.schema), given))


def read_table(piece: Piece, missing: Mapping[str, str]) -> Log:
    return build_log(Sheet(piece.source, [piece], missing))


def content_digest(table: pa.Table) -> str:
    digest = hashlib.sha256(str(table.schema).encode())
    for batch in table.to_batches(max_chunksize=1 << 18):
        digest.update(batch.serialize())
    return digest.hexdigest()


def _from_pandas(frame: Any) -> pa.Table:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = []
    for _, cells in frame.items():
        if len(cells) and getattr(cells.iloc[0], "ndim", 0) > 1:
            cells = cells.map(lambda array: array.tolist(), na_action="ignore")
        try:
            columns.append(pa.array(cells, from_pandas=True))
        except (pa.ArrowException, OverflowError):
            # Cells of mixed types are read as a spreadsheet's would be.
            columns.append(pa.array(cells.astype("string"), from_pandas=True))
    return pa.Table.from_arrays(columns, list(map(str, frame.columns)))


def typed_piece(
    source: str, table: pa.Table, roles: Roles, line: Callable[[int], int] = counted_from_one
) -> Piece:
    table = _flattened(table).select(roles.used)
    table = pa.Table.from_arrays([_plain(cells) for cells in table.columns], roles.used)
    if roles.rllib and len(table):
        for name, cells in zip(roles.used, table.columns, strict=True):
            if _PACKED in str(cells[0].as_py())[:10]:
                raise InputError(
                    f"{source}, column '{name}' holds packed pickles, and unpacking them could "
                    f"run code. {_PLAIN_RLLIB}"
                )
        if is_list(table[roles.all("reward")[0]]):
            return _unbatched(source, table, roles, line)
    return Piece(source, table, roles, line)


def _unbatched(source: str, table: pa.Table, roles: Roles, line: Callable[[int], int]) -> Piece:
    """RLlib's older files have a batch of steps on each row."""
    batch_of_step = contiguous(table[roles.all("reward")[0]]).value_parent_indices()
    columns = []
    for name, cells in zip(roles.used, map(contiguous, table.columns), strict=True):
        if not is_list(cells) or not cells.value_parent_indices().equals(batch_of_step):
            raise InputError(f"{source}, column '{name}' does not have one value for each reward.")
        columns.append(cells.flatten())
    row_number = partial(_line_of_batch, line, to_numpy(batch_of_step))
    return Piece(source, pa.Table.from_arrays(columns, roles.used), roles, row_number)


def _line_of_batch(line: Callable[[int], int], batches: np.ndarray, step: int) -> int:
    return line(int(batches[step]))


def _flattened(table: pa.Table) -> pa.Table:
    for _ in range(MAX_NESTING):
        table = table.flatten()
    return table


def _leaf_names(fields: Any, prefix: str = "", depth: int = 0) -> list[str]:
    names = []
    for field in fields:
        if pa.types.is_struct(field.type) and depth < MAX_NESTING:
            names += _leaf_names(field.type, f"{prefix}{field.name}.", depth + 1)
        else:
            names.append(prefix + field.name)
    return names


def _plain(cells: pa.ChunkedArray) -> pa.ChunkedArray:
    """Without the wrappers that say nothing about the values."""
    kind = getattr(cells.type, "storage_type", cells.type)
    if pa.types.is_dictionary(kind) and kind != pa.dictionary(pa.int32(), pa.string()):
        kind = kind.value_type
    if pa.types.is_string_view(kind) or pa.types.is_large_string(kind):
        kind = pa.string()
    return cells.cast(kind)
