"""Dates and times as text. Only their order matters."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from a3c.episodes.arrow import to_numpy
from a3c.episodes.tables.database import connect

_CLOCKS = ("%H:%M", "%H:%M:%S", "%H:%M:%S.%f", "%I:%M %p", "%I:%M:%S %p", "%H:%M:%S %z")
_NAMED_MONTHS = ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y", "%a %d %b %Y", "%A %B %d %Y")
# 1.2.2024, 1/2/2024 and "Feb 1, 2024" all become words with one space between them.
_WORDS = r"""regexp_replace(replace(replace(text, ',', ''), 'Sept ', 'Sep '),
    '^(\w+)[-./ ]+(\w+)[-./ ]+(\d+)', '\1 \2 \3')"""


def _formats(*days: str) -> list[str]:
    return [*days, *(f"{day} {clock}" for day in days for clock in _CLOCKS)]


def iso_times(cells: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    for zone in (None, "UTC"):
        try:
            cells.slice(0, 100).cast(pa.timestamp("ns", zone))
            return to_numpy(cells.cast(pa.timestamp("ns", zone)).cast(pa.int64()))
        except (pa.ArrowException, ValueError):
            continue
    return None


def read_times(texts: pa.Array) -> list[np.ndarray]:
    """Microseconds, NaN where unread, for each way of reading 01/02 that is not soon ruled out."""
    orders = ("%d %m %Y", "%m %d %Y")
    sample = texts[:: len(texts) // 1000 + 1]
    unread = [np.isnan(_read(sample, day)).sum() for day in orders]
    return [_read(texts, day) for day, n in zip(orders, unread, strict=True) if n == min(unread)]


def _read(texts: pa.Array, day: str) -> np.ndarray:
    def parsed(column: str, formats: Sequence[str]) -> str:
        return f"epoch_us(try_strptime({column}, {list(formats)}))"

    query = rf"""SELECT coalesce(
        CASE WHEN regexp_matches(text, '^\d{{4}}') THEN coalesce(
            epoch_us(try_cast(text AS TIMESTAMPTZ)), {parsed("words", _formats("%Y %m %d"))})
        ELSE coalesce(
            {parsed("words", _formats(day))},
            {parsed("words", _formats(*_NAMED_MONTHS))},
            {parsed("text", _CLOCKS)})
        END, 'nan'::DOUBLE) FROM (SELECT text, {_WORDS} AS words FROM texts)"""
    with connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        # In batches, which DuckDB shares out among its threads.
        batches = pa.Table.from_arrays([texts], ["text"]).to_batches(1 << 16)
        database.register("texts", pa.Table.from_batches(batches))
        return to_numpy(database.sql(query).to_arrow_table().column(0))
