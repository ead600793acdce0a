"""One-step actor-critic (Sutton and Barto, 2018, section 13.5). After each step:

δ = r + γ V(s′) − V(s);   the critic moves along δ ∇V(s), and the actor along γᵗ δ ∇log π(a|s)
"""

from collections.abc import Iterator

import numpy as np

from a3c.algorithms.assessment import Assessment
from a3c.algorithms.contract import Gradient
from a3c.algorithms.rollout import Rollout
from a3c.maths.returns import discount_weights, td_errors
from a3c.networks.replica import Replica
from a3c.settings.algorithms.actor_critic import ActorCriticSettings


class ActorCritic:
    def __init__(
        self, replica: Replica, settings: ActorCriticSettings, rng: np.random.Generator
    ) -> None:
        self._replica, self._settings = replica, settings
        self.carried = {"weight": np.ones(())}

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        settings = self._settings
        seen = Assessment(self._replica.network, rollout)
        delta = td_errors(rollout.rewards, seen.values, rollout.terminated, rollout.gamma)
        weights, self.carried["weight"] = discount_weights(
            rollout.ended,
            rollout.valid,
            self.carried["weight"],
            rollout.gamma if settings.discount_weight else 1.0,
        )
        loss, metrics = seen.loss(settings, delta, delta, weights)
        yield Gradient(self._replica.gradient(loss), metrics)
