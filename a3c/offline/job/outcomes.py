"""A plan's finished tasks, put together as the samples that its curve and intervals come from."""

import math
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from a3c.offline.job.intervals import Basis, Samples, Terms
from a3c.offline.job.points import curve_points, side_by_side
from a3c.offline.job.tasks import Batch, ends_of
from a3c.offline.logged.evidence import Evidence
from a3c.offline.planning.failures import Failure
from a3c.offline.planning.plans import Plan


@dataclass
class Outcome:
    plan: Plan
    evidence: Evidence
    discount: float
    failure: Failure | None = None
    whole: list[Batch] = field(default_factory=list)
    halves: list[Batch] = field(default_factory=list)

    def ends(self) -> np.ndarray:
        """The last episode of each point that the curve can hold."""
        if self.failure:
            return np.empty(0, np.int64)
        values = _stacked(self.whole, max(batch.values.shape[1] for batch in self.whole))
        return ends_of(self.plan, self.plan.episodes, of_halves=False)[: curve_points(values)]

    @cached_property
    def samples(self) -> Samples | Terms | None:
        if self.plan.method == "importance" and not self.failure:
            (batch,) = self.whole
            basis = self._basis(batch.estimates["effective_sample_size"])
            # The ordinary estimate's error would grow with any constant added to the rewards.
            return Terms(batch.estimates["weighted"], batch.values[0], basis)
        if not len(ends := self.ends()):
            return None
        half_ends = ends_of(self.plan, int(ends[-1]), of_halves=True)
        halves = _stacked(self.halves, len(half_ends))
        halves = halves.reshape(len(self.halves) // 2, 2, -1, len(half_ends))
        accepted = sum(sum(batch.accepted) for batch in self.whole)
        used = sum(sum(batch.rows_used) for batch in self.whole)
        basis = self._basis(accepted / max(used, 1) * self.evidence.log.steps)
        return Samples(_stacked(self.whole, len(ends)), ends, halves, half_ends, basis)

    @property
    def rows_used(self) -> float:
        """By one replay, on average."""
        if self.plan.method == "model":
            return self.evidence.log.steps
        return float(np.mean([rows for batch in self.whole for rows in batch.rows_used]))

    @property
    def share_of_users(self) -> float:
        """The most logged episodes that one replay's rows can come from, as a share."""
        return self.rows_used / self.evidence.log.episodes

    @property
    def has_uneven_weights(self) -> bool:
        """True importance weights average 1."""
        estimates = self.whole[0].estimates
        if (mean := estimates.get("mean_weight")) is None:
            return False
        spread = 1 / estimates["effective_sample_size"] - 1 / self.evidence.episodes
        return abs(mean - 1) > 3 * mean * math.sqrt(max(spread, 0)) + 1e-4

    def _basis(self, episodes: float) -> Basis:
        evidence, returns = self.evidence, self.evidence.returns(self.discount)
        worth = min(max(episodes, 1), evidence.episodes)
        return Basis(evidence.log.episodes, worth, returns.min(), returns.max())


def _stacked(batches: list[Batch], points: int) -> np.ndarray:
    return side_by_side([replay for batch in batches for replay in batch.values], points)
