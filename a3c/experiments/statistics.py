"""Summaries of a few runs that one lucky or failed seed does not sway."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

RESAMPLES = 2000


def interquartile_mean(values: ArrayLike) -> np.ndarray:
    """[runs, ...] -> [...]: the mean without the lowest and highest quarter, rounded down."""
    ordered = np.sort(values, axis=0)
    cut = len(ordered) // 4
    return ordered[cut : len(ordered) - cut].mean(axis=0)


def mean_if_whole(returns: Sequence[float | None]) -> float | None:
    """None if any run has no return, since the others are those with the shorter episodes."""
    known = [value for value in returns if value is not None]
    return float(interquartile_mean(known)) if len(known) == len(returns) > 0 else None


def bootstrap_interval(values: ArrayLike) -> np.ndarray:
    """[runs, ...] -> [2, ...]: the 95% percentile interval of the interquartile mean."""
    # With one seed and sorted values, the same runs in any order give the same interval.
    ordered = np.sort(values, axis=0)
    count = len(ordered)
    picks = np.sort(np.random.default_rng(0).integers(count, size=(count, RESAMPLES)), axis=0)
    means = [interquartile_mean(column[picks]) for column in ordered.reshape(count, -1).T]
    return np.quantile(means, [0.025, 0.975], axis=1).reshape(2, *ordered.shape[1:])
