"""Running means and variances that can be merged exactly."""

from typing import NamedTuple

import numpy as np


class Moments(NamedTuple):
    samples: float
    mean: np.ndarray
    variance: np.ndarray


def moments_of(batch: np.ndarray) -> Moments:
    """The moments of [B, …] over its first axis."""
    values = batch.astype(np.float64)
    mean = values.mean(axis=0)
    values -= mean
    variance = np.einsum("b...,b...->...", values, values) / len(batch)
    return Moments(float(len(batch)), np.asarray(mean), np.asarray(variance))


def merge(first: Moments | None, second: Moments) -> Moments:
    """The moments of both sets of samples together."""
    if first is None:
        return second
    samples = first.samples + second.samples
    share = second.samples / samples
    gap = second.mean - first.mean
    variance = (1 - share) * (first.variance + share * gap**2) + share * second.variance
    return Moments(samples, np.asarray(first.mean + share * gap), np.asarray(variance))
