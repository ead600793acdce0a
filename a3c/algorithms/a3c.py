"""Asynchronous advantage actor-critic (Mnih et al., 2016), with GAE (Schulman et al., 2016).

loss = −Â · log π(a|s) + value_weight · (Â + V_old(s) − V(s))² − entropy_weight · H(π(·|s))
"""

import numpy as np
import torch

from a3c.algorithms.contract import Update
from a3c.algorithms.rollout import Rollout, rows
from a3c.maths.moments import merge, moments_of
from a3c.maths.returns import generalised_advantages, normalised_rewards, running_returns
from a3c.networks.replica import Replica
from a3c.networks.weights import Statistics
from a3c.settings.a3c import A3CSettings


class A3C:
    def __init__(self, replica: Replica, settings: A3CSettings) -> None:
        self.replica = replica
        self.carried = {"running_return": np.zeros(())}
        self._settings = settings

    def update(self, rollout: Rollout) -> Update:
        settings, network = self._settings, self.replica.network
        terminated = rollout.terminated
        if settings.life_loss_ends_return:
            terminated = terminated | rollout.life_lost
        ended = terminated | rollout.truncated
        rewards, statistics = self._scaled_rewards(rollout, terminated, ended)
        statistics |= self.replica.measure(
            [leaf[:-1] for leaf in rollout.observations], rollout.valid
        )

        policy, values, memory = network.assess(rollout.inputs(slice(-1)), rollout.memory)
        with torch.no_grad():
            _, last_values, _ = network.assess(rollout.inputs(slice(-1, None)), memory)
            old_values = torch.cat([values, last_values]).cpu().numpy().reshape(-1, len(memory))
        advantages = generalised_advantages(
            rewards, old_values, terminated, ended, settings.gamma, settings.gae_lambda
        )
        targets = advantages + old_values[:-1]
        real_advantages, real_targets = advantages[rollout.valid], targets[rollout.valid]
        if settings.normalise_advantages and len(real_advantages) > 1:
            advantages = (advantages - real_advantages.mean()) / (real_advantages.std() + 1e-8)

        # Each real step has an equal share of the loss, and each reset step has none.
        shares = rollout.valid / len(real_advantages)
        share, advantage, target = network.tensors(
            [rows(array).astype(np.float32) for array in (shares, advantages, targets)]
        )
        log_probability, entropies = network.distribution.score(
            policy, *network.tensors([rows(rollout.actions)])
        )
        policy_loss = -(share * advantage) @ log_probability
        value_loss = share @ (target - values).square()
        entropy = share @ entropies
        loss = policy_loss + settings.value_weight * value_loss - settings.entropy_weight * entropy

        metrics = {
            "policy_loss": policy_loss.item(),
            "value_loss": value_loss.item(),
            "entropy_loss": -entropy.item(),
            "explained_variance": float(1 - real_advantages.var() / (real_targets.var() + 1e-8)),
        }
        return Update(self.replica.gradient(loss), statistics, metrics)

    def _scaled_rewards(
        self, rollout: Rollout, terminated: np.ndarray, ended: np.ndarray
    ) -> tuple[np.ndarray, Statistics]:
        settings = self._settings
        rewards = np.sign(rollout.rewards) if settings.clip_rewards else rollout.rewards
        if not settings.normalise_returns:
            return rewards, {}
        returns, self.carried["running_return"] = running_returns(
            rewards * rollout.valid, ended, self.carried["running_return"], settings.gamma
        )
        columns = [column[rollout.valid] for column in (returns, rewards, terminated)]
        measured = moments_of(np.array(columns).T)
        # Counting this rollout in keeps the very first reward from being divided by nothing.
        known = merge(self.replica.statistics.get("return"), measured)
        scaled = normalised_rewards(
            rewards, terminated, known, settings.gamma, settings.centre_values
        )
        return scaled, {"return": measured}
