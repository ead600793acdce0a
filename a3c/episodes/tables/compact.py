"""Text columns that repeat themselves, kept as dictionaries: a fraction of the memory."""

from collections.abc import Iterable, Sequence

import pyarrow as pa
import pyarrow.compute as pc

BATCH_ROWS = 1 << 18
_SAMPLED_ROWS = 1 << 14


def is_text(cells: pa.Array | pa.ChunkedArray) -> bool:
    return pa.types.is_string(cells.type) or pa.types.is_dictionary(cells.type)


def compact_table(schema: pa.Schema, batches: Iterable[pa.RecordBatch]) -> pa.Table:
    """Each batch is encoded as it arrives, so the plain text is never all in memory."""
    repetitive: list[int] | None = None
    kept = []
    for batch in batches:
        if repetitive is None:
            repetitive = [i for i, cells in enumerate(batch.columns) if _is_repetitive(cells)]
        # The others are copied, since one column of DuckDB's would keep its whole batch alive.
        columns = [
            cells.dictionary_encode() if i in repetitive else pa.concat_arrays([cells])
            for i, cells in enumerate(batch.columns)
        ]
        kept.append(pa.RecordBatch.from_arrays(columns, schema.names))
    return pa.Table.from_batches(kept) if kept else schema.empty_table()


def _is_repetitive(cells: pa.Array) -> bool:
    if not pa.types.is_string(cells.type) or len(cells) < _SAMPLED_ROWS:
        return False
    return len(pc.unique(cells.slice(0, _SAMPLED_ROWS))) < _SAMPLED_ROWS / 4


def concatenate(tables: Sequence[pa.Table]) -> pa.Table:
    """Where the files disagree on whether a column is a dictionary, it becomes one in all."""
    encoded = {
        field.name
        for table in tables
        for field in table.schema
        if hasattr(field.type, "index_type")
    }

    def aligned(table: pa.Table) -> pa.Table:
        columns = [
            cells.cast(pa.string()).dictionary_encode()
            if name in encoded and not pa.types.is_dictionary(cells.type)
            else cells
            for name, cells in zip(table.column_names, table.columns, strict=True)
        ]
        return pa.Table.from_arrays(columns, table.column_names)

    return pa.concat_tables(map(aligned, tables), promote_options="permissive")
