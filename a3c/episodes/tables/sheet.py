"""The columns in use, and where each row came from."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import accumulate, chain

import numpy as np
import pyarrow as pa

from a3c.episodes.arrow import is_text, release_memory
from a3c.episodes.limits import check_steps
from a3c.episodes.tables.numerals import (
    BOTH_MARKS,
    are_real_lists,
    decimal_mark,
    matches,
    split_lists,
)
from a3c.episodes.tables.roles import Roles, plain
from a3c.errors import InputError, suggest

# The rows that show how the file writes its numbers.
_SAMPLED_ROWS = 500


def counted_from_one(row: int) -> int:
    return row + 1


@dataclass(frozen=True)
class Piece:
    """One file's rows."""

    source: str
    table: pa.Table
    roles: Roles
    # The number under which the user finds a row of `table` in the file.
    row_number: Callable[[int], int] = counted_from_one
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    # Whether the files were not cut from the rows in their order, but by some column's values.
    scattered: bool = False


class Sheet:
    def __init__(self, source: str, pieces: Sequence[Piece], missing: Mapping[str, str]) -> None:
        self.source = source
        self.roles = pieces[0].roles
        self.notes = [note for piece in pieces for note in piece.notes]
        self.filled: dict[str, int] = {}
        self._origins = [(piece.source, piece.row_number) for piece in pieces]
        self._firsts = [0, *accumulate(len(piece.table) for piece in pieces)]
        self.rows = self._firsts[-1]
        self.scattered = len(pieces) > 1 and pieces[0].scattered
        if not self.rows:
            raise InputError(f"{source} has no rows of data.")
        check_steps(source, self.rows)
        self.columns = _stack(pieces)
        self._uses = Counter(chain.from_iterable(self.roles.columns.values()))
        self._fillers = {self._column_named(key): str(value) for key, value in missing.items()}
        samples = self._samples(0, self.rows)
        # What the sample shows beyond doubt, if anything; and what the separator suggests.
        self.shown_mark = decimal_mark(list(samples.values()))
        self.usual_mark = _usual_mark(pieces[0])
        if len(pieces) > 1 and len(self._marks_of_files(pieces)) > 1:
            self.shown_mark = BOTH_MARKS
        for name in filter(lambda name: are_real_lists(samples[name]), samples):
            self.columns[name] = split_lists(self.columns[name])
            self.notes.append(f"The cells of '{name}' are read as lists of numbers.")

    def done_with(self, *columns: str) -> None:
        """Free each of these columns, unless another role has yet to read it."""
        for name in columns:
            self._uses[name] -= 1
            if not self._uses[name]:
                del self.columns[name]
        release_memory()

    def file_of(self, rows: np.ndarray) -> np.ndarray:
        return np.searchsorted(self._firsts, rows, side="right")

    def where(self, row: int | np.integer) -> str:
        piece = bisect_right(self._firsts, row) - 1
        source, row_number = self._origins[piece]
        return f"{source}, row {row_number(int(row) - self._firsts[piece])}"

    def refusal(self, row: int | np.integer, column: str, problem: str) -> InputError:
        return InputError(f"{self.where(row)}, column '{column}': {problem}")

    def require(self, fine: np.ndarray, column: str, problem: str) -> None:
        """Refuse the first row that is not fine. `problem` follows the cell's content."""
        if not fine.all():
            row = np.argmin(fine)
            raise self.refusal(row, column, f"{self.shown(row, column)} {problem}")

    @contextmanager
    def reading(self, column: str) -> Iterator[None]:
        """Refuses a type that Arrow cannot turn into numbers or text."""
        kind = self.columns[column].type
        try:
            yield
        except pa.ArrowException:
            raise InputError(
                f"{self.source}, column '{column}': cells of type {kind} cannot be read. "
                "Export numbers, text or lists of numbers."
            ) from None

    def shown(self, row: int | np.integer, column: str) -> str:
        cell = self.columns[column][int(row)].as_py()
        return repr(str(cell)[:60])

    def filler(self, column: str, empty: np.ndarray) -> str:
        """What `--missing` puts in this column's empty cells. Without it they are refused."""
        count = int(np.count_nonzero(empty))
        if column not in self._fillers:
            others = f", as are {count - 1:,} more" if count > 1 else ""
            option = f"'{column}=VALUE'" if " " in column else f"{column}=VALUE"
            raise self.refusal(
                np.argmax(empty),
                column,
                f"the cell is empty{others}. Say what empty cells stand for: --missing {option}",
            )
        self.filled[column] = count
        return self._fillers[column]

    def _marks_of_files(self, pieces: Sequence[Piece]) -> set[str]:
        """A file that shows no mark is taken to write like others with its separator."""
        shown: dict[str, set[str]] = {}
        mixed = len({_usual_mark(piece) for piece in pieces}) > 1
        for piece, first in zip(pieces, self._firsts, strict=False):
            mark = decimal_mark(list(self._samples(first, len(piece.table)).values()))
            if mark or not mixed or self._has_marks(first, len(piece.table)):
                shown.setdefault(_usual_mark(piece), set()).update(mark or "")
        return {mark for usual, marks in shown.items() for mark in marks or usual}

    def _has_marks(self, first: int, rows: int) -> bool:
        texts = self._samples(first, rows, most=rows).values()
        return any(matches(cells, r"\d[.,]\d").any() for cells in texts)

    def _samples(self, first: int, rows: int, most: int = _SAMPLED_ROWS) -> dict[str, pa.Array]:
        """Of the text that may be numbers. An episode 1.2 or the offer 0,1 is no fraction."""
        names = {*self.roles.all("episode"), *self.roles.all("available")}
        sampled = slice(first, first + min(rows, most))
        return {
            name: cells[sampled].cast(pa.string()).combine_chunks().drop_null()
            for name, cells in self.columns.items()
            if is_text(cells) and name not in names
        }

    def _column_named(self, key: str) -> str:
        if key in self.roles.used:
            return key
        for name in self.roles.used:
            if plain(name) == plain(key):
                return name
        if len(self.roles.all(plain(key))) == 1:
            return self.roles.all(plain(key))[0]
        raise InputError(
            f"--missing names '{key}', which is no column in use. {suggest(key, self.roles.used)}"
        )


