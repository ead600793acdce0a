"""Distributed distributional DDPG (Barth-Maron et al., 2018). On each prioritised minibatch:

Z(s, a) ← Φ(Σₖ γᵏ rₖ + γⁿ Z′(sₙ, μ′(sₙ))) by cross-entropy, where Φ projects onto Z's atoms
μ climbs E Z(s, μ(s)), and a step's new priority is its divergence from its target.
"""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor

from a3c.algorithms.contract import Update
from a3c.algorithms.critics import Critics
from a3c.algorithms.deterministic import DeterministicActor
from a3c.algorithms.experience import Experience, Seen, Transitions
from a3c.algorithms.rollout import Rollout
from a3c.maths.categorical import project
from a3c.networks.replica import Replica
from a3c.settings.algorithms.ddpg import D4PGSettings


class D4PG:
    def __init__(self, replica: Replica, settings: D4PGSettings, rng: np.random.Generator) -> None:
        self._network, self._settings = replica.network, settings
        limit, device = settings.value_limit, replica.network.device
        self._atoms = torch.linspace(-limit, limit, settings.atoms, device=device).float()
        self.carried: dict[str, Any] = {}
        self._experience = Experience(replica, settings, rng, self.carried)
        self._critic = Critics(replica, settings, rng, self.carried, outputs=settings.atoms)
        self._actor = DeterministicActor(replica, settings, self.carried)
        self.replay = self._experience.buffer

    def learn(self, rollout: Rollout) -> Iterator[Update]:
        settings, critic, actor = self._settings, self._critic, self._actor
        if due := self._experience.add(rollout):
            yield from actor.settle_noise()
        for batch in self._experience.transitions(due, settings.n_step):
            target = self._target(batch)
            logits = critic.values(batch.here, critic.encode(batch.actions))
            logs = logits.detach().log_softmax(2)
            # The slope of the cross-entropy in the logits.
            critic.descend(logits, (logs.exp() - target) * batch.shares)
            divergences = (target * ((target + 1e-12).log() - logs)).sum(2, keepdim=True)
            self._experience.prioritise(batch, divergences)

            metrics = {"critic_loss": divergences.mean().item()}
            yield actor.gradient(batch.here, partial(self._mean_value, batch.here), metrics)
            critic.follow(settings.target_rate)
            actor.follow(settings.target_rate)

    def _target(self, batch: Transitions) -> Tensor:
        logits = self._critic.target_values(batch.there, self._actor.target_actions(batch.there))
        values = torch.addcmul(batch.returns, batch.discounts, self._atoms)
        arrays = (tensor.cpu().numpy() for tensor in (values, logits[0].softmax(1), self._atoms))
        return self._network.tensors([project(*arrays)])[0]

    def _mean_value(self, seen: Seen, actions: Tensor) -> Tensor:
        return self._critic.values(seen, actions).softmax(2) @ self._atoms
