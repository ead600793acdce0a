"""Off-policy actor-critic (Degris, White and Sutton, 2012). A fixed policy b acts, and ρ = π/b.

critic, GTD(λ):  e = ρ (x + γλ e);   v moves along δ e − γ (1 − λ) (w·e) x′,  w along δ e − (w·x) x
actor:           e = ρ (∇log π + γλ e);   π moves along δ e

The moves of one rollout are averaged, and its traces begin at zero.
"""

from collections.abc import Iterator

import numpy as np
import torch

from a3c.algorithms.contract import Gradient
from a3c.algorithms.rollout import Rollout, rows
from a3c.maths.off_policy import gtd
from a3c.maths.returns import td_errors
from a3c.networks.replica import Replica
from a3c.settings.algorithms.off_pac import OffPACSettings


class OffPAC:
    def __init__(
        self, replica: Replica, settings: OffPACSettings, rng: np.random.Generator
    ) -> None:
        self._replica, self._settings = replica, settings
        self._head = list(replica.network.value_head.parameters())
        self.carried = {"correction": np.zeros(sum(part.numel() for part in self._head))}

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        if not rollout.has_signal:
            return
        settings, network, valid = self._settings, self._replica.network, rollout.valid
        distribution, steps = network.distribution, np.count_nonzero(valid)
        policy, seen, _ = network.run(rollout.inputs(slice(None)), rollout.memory, acting=False)
        head = torch.cat([part.flatten() for part in self._head])
        features, used = _features_in_use(seen.detach(), len(head))
        v, w = head[used], self.carried["correction"][used]
        features = features.reshape(-1, valid.shape[1], len(v))
        values = features @ v.detach().cpu().numpy()
        errors = td_errors(rollout.rewards, values, rollout.terminated, rollout.gamma)

        # A uniform policy's parameters are its action masks.
        actions, masks = network.tensors([rows(rollout.actions), rows(rollout.policies)])
        log_probability, entropy = distribution.score(policy[: valid.size], actions)
        uniform = distribution.forward(torch.zeros_like(masks, dtype=torch.float32), masks)
        log_ratios = log_probability.detach() - distribution.score(uniform, actions)[0]
        ratios = log_ratios.exp().cpu().numpy().reshape(valid.shape)
        ends, gamma = (rollout.terminated, rollout.ended), rollout.gamma
        moves = gtd(features, errors, ratios, *ends, valid, w, gamma, settings.trace_lambda)

        # Dividing by Σ x·x keeps this regression stable for features of any size.
        size = np.square(features[:-1][valid]).sum() + 1e-8
        if np.isfinite(moved := w + settings.correction_rate / size * moves.correction).all():
            self.carried["correction"][used] = moved
        credit, along, share = network.tensors(
            [
                (part.ravel() / steps).astype(np.float32)
                for part in (moves.credit, moves.value, valid)
            ]
        )
        mean_entropy = share @ entropy
        gain = credit @ log_probability + settings.entropy_weight * mean_entropy + along @ v
        metrics = {
            "value_loss": np.square(errors[valid]).mean(),
            "entropy_loss": -mean_entropy.item(),
        }
        yield Gradient(self._replica.gradient(-gain), metrics)


def _features_in_use(seen: torch.Tensor, weights: int) -> tuple[np.ndarray, np.ndarray]:
    """x without the states that a sparse batch never visits, and the positions that are left."""
    used, biases = np.arange(weights), weights - seen.shape[1]
    if seen.is_sparse:
        visited = seen.coalesce().indices()[1].unique()
        used = np.r_[visited.cpu().numpy(), used[seen.shape[1] :]]
        seen = seen.index_select(1, visited).to_dense()
    # A bias is the weight of a feature that is always 1.
    return torch.nn.functional.pad(seen, (0, biases), value=1.0).cpu().numpy(), used
