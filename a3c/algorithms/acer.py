"""Actor-critic with experience replay (Wang et al., 2017). With ρ = π/μ and V = E_π Q:

g = min(c, ρₜ) (Q_ret − V) ∇log π(aₜ)  +  Σₐ [π(a) − c μ(a)]₊ (Q(a) − V) ∇log π(a)

Q is fitted to Retrace's Q_ret. Taken in π's probabilities, g is cut back wherever it would raise
the KL divergence from a running average of policies too fast.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from torch import Tensor

from a3c.algorithms.assessment import combined
from a3c.algorithms.contract import Gradient
from a3c.algorithms.experience import Experience
from a3c.algorithms.rollout import Rollout, rows
from a3c.maths.off_policy import retrace, within_trust_region
from a3c.networks.followers import follower_of
from a3c.networks.replica import Replica
from a3c.settings.algorithms.acer import ACERSettings

# Stands in for the probability of a masked action, which is divided by.
_TINY = 1e-30


class ACER:
    def __init__(self, replica: Replica, settings: ACERSettings, rng: np.random.Generator) -> None:
        self._replica, self._settings = replica, settings
        self._average = follower_of(replica)
        self.carried: dict[str, Any] = {"policy.average": self._average.weights}
        self._experience = Experience(replica, settings, rng, self.carried)
        self.replay = self._experience.buffer

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        due = self._experience.add(rollout)
        if self._experience.has_signal:
            yield self._gradient(rollout)
        for _ in range(due):
            yield self._gradient(self._experience.sequences(self._settings.sequence))

    def _gradient(self, steps: Rollout) -> Gradient:
        settings, network = self._settings, self._replica.network
        self._average.follow(settings.average_rate)
        logits, outputs, _ = network.assess(steps.inputs(slice(None)), steps.memory)
        logs = logits[:, 0].log_softmax(1)
        average = self._average.network.decide(steps.inputs(slice(-1)), steps.memory)

        def array(tensor: Tensor) -> np.ndarray:
            """[time, N, actions]."""
            return tensor.detach().cpu().double().numpy().reshape(-1, *chosen.shape[1:])

        first_action: Any = network.problem.action_space.start  # type: ignore[attr-defined]
        chosen = steps.actions[..., None] - first_action == np.arange(logs.shape[1])
        q, policy = array(outputs), array(logs.exp())
        values = (policy * q).sum(2)
        q, policy = q[:-1], policy[:-1]
        behaviour = array(torch.from_numpy(steps.policies).softmax(-1))
        taken = q[chosen].reshape(steps.valid.shape)
        ratios = (policy[chosen] / (behaviour[chosen] + _TINY)).reshape(taken.shape)
        targets = retrace(
            *(steps.rewards, taken, values, ratios, steps.terminated, steps.ended),
            *(steps.gamma, settings.trace_lambda),
        )

        sampled = np.minimum(ratios, settings.max_rho) * (targets - values[:-1])
        left_out = np.maximum(policy - settings.max_rho * behaviour, 0)
        weights = chosen * sampled[..., None] + left_out * (q - values[:-1, :, None])
        # ∇log π is ∇π / π, and the slope of KL(average ‖ π) in π is −average / π.
        policy += _TINY
        slope = -array(average.softmax(-1)) / policy
        weights = policy * within_trust_region(weights / policy, slope, settings.trust_region)

        share = steps.valid[..., None] / np.count_nonzero(steps.valid)
        columns = (share, share * weights, share * chosen, targets[..., None])
        shares, of_logs, of_errors, wanted = network.tensors(
            [rows(column).astype(np.float32) for column in columns]
        )
        logs, outputs = logs[: len(shares)], outputs.view_as(logs)[: len(shares)]
        loss, metrics = combined(
            settings,
            -(of_logs * logs).sum(),
            (of_errors * (wanted - outputs).square()).sum(),
            -(shares * logs.exp() * logs).sum(),
        )
        return Gradient(self._replica.gradient(loss), metrics)
