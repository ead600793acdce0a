"""Steps of a vector environment, as a recorder takes them."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Steps:
    """T consecutive steps of N environments. The caller may reuse the arrays afterwards.

    An environment resets on the step after its episode ends. That step is not `valid`, so
    `observations[t + 1]` is always the true successor of a valid step t.
    """

    observations: list[np.ndarray]  # [T + 1, N, …] for each leaf of the observation space
    actions: np.ndarray  # [T, N, …] in the environment's units, before any clipping to bounds
    rewards: np.ndarray  # [T, N] raw, float64
    terminated: np.ndarray  # [T, N]
    truncated: np.ndarray  # [T, N]
    valid: np.ndarray  # [T, N]
    log_probabilities: np.ndarray  # [T, N] float64
    # [T, N, width] float64, as in `Log.distributions`. For MultiDiscrete and MultiBinary
    # actions, each component's probabilities, one component after another.
    # None for a continuous policy that is no Gaussian.
    distributions: np.ndarray | None
    available: np.ndarray | None  # [T, N, actions]
    weight_version: int
