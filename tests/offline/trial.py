"""A simulated trial: each user is offered a prompt, or not, 10 to 30 times."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from a3c.episodes.log import Header, Log

FEATURES, FLOOR = 3, 0.2


class Trial(gymnasium.Env):
    """A prompt helps when the first feature is high, and hurts when the second is. Features
    wander around each user's own level, and users differ in a way that no feature shows."""

    observation_space = spaces.Box(-np.inf, np.inf, (FEATURES,), np.float64)
    action_space = spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._level = self.np_random.normal(0, 0.6, FEATURES)
        self._hidden, self._left = self.np_random.normal(0, 0.5), self.np_random.integers(10, 31)
        return self._look(), {}

    def step(self, action: int) -> tuple[np.ndarray, float, bool, bool, dict]:
        first, second, third = self._features
        effect = 0.1 + 0.4 * first - 0.3 * second
        reward = 1 + self._hidden + 0.2 * third + action * effect + self.np_random.normal()
        self._left -= 1
        return self._look(), reward, self._left == 0, False, {}

    def _look(self) -> np.ndarray:
        self._features = self._level + self.np_random.normal(0, 0.8, FEATURES)
        return self._features


def trial_log(users: int, seed: int) -> Log:
    """The behaviour policy refits a prompt's effect after each user, within 0.2 and 0.8."""
    env, rng = Trial(), np.random.default_rng([seed, 1])
    env.reset(seed=seed)
    rows, starts, evidence = [], [0], np.zeros(FEATURES)
    for _ in range(users):
        slope = evidence / (len(rows) + 500)
        (features, _), ended = env.reset(), False
        while not ended:
            chance = min(max(0.5 + slope @ features, FLOOR), 1 - FLOOR)
            action = int(rng.random() < chance)
            following, reward, ended, _, _ = env.step(action)
            rows.append((features, action, reward, chance if action else 1 - chance))
            evidence += features * (reward - 1) * (action - chance) / (chance * (1 - chance))
            features = following
        starts.append(len(rows))
    observations, actions, rewards, chosen = map(np.array, zip(*rows, strict=True))
    header = Header(env.observation_space, env.action_space)
    return Log(
        "trial",
        header,
        np.array(starts),
        observations,
        actions,
        rewards,
        None,
        None,
        np.log(chosen),
    )
