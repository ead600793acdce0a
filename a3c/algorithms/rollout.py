"""The experience that goes into one update."""

from dataclasses import dataclass
from typing import Any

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
    memory: Any  # [N, width]: the network's, before the first step
    actions: np.ndarray  # [T, N, …] as sampled, before any clipping to bounds
    rewards: np.ndarray  # [T, N] raw
    terminated: np.ndarray  # [T, N]
    truncated: np.ndarray  # [T, N]
    life_lost: np.ndarray  # [T, N]
    valid: np.ndarray  # [T, N]

    def inputs(self, times: slice) -> Inputs:
        return Inputs(
            [rows(leaf[times]) for leaf in self.observations],
            None if self.available is None else rows(self.available[times]),
            rows(self.first[times]),
        )


def rows(array: np.ndarray) -> np.ndarray:
    """[T, N, …] as [T·N, …]."""
    return array.reshape(-1, *array.shape[2:])
