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


def read_times(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Microseconds if 01/02 has the day first, and if it has the month first. NaN where unread."""

    def parsed(column: str, formats: Sequence[str]) -> str:
        return f"epoch_us(try_strptime({column}, {list(formats)}))"

    year_first = f"epoch_us(try_cast(text AS TIMESTAMPTZ)), {parsed('words', _formats('%Y %m %d'))}"
    either = f"{parsed('words', _formats(*_NAMED_MONTHS))}, {parsed('text', _CLOCKS)}"
    readings = [
        rf"""coalesce(CASE WHEN regexp_matches(text, '^\d{{4}}') THEN coalesce({year_first})
            ELSE coalesce({parsed("words", _formats(day))}, {either}) END, 'nan'::DOUBLE)"""
        for day in ("%d %m %Y", "%m %d %Y")
    ]
    with connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        database.register("texts", pa.table({"text": texts}))
        times = database.sql(
            f"SELECT {', '.join(readings)} FROM (SELECT text, {_WORDS} AS words FROM texts)"
        ).to_arrow_table()
    return to_numpy(times.column(0)), to_numpy(times.column(1))
