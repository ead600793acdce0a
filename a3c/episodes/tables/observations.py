"""Observations from one column or several."""

from dataclasses import dataclass, replace

import numpy as np
from gymnasium import Space, spaces

from a3c.episodes.limits import MAX_ONE_HOT_LABELS, check_cells
from a3c.episodes.log import Feature
from a3c.episodes.tables.cells import Cells, as_float32, fill, read_cells
from a3c.episodes.tables.labels import is_whole, number_labels
from a3c.episodes.tables.order import Order
from a3c.episodes.tables.roles import RLLIB_ADVICE
from a3c.episodes.tables.sheet import Sheet
from a3c.errors import InputError

# The share of a column's range that float32 must still tell apart.
_FINEST_GRAIN = 1e-4


@dataclass(frozen=True)
class Observations:
    space: Space
    rows: np.ndarray
    finals: np.ndarray | None
    features: tuple[Feature, ...]


def read_observations(sheet: Sheet, order: Order, terminated: np.ndarray | None) -> Observations:
    names, next_names = sheet.roles.all("observation"), sheet.roles.all("next_observation")
    if not names:
        sheet.notes.append("There is no observation column, so every row has the same state.")
        return Observations(spaces.Discrete(1), np.zeros(sheet.rows, np.int32), None, ())
    parts = [
        _feature(sheet, order, name, next_name, terminated, joined=len(names) > 1)
        for name, next_name in zip(names, next_names or [None] * len(names), strict=True)
    ]
    if next_names and any(part.finals is None for part in parts):
        sheet.notes.append("No episode's last row has a next observation.")
    return parts[0] if len(parts) == 1 else _join(sheet, parts)


def _feature(
    sheet: Sheet,
    order: Order,
    name: str,
    next_name: str | None,
    terminated: np.ndarray | None,
    joined: bool,
) -> Observations:
    columns = [fill(sheet, read_cells(sheet, name))]
    known = np.zeros(sheet.rows, bool)
    if next_name:
        after, known = _next_cells(sheet, order, next_name, terminated)
        if after.values.shape != columns[0].values.shape and known.any():
            raise sheet.refusal(
                0, next_name, f"its cells must have the shape of those in '{name}'."
            )
        columns += [replace(after, values=after.values[known])] if known.any() else []

    labels = None
    is_text = any(cells.labels is not None for cells in columns)
    is_state = not joined and all(x.values.ndim == 1 and is_whole(x.values) for x in columns)
    if is_text or is_state:
        numbering = number_labels(sheet, columns)
        space: Space = numbering.space
        labels, values = numbering.labels, numbering.values
    else:
        shape = columns[0].values.shape[1:] or (1,)
        narrow = as_float32(sheet, columns[0])
        dtype = np.float64 if _loses_spread(narrow, columns[0].values) else np.float32
        space = spaces.Box(-np.inf, np.inf, shape, dtype)
        values = [
            narrow if dtype is np.float32 else columns[0].values,
            *(x.values.astype(dtype) for x in columns[1:]),
        ]
        values = [array.reshape(-1, *shape) for array in values]

    rows, finals = order.of(values[0]), None
    if next_name and len(values) > 1:
        successors = values[0].copy()
        successors[known] = values[1]
        successors, known = order.of(successors), order.of(known)
        _check_successors(sheet, order, next_name, rows, successors, known)
        if known[order.last].any() or (terminated is not None and terminated.all()):
            finals = successors[order.last]
    sheet.done_with(name, *filter(None, [next_name]))
    return Observations(space, rows, finals, (Feature(name, labels),))


def _loses_spread(narrow: np.ndarray, values: np.ndarray) -> bool:
    """Whether rounding blurs a column that varies little for its size, such as a time stamp."""
    least, greatest = values.min(axis=0), values.max(axis=0)
    grain = np.spacing(np.maximum(-least, greatest).astype(np.float32))
    coarse = (least < greatest) & (grain > _FINEST_GRAIN * (greatest - least))
    return bool(coarse.any() and (coarse & (narrow != values)).any())


def _next_cells(
    sheet: Sheet, order: Order, name: str, terminated: np.ndarray | None
) -> tuple[Cells, np.ndarray]:
    """A next observation may be left out wherever the log does not need it."""
    cells = read_cells(sheet, name)
    lacking = order.of(cells.empty)[order.last]
    needed = lacking if terminated is None else lacking & ~terminated
    if needed.any() and not lacking.all():
        last_rows = np.flatnonzero(order.last)[needed]
        unfilled = np.zeros(sheet.rows, bool)
        unfilled[last_rows if order.rows is None else order.rows[last_rows]] = True
        return fill(sheet, cells, unfilled), unfilled | ~cells.empty
    return cells, ~cells.empty


def _check_successors(
    sheet: Sheet,
    order: Order,
    name: str,
    rows: np.ndarray,
    successors: np.ndarray,
    known: np.ndarray,
) -> None:
    same = successors[:-1] == rows[1:]
    if rows.dtype.kind == "f" and not same.all():
        same = np.isclose(successors[:-1], rows[1:], rtol=1e-3, atol=1e-5)
    fine = same.all(axis=tuple(range(1, same.ndim))) | (order.last | ~known)[:-1]
    if not fine.all():
        row, following = (order.row(np.argmin(fine) + later) for later in (0, 1))
        way_out = "To ignore this column, write --column next_observation="
        way_out = RLLIB_ADVICE if sheet.roles.rllib else way_out
        raise sheet.refusal(
            row,
            name,
            f"{sheet.shown(row, name)} is not the observation of the episode's next step "
            f"({sheet.where(following)}). A row may be missing or out of order. {way_out}",
        )


def _join(sheet: Sheet, parts: list[Observations]) -> Observations:
    """Real columns stay real, and text columns become one-hot."""
    features = tuple(part.features[0] for part in parts)
    for feature in features:
        if len(feature.labels or ()) > MAX_ONE_HOT_LABELS:
            raise InputError(
                f"{sheet.source}, column '{feature.column}' has {len(feature.labels or ()):,} "
                f"different labels; one joined with others may have {MAX_ONE_HOT_LABELS:,}. "
                "Leave it out of the observation, or group its labels."
            )
    widths = [len(part.features[0].labels or ()) or part.rows[0].size for part in parts]
    check_cells("The observations", sheet.rows, sum(widths))
    firsts = np.cumsum([0, *widths])
    wide = any(part.rows.dtype == np.float64 for part in parts)
    dtype: type = np.float64 if wide else np.float32

    def side_by_side(arrays: list[np.ndarray]) -> np.ndarray:
        joined = np.zeros((len(arrays[0]), firsts[-1]), dtype)
        for feature, first, width, values in zip(features, firsts, widths, arrays, strict=False):
            if feature.labels:
                joined[np.arange(len(values)), first + values] = 1
            else:
                joined[:, first : first + width] = values.reshape(len(values), -1)
        return joined

    one_hot = np.repeat([bool(feature.labels) for feature in features], widths)
    low: np.ndarray = np.where(one_hot, 0, -np.inf).astype(dtype)
    high: np.ndarray = np.where(one_hot, 1, np.inf).astype(dtype)
    finals = [part.finals for part in parts if part.finals is not None]
    return Observations(
        spaces.Box(low, high, dtype=dtype),
        side_by_side([part.rows for part in parts]),
        side_by_side(finals) if len(finals) == len(parts) else None,
        features,
    )
