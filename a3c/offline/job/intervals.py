"""95% intervals that hold the log's noise as well as the shuffle's.

Repeats on the whole log show the shuffle's noise. For the log's, it is split into random halves
several times and each half is replayed. Half the gap between two halves' means varies as much as
the whole log's mean would over fresh logs, once the halves' own shuffle noise is taken off.

Where rewards are rare, a sample that held too few of them has both a low mean and a low variance.
So an interval reaches further on the side of the long tail.
"""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import stdtrit

from a3c.offline.job.points import span_means

# Below this, the formula for degrees of freedom is more cautious than coverage needs.
LEAST_FREEDOM = 6
STRETCHES = 20
# With fewer episodes behind the spread of returns than this, an interval is itself uncertain.
FEW = 30
# Cornish and Fisher's expansion moves a studentised mean's 97.5% point by (2z² + 1) / 6 slopes.
SKEW_TERM = (2 * 1.96**2 + 1) / 6
# What n episodes never showed may still come about three times in n.
UNSEEN_TIMES = 3


@contextmanager
def _gaps_allowed() -> Iterator[None]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)
        yield


@dataclass(frozen=True)
class Estimate:
    """Arrays end in an axis of points."""

    mean: np.ndarray
    shuffle_variance: np.ndarray  # of the mean
    repeats: int
    gaps: np.ndarray  # [splits, points] half of the gap between two halves; NaN if one ran out
    gap_variance: np.ndarray  # the shuffle's part in a gap's variance
    users: int  # logged episodes, which are what is independent
    lean: np.ndarray  # [2, points] how far beyond its margin an interval goes: below, and above

    def __sub__(self, other: Self) -> Estimate:
        splits = min(len(self.gaps), len(other.gaps))
        return Estimate(
            self.mean - other.mean,
            self.shuffle_variance + other.shuffle_variance,
            min(self.repeats, other.repeats),
            self.gaps[:splits] - other.gaps[:splits],
            self.gap_variance + other.gap_variance,
            self.users,
            np.maximum(self.lean, other.lean[::-1]),
        )

    def __neg__(self) -> Estimate:
        return replace(self, mean=0 - self.mean, gaps=-self.gaps, lean=self.lean[::-1])

    def interval(self) -> tuple[np.ndarray, np.ndarray]:
        below, above = self.margin() + self.lean
        return self.mean - below, self.mean + above

    def margin(self) -> np.ndarray:
        """Half the width of an interval that does not lean."""
        variance, freedom = self.variance_and_freedom()
        return np.where(variance > 0, stdtrit(freedom, 0.975) * np.sqrt(variance), 0)

    @property
    def _splits(self) -> np.ndarray:
        return (~np.isnan(self.gaps)).sum(axis=0)

    def log_variance(self) -> np.ndarray:
        """The part that no number of repeats would take away."""
        splits = self._splits
        with _gaps_allowed():
            # A difference that comes out near 0 is as likely luck as a log without noise.
            least = self.gap_variance * np.sqrt(2 / np.maximum(splits, 2)) / 4
            of_log = np.maximum(np.nanmean(self.gaps**2, axis=0) - self.gap_variance, least)
        # Where halves say nothing, the log is taken to be worth no more than one replay.
        is_known = (splits > 1) & ~np.isnan(of_log)
        return np.where(is_known, of_log, self.shuffle_variance * self.repeats)

    def variance_and_freedom(self) -> tuple[np.ndarray, np.ndarray]:
        splits, of_log = self._splits, self.log_variance()
        with _gaps_allowed():
            total = of_log + self.shuffle_variance
            # Welch and Satterthwaite's degrees of freedom. A variance that was found by subtraction
            # is as uncertain as the sum that it came from.
            doubt = (of_log + np.nan_to_num(self.gap_variance)) ** 2 / np.maximum(splits, 2)
            freedom = total**2 / (doubt + self.shuffle_variance**2 / max(self.repeats - 1, 2))
        freedom = np.maximum(freedom, np.clip(splits, 2, LEAST_FREEDOM))
        return total, np.minimum(freedom, self.users - 1)


class Basis(NamedTuple):
    """What an estimate rests on."""

    users: int
    episodes: float  # how many the log is worth to this learner
    lowest: float  # of the logged returns
    highest: float

    def lean(self, mean: np.ndarray, slope: np.ndarray, count: np.ndarray | float) -> np.ndarray:
        """`slope` is the estimate's third moment over its variance, or NaN where its `count`
        returns were all alike. Any logged return may then have been missed by luck."""
        missed = np.array([mean - self.lowest, self.highest - mean])
        missed = missed * np.minimum(UNSEEN_TIMES / np.minimum(count, self.episodes), 1)
        return np.where(np.isnan(slope), missed, SKEW_TERM * np.array([-slope, slope])).clip(0)

    def varies(self, variance: np.ndarray) -> np.ndarray:
        """By more than rounding."""
        return variance > (1e-7 * (self.highest - self.lowest)) ** 2


