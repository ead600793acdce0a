"""Running statistics that can be merged exactly."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    samples: float
    mean: np.ndarray
    variance: np.ndarray


class Extremes(NamedTuple):
    low: np.ndarray
    high: np.ndarray


def moments_of(batch: np.ndarray) -> Moments:
    """The moments of [B, …] over its first axis."""
    values = batch.astype(np.float64)
    # Measured from the first row, a constant has no rounding error to pass for variance.
    origin = values[0].copy()
    values -= origin
    mean = values.mean(axis=0)
    values -= mean
    variance = np.einsum("b...,b...->...", values, values) / len(batch)
    return Moments(float(len(batch)), np.asarray(origin + mean), np.asarray(variance))


def merge[Statistic: (Moments, Extremes)](first: Statistic | None, second: Statistic) -> Statistic:
    """The statistic of both sets of samples together."""
    if first is None:
        return second
    if isinstance(first, Extremes):
        return Extremes(np.minimum(first.low, second.low), np.maximum(first.high, second.high))
    samples = first.samples + second.samples
    share = second.samples / samples
    gap = second.mean - first.mean
    variance = (1 - share) * (first.variance + share * gap**2) + share * second.variance
    return Moments(samples, np.asarray(first.mean + share * gap), np.asarray(variance))
