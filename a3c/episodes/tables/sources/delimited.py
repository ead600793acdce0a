"""CSV and TSV, through DuckDB's reader, which finds the separator."""

import csv
import glob
import shutil
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from a3c.episodes.arrow import to_arrow, to_numpy
from a3c.episodes.tables.database import cause, connect, literal
from a3c.episodes.tables.roles import assign_roles, header_scores
from a3c.episodes.tables.sheet import Piece
from a3c.episodes.tables.sources.compact import batch_rows, compact_table
from a3c.episodes.tables.sources.partitions import Constants, append_constants, with_names
from a3c.episodes.tables.sources.staging import unpacked
from a3c.errors import InputError
from a3c.storage import Location

_TITLE_ROWS = 50
# The rows from which DuckDB finds the separator. Wide rows are slow to try, so it gets fewer.
_LEAST_SAMPLED, _MOST_SAMPLED, _SAMPLED_BYTES = 1024, 20_480, 4 << 20
# Cells are read as text: a type guessed from the first rows would round or refuse later ones.
_OPTIONS = "header = false, all_varchar = true, comment = '', quote = '\"'"


@dataclass(frozen=True)
class _RowNumbers:
    """Counts rows as a spreadsheet does. DuckDB passes over empty lines, so this reads again."""

    file: Location
    separator: str
    first_record: int
    kept: np.ndarray | None = None

    def __call__(self, row: int) -> int:
        record = self.first_record + (row if self.kept is None else int(self.kept[row]))
        with unpacked(self.file) as path, path.open(encoding="utf-8-sig", newline="") as text:
            rows = enumerate(csv.reader(text, delimiter=self.separator), start=1)
            try:
                return next(islice((number for number, cells in rows if cells), record, None))
            except csv.Error, StopIteration, UnicodeError:
                return record + 1


def read_delimited(file: Location, given: Mapping[str, str], constants: Constants) -> Piece:
    with unpacked(file) as path, connect() as database:
        try:
            return _read(database, file, path, given, constants, parallel=True)
        except duckdb.Error, OSError:
            pass
        # DuckDB takes one kind of line end a file, and line ends in quotes only on one thread.
        with tempfile.NamedTemporaryFile("w", encoding="utf-8") as copy:
            try:
                with path.open(encoding="utf-8") as text:
                    shutil.copyfileobj(text, copy)
                copy.flush()
                return _read(database, file, Path(copy.name), given, constants, parallel=False)
            except UnicodeError:
                raise InputError(f"{file} is not UTF-8 text. Save it as 'CSV UTF-8'.") from None
            except (duckdb.Error, OSError) as error:
                raise InputError(
                    f"{file} cannot be read as a table. Look for a quote that is not closed, or a "
                    f"row with too many cells. ({cause(error).replace(copy.name, file.name)})"
                ) from None


def _read(
    database: duckdb.DuckDBPyConnection,
    file: Location,
    path: Path,
    given: Mapping[str, str],
    constants: Constants,
    parallel: bool,
) -> Piece:
    records, separator, width = _records(database, path, parallel)
    top = database.sql(f"FROM {records} LIMIT {_TITLE_ROWS}").fetchall()
    rows = [[(cell or "").strip() for cell in row] for row in top]
    header = _header_row(file, rows, given)
    names, row_numbers = rows[header], _RowNumbers(file, separator, header + 1)
    roles = assign_roles(str(file), with_names(names, constants), given)
    stored = [name for name in roles.used if name in names]
    used = [names.index(name) for name in stored]
    _refuse_data_above(file, rows[:header], used)

    beyond = range(max(i for i, name in enumerate(names) if name) + 1, width)
    surplus = " OR ".join(f"(c{i} IS NOT NULL AND trim(c{i}) <> '')" for i in beyond)
    query = database.sql(f"SELECT {', '.join(f'c{i}' for i in used)}, {surplus} FROM {records}")
    batches = query.to_arrow_reader(batch_rows(len(used)))
    table = compact_table(batches.schema, batches)[header + 1 :]
    too_long = to_numpy(table.column(len(used)))
    if too_long.any():
        raise InputError(
            f"{file}, row {row_numbers(int(np.argmax(too_long)))} has more cells than the header "
            f"has names. Put quotes around a cell that holds {separator!r}."
        )
    table = table.remove_column(len(used)).rename_columns(stored)
    notes = [f"The header of {file.name} is row {row_numbers(-1)}."] if header else []
    # A row is passed over only if it is empty in the columns that are not in use as well.
    if (roles.outcome not in stored or table[roles.outcome].null_count) and _has_empty_row(table):
        filled = database.sql(f"SELECT trim(concat(*COLUMNS(*))) <> '' FROM {records}")
        kept = np.flatnonzero(to_numpy(filled.to_arrow_table().column(0))[header + 1 :])
        if len(kept) < len(table):
            notes.append(f"{file.name} has {len(table) - len(kept):,} empty rows.")
        table, row_numbers = table.take(to_arrow(kept)), replace(row_numbers, kept=kept)
    table = append_constants(table, constants, roles.used)
    return Piece(str(file), table, roles, row_numbers, separator, notes)


def _records(
    database: duckdb.DuckDBPyConnection, path: Path, parallel: bool
) -> tuple[str, str, int]:
    """SQL for all the file's rows, as columns c0, c1, …; the separator; the number of columns."""
    target = literal(glob.escape(str(path)))
    with path.open("rb") as text:
        lines = text.read(_SAMPLED_BYTES).count(b"\n")
    sample = f"sample_size = {min(lines + _LEAST_SAMPLED, _MOST_SAMPLED)}"
    # Without padding DuckDB sees past a title; with it, past a short row.
    dialects = " UNION ALL ".join(
        f"""SELECT len(Columns), Delimiter, Escape
        FROM sniff_csv({target}, {_OPTIONS}, {sample}, null_padding = {padding})"""
        for padding in (False, True)
    )
    columns, separator, escape = max(database.sql(dialects).fetchall(), key=lambda found: found[0])
    # One column more than the sample showed catches a later row with too many cells.
    width = columns + 1
    records = f"""read_csv({target}, {_OPTIONS}, auto_detect = false, parallel = {parallel},
        delim = {literal(separator)}, escape = {literal(escape.replace("(empty)", '"'))},
        null_padding = true, skip = 0, hive_partitioning = false,
        columns = { {f"c{i}": "VARCHAR" for i in range(width)} })"""
    return records, separator, width


def _header_row(file: Location, rows: list[list[str]], given: Mapping[str, str]) -> int:
    """The first that names most of the columns looked for, or else has most cells."""
    if not any(map(any, rows)):
        raise InputError(f"{file} is empty.")
    if len(rows[0]) == 2:
        raise InputError(
            f"{file} reads as one column. Separate columns by commas, semicolons or tabs, and "
            "look for a quote that is not closed."
        )
    scores = header_scores(rows, given)
    if not any(scores):
        scores = [sum(map(bool, row)) for row in rows]
    return scores.index(max(scores))


def _has_empty_row(table: pa.Table) -> bool:
    blank = [pc.utf8_is_space(cells.cast(pa.string())).fill_null(True) for cells in table.columns]
    return bool(np.logical_and.reduce([to_numpy(cells) for cells in blank]).any())


def _refuse_data_above(file: Location, above: list[list[str]], used: list[int]) -> None:
    for row in above:
        if all(row[i] for i in used) and sum(row[i][-1].isdigit() for i in used) > len(used) / 2:
            raise InputError(f"{file} has rows of data above its header. Move the header up.")
