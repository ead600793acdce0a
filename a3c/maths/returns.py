"""Discounted sums and advantages. Time is the first axis."""

import numpy as np

from a3c.maths.moments import Moments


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


def normalised_rewards(
    rewards: np.ndarray, terminated: np.ndarray, known: Moments, gamma: float, centre: bool
) -> np.ndarray:
    """Rewards under which every value V becomes (V − c) / size, and the best policy is unchanged.

    `known` holds the moments of (running return, reward, terminated). The size is that of the
    running return. With `centre`, c is the value of an average state: a network whose outputs are
    near zero is then right on average, and its first advantages are not one common error.
    """
    mean_return, mean_reward, termination_rate = known.mean
    size = np.sqrt(known.variance[0] + mean_return**2)
    average_value = centre * mean_reward / max(1 - gamma * (1 - termination_rate), 1e-3)
    return (rewards - average_value * (1 - gamma * ~terminated)) / (size or 1.0)
