"""Advantage actor-critic (Mnih et al., 2016), with GAE (Schulman et al., 2016).

loss = −Â · log π(a|s) + value_weight · (Â + V_old(s) − V(s))² − entropy_weight · H(π(·|s))

A3C applies each worker's gradient as it comes, and A2C their mean at a barrier.
"""

from collections.abc import Iterator

import numpy as np

from a3c.algorithms.assessment import Assessment
from a3c.algorithms.contract import Gradient
from a3c.algorithms.ppo import PPO
from a3c.algorithms.rollout import Rollout
from a3c.networks.replica import Replica
from a3c.settings.algorithms.a3c import A3CSettings


class A3C:
    def __init__(self, replica: Replica, settings: A3CSettings, rng: np.random.Generator) -> None:
        self._replica, self._settings = replica, settings
        self._clipped = PPO(replica, settings, rng)

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        settings = self._settings
        seen = Assessment(self._replica.network, rollout)
        advantages = seen.advantages(rollout.gamma, settings.gae_lambda)
        loss, metrics = seen.loss(settings, advantages, errors=advantages)
        yield Gradient(self._replica.gradient(loss), metrics)
        if settings.epochs > 1 and rollout.has_signal:
            yield from self._clipped.epochs(settings.epochs - 1, rollout, seen, advantages)
