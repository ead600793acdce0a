import numpy as np
import pytest

from a3c.algorithms.rewards import RewardScale
from a3c.maths.moments import Moments
from a3c.maths.returns import (
    discount_weights,
    generalised_advantages,
    running_returns,
    td_errors,
    vtrace,
)
from a3c.settings.algorithms.a3c import A3CSettings


def random_rollout(seed, steps=12, copies=5):
    rng = np.random.default_rng(seed)
    terminated = rng.random((steps, copies)) < 0.15
    ended = terminated | (rng.random((steps, copies)) < 0.15)
    return rng.normal(size=(steps, copies)), rng.normal(size=(steps + 1, copies)), terminated, ended


def n_step_returns(rewards, values, terminated, ended, gamma):
    """From the first step of one environment, for n = 1 up to the episode's or rollout's end."""
    total, returns = 0.0, []
    for t, reward in enumerate(rewards):
        total += gamma**t * reward
        returns.append(total + (0 if terminated[t] else gamma ** (t + 1) * values[t + 1]))
        if ended[t]:
            break
    return returns


@pytest.mark.parametrize("gae_lambda", [0.0, 0.7, 1.0])
@pytest.mark.parametrize("seed", range(3))
def test_advantages_are_the_lambda_mixture_of_n_step_returns(seed, gae_lambda):
    arrays = random_rollout(seed)
    advantages = generalised_advantages(*arrays, 0.9, gae_lambda)
    for t, n in np.ndindex(advantages.shape):
        *shorter, longest = n_step_returns(*(array[t:, n] for array in arrays), 0.9)
        mixture = gae_lambda ** len(shorter) * longest
        mixture += sum((1 - gae_lambda) * gae_lambda**k * value for k, value in enumerate(shorter))
        assert advantages[t, n] == pytest.approx(mixture - arrays[1][t, n])


def test_running_returns_go_on_across_rollouts_and_restart_with_episodes():
    ended = np.array([[False], [True], [False]])
    sums, carried = running_returns(np.ones((3, 1)), ended, np.array([2.0]), 0.5)
    assert sums.ravel().tolist() == [2.0, 2.0, 1.0]
    assert carried.tolist() == [1.0]


def test_normalised_rewards_only_shift_and_scale_values():
    rewards, values, terminated, ended = random_rollout(0)
    known = Moments(10, np.array([3.0, 2.0, 0.2]), np.array([16.0, 1.0, 0.16]))
    size, average_value = 5.0, 2.0 / (1 - 0.9 * 0.8)
    scaled = RewardScale.of({"return": known}, A3CSettings(gamma=0.9)).apply(rewards, terminated)
    after = generalised_advantages(
        scaled, (values - average_value) / size, terminated, ended, 0.9, 0.8
    )
    before = generalised_advantages(rewards, values, terminated, ended, 0.9, 0.8)
    np.testing.assert_allclose(after * size, before)


def vtrace_by_definition(rewards, values, terminated, ended, ratios, gamma, caps, trace_lambda):
    """v₀ for one environment, as the sum in the paper."""
    target, product = values[0], 1.0
    for t, reward in enumerate(rewards):
        error = reward + (0 if terminated[t] else gamma * values[t + 1]) - values[t]
        target += gamma**t * product * min(caps[0], ratios[t]) * error
        product *= trace_lambda * min(caps[1], ratios[t])
        if ended[t]:
            break
    return target


@pytest.mark.parametrize("seed", range(3))
def test_vtrace_is_the_papers_sum(seed):
    rewards, values, terminated, ended = random_rollout(seed)
    ratios = np.random.default_rng(seed).lognormal(size=rewards.shape)
    errors = td_errors(rewards, values, terminated, 0.9)
    corrections, advantages = vtrace(errors, ratios, ended, 0.9, (1.5, 1.1), 0.8)

    def target(t, n):
        columns = (column[t:, n] for column in (rewards, values, terminated, ended, ratios))
        return vtrace_by_definition(*columns, 0.9, (1.5, 1.1), 0.8)

    for t, n in np.ndindex(rewards.shape):
        assert values[t, n] + corrections[t, n] == pytest.approx(target(t, n))
        following = values[t + 1, n] * ~terminated[t, n] if ended[t, n] else target(t + 1, n)
        gap = rewards[t, n] + 0.9 * following - values[t, n]
        assert advantages[t, n] == pytest.approx(min(1.5, ratios[t, n]) * gap)


def test_on_policy_vtrace_is_the_n_step_return():
    rewards, values, terminated, ended = random_rollout(0)
    errors = td_errors(rewards, values, terminated, 0.9)
    corrections, _ = vtrace(errors, np.ones_like(errors), ended, 0.9)
    for t, n in np.ndindex(rewards.shape):
        columns = (column[t:, n] for column in (rewards, values, terminated, ended))
        assert values[t, n] + corrections[t, n] == pytest.approx(n_step_returns(*columns, 0.9)[-1])


def test_discount_weights_restart_after_a_reset_and_go_on_across_rollouts():
    ended, valid = np.array([[0, 0, 1, 0, 0, 0], [1, 1, 1, 0, 1, 1]], bool)[..., None]
    weights, after = discount_weights(ended, valid, np.array([0.5]), 0.5)
    assert weights[valid].tolist() == [0.5, 0.25, 0.125, 1, 0.5]
    assert after.tolist() == [0.25]
