"""Proximal policy optimisation (Schulman et al., 2017). For some epochs of minibatches:

maximise  min(ρ Â, clip(ρ, 1 − ε, 1 + ε) Â),   ρ = π(a|s) / π_old(a|s)
"""

from collections.abc import Iterator

import numpy as np
import torch
from torch import Tensor

from a3c.algorithms.assessment import Assessment, combined, explained_variance, standardised
from a3c.algorithms.batches import batches
from a3c.algorithms.contract import Gradient
from a3c.algorithms.rollout import Rollout
from a3c.networks.replica import Replica
from a3c.settings.algorithms.base import ClippedSettings


def clipped_objective(ratio: Tensor, advantage: Tensor, clip_range: float) -> Tensor:
    return torch.minimum(ratio * advantage, ratio.clamp(1 - clip_range, 1 + clip_range) * advantage)


class PPO:
    def __init__(
        self, replica: Replica, settings: ClippedSettings, rng: np.random.Generator
    ) -> None:
        self._replica, self._settings, self._rng = replica, settings, rng

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        if not rollout.has_signal:
            return
        with torch.no_grad():
            old = Assessment(self._replica.network, rollout)
        advantages = old.advantages(rollout.gamma, self._settings.gae_lambda)
        yield from self.epochs(self._settings.epochs, rollout, old, advantages)

    def epochs(
        self, count: int, rollout: Rollout, old: Assessment, advantages: np.ndarray
    ) -> Iterator[Gradient]:
        """`old` is the assessment by the policy that acted."""
        settings, network = self._settings, self._replica.network
        targets = advantages + old.values[:-1]
        explained = explained_variance(advantages, targets, rollout.valid)
        if settings.normalise_advantages:
            advantages = standardised(advantages, rollout.valid)
        columns = [rollout.actions, old.array(old.log_probability), advantages, targets]

        for _ in range(count):
            for batch in batches(network, rollout, columns, settings.minibatch, self._rng):
                actions, old_log_probability, advantage, target = batch.columns
                policy, value, _ = network.assess(batch.inputs, batch.memory)
                log_probability, entropy = network.distribution.score(policy, actions)
                # Rows that count for nothing must not overflow into the sum.
                ratio = (log_probability - old_log_probability).clamp(max=20).exp()
                loss, metrics = combined(
                    settings,
                    -batch.share @ clipped_objective(ratio, advantage, settings.clip_range),
                    batch.share @ (target - value).square(),
                    batch.share @ entropy,
                )
                clipped = (ratio.detach() - 1).abs() > settings.clip_range
                metrics["clip_fraction"] = batch.share[clipped].sum().item()
                yield Gradient(self._replica.gradient(loss), metrics | explained)
