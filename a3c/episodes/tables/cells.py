"""A column's cells as numbers, labels or lists, whatever type the file gave them."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from a3c.episodes.arrow import contiguous, is_list, to_arrow, to_numpy
from a3c.episodes.limits import MAX_NESTING, check_cells
from a3c.episodes.tables.numerals import BOTH_MARKS, Numerals, read_numerals
from a3c.episodes.tables.sheet import Sheet
from a3c.errors import InputError

_EXACT_INTEGERS = 2**53
_LARGEST_FLOAT32 = 3e38
_FEW = 10


@dataclass(frozen=True)
class Cells:
    """Numbers, with NaN in the empty cells; or positions in `labels`, where "" is empty."""

    column: str
    values: np.ndarray  # [rows, …]
    labels: list[str] | None = None

    @property
    def empty(self) -> np.ndarray:
        if self.labels is not None:
            return np.array([not label for label in self.labels])[self.values]
        return np.isnan(self.values).reshape(len(self.values), -1).any(axis=1)

    def as_text(self) -> Cells:
        if self.labels is not None:
            return self
        distinct, positions = np.unique(self.values, return_inverse=True)
        return Cells(self.column, positions, [number_label(x) for x in distinct.tolist()])


def number_label(number: float) -> str:
    return "" if math.isnan(number) else repr(float(number)).removesuffix(".0")


def distinct_texts(cells: pa.Array | pa.ChunkedArray) -> tuple[pa.Array, np.ndarray]:
    """The distinct cells, trimmed, and each cell's position among them. An empty cell is ""."""
    if cells.null_count or not pa.types.is_dictionary(cells.type):
        cells = cells.cast(pa.string())
        cells = (cells.fill_null("") if cells.null_count else cells).dictionary_encode()
    encoded = contiguous(cells)
    texts, positions = encoded.dictionary, to_numpy(encoded.indices)
    # A dictionary may have entries that no cell uses, such as the header's.
    used = np.zeros(len(texts), bool)
    used[positions] = True
    if not used.all():
        texts, positions = (
            texts.filter(to_arrow(used)),
            (used.cumsum(dtype=np.int32) - 1)[positions],
        )
    trimmed = pc.utf8_trim_whitespace(texts)
    if not to_numpy(pc.string_is_ascii(trimmed)).all():
        trimmed = pc.replace_substring(pc.utf8_normalize(trimmed, "NFC"), "\N{NO-BREAK SPACE}", " ")
    if trimmed.equals(texts):
        return trimmed, positions
    merged = trimmed.dictionary_encode()
    return merged.dictionary, to_numpy(merged.indices)[positions]


def read_numbers(sheet: Sheet, column: str, lists: bool = False) -> np.ndarray:
    """Finite numbers, with empty cells filled or refused."""
    values = fill(sheet, read_cells(sheet, column, labels=False)).values
    if values.ndim > 1 and not lists:
        if values[0].size > 1:
            raise sheet.refusal(0, column, f"{sheet.shown(0, column)} must be one number.")
        return values.reshape(-1)
    return values


def read_flags(sheet: Sheet, column: str) -> np.ndarray:
    values = read_numbers(sheet, column)
    sheet.require((values == 0) | (values == 1), column, "must be true, false, 1 or 0.")
    return values == 1


def read_cells(sheet: Sheet, column: str, labels: bool = True) -> Cells:
    """With `labels`, a column of text stays text; without, it is refused."""
    raw = sheet.columns[column]
    with sheet.reading(column):
        cells = _lists(sheet, column, raw) if is_list(raw) else _scalars(sheet, column, raw, labels)
    if cells.labels is None and np.isinf(cells.values).any():
        finite = ~np.isinf(cells.values).reshape(sheet.rows, -1).any(axis=1)
        sheet.require(finite, column, "is not a finite number. Correct it.")
    return cells


def fill(sheet: Sheet, cells: Cells, needed: np.ndarray | None = None) -> Cells:
    """`needed` marks the empty cells that count, if not all do."""
    empty = cells.empty if needed is None else needed
    if not empty.any():
        return cells
    filler = sheet.filler(cells.column, empty).strip()
    if cells.labels is not None and filler:
        return replace(cells, labels=[label or filler for label in cells.labels])
    number = _numerals(sheet, pa.array([filler]), words=True).values[0]
    if not np.isfinite(number):
        raise InputError(f"--missing {cells.column}={filler}: that column needs a number.")
    return replace(cells, values=np.where(np.isnan(cells.values), number, cells.values))


def as_float32(sheet: Sheet, cells: Cells) -> np.ndarray:
    if max(cells.values.max(), -cells.values.min()) >= _LARGEST_FLOAT32:
        small = np.abs(cells.values).reshape(sheet.rows, -1).max(axis=1) < _LARGEST_FLOAT32
        sheet.require(small, cells.column, "is too large for an observation or an action.")
    return cells.values.astype(np.float32)


