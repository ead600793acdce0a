"""Discounted sums and advantages. Time is the first axis."""

import numpy as np


def discounted_sums(terms: np.ndarray, decay: np.ndarray) -> np.ndarray:
    """xₜ = termₜ + decayₜ · xₜ₊₁, all [T, N]."""
    sums = terms.astype(np.float64)
    for t in range(len(sums) - 2, -1, -1):
        sums[t] += decay[t] * sums[t + 1]
    return sums


def td_errors(
    rewards: np.ndarray, values: np.ndarray, terminated: np.ndarray, gamma: float
) -> np.ndarray:
    """δₜ = rₜ + γ V(sₜ₊₁) − V(sₜ), [T, N], from values [T + 1, N]."""
    return rewards + gamma * values[1:] * ~terminated - values[:-1]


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
    errors = td_errors(rewards, values, terminated, gamma)
    return discounted_sums(errors, gamma * gae_lambda * ~ended)


def vtrace(
    errors: np.ndarray,
    ratios: np.ndarray,
    ended: np.ndarray,
    gamma: float,
    caps: tuple[float, float] = (1.0, 1.0),
    trace_lambda: float = 1.0,
) -> tuple[np.ndarray, np.ndarray]:
    """V-trace's vₜ − V(sₜ), and its advantages ρₜ (rₜ + γ vₜ₊₁ − V(sₜ)): [T, N] each.

    errors: the TD errors. ratios: π/μ of each action. caps: ρ̄ and c̄.
    """
    rho, trace = np.minimum(ratios, caps[0]), trace_lambda * np.minimum(ratios, caps[1])
    corrections = discounted_sums(rho * errors, gamma * trace * ~ended)
    following = np.zeros_like(corrections)
    following[:-1] = corrections[1:] * ~ended[:-1]
    return corrections, rho * (errors + gamma * following)


def discount_weights(
    ended: np.ndarray, valid: np.ndarray, before: np.ndarray, gamma: float
) -> tuple[np.ndarray, np.ndarray]:
    """γᵗ for step t of each episode, [T, N], and the [N] to pass as the next `before`."""
    weights = np.empty(ended.shape)
    for t, restarts in enumerate(ended | ~valid):
        weights[t] = before
        before = np.where(restarts, 1.0, gamma * weights[t])
    return weights, before


def running_returns(
    rewards: np.ndarray, ended: np.ndarray, before: np.ndarray, gamma: float | np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Gₜ = γ Gₜ₋₁ + rₜ within each episode, [T, …, N], and what to pass as the next `before`."""
    sums = np.empty(rewards.shape)
    for t, goes_on in enumerate(~ended):
        sums[t] = gamma * before + rewards[t]
        before = sums[t] * goes_on
    return sums, before


def shifted_rewards(
    rewards: np.ndarray, terminated: np.ndarray, gamma: float, shift: float
) -> np.ndarray:
    """Rewards under which every value V becomes V − shift, so the best policy is unchanged."""
    return rewards - shift * (1 - gamma * ~terminated)
