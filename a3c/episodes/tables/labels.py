"""Discrete states and actions as the whole numbers that a learner sees."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from a3c.episodes.format import dtype_of
from a3c.episodes.tables.cells import Cells, number_label
from a3c.episodes.tables.sheet import Sheet


@dataclass(frozen=True)
class Numbering:
    space: spaces.Discrete
    labels: tuple[str, ...] | None  # None where the log's own numbers are kept
    values: list[np.ndarray]  # one array for each column that was numbered


def is_whole(numbers: np.ndarray) -> bool:
    return bool((numbers == np.floor(numbers)).all())


def number_labels(sheet: Sheet, columns: Sequence[Cells]) -> Numbering:
    """Columns without empty cells that share one set of labels. The first is the sheet's own."""
    if all(cells.labels is None for cells in columns):
        return _number_numbers([cells.values for cells in columns])
    texts = [cells.as_text() for cells in columns]
    labels = sorted({label for cells in texts for label in cells.labels or () if label})
    _refuse_two_spellings(sheet, texts[0], labels)
    numbers = {label: number for number, label in enumerate(labels)}
    values = [
        np.array([numbers.get(label, 0) for label in cells.labels or ()], np.int32)[cells.values]
        for cells in texts
    ]
    return Numbering(spaces.Discrete(len(labels)), tuple(labels), values)


def _number_numbers(columns: list[np.ndarray]) -> Numbering:
    distinct = np.unique(np.concatenate([_distinct(values) for values in columns]))
    if is_whole(distinct) and distinct[-1] - distinct[0] == len(distinct) - 1:
        space = spaces.Discrete(len(distinct), start=int(distinct[0]))
        return Numbering(space, None, [values.astype(dtype_of(space)) for values in columns])
    return Numbering(
        spaces.Discrete(len(distinct)),
        tuple(map(number_label, distinct.tolist())),
        [np.searchsorted(distinct, values).astype(np.int32) for values in columns],
    )


def _distinct(numbers: np.ndarray) -> np.ndarray:
    if not len(numbers) or np.ptp(numbers) > len(numbers) or not is_whole(numbers):
        return np.unique(numbers)
    least = numbers.min()
    return np.flatnonzero(np.bincount((numbers - least).astype(np.intp))) + least


def _is_word(label: str) -> bool:
    return len(label) > 1 and label in (label.lower(), label.upper(), label.capitalize())


def _refuse_two_spellings(sheet: Sheet, cells: Cells, labels: list[str]) -> None:
    """'Left' beside 'left' is a slip of the hand; 'a' beside 'A', or two codes, may be meant."""
    spellings: dict[str, str] = {}
    for label in labels:
        bare = unicodedata.normalize("NFKC", label).casefold().removesuffix(".")
        other = spellings.setdefault(bare, label)
        if other != label and _is_word(label):
            used = np.array([text in (label, other) for text in cells.labels or ()])[cells.values]
            differs = used & (cells.values != cells.values[np.argmax(used)])
            raise sheet.refusal(
                np.argmax(differs if differs.any() else used),
                cells.column,
                f"{label!r} and {other!r} differ only in letter case, width or a full stop. If "
                "they are the same, spell them alike; if not, rename one.",
            )
