"""Actions of several discrete parts, under a mask that has a flag for each option of each part."""

import itertools
import math

import numpy as np
from gymnasium import Space

from a3c.envs.spaces import choices
from a3c.errors import InputError

MOST_LISTED = 10_000


def offered_options(space: Space, available: np.ndarray | None) -> list[np.ndarray]:
    """The values that each part may take."""
    sizes, starts = choices(space)
    mask = np.ones(sizes.sum(), bool) if available is None else available
    parts = np.split(mask, sizes.cumsum()[:-1])
    return [start + np.flatnonzero(part) for start, part in zip(starts, parts, strict=True)]


def offered_actions(space: Space, available: np.ndarray) -> np.ndarray:
    """[actions, *shape]: every whole action that the mask allows."""
    options = offered_options(space, available)
    if math.prod(map(len, options)) > MOST_LISTED:
        raise InputError(
            f"Over {MOST_LISTED:,} actions are on offer, too many to renormalise a policy over. "
            "Give `log_density` and `draw_action` an argument `available`."
        )
    return np.array([*itertools.product(*options)], space.dtype).reshape(-1, *(space.shape or ()))


def log_counts(space: Space, available: np.ndarray) -> np.ndarray:
    """The logarithm of the number of whole actions that each mask [..., options] allows."""
    sizes, _ = choices(space)
    counts = np.add.reduceat(available, sizes.cumsum() - sizes, axis=-1, dtype=np.float64)
    return np.log(counts).sum(axis=-1)
