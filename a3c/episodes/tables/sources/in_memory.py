"""A pandas or Arrow table, or anything else that Arrow takes as one."""

import hashlib
from collections.abc import Mapping
from typing import Any

import pyarrow as pa

from a3c.episodes.tables.roles import assign_roles
from a3c.episodes.tables.sheet import Piece
from a3c.episodes.tables.sources.typed import leaf_names, typed_piece
from a3c.errors import InputError


def table_piece(source: str, table: Any, given: Mapping[str, str]) -> Piece:
    if hasattr(table, "reset_index"):
        table = _from_pandas(table)
    try:
        table = pa.table(table)
    except pa.ArrowException, TypeError, ValueError:
        raise InputError(
            f"A log is a path, a URI, or a pandas or Arrow table, not {type(table).__name__}."
        ) from None
    return typed_piece(source, table, assign_roles(source, leaf_names(table.schema), given))


def content_digest(table: pa.Table) -> str:
    digest = hashlib.sha256(str(table.schema).encode())
    for batch in table.to_batches(max_chunksize=1 << 18):
        digest.update(batch.serialize())
        # A serialised batch has a dictionary's positions, but not its texts.
        for cells in batch.columns:
            if pa.types.is_dictionary(cells.type):
                digest.update(pa.RecordBatch.from_arrays([cells.dictionary], [""]).serialize())
    return digest.hexdigest()


def _from_pandas(frame: Any) -> pa.Table:
    levels = [name for name in frame.index.names if name and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    columns = []
    for _, cells in frame.items():
        if len(cells) and getattr(cells.iloc[0], "ndim", 0) > 1:
            cells = cells.map(lambda array: array.tolist(), na_action="ignore")
        # The bins that `pandas.cut` makes are labels.
        if str(getattr(cells.dtype, "categories", cells).dtype).startswith("interval"):
            cells = cells.astype("string")
        try:
            columns.append(pa.array(cells, from_pandas=True))
        except pa.ArrowException, OverflowError:
            # Cells of mixed types are read as a spreadsheet's would be.
            columns.append(pa.array(cells.astype("string"), from_pandas=True))
    return pa.Table.from_arrays(columns, list(map(str, frame.columns)))
