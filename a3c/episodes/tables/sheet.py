"""The columns in use, and where each row came from."""

from bisect import bisect_right
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
import pyarrow as pa

from a3c.episodes.arrow import release_memory
from a3c.episodes.limits import check_steps
from a3c.episodes.tables.compact import concatenate, is_text
from a3c.episodes.tables.numerals import decimal_mark
from a3c.episodes.tables.roles import Roles, plain
from a3c.errors import InputError, suggest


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


class Sheet:
    def __init__(self, source: str, pieces: Sequence[Piece], missing: Mapping[str, str]) -> None:
        self.source = source
        self.roles = pieces[0].roles
        self.notes = [note for piece in pieces for note in piece.notes]
        self.filled: dict[str, int] = {}
        self.separator = pieces[0].separator
        self._origins = [(piece.source, piece.row_number) for piece in pieces]
        self._firsts = [0, *accumulate(len(piece.table) for piece in pieces)]
        self.rows = self._firsts[-1]
        if not self.rows:
            raise InputError(f"{source} has no rows of data.")
        check_steps(source, self.rows)
        self.table = _stack(pieces)
        self.decimal_mark = _decimal_mark(self.table)
        self._done: set[str] = set()
        self._fillers = {self._column_named(key): str(value) for key, value in missing.items()}

    def done_with(self, *roles: str) -> None:
        """Free the columns that only finished roles use."""
        self._done.update(roles)
        needed = {
            name
            for role, names in self.roles.columns.items()
            if role not in self._done
            for name in names
        }
        self.table = self.table.select([name for name in self.table.column_names if name in needed])
        release_memory()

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

    def shown(self, row: int | np.integer, column: str) -> str:
        cell = self.table[column][int(row)].as_py()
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

    def _column_named(self, key: str) -> str:
        for name in self.roles.used:
            if plain(name) == plain(key):
                return name
        if len(self.roles.all(plain(key))) == 1:
            return self.roles.all(plain(key))[0]
        raise InputError(
            f"--missing names '{key}', which is no column in use. {suggest(key, self.roles.used)}"
        )


def _decimal_mark(table: pa.Table) -> str | None:
    """The mark that the first rows show beyond doubt, if they show one."""
    texts = filter(is_text, table.slice(0, 500).columns)
    chunks = [chunk.cast(pa.string()) for cells in texts for chunk in cells.chunks]
    return decimal_mark(pa.concat_arrays(chunks)) if chunks else None


def _stack(pieces: Sequence[Piece]) -> pa.Table:
    first = pieces[0]
    names = {plain(name): name for name in first.roles.used}
    tables = [first.table]
    for piece in pieces[1:]:
        if odd := names.keys() ^ set(map(plain, piece.roles.used)):
            raise InputError(
                f"Only one of {first.source} and {piece.source} has the column '{min(odd)}'. "
                "The files of a log must have the same columns."
            )
        tables.append(
            piece.table.rename_columns([names[plain(n)] for n in piece.table.schema.names])
        )
    try:
        return concatenate(tables)
    except pa.ArrowException as error:
        raise InputError(
            f"The files beside {first.source} hold different types in one column ({error}). "
            "Export them all in one way."
        ) from None
