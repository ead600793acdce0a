"""Puts rows in order: episode after episode, each by its steps."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from a3c.episodes.arrow import is_list, release_memory, to_numpy
from a3c.episodes.tables.cells import distinct_texts, plain_numbers, read_numbers
from a3c.episodes.tables.ends import read_end_flags
from a3c.episodes.tables.labels import is_whole
from a3c.episodes.tables.numerals import matches, read_numerals
from a3c.episodes.tables.sheet import Sheet
from a3c.errors import InputError


@dataclass(frozen=True)
class Order:
    rows: np.ndarray | None  # the sheet's row at each position of the log; None if the same
    starts: np.ndarray

    def of(self, values: np.ndarray) -> np.ndarray:
        return np.array(values) if self.rows is None else values.take(self.rows, axis=0)

    def row(self, position: int | np.integer) -> int:
        return int(position if self.rows is None else self.rows[position])

    @cached_property
    def last(self) -> np.ndarray:
        """Whether each position ends its episode."""
        last = np.zeros(self.starts[-1], bool)
        last[self.starts[1:] - 1] = True
        return last


def order_rows(sheet: Sheet) -> Order:
    names, step_column = sheet.roles.all("episode"), sheet.roles.one("step")
    if not names:
        flags = read_end_flags(sheet)
        ended = np.logical_or.reduce(list(flags.values())) if flags else np.ones(1, bool)
        if not ended.all():
            return _split_at(sheet, ended, list(flags))
        sheet.notes.append("There is no episode column, so each row is an episode: a bandit log.")
        return Order(None, np.arange(sheet.rows + 1))
    episodes = _ranks(sheet, names[0])
    for name in names[1:]:
        ranks = _ranks(sheet, name)
        episodes = np.unique(episodes * np.int64(ranks.max() + 1.0) + ranks, return_inverse=True)[1]
    if step_column:
        with sheet.reading(step_column):
            steps = _steps(sheet, step_column, episodes)
    else:
        sheet.notes.append("There is no step column, so an episode's rows keep the file's order.")
        steps = np.arange(sheet.rows)
    release_memory()
    rows = _sorted_rows(episodes, steps)
    if rows is not None:
        episodes = episodes[rows]
        steps = steps[rows]
    same_episode = episodes[1:] == episodes[:-1]
    order = Order(rows, np.flatnonzero(np.concatenate([[True], ~same_episode, [True]])))
    if step_column:
        _check_steps(sheet, order, step_column, np.diff(steps), same_episode)
    elif sheet.scattered:
        files = sheet.file_of(order.of(np.arange(sheet.rows)))
        if (apart := same_episode & (files[1:] != files[:-1])).any():
            raise sheet.refusal(
                order.row(np.argmax(apart)),
                names[0],
                "this episode goes on in another file, and the files do not keep the order of the "
                "rows. Name the column that does with --column step=NAME.",
            )
    return order


def _split_at(sheet: Sheet, ended: np.ndarray, roles: list[str]) -> Order:
    """Without an episode column, the rows keep their order, and each end flag closes an episode."""
    flags = " or ".join(f"'{sheet.roles.one(role)}'" for role in roles)
    switches = " ".join(f"--column {role}=" for role in roles)
    name_it = "Name the episodes with --column episode=NAME"
    as_bandit = f"or write {switches} if each row is an episode of its own."
    if not ended.any():
        raise InputError(f"No row of {sheet.source} has {flags} set. {name_it}, {as_bandit}")
    if "observation" not in sheet.roles.columns:
        raise InputError(
            f"{sheet.source} has episodes that end at {flags}, and no 'observation' column. Name "
            f"it with --column observation=NAME, write --column observation= if there is none, "
            f"{as_bandit}"
        )
    if sheet.scattered:
        raise InputError(
            f"The files of {sheet.source} do not keep the order of the rows, so {flags} cannot "
            f"divide them. {name_it}."
        )
    order = Order(None, np.flatnonzero(np.concatenate([[True], ended[:-1], [True]])))
    if column := sheet.roles.one("step"):
        with sheet.reading(column):
            steps = _steps(sheet, column, np.cumsum(ended) - ended)
        advances = np.diff(steps)
        problem = f"does not come after the row above, which ends no episode. {name_it}."
        sheet.require(np.append(True, (advances > 0) | ended[:-1]), column, problem)
        _check_steps(sheet, order, column, advances, ~ended[:-1])
    sheet.notes.append(f"There is no episode column, so an episode ends at each {flags}.")
    return order


def _check_steps(
    sheet: Sheet, order: Order, column: str, advances: np.ndarray, same_episode: np.ndarray
) -> None:
    repeated = same_episode & (advances == 0)
    if repeated.any():
        first, second = sorted(order.row(np.argmax(repeated) + later) for later in (0, 1))
        episode = sheet.shown(first, sheet.roles.all("episode")[0])
        raise sheet.refusal(
            second,
            column,
            f"step {sheet.shown(second, column)} of episode {episode} is repeated; it is also at "
            f"{sheet.where(first)}. Remove one, or name a column that tells them apart.",
        )
    gaps = same_episode & (advances != 1)
    if 0 < np.count_nonzero(gaps) <= np.count_nonzero(same_episode) / 2:
        sheet.notes.append(
            f"The steps have {np.count_nonzero(gaps):,} gaps, the first before "
            f"{sheet.where(order.row(np.argmax(gaps) + 1))}. The rows on either side of a gap are "
            "taken to follow each other."
        )


def _sorted_rows(episodes: np.ndarray, steps: np.ndarray) -> np.ndarray | None:
    """None if they are in order."""
    later = episodes[1:] > episodes[:-1]
    if (later | (episodes[1:] == episodes[:-1]) & (steps[1:] >= steps[:-1])).all():
        return None
    span = int(steps.max()) - int(steps.min()) + 1
    if span * (int(episodes.max()) + 1) >= 2**63:
        steps, span = _dense(steps), len(steps)
    keys = episodes * np.int64(span)
    keys -= steps.min()
    keys += steps
    return np.argsort(keys).astype(np.int32)


def _narrowed(whole: np.ndarray) -> np.ndarray:
    return whole.astype(np.int32 if whole.min() > -(2**30) and whole.max() < 2**30 else np.int64)


def _dense(values: np.ndarray) -> np.ndarray:
    return np.unique(values, return_inverse=True)[1]


def _filled(sheet: Sheet, column: str) -> pa.ChunkedArray:
    cells = sheet.columns[column]
    if is_list(cells):
        raise sheet.refusal(0, column, f"{sheet.shown(0, column)} must be one value, not a list.")
    empty = cells.is_null(nan_is_null=True)
    if not pc.any(empty).as_py():
        return cells
    return pc.if_else(empty, sheet.filler(column, to_numpy(empty)), cells.cast(pa.string()))


def _ranks(sheet: Sheet, column: str) -> np.ndarray:
    """Numbers that sort as the identifiers do, so that the order of the rows does not matter."""
    cells = _filled(sheet, column)
    if pa.types.is_integer(cells.type):
        numbers = to_numpy(cells)
        if numbers.min() >= 0 and numbers.max() < 2**31:
            return numbers.astype(np.int32)
    if pa.types.is_fixed_size_binary(cells.type):  # a UUID
        return to_numpy(pc.rank(cells, tiebreaker="dense")).astype(np.int32)
    with sheet.reading(column):
        texts, positions = distinct_texts(cells)
    lengths = pc.binary_length(texts)
    if not to_numpy(lengths).all():
        sheet.require(to_numpy(lengths)[positions] > 0, column, "is blank. Name the episode.")
    by_size = pa.Table.from_arrays([lengths, texts], ["length", "text"])
    ranks = np.empty(len(texts), np.int32)
    ordered = pc.sort_indices(by_size, [("length", "ascending"), ("text", "ascending")])
    ranks[to_numpy(ordered)] = np.arange(len(texts))
    return ranks[positions]


def _steps(sheet: Sheet, column: str, episodes: np.ndarray) -> np.ndarray:
    """Whole numbers in the order of the steps or time stamps."""
    cells = _filled(sheet, column)
    if pa.types.is_temporal(cells.type):
        cells = cells.cast(pa.int32() if cells.type.bit_width == 32 else pa.int64())
    if pa.types.is_integer(cells.type):
        return _narrowed(to_numpy(cells))
    numbers = plain_numbers(sheet, cells)
    if numbers is None or not np.isfinite(numbers).all():
        first = distinct_texts(cells.slice(0, 1))[0]
        if np.isnan(read_numerals(first, None, ".", words=False).values[0]):
            # Only here does a Parquet file or a table need DuckDB.
            from a3c.episodes.tables.times import read_times

            return read_times(sheet, column, cells, episodes)
        numbers = read_numbers(sheet, column)
    if np.abs(numbers).max() < 2**53:
        return _narrowed(numbers) if is_whole(numbers) else _dense(numbers)
    # Nanoseconds since 1970 have more digits than floating point keeps.
    texts = distinct_texts(cells)[0]
    return _ranks(sheet, column) if matches(texts, r"^\d+$").all() else _dense(numbers)
