"""REINFORCE (Williams, 1992).

∇J = E[ Σₜ γᵗ (Gₜ − b(sₜ)) ∇log π(aₜ|sₜ) ],   Gₜ = rₜ + γ Gₜ₊₁
"""

from collections.abc import Iterator

import numpy as np

from a3c.algorithms.assessment import Assessment
from a3c.algorithms.contract import Gradient
from a3c.algorithms.rollout import Rollout
from a3c.maths.returns import discount_weights, discounted_sums
from a3c.networks.replica import Replica
from a3c.settings.algorithms.reinforce import ReinforceSettings


class Reinforce:
    def __init__(
        self, replica: Replica, settings: ReinforceSettings, rng: np.random.Generator
    ) -> None:
        self._replica, self._settings = replica, settings

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        settings, gamma = self._settings, rollout.gamma
        seen = Assessment(self._replica.network, rollout)
        baseline = seen.values * settings.baseline
        # What a time limit cut off is worth the baseline's guess.
        rest = gamma * baseline[1:] * (rollout.truncated & ~rollout.terminated)
        returns = discounted_sums(rollout.rewards + rest, gamma * ~rollout.ended)
        advantages = returns - baseline[:-1]
        weights, _ = discount_weights(
            rollout.ended, rollout.valid, np.ones(()), gamma if settings.discount_weight else 1.0
        )
        loss, metrics = seen.loss(settings, advantages, advantages * settings.baseline, weights)
        # A mean over episodes. One over steps would be biased towards short episodes.
        episode_length = np.count_nonzero(rollout.valid) / rollout.valid.shape[1]
        yield Gradient(self._replica.gradient(loss * episode_length), metrics)
