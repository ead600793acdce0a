"""Policies that never learn."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from a3c.errors import InputError
from a3c.maths.gaussian import gaussian_log_density
from a3c.offline.jit import jitable
from a3c.offline.learners.parts import log_counts, offered_options
from a3c.offline.logged.interface import Step


@jitable
class FixedTable(NamedTuple):
    table: np.ndarray  # [states, actions] probabilities
    policy: np.ndarray

    def begin_episode(self) -> None:
        pass

    def choose_policy(self, observation: int, available: np.ndarray | None) -> None:
        """Given that the action is available; uniform if it wants none of those."""
        total, offered = 0.0, 0
        for action in range(len(self.policy)):
            is_offered = available is None or available[action]
            self.policy[action] = self.table[observation, action] * is_offered
            total, offered = total + self.policy[action], offered + is_offered
        if available is not None and offered < len(self.policy):
            for action in range(len(self.policy)):
                even = available[action] / offered
                self.policy[action] = self.policy[action] / total if total else even

    def observe(self, step: Step) -> None:
        pass


def log_volume(space: Space) -> float:
    if isinstance(space, spaces.MultiDiscrete):
        return float(np.log(space.nvec).sum())
    if isinstance(space, spaces.MultiBinary):
        return float(np.prod(space.shape) * np.log(2))
    if isinstance(space, spaces.Box) and space.is_bounded():
        return float(np.log(space.high.astype(np.float64) - space.low).sum())
    raise InputError(f"There is no uniform policy over the unbounded actions {space}.")


class UniformDensity:
    """The uniform policy over actions that are not one discrete choice."""

    updates = "episode"

    def __init__(self, action_space: Space) -> None:
        self._space, self._log_density = action_space, -log_volume(action_space)

    def log_density(self, observation: Any, action: Any, available: Any = None) -> float:
        space = self._space
        if available is not None:
            return -float(log_counts(space, available))
        outside = isinstance(space, spaces.Box) and np.any(
            (action < space.low) | (action > space.high)
        )
        return -np.inf if outside else self._log_density

    def draw_action(
        self, observation: Any, rng: np.random.Generator, available: Any = None
    ) -> np.ndarray:
        if isinstance(self._space, spaces.Box):
            return rng.uniform(self._space.low, self._space.high)
        options = offered_options(self._space, available)
        places = rng.integers([len(part) for part in options])
        return np.array([part[place] for part, place in zip(options, places, strict=True)])

    def observe(self, step: Step) -> None:
        pass


class FixedGaussian(NamedTuple):
    means: np.ndarray
    deviations: np.ndarray

    def gaussian(self, observation: Any) -> tuple[np.ndarray, np.ndarray]:
        return self.means, self.deviations

    def log_density(self, observation: Any, action: Any) -> float:
        return float(gaussian_log_density(self.means, self.deviations, np.ravel(action)))
