"""The network's view of a rollout, and the loss that the actor-critics share."""

import numpy as np
import torch
from torch import Tensor

from a3c.algorithms.rollout import Rollout, rows
from a3c.maths.returns import generalised_advantages
from a3c.networks.policy_value import PolicyValueNetwork
from a3c.settings.algorithms.base import LossSettings


class Assessment:
    """Tensors have a row for each of the T·N steps, and a gradient. Arrays have time first."""

    def __init__(self, network: PolicyValueNetwork, rollout: Rollout) -> None:
        self._network, self._rollout = network, rollout
        self.policy, self.value, memory = network.assess(rollout.inputs(slice(-1)), rollout.memory)
        self.log_probability, self.entropy = network.distribution.score(
            self.policy, *network.tensors([rows(rollout.actions)])
        )
        with torch.no_grad():
            _, last, _ = network.assess(rollout.inputs(slice(-1, None)), memory)
            # [T + 1, N]: with the value of the observation after the last step.
            self.values = self.array(torch.cat([self.value, last]))

    def array(self, tensor: Tensor) -> np.ndarray:
        return tensor.detach().cpu().numpy().reshape(-1, self._rollout.valid.shape[1])

    def tensor(self, array: np.ndarray) -> Tensor:
        return self._network.tensors([rows(array).astype(np.float32)])[0]

    def mean(self, tensor: Tensor) -> Tensor:
        """Over the real steps. Those in which an environment resets count for nothing."""
        valid = self._rollout.valid
        return self.tensor(valid / np.count_nonzero(valid)) @ tensor

    def advantages(self, gamma: float, gae_lambda: float) -> np.ndarray:
        rollout = self._rollout
        if rollout.reward_delay > 1:
            gae_lambda = 1 - (1 - gae_lambda) / rollout.reward_delay
        return generalised_advantages(
            rollout.rewards, self.values, rollout.terminated, rollout.ended, gamma, gae_lambda
        )

    def loss(
        self,
        settings: LossSettings,
        advantages: np.ndarray,
        errors: np.ndarray,
        weights: np.ndarray | float = 1.0,
    ) -> tuple[Tensor, dict[str, float]]:
        """The mean of −weight · Â log π(a|s) + value_weight · (V + error − V(s))² − bonus · H."""
        valid = self._rollout.valid
        if settings.normalise_advantages:
            advantages = standardised(advantages, valid)
        targets = errors + self.values[:-1]
        share = self.tensor(valid / np.count_nonzero(valid))
        loss, metrics = combined(
            settings,
            -(share * self.tensor(weights * advantages)) @ self.log_probability,
            share @ (self.tensor(targets) - self.value).square(),
            share @ self.entropy,
        )
        loss = loss if self._rollout.has_signal else 0 * loss
        return loss, metrics | explained_variance(errors, targets, valid)


def combined(
    settings: LossSettings, policy_loss: Tensor, value_loss: Tensor, entropy: Tensor
) -> tuple[Tensor, dict[str, float]]:
    loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy
    return loss, {
        "policy_loss": policy_loss.item(),
        "value_loss": value_loss.item(),
        "entropy_loss": -entropy.item(),
    }


def standardised(advantages: np.ndarray, valid: np.ndarray) -> np.ndarray:
    real = advantages[valid]
    return (advantages - real.mean()) / (real.std() + 1e-8) if len(real) > 1 else advantages


def explained_variance(
    errors: np.ndarray, targets: np.ndarray, valid: np.ndarray
) -> dict[str, float]:
    return {"explained_variance": float(1 - errors[valid].var() / (targets[valid].var() + 1e-8))}
