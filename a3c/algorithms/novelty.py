"""A bonus for reaching observations that have seldom been seen (Tang et al., 2017).

bonus = 1 / √(visits to the observation's cell)

A cell is a coarsely rounded random projection of the normalised numbers, with any discrete parts.
"""

import math
from dataclasses import replace

import numpy as np
from gymnasium import spaces

from a3c.algorithms.rollout import Rollout, rows
from a3c.envs.spaces import within_bounds
from a3c.maths.moments import moments_of
from a3c.networks.policy_value import PolicyValueNetwork
from a3c.networks.weights import Statistics

_CELLS = 1 << 14
_DIMENSIONS = 3
_CELL_WIDTH = 0.5  # in standard deviations
# The bonus ends once this many episodes have shown what a goal or a failure is worth.
_ENOUGH_OUTCOMES = 100
# The share of the rewards' variance from which they count as depending on the state.
_UNEXPLAINED = 0.05


def _outcomes(known: Statistics) -> float:
    """The terminations so far, or the rewards if those are fewer: without one, an end is neither
    good nor bad."""
    if not (seen := known.get("return")):
        return 0.0
    _, mean, termination_rate = seen.mean
    # This is the share of rewards that are not zero, if those are alike.
    rewarded = mean**2 / (mean**2 + seen.variance[1]) if mean else 0.0
    return seen.samples * min(termination_rate, rewarded)


class Novelty:
    def __init__(self, network: PolicyValueNetwork) -> None:
        self.visits = np.zeros(_CELLS, np.float32)
        self._network = network
        # Any fixed projection will do, and a restored learner must find the same one.
        rng = np.random.default_rng(0)
        actions = math.prod(network.problem.action_space.shape or ())
        self._action_keys = rng.integers(1 << 30, size=actions)
        self._projections: list[np.ndarray | None] = []
        self._keys: list[np.ndarray] = []
        for _, leaf in network.problem.leaves:
            size, projection = math.prod(leaf.shape or ()), None
            if isinstance(leaf, spaces.Box | spaces.MultiBinary) and size:
                axes = np.linalg.qr(rng.standard_normal((size, min(size, _DIMENSIONS)))).Q
                size, projection = axes.shape[1], (axes / _CELL_WIDTH).astype(np.float32)
            self._projections.append(projection)
            self._keys.append(rng.integers(1 << 30, size=size) | 1)

    def added_to(self, rollout: Rollout, weight: float, known: Statistics) -> Rollout:
        """The bonus gives way to whatever in the task can guide the policy."""
        weight *= 1 - _outcomes(known) / _ENOUGH_OUTCOMES
        if weight <= 0 or self._rewards_tell_states_apart(rollout):
            return rollout
        bonus = weight * self._bonus(rollout)
        has_signal = rollout.has_signal or bool(bonus.any())
        return replace(rollout, rewards=rollout.rewards + bonus, has_signal=has_signal)

    def _rewards_tell_states_apart(self, rollout: Rollout) -> bool:
        """They do not if they are constant, or only charge for the action that was taken."""
        space, valid = self._network.problem.action_space, rollout.valid
        rewards, actions = rollout.rewards[valid], rollout.actions[valid]
        rewards = rewards - rewards[0]
        if isinstance(space, spaces.Box):
            sizes = np.abs(within_bounds(space, actions)).reshape(len(rewards), -1).astype(float)
            costs = np.stack([np.ones(len(sizes)), sizes.sum(1), np.square(sizes).sum(1)], axis=1)
            explained, fitted = costs @ np.linalg.lstsq(costs, rewards)[0], costs.shape[1]
        else:
            flat = actions.reshape(len(rewards), -1)
            distinct, kinds = np.unique(flat @ self._action_keys, return_inverse=True)
            explained = (np.bincount(kinds, rewards) / np.bincount(kinds))[kinds]
            fitted = len(distinct)
        if 2 * fitted > len(rewards):
            # Actions that hardly ever repeat would explain any rewards.
            return bool(rewards.any())
        return bool(np.var(rewards - explained) > _UNEXPLAINED * np.var(rewards))

    def _bonus(self, rollout: Rollout) -> np.ndarray:
        """For each step, [T, N]. Its mean is zero, so that it does not pay to prolong episodes."""
        valid, network = rollout.valid, self._network
        reached = network.tensors([rows(leaf[1:]) for leaf in rollout.observations])
        hashes = np.zeros(valid.size, np.int64)
        for leaf, projection, keys in zip(
            network.normalised(reached), self._projections, self._keys, strict=True
        ):
            values = leaf.reshape(valid.size, -1).cpu()
            place = values.numpy() if projection is None else values.float().numpy() @ projection
            hashes += np.floor(place).astype(np.int64) @ keys
        cells = (hashes % _CELLS).reshape(valid.shape)[valid]
        np.add.at(self.visits, cells, 1)
        scarcity, bonus = self.visits[cells].astype(np.float64) ** -0.5, np.zeros(valid.shape)
        bonus[valid] = scarcity - moments_of(scarcity).mean
        return bonus
