"""The experience that goes into an algorithm."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from a3c.networks.inputs import Inputs


@dataclass(frozen=True)
class Rollout:
    """T steps of N environments.

    An environment resets on the step after its episode ends. That step is not `valid`, so
    `observations[t + 1]` is always the true successor of a valid step t.
    """

    observations: list[np.ndarray]  # [T + 1, N, …] for each leaf of the observation space
    available: np.ndarray | None  # [T + 1, N, actions]
    first: np.ndarray  # [T + 1, N]: this observation begins an episode
    memory: np.ndarray  # [N, width]: the network's, before the first step
    policies: np.ndarray  # [T, N, …]: the parameters of the distribution that acted
    actions: np.ndarray  # [T, N, …] as sampled, before any clipping to bounds
    rewards: np.ndarray  # [T, N]
    terminated: np.ndarray  # [T, N]
    truncated: np.ndarray  # [T, N]
    life_lost: np.ndarray  # [T, N]
    valid: np.ndarray  # [T, N]
    # [T, N]: the rewards before they were normalised, if they were.
    raw_rewards: np.ndarray | None = field(default=None, kw_only=True)
    # The discount that goes with `rewards`: `settings.gamma`, or what `auto` now stands for.
    gamma: float = field(default=0.99, kw_only=True)
    # The steps between rewards, where they are rare. A trace should reach back this far.
    reward_delay: int = field(default=1, kw_only=True)
    # False while the run's rewards have told it nothing. Adam and standardised advantages would
    # blow the remaining noise up into full steps, which kill ReLUs before any reward comes.
    has_signal: bool = field(default=True, kw_only=True)

    @property
    def ended(self) -> np.ndarray:
        return self.terminated | self.truncated

    def inputs(self, times: slice) -> Inputs:
        return Inputs(
            [rows(leaf[times]) for leaf in self.observations],
            None if self.available is None else rows(self.available[times]),
            rows(self.first[times]),
        )


def rows(array: np.ndarray) -> np.ndarray:
    """[T, N, …] as [T·N, …]."""
    return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:])


def side_by_side(rollouts: Sequence[Rollout]) -> Rollout:
    """A copy, with the environments of all. Shorter ones are cut off there, and padded."""
    length = max(len(rollout.valid) for rollout in rollouts)

    def joined(arrays: Sequence[np.ndarray], rows: int) -> np.ndarray:
        # Repeating the last row keeps the padding within its spaces.
        padded = [
            array if len(array) == rows else array.take(range(rows), axis=0, mode="clip")
            for array in arrays
        ]
        return np.concatenate(padded, axis=1)

    def column(name: str, rows: int = length) -> np.ndarray:
        return joined([getattr(rollout, name) for rollout in rollouts], rows)

    lengths = np.concatenate([np.full(r.valid.shape[1], len(r.valid)) for r in rollouts])
    left = lengths - np.arange(length)[:, None]
    leaves = zip(*(rollout.observations for rollout in rollouts), strict=True)
    return Rollout(
        [joined(leaf, length + 1) for leaf in leaves],
        None if rollouts[0].available is None else column("available", length + 1),
        column("first", length + 1),
        np.concatenate([rollout.memory for rollout in rollouts]),
        column("policies"),
        column("actions"),
        column("rewards"),
        column("terminated"),
        column("truncated") | ((left <= 1) & (lengths < length)),
        column("life_lost"),
        column("valid") & (left > 0),
        raw_rewards=None if rollouts[0].raw_rewards is None else column("raw_rewards"),
        gamma=max(rollout.gamma for rollout in rollouts),
        reward_delay=max(rollout.reward_delay for rollout in rollouts),
        has_signal=any(rollout.has_signal for rollout in rollouts),
    )
