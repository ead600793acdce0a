"""Discounted sums and advantages. Time is the first axis."""

import numpy as np


def generalised_advantages(
    rewards: np.ndarray,
    values: np.ndarray,
    terminated: np.ndarray,
    ended: np.ndarray,
    gamma: float,
    gae_lambda: float,
) -> np.ndarray:
    """GAE(λ), [T, N]; λ = 1 gives the n-step return less the value.

    rewards, terminated, ended: [T, N]. values: [T + 1, N], where values[t + 1] is that of step
    t's successor. A step that `ended` without terminating still bootstraps from its successor.
    """
    advantages = rewards + gamma * values[1:] * ~terminated - values[:-1]
    decay = gamma * gae_lambda * ~ended
    for t in range(len(rewards) - 2, -1, -1):
        advantages[t] += decay[t] * advantages[t + 1]
    return advantages


def running_returns(
    rewards: np.ndarray, ended: np.ndarray, before: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """Gₜ = γ Gₜ₋₁ + rₜ within each episode, [T, N], and the [N] to pass as the next `before`."""
    sums = np.empty(rewards.shape)
    for t, goes_on in enumerate(~ended):
        sums[t] = gamma * before + rewards[t]
        before = sums[t] * goes_on
    return sums, before
