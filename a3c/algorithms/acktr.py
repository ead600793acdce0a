"""ACKTR (Wu et al., 2017): A2C's loss, followed along its natural gradient.

Δθ = −η F⁻¹∇,   η = min(learning_rate, √(2 max_kl / ∇ᵀF⁻¹∇))

F is the Fisher matrix of the policy, and of a unit Gaussian around the value, by K-FAC.
"""

import math
from collections.abc import Iterator

import numpy as np
from torch import Tensor

from a3c.algorithms.assessment import Assessment
from a3c.algorithms.contract import Step
from a3c.algorithms.kfac import KroneckerFisher
from a3c.algorithms.rollout import Rollout
from a3c.networks.replica import Replica
from a3c.settings.algorithms.acktr import ACKTRSettings


class ACKTR:
    def __init__(self, replica: Replica, settings: ACKTRSettings, rng: np.random.Generator) -> None:
        self._replica, self._settings, self._rng = replica, settings, rng
        self.carried = {"velocity": np.zeros_like(replica.parameters)}
        self._fisher = KroneckerFisher(replica, settings, self.carried)

    def learn(self, rollout: Rollout) -> Iterator[Step]:
        settings = self._settings
        with self._fisher.watching() as layers:
            seen = Assessment(self._replica.network, rollout)
        self._fisher.observe(layers, self._sampled_log_likelihood(seen), seen.tensor(rollout.valid))
        advantages = seen.advantages(rollout.gamma, settings.gae_lambda)
        loss, metrics = seen.loss(settings, advantages, errors=advantages)

        gradient = self._replica.gradient(loss)
        natural = self._fisher.solve(gradient)
        curvature = max(float(natural @ gradient), 1e-20)
        rate = min(settings.learning_rate, math.sqrt(2 * settings.max_kl / curvature))
        # A mean of steps within the radius is within it too.
        step = (1 - settings.momentum) * -rate * natural + settings.momentum * self.carried[
            "velocity"
        ]
        if np.isfinite(step).all():
            self.carried["velocity"] = step
        yield Step(step, metrics | {"learning_rate": rate, "kl": rate**2 * curvature / 2})

    def _sampled_log_likelihood(self, seen: Assessment) -> Tensor:
        """Of actions and values drawn from the model. Those taken would give another matrix."""
        network = self._replica.network
        actions = network.distribution.sample(seen.policy.detach().cpu().numpy(), self._rng)
        noise = self._rng.standard_normal(len(actions), np.float32)
        drawn, gaps = network.tensors([actions, noise])
        # The second term has the gradient of −½ (V + noise − V(s))².
        return network.distribution.score(seen.policy, drawn)[0] + gaps * seen.value
