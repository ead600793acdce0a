"""Every algorithm gives up a small reward now for a larger one several steps later."""

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import a3c
from a3c.settings.algorithms import ALGORITHM_SETTINGS

# Longer than any default n_step, so a critic that does not bootstrap never sees the payment.
DELAY = 6
CASH = 0.3


class Invest(gym.Env):
    """The first action invests a share of a coin: all of it if it follows the cue.

    The rest pays `CASH` at once, and the share pays 1 after `DELAY` steps.
    """

    observation_space = spaces.Box(-1, 1, (DELAY + 3,))

    def __init__(self, continuous):
        self.action_space = spaces.Box(-1, 1, (1,)) if continuous else spaces.Discrete(2)
        self._continuous = continuous

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._cue, self._share, self._steps = 2 * int(self.np_random.integers(2)) - 1, 0.0, 0
        return self._seen(), {}

    def step(self, action):
        reward = 0.0
        if self._steps == 0:
            lean = float(action[0]) if self._continuous else 2 * int(action) - 1
            self._share, self._cue = (1 + lean * self._cue) / 2, 0
            reward = CASH * (1 - self._share)
        over = self._steps == DELAY
        self._steps += not over
        return self._seen(), self._share if over else reward, over, False, {}

    def _seen(self):
        seen = np.zeros(DELAY + 3, np.float32)
        seen[self._steps], seen[-2:] = 1, (self._cue, self._share)
        return seen


CONTINUOUS = {"ddpg", "td3", "sac", "d4pg"}
STEPS = dict.fromkeys(ALGORITHM_SETTINGS, 12_000) | dict.fromkeys([*CONTINUOUS, "moppo"], 4000)
STEPS |= {"actor-critic": 30_000, "off-pac": 40_000}


def share_invested(algo, out, seed=0, **settings):
    continuous = algo in CONTINUOUS
    settings |= {"env.continuous": continuous, "eval_episodes": 0}
    if algo in ("ddpg", "td3"):
        # Else their first slopes can hold the action at one bound for longer than this run.
        settings["saturation_weight"] = 0.01
    a3c.train(
        Invest, algo=algo, workers=0, seed=seed, steps=STEPS[algo], out=out, settings=settings
    )
    played = a3c.play(out, checkpoint="latest", episodes=64, seed=0, env=Invest)
    return (played.mean_return - CASH) / (1 - CASH)


@pytest.mark.parametrize("algo", ALGORITHM_SETTINGS)
def test_a_late_reward_is_credited_to_the_first_action(algo, tmp_path):
    assert share_invested(algo, tmp_path) > 0.8


@pytest.mark.parametrize("algo", ALGORITHM_SETTINGS)
def test_a_myopic_learner_takes_the_cash(algo, tmp_path):
    assert share_invested(algo, tmp_path, gamma=0) < 0.2