@dataclass(frozen=True)
class Samples:
    """Replays' returns by point; NaN where a replay had run out."""

    whole: np.ndarray  # [repeats, points]
    ends: np.ndarray  # [points]
    halves: np.ndarray  # [splits, 2, repeats, points of their own]
    half_ends: np.ndarray
    basis: Basis

    def curve(self) -> Estimate:
        """The log moves neighbouring episodes together, so its part is measured on their mean,
        in which there is less of the shuffle."""
        windows = _neighbours(self.ends)
        with _gaps_allowed():
            variance = _variance(self.whole, self.halves)
            # With rare rewards, one episode's repeats can miss them all; its neighbours' will not.
            variance = np.maximum(variance, span_means(variance, self.ends, windows))
            # Points that fall in one of the halves' blocks share its window.
            blocks = self.half_ends.searchsorted(self.ends)
            gaps, noise = _gaps(self._half_means(_neighbours(self.half_ends)))
            estimate = self._estimate(self._mean, variance, gaps[:, blocks], noise[blocks])
            return self._leaning(estimate, windows)

    def average(self, episodes: int) -> Estimate:
        """The mean return over the points that end within the first `episodes`."""
        return self._over(self.ends[self.ends <= episodes][-1:])

    def stretches(self) -> tuple[np.ndarray, Estimate]:
        """The last episode of each of a few stretches, and the mean return over each. They grow
        longer, since most learning comes early."""
        marks = np.linspace(0, 1, STRETCHES, endpoint=False) ** 2 * self.ends[-1]
        firsts = np.unique(self.ends.searchsorted(marks, side="right"))
        lasts = self.ends[np.append(firsts[1:], len(self.ends)) - 1]
        return lasts, self._over(lasts)

    def _over(self, lasts: np.ndarray) -> Estimate:
        spans = np.array([np.append(0, lasts[:-1]) + 1, lasts])
        with _gaps_allowed():
            whole = span_means(self.whole - self._mean, self.ends, spans)
            halves, mean = self._half_means(spans), span_means(self._mean, self.ends, spans)
            estimate = self._estimate(mean, _variance(whole, halves), *_gaps(halves))
            return self._leaning(estimate, spans)

    def _estimate(
        self, mean: np.ndarray, variance: np.ndarray, gaps: np.ndarray, noise: np.ndarray
    ) -> Estimate:
        repeats, upright = len(self.whole), np.zeros((2, len(mean)))
        return Estimate(mean, variance / repeats, repeats, gaps, noise, self.basis.users, upright)

    def _leaning(self, estimate: Estimate, spans: np.ndarray) -> Estimate:
        """A mean of n returns has their second moment over n, and their third over n²."""
        second, third = span_means(self._moments, self.ends, spans)
        variance, _ = estimate.variance_and_freedom()
        slope = np.where(self.basis.varies(second), variance * third / second**2, np.nan)
        count = len(self.whole) * (spans[1] - spans[0] + 1)
        return replace(estimate, lean=self.basis.lean(estimate.mean, slope, count))

    def _half_means(self, spans: np.ndarray) -> np.ndarray:
        """About the curve, so that a replay which ran out differs by its luck alone."""
        curve = np.nanmean(self.halves, axis=(0, 1, 2))
        return span_means(self.halves - curve, self.half_ends, spans)

    @cached_property
    def _mean(self) -> np.ndarray:
        return np.nanmean(self.whole, axis=0)

    @cached_property
    def _moments(self) -> np.ndarray:
        """[2, points] the second and third, of one episode's return."""
        sizes = np.diff(self.ends, prepend=0)
        offsets = self.whole - span_means(self._mean, self.ends, _neighbours(self.ends))
        squares = offsets**2 * sizes
        return np.array(
            [np.nanmean(squares, axis=0), np.nanmean(squares * offsets, axis=0) * sizes]
        )


@dataclass(frozen=True)
class Terms:
    """Importance sampling's mean of terms. It has no shuffle, and a curve of one point."""

    mean: float
    shares: np.ndarray  # what each group of users moves the mean by
    basis: Basis
    ends = np.array([1])

    def curve(self) -> Estimate:
        mean, shares, none = np.array([self.mean]), self.shares[:, None], np.zeros(1)
        variance = (shares**2).sum(axis=0)
        with _gaps_allowed():
            slope = (shares**3).sum(axis=0) / variance
        varies = self.basis.varies(variance * self.basis.users)
        lean = self.basis.lean(mean, np.where(varies, slope, np.nan), np.inf)
        # Each group stands for a split, whose gap squared is an estimate of the variance.
        gaps = shares * len(shares) / np.sqrt(len(shares) - 1)
        return Estimate(mean, none, 1, gaps, none, self.basis.users, lean)

    def average(self, episodes: int) -> Estimate:
        return self.curve()

    def stretches(self) -> tuple[np.ndarray, Estimate]:
        return self.ends, self.curve()


def _neighbours(ends: np.ndarray) -> np.ndarray:
    reach = np.maximum(ends // 4, 2)
    return np.array([ends - reach, ends + reach])


def _variance(whole: np.ndarray, halves: np.ndarray) -> np.ndarray:
    replays = whole if len(whole) > 1 else halves.reshape(-1, halves.shape[-1])
    return np.nan_to_num(np.nanvar(replays, axis=0, ddof=1))


def _gaps(halves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = np.nanmean(halves, axis=2)
    noise = np.nanvar(halves, axis=2, ddof=1) / (~np.isnan(halves)).sum(axis=2)
    return (means[:, 0] - means[:, 1]) / 2, np.nanmean(noise, axis=(0, 1)) / 2
