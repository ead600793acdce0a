"""Dates and times as text. Only their order matters."""

import calendar
import re
from collections.abc import Callable
from functools import cache, partial

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from a3c.episodes.arrow import contiguous, to_arrow, to_numpy
from a3c.episodes.tables.database import connect, literal
from a3c.episodes.tables.sheet import Sheet

_MOST_FORMATS = 16
_DECADE = 10 * 365 * 86_400e6
_WORDS = {
    name.lower(): code
    for names, code in (
        (calendar.month_name[1:], "%B"),
        (calendar.month_abbr[1:], "%b"),
        (calendar.day_name[:], "%A"),
        (calendar.day_abbr[:], "%a"),
        (["am", "pm"], "%p"),
        (["sept"], "%bt"),
    )
    for name in names
}
# Any other word may be a time zone, and must not be passed over.
_IDLE_WORDS = {"t", "at", "st", "nd", "rd", "th", "z", "utc", "gmt"}
# After the time of day, where a time zone's abbreviation would be.
_LAST_WORD = r":\d.*[\d\s](?P<word>[A-Za-z]{2,5})\s*$"
_CLOCK = (
    (r"\d+:\d+(?=.*%p)", "%I:%M"),
    (r"(?<![\d:+-])\d+:\d+", "%H:%M"),
    (r"%M:\d+", "%M:%S"),
    (r"%S\.\d{1,6}(?!\d)", "%S.%f"),
    (r"(%M.*)[+-]\d\d(:?\d\d)?$", r"\1%z"),
)


def read_times(
    sheet: Sheet, column: str, cells: pa.ChunkedArray, episodes: np.ndarray
) -> np.ndarray:
    """Whole numbers in the order of the times. `episodes` tells which rows' order matters."""
    texts = cells.cast(pa.string())
    if (times := _iso_times(texts)) is not None:
        return times
    texts = _without_abbreviations(sheet, column, texts, episodes)
    parse = cache(partial(_parse, texts))
    tried = {order: _reading(texts, order, parse) for order in ("dmy", "mdy", "ymd")}
    furthest = max(tried.values(), key=lambda times: np.append(np.isnan(times), True).argmax())
    problem = "is not a number or a time that can be read. Write times as 2024-12-31 23:59:59."
    sheet.require(~np.isnan(furthest), column, problem)
    readings = {order: times for order, times in tried.items() if not np.isnan(times).any()}
    # 31.01.24 could be in 2031, but days that are taken for years spread a log over decades.
    spans = {order: np.ptp(times) for order, times in readings.items()}
    if spans.get("ymd", 0) > max(_DECADE, min(spans.values())):
        del readings["ymd"]
    times = readings.pop(next(iter(readings)))
    for order, other in readings.items():
        if (row := _first_out_of_order(times, other, episodes)) is not None:
            raise sheet.refusal(
                row,
                column,
                f"{sheet.shown(row, column)} could have the day or the "
                f"{'year' if order == 'ymd' else 'month'} first, and the order of the steps "
                "depends on it. Write dates as 2024-12-31.",
            )
    return times.astype(np.int64)


def _iso_times(texts: pa.ChunkedArray) -> np.ndarray | None:
    for zone in (None, "UTC"):
        try:
            texts.slice(0, 100).cast(pa.timestamp("ns", zone))
            return to_numpy(texts.cast(pa.timestamp("ns", zone)).cast(pa.int64()))
        except pa.ArrowException, ValueError:
            continue
    return None


