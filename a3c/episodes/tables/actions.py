"""The logged actions, and which ones were on offer."""

import re
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from gymnasium import Space, spaces

from a3c.episodes.arrow import contiguous, to_numpy
from a3c.episodes.limits import MAX_ACTIONS, check_cells
from a3c.episodes.tables.cells import (
    Cells,
    distinct_texts,
    fill,
    is_list,
    number_label,
    read_cells,
    read_numbers,
)
from a3c.episodes.tables.labels import is_whole, number_labels
from a3c.episodes.tables.numerals import read_numerals
from a3c.episodes.tables.sheet import Sheet
from a3c.errors import InputError, suggest

# A column of a few doses, such as 0.5 and 1.5, is a choice among labels.
_MOST_DOSES = 32


@dataclass(frozen=True)
class Actions:
    """In the order of the sheet's rows."""

    space: Space
    values: np.ndarray
    labels: tuple[str, ...] | None = None

    @property
    def names(self) -> list[str]:
        """Of each discrete action, as the user writes it; none for continuous actions."""
        if not isinstance(self.space, spaces.Discrete):
            return []
        first = int(self.space.start)
        return list(self.labels or map(str, range(first, first + int(self.space.n))))

    @property
    def positions(self) -> np.ndarray:
        assert isinstance(self.space, spaces.Discrete)
        return self.values - int(self.space.start)

    def position_of(self, label: str) -> int:
        return self.names.index(_spelling(label, self.names))


def read_actions(sheet: Sheet) -> Actions:
    columns = [fill(sheet, read_cells(sheet, name)) for name in sheet.roles.all("action")]
    cells = columns[0]
    if len(columns) > 1 or cells.values.ndim > 1 or not _is_choice(sheet, cells.values):
        return _continuous(sheet, columns)
    numbering = number_labels(sheet, [cells, *_unchosen(sheet, cells)])
    if numbering.space.n > MAX_ACTIONS:
        raise InputError(
            f"{sheet.source}, column '{cells.column}' has {numbering.space.n:,} different "
            f"actions, and the limit is {MAX_ACTIONS:,}. Is it the right column?"
        )
    return Actions(numbering.space, numbering.values[0], numbering.labels)


def _is_choice(sheet: Sheet, values: np.ndarray) -> bool:
    if sheet.roles.by_action("probability") or is_whole(values):
        return True
    return len(np.unique(values)) <= min(_MOST_DOSES, len(values) / 2)


def _continuous(sheet: Sheet, columns: list[Cells]) -> Actions:
    for cells in columns:
        if cells.labels is not None:
            problem = "is text. Actions in several columns must be numbers; join labels into one."
            raise sheet.refusal(0, cells.column, f"{sheet.shown(0, cells.column)} {problem}")
    values = np.hstack([cells.values.reshape(sheet.rows, -1) for cells in columns])
    values = values.astype(np.float32)
    sheet.notes.append("Actions are continuous, with the least and greatest logged as bounds.")
    low, high = values.min(axis=0), values.max(axis=0)
    return Actions(spaces.Box(low, np.maximum(high, np.nextafter(low, np.inf))), values)


def _spelling(label: str, known: list[str]) -> str:
    """The log's spelling of an action that a header or an option names."""
    if label in known:
        return label
    number = read_numerals(pa.array([label]), ".", ".", words=False).values[0]
    same = (name for name in known if name.casefold() in (label.casefold(), number_label(number)))
    return next(same, label)


