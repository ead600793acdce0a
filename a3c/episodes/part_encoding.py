"""Whole episodes as one Parquet file."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from a3c.episodes.arrow import to_arrow
from a3c.episodes.format import Leaf
from a3c.episodes.frames import Film

_COUNTERS = ("episode", "step", "weight_version")


@dataclass(frozen=True)
class Part:
    first_episode: int
    lengths: np.ndarray  # [episodes]
    rows: dict[str, np.ndarray]  # [steps, …] by column
    finals: dict[str, np.ndarray]  # [episodes, …] by column
    films: dict[Leaf, list[Film]]  # one an episode


def encode_part(part: Part) -> bytes:
    ends = np.cumsum(part.lengths, dtype=np.int32)
    episodes = np.arange(len(ends)) + part.first_episode
    columns = {
        "episode": to_arrow(np.repeat(episodes, part.lengths)),
        "step": to_arrow(
            np.arange(ends[-1], dtype=np.int32) - np.repeat(ends - part.lengths, part.lengths)
        ),
        **{name: to_arrow(values) for name, values in part.rows.items()},
        **{name: _on_last_rows(values, ends) for name, values in part.finals.items()},
    }
    fields = [pa.field(name, cells.type, name in part.finals) for name, cells in columns.items()]
    table = pa.Table.from_arrays(list(columns.values()), schema=pa.schema(fields))
    sink = pa.BufferOutputStream()
    if part.films:
        _write_with_images(sink, table, part)
    else:
        with _writer(sink, table.schema, "none") as writer:
            writer.write_table(table)
    return sink.getvalue().to_pybytes()


def _writer(sink: pa.NativeFile, schema: pa.Schema, compression: str) -> pq.ParquetWriter:
    # A small dictionary shrinks tabular logs, and is soon given up on columns of real numbers.
    # General compression would cost a fast worker more than all the rest of recording.
    counters = [name for name in _COUNTERS if name in schema.names]
    others = [field for field in schema if field.name not in counters and field.type != pa.binary()]
    return pq.ParquetWriter(
        sink,
        schema,
        compression=compression,
        use_dictionary=[
            f"{field.name}.list.element" if field.type.num_fields else field.name
            for field in others
        ],
        dictionary_pagesize_limit=8192,
        column_encoding=dict.fromkeys(counters, "DELTA_BINARY_PACKED"),
        write_statistics=False,
        write_page_checksum=True,
        write_batch_size=4096,
    )


def _on_last_rows(values: np.ndarray, ends: np.ndarray) -> pa.Array:
    """A column that is null except where an episode ends."""
    last = np.zeros(ends[-1], bool)
    last[ends - 1] = True
    present = pa.py_buffer(np.packbits(last, bitorder="little"))
    if values.ndim == 1:
        return to_arrow(values).take(
            pa.Array.from_buffers(
                pa.int32(), len(last), [present, pa.py_buffer(np.cumsum(last, dtype=np.int32) - 1)]
            )
        )
    offsets = np.zeros(len(last) + 1, np.int32)
    np.cumsum(last * np.int32(values[0].size), out=offsets[1:])
    flat = to_arrow(values.reshape(-1))
    buffers = [present, pa.py_buffer(offsets)]
    return pa.Array.from_buffers(pa.list_(flat.type), len(last), buffers, children=[flat])


def _write_with_images(sink: pa.NativeFile, table: pa.Table, part: Part) -> None:
    """No row group spans two episodes, so that a reader can fetch one episode alone."""
    schema = table.schema
    for leaf, films in part.films.items():
        schema = schema.append(pa.field(leaf.column, pa.binary(), nullable=False))
        if films[0].final is not None:
            schema = schema.append(pa.field(leaf.final_column, pa.binary()))
    row = 0
    with _writer(sink, schema, "zstd") as writer:
        for episode, end in enumerate(np.cumsum(part.lengths)):
            films = [of_leaf[episode] for of_leaf in part.films.values()]
            for groups in zip(*(film.groups() for film in films), strict=True):
                size = len(groups[0])
                columns = table.slice(row, size).columns
                row += size
                for film, cells in zip(films, groups, strict=True):
                    columns.append(cells)
                    if film.final is not None:
                        finals = [None] * (size - 1) + [film.final if row == end else None]
                        columns.append(pa.array(finals, pa.binary()))
                writer.write_table(pa.Table.from_arrays(columns, schema=schema))
