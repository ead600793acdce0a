import numpy as np
import pytest

from a3c.maths.moments import Moments
from a3c.maths.returns import generalised_advantages, normalised_rewards, running_returns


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
    scaled = normalised_rewards(rewards, terminated, known, 0.9, centre=True)
    after = generalised_advantages(
        scaled, (values - average_value) / size, terminated, ended, 0.9, 0.8
    )
    before = generalised_advantages(rewards, values, terminated, ended, 0.9, 0.8)
    np.testing.assert_allclose(after * size, before)