def _unchosen(sheet: Sheet, logged: Cells) -> list[Cells]:
    """Actions that the probabilities or the masks name, whether or not they were ever taken."""
    named = [*sheet.roles.by_action("probability"), *sheet.roles.by_action("available")]
    for role in ("probability", "available"):
        column = sheet.roles.one(role)
        if role == "available" and column and (offers := _offers(sheet, column)):
            named += offers[0]
        elif column and is_list(sheet.table[column]) and logged.labels is None:
            width = len(sheet.table[column][0].as_py() or ())
            if is_whole(logged.values) and 0 <= logged.values.min() <= logged.values.max() < width:
                named += map(str, range(width))
    if not named:
        return []
    if logged.labels is not None:
        labels = [_spelling(label, logged.labels) for label in named]
        return [Cells(logged.column, np.arange(len(labels)), labels)]
    numbers = read_numerals(pa.array(named), ".", ".", words=False).values
    if not np.isfinite(numbers).all():
        label = named[np.argmin(np.isfinite(numbers))]
        raise InputError(
            f"{sheet.source}: '{label}' is no action in column '{logged.column}'. "
            f"{suggest(label, (logged.as_text().labels or [])[:20])}"
        )
    return [Cells(logged.column, numbers)]


def _offers(sheet: Sheet, column: str) -> tuple[list[str], np.ndarray, np.ndarray] | None:
    """If the cells list actions by name: the names, and the row and name of each mention."""
    cells = contiguous(sheet.table[column])
    if not is_list(cells):
        texts, of_row = distinct_texts(cells)
        numerals = read_numerals(texts, None, ".", words=True)
        if (numerals.blank | (numerals.values >= 0) & (numerals.values <= 1)).all():
            return None
        listed = [re.findall(r"[^\[\]'\"|;,]+", text) for text in texts.to_pylist()]
        cells = pa.array(listed, pa.list_(pa.string())).take(of_row)
    if is_list(cells.flatten()):
        return None
    texts, of_mention = distinct_texts(cells.flatten())
    rows = to_numpy(cells.value_parent_indices())
    lengths = np.bincount(rows, minlength=sheet.rows)
    flags = read_numerals(texts, None, ".", words=False).values
    if is_list(sheet.table[column]) and np.isin(flags, (0, 1)).all() and not np.ptp(lengths):
        return None
    names = texts.to_pylist()
    real = np.array([bool(name) for name in names], bool)
    mentioned = real[of_mention]
    return list(filter(None, names)), rows[mentioned], (np.cumsum(real) - 1)[of_mention[mentioned]]


def read_available(sheet: Sheet, actions: Actions) -> np.ndarray | None:
    """[rows, actions]"""
    column, by_action = sheet.roles.one("available"), sheet.roles.by_action("available")
    if not column and not by_action:
        return None
    if not actions.names:
        raise InputError("Continuous actions cannot be masked. Write --column available=")
    check_cells("The available actions", sheet.rows, len(actions.names))
    mask = _mask(sheet, actions, column) if column else np.ones((1, len(actions.names)), bool)
    mask = np.broadcast_to(mask, (sheet.rows, len(actions.names))).copy()
    for label, name in by_action.items():
        mask[:, actions.position_of(label)] &= read_numbers(sheet, name) != 0
    sheet.require(
        mask[np.arange(sheet.rows), actions.positions],
        sheet.roles.all("action")[0],
        f"was chosen, but is not available by column '{column or ', '.join(by_action.values())}'.",
    )
    return mask


def _mask(sheet: Sheet, actions: Actions, column: str) -> np.ndarray:
    count = len(actions.names)
    if offers := _offers(sheet, column):
        names, rows, mentions = offers
        mask = np.zeros((sheet.rows, count), bool)
        mask[rows, np.array([actions.position_of(name) for name in names], int)[mentions]] = True
        return mask
    flags = read_numbers(sheet, column, lists=True) != 0
    if flags.ndim > 1:
        if flags.shape[1:] != (count,):
            raise sheet.refusal(
                0, column, f"the list must have one flag for each of {count} actions."
            )
        return flags
    # One flag a row, as in a trial: someone who is unavailable always gets the same action.
    default = actions.positions[np.argmin(flags)]
    if not flags.all():
        sheet.notes.append(
            f"Where '{column}' is false or 0, only action '{actions.names[default]}' is available."
        )
    return flags[:, None] | (np.arange(count) == default)