def _without_abbreviations(
    sheet: Sheet, column: str, texts: pa.ChunkedArray, episodes: np.ndarray
) -> pa.ChunkedArray:
    """BST is British, and Bangladesh's too. An episode that keeps to one zone needs no offset."""
    if not pc.any(pc.match_substring_regex(texts, _LAST_WORD)).as_py():
        return texts
    words = contiguous(pc.struct_field(pc.extract_regex(texts, _LAST_WORD), "word").fill_null(""))
    encoded = words.dictionary_encode()
    names = encoded.dictionary.to_pylist()
    is_zone = np.array([name.lower() not in {"", *_WORDS, *_IDLE_WORDS} for name in names])
    kinds = to_numpy(encoded.indices)
    zones = np.where(is_zone[kinds], kinds, -1)
    rows = np.lexsort((zones, episodes))
    changes = (np.diff(episodes[rows]) == 0) & (np.diff(zones[rows]) != 0)
    if changes.any():
        row = rows[changes.argmax() + 1]
        raise sheet.refusal(
            row,
            column,
            f"the episode changes its time zone, and the abbreviation {names[zones[row]]} does not "
            "fix an offset. Write one such as +01:00, or a zone such as Europe/London.",
        )
    bare = pc.replace_substring_regex(texts, r"\s*[A-Za-z]+\s*$", "")
    return pc.if_else(to_arrow(zones >= 0), bare, texts)


def _reading(
    texts: pa.ChunkedArray, order: str, parse: Callable[[str | None], np.ndarray]
) -> np.ndarray:
    """Each cell that is still unread lends its format to the rest, until one has none."""
    times = parse(_format_of(texts[0].as_py(), order))
    for _ in range(_MOST_FORMATS):
        unread = np.isnan(times)
        if not unread.any():
            break
        row = int(unread.argmax())
        more = parse(_format_of(texts[row].as_py(), order))
        if np.isnan(more[row]):
            break
        times = np.where(unread, more, times)
    return times


def _format_of(text: str, order: str) -> str | None:
    """For strptime. `order` is that of day, month and year, where the text does not show it."""
    words = {word.lower() for word in re.findall("[A-Za-z]+", text)}
    if not re.fullmatch(r"[\w\s.,:/+-]{1,80}", text) or words - _WORDS.keys() - _IDLE_WORDS:
        return None
    form = re.sub("[A-Za-z]+", lambda word: _WORDS.get(word[0].lower(), word[0]), text.strip())
    for pattern, code in _CLOCK:
        form = re.sub(pattern, code, form, count=1)
    numbers = re.findall(r"\d+", form)
    if not numbers:
        return form if form.startswith(("%H", "%I")) and not re.search("%[AaBb]", form) else None
    if len(numbers[0]) == 4:
        order = "ymd"
    elif len(numbers[-1]) == 4 and order == "ymd":
        order = "dmy"
    fields = order.replace("m", "") if re.search("%[Bb]", form) else order
    if len(numbers) != len(fields):
        return None
    for field, number in zip(fields, numbers, strict=True):
        form = form.replace(number, "%Y" if len(number) == 4 else f"%{field}", 1)
    return form


def _parse(texts: pa.ChunkedArray, form: str | None) -> np.ndarray:
    """Microseconds, NaN where unread. Without a format, DuckDB reads ISO with a named zone."""
    time = f"try_strptime(text, {literal(form)})" if form else "try_cast(text AS TIMESTAMPTZ)"
    # %Y would take 24 for the year 24.
    query = f"""SELECT if(micros > epoch_us(DATE '1000-01-01'), micros, 'nan'::DOUBLE)
        FROM (SELECT epoch_us({time}) AS micros FROM texts)"""
    with connect() as database:
        database.execute("SET TimeZone = 'UTC'")
        # In batches, which DuckDB shares out among its threads.
        batches = pa.Table.from_arrays([texts], ["text"]).to_batches(1 << 16)
        database.register("texts", pa.Table.from_batches(batches))
        return to_numpy(database.sql(query).to_arrow_table().column(0))


def _first_out_of_order(times: np.ndarray, other: np.ndarray, episodes: np.ndarray) -> int | None:
    """A row that the two readings put in different places in its episode."""
    if np.array_equal(times, other):
        return None
    rows = np.lexsort((times, episodes))
    swapped = (np.diff(episodes[rows]) == 0) & (np.diff(other[rows]) < 0)
    return int(rows[swapped.argmax()]) if swapped.any() else None
