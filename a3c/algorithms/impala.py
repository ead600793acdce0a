"""IMPALA (Espeholt et al., 2018). Workers act by an older policy μ, and V-trace corrects for it.

vₜ = V(sₜ) + ρₜ δₜ + γ cₜ (vₜ₊₁ − V(sₜ₊₁)),   ρ = min(ρ̄, π/μ),   c = λ min(c̄, π/μ)
"""

from collections.abc import Iterator

import numpy as np

from a3c.algorithms.assessment import Assessment
from a3c.algorithms.contract import Gradient
from a3c.algorithms.rollout import Rollout, rows
from a3c.maths.returns import td_errors, vtrace
from a3c.networks.replica import Replica
from a3c.settings.algorithms.impala import IMPALASettings


class IMPALA:
    def __init__(
        self, replica: Replica, settings: IMPALASettings, rng: np.random.Generator
    ) -> None:
        self._replica, self._settings = replica, settings

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        settings, network = self._settings, self._replica.network
        seen = Assessment(network, rollout)
        behaviour, _ = network.distribution.score(
            *network.tensors([rows(rollout.policies), rows(rollout.actions)])
        )
        ratios = seen.array((seen.log_probability - behaviour).exp())
        errors, advantages = vtrace(
            td_errors(rollout.rewards, seen.values, rollout.terminated, rollout.gamma),
            ratios,
            rollout.ended,
            rollout.gamma,
            (settings.max_rho, settings.max_trace),
            settings.trace_lambda,
        )
        loss, metrics = seen.loss(settings, advantages, errors)
        metrics["ratio_gap"] = float(np.abs(ratios[rollout.valid] - 1).mean())
        yield Gradient(self._replica.gradient(loss), metrics)