def _lists(sheet: Sheet, column: str, raw: pa.ChunkedArray) -> Cells:
    present = to_numpy(raw.is_valid())
    flat, shape = contiguous(raw).drop_null(), [int(np.count_nonzero(present))]
    while is_list(flat) and len(flat):
        if len(shape) > MAX_NESTING:
            raise sheet.refusal(0, column, f"lists may be nested at most {MAX_NESTING} deep.")
        lengths = flat.value_lengths()
        sizes = to_numpy(lengths.fill_null(0) if flat.null_count else lengths).reshape(shape[0], -1)
        even = np.ones(sheet.rows, bool)
        even[present] = (sizes == max(sizes[0, 0], 1)).all(axis=1)
        sheet.require(even, column, "is empty, or not as long as the first row's list.")
        shape.append(int(sizes[0, 0]))
        check_cells(f"Column '{column}'", sheet.rows, sizes[0].sum())
        flat = flat.flatten()
    if not len(flat):
        return Cells(column, np.full(sheet.rows, np.nan))
    rows = np.flatnonzero(present)
    numbers = _scalars(sheet, column, flat, False, len(flat) // len(rows), rows).values
    if present.all():
        return Cells(column, numbers.reshape(shape))
    values = np.full((sheet.rows, *shape[1:]), np.nan)
    values[present] = numbers.reshape(shape)
    return Cells(column, values)


def _scalars(
    sheet: Sheet,
    column: str,
    raw: pa.Array | pa.ChunkedArray,
    labels: bool,
    width: int = 1,
    rows: np.ndarray | None = None,
) -> Cells:
    """Cell i belongs to row `rows[i // width]`."""
    numbers = plain_numbers(sheet, raw)
    if numbers is not None and not (labels and _are_identifiers(numbers)):
        return Cells(column, numbers)
    texts, positions = distinct_texts(raw)
    numerals = _numerals(sheet, texts, words=not labels)
    wrong = np.isnan(numerals.values) & ~numerals.blank

    def refuse(among: np.ndarray, problem: str) -> InputError:
        cell = int(np.argmax(among[positions]))
        row = cell // width if rows is None else rows[cell // width]
        return sheet.refusal(row, column, f"{texts[positions[cell]].as_py()[:60]!r} {problem}")

    if labels and (wrong.any() or _are_identifiers(numerals.values)):
        numeric = numerals.values[~np.isnan(numerals.values)]
        measured = len(numeric) > _FEW or (numeric != np.floor(numeric)).any()
        if measured and wrong.any() and np.count_nonzero(wrong[positions]) < len(positions) / 2:
            raise refuse(wrong, "is text in a column of numbers. Correct it, or empty the cell.")
        return Cells(column, positions, texts.to_pylist())
    if wrong.any():
        raise refuse(wrong, "is not a number. Correct it, or empty the cell and use --missing.")
    if numerals.doubtful.any():
        way_out = (
            "The files of this log differ in their decimal mark: save them all in one way."
            if sheet.shown_mark == BOTH_MARKS
            else "Save the column without thousands separators, and with other than three decimals."
        )
        raise refuse(
            numerals.doubtful, f"could have a decimal mark or a thousands separator. {way_out}"
        )
    return Cells(column, numerals.values[positions])


def plain_numbers(sheet: Sheet, raw: pa.Array | pa.ChunkedArray) -> np.ndarray | None:
    """The quick way, for columns that are typed or cleanly written. NaN marks an empty cell."""
    if pa.types.is_dictionary(raw.type):
        return None
    if pa.types.is_string(raw.type):
        if sheet.shown_mark == BOTH_MARKS:
            return None
        if pc.any(pc.starts_with(raw.slice(0, 100), " ")).as_py():
            raw = pc.ascii_trim_whitespace(raw)
        if (sheet.shown_mark or sheet.usual_mark) == ",":
            if pc.any(pc.match_substring(raw, ".")).as_py():
                return None
            raw = pc.replace_substring(raw, ",", ".")
    try:
        # A cast that fails is slow, so it is tried on a few cells first.
        raw.slice(0, 100).cast(pa.float64(), safe=False)
        numbers = raw.cast(pa.float64(), safe=False)
    except pa.ArrowException:
        return None
    return to_numpy(numbers.fill_null(np.nan) if numbers.null_count else numbers)


def _are_identifiers(numbers: np.ndarray) -> bool:
    """Whole numbers so long that floating point would merge them."""
    largest = max(np.fmax.reduce(numbers), -np.fmin.reduce(numbers))
    return bool(_EXACT_INTEGERS <= largest < np.inf and not (numbers % 1 > 0).any())


def _numerals(sheet: Sheet, texts: pa.Array, words: bool) -> Numerals:
    return read_numerals(texts, sheet.shown_mark, sheet.usual_mark, words)
