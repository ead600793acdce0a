"""Small problems with exact values. Importing this module registers their Gymnasium ids."""

from bisect import bisect_right
from dataclasses import dataclass
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from a3c.errors import InputError


@dataclass(frozen=True)
class Problem:
    transitions: np.ndarray  # [states, actions, states]
    rewards: np.ndarray  # [states, actions, states]
    start: np.ndarray  # [states]
    observations: np.ndarray  # [states] what the agent sees of each
    default_horizon: int

    @property
    def is_markov(self) -> bool:
        return len(set(self.observations)) == len(self.observations)

    def spaces(self) -> tuple[spaces.Discrete, spaces.Discrete]:
        seen, actions = int(self.observations.max()) + 1, self.transitions.shape[1]
        return spaces.Discrete(seen), spaces.Discrete(actions)

    def value(self, horizon: int, policy: np.ndarray | None = None) -> float:
        """The expected return of `policy` [observations, actions], or else the best possible."""
        values = np.zeros(len(self.start))
        for _ in range(horizon):
            q = (self.transitions * (self.rewards + values)).sum(axis=2)
            values = q.max(axis=1) if policy is None else (q * policy[self.observations]).sum(1)
        return float(self.start @ values)


def _six_arms() -> Problem:
    transitions, rewards = np.zeros((2, 7, 6, 7))
    transitions[1:, :, 0] = 1
    chances, payments = (1, 0.15, 0.10, 0.05, 0.03, 0.01), (50, 133, 300, 800, 1660, 6000)
    for arm, (chance, payment) in enumerate(zip(chances, payments, strict=True)):
        room = arm + 1
        transitions[0, arm, [0, room]] = 1 - chance, chance
        staying = [0, 1, 2, 3, 5] if room == 1 else [arm]
        transitions[room, staying] = np.eye(7)[room]
        rewards[room, staying, room] = payment
    return Problem(transitions, rewards, np.eye(7)[0], np.arange(7), default_horizon=10)


def _river_swim() -> Problem:
    transitions, rewards = np.zeros((2, 6, 2, 6))
    for state in range(6):
        transitions[state, 0, max(state - 1, 0)] = 1
    for state in range(1, 5):
        transitions[state, 1, state - 1 : state + 2] = 0.1, 0.6, 0.3
    transitions[0, 1, :2] = transitions[5, 1, 4:] = 0.7, 0.3
    rewards[0, 0, 0], rewards[5, 1, 5] = 5, 10_000
    start = np.array([0, 0.5, 0.5, 0, 0, 0])
    return Problem(transitions, rewards, start, np.arange(6), default_horizon=20)


def _hidden_state() -> Problem:
    """At a fork, action 0 takes a coin and action 1 takes a key.

    The door that follows pays 4 to whoever has the key, but looks the same either way.
    """
    fork, door, door_with_key = range(3)
    transitions, rewards = np.zeros((2, 3, 2, 3))
    transitions[fork, 0, door] = transitions[fork, 1, door_with_key] = 1
    transitions[[door, door_with_key], :, fork] = 1
    rewards[fork, 0], rewards[door_with_key] = 1, 4
    return Problem(transitions, rewards, np.eye(3)[fork], np.array([0, 1, 1]), default_horizon=2)


PROBLEMS = {
    "SixArms-v0": _six_arms(),
    "RiverSwim-v0": _river_swim(),
    "HiddenState-v0": _hidden_state(),
}


def _horizon(problem: Problem, given: int | None) -> int:
    if given is None:
        return problem.default_horizon
    if not isinstance(given, int | np.integer) or given < 1:
        raise InputError(f"horizon cannot be {given!r}: it is a whole number of steps, from 1.")
    return int(given)


def _thresholds(probabilities: np.ndarray) -> np.ndarray:
    """A uniform draw picks the outcome numbered by how many of these it reaches."""
    sums = probabilities.cumsum(axis=-1)
    return sums / sums[..., -1:]


class TabularEnv(gymnasium.Env):
    def __init__(self, problem: str, horizon: int | None = None) -> None:
        self.problem = PROBLEMS[problem]
        self.horizon = _horizon(self.problem, horizon)
        self.observation_space, self.action_space = self.problem.spaces()
        self._start = _thresholds(self.problem.start).tolist()
        self._moves = _thresholds(self.problem.transitions).tolist()
        self._state = self._clock = 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[int, dict]:
        super().reset(seed=seed)
        self._state, self._clock = bisect_right(self._start, self.np_random.random()), 0
        return self.problem.observations.item(self._state), {}

    def step(self, action: Any) -> tuple[int, float, bool, bool, dict]:
        state = self._state
        self._state = bisect_right(self._moves[state][action], self.np_random.random())
        self._clock += 1
        reward = self.problem.rewards.item(state, action, self._state)
        seen = self.problem.observations.item(self._state)
        return seen, reward, False, self._clock >= self.horizon, {}


class TabularVectorEnv(VectorEnv):
    """All copies share one clock, since only the horizon ends an episode."""

    def __init__(self, num_envs: int, problem: str, horizon: int | None = None) -> None:
        self.num_envs, self.problem = num_envs, PROBLEMS[problem]
        self.horizon = _horizon(self.problem, horizon)
        self.metadata = {"autoreset_mode": AutoresetMode.NEXT_STEP}
        self.single_observation_space, self.single_action_space = self.problem.spaces()
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._moves = _thresholds(self.problem.transitions)
        self._states, self._clock = np.zeros(num_envs, np.int64), 0

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[np.ndarray, dict]:
        super().reset(seed=seed)
        self._states, self._clock = self._draw(_thresholds(self.problem.start)), 0
        return self.problem.observations[self._states], {}

    def step(self, actions: np.ndarray) -> tuple[Any, Any, Any, Any, dict]:
        if self._clock == self.horizon:
            self.reset()
            rewards = np.zeros(self.num_envs)
        else:
            states = self._states
            self._states = self._draw(self._moves[states, actions])
            self._clock += 1
            rewards = self.problem.rewards[states, actions, self._states]
        truncated = np.full(self.num_envs, self._clock == self.horizon)
        seen = self.problem.observations[self._states]
        return seen, rewards, np.zeros(self.num_envs, bool), truncated, {}

    def _draw(self, thresholds: np.ndarray) -> np.ndarray:
        return (self.np_random.random((self.num_envs, 1)) >= thresholds).sum(axis=1)


for _name in PROBLEMS:
    gymnasium.register(
        _name,
        entry_point=f"{__name__}:TabularEnv",
        vector_entry_point=f"{__name__}:TabularVectorEnv",
        kwargs={"problem": _name},
    )