def _usual_mark(piece: Piece) -> str:
    return "," if piece.separator == ";" else "."


def _stack(pieces: Sequence[Piece]) -> dict[str, pa.ChunkedArray]:
    first = pieces[0]
    names = {plain(name): name for name in first.roles.used}
    tables, exact = [first.table], set(first.roles.used)
    for piece in pieces[1:]:
        if odd := names.keys() ^ set(map(plain, piece.roles.used)):
            raise InputError(
                f"Only one of {first.source} and {piece.source} has the column '{min(odd)}'. "
                "The files of a log must have the same columns."
            )
        renamed = [n if n in exact else names[plain(n)] for n in piece.table.schema.names]
        if sorted(renamed) != sorted(exact):
            raise InputError(
                f"{first.source} and {piece.source} have columns that differ only in letter case "
                "or spacing. Name them alike in all files."
            )
        tables.append(piece.table.rename_columns(renamed))
    # Where the files disagree on whether a column is a dictionary, it becomes one in all.
    encoded = {x.name for table in tables for x in table.schema if pa.types.is_dictionary(x.type)}
    try:
        aligned = [_with_dictionaries(table, encoded) for table in tables]
        whole = pa.concat_tables(aligned, promote_options="permissive")
    except pa.ArrowException as error:
        raise InputError(
            f"The files beside {first.source} hold different types in one column ({error}). "
            "Export them all in one way."
        ) from None
    return dict(zip(whole.column_names, whole.columns, strict=True))


def _with_dictionaries(table: pa.Table, names: set[str]) -> pa.Table:
    columns = [
        cells.cast(pa.string()).dictionary_encode()
        if name in names and not pa.types.is_dictionary(cells.type)
        else cells
        for name, cells in zip(table.column_names, table.columns, strict=True)
    ]
    return pa.Table.from_arrays(columns, table.column_names)
