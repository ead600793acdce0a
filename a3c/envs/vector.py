"""Copies of an environment, stepped together, with what they return checked."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
from gymnasium import spaces
from gymnasium.vector import SyncVectorEnv, VectorEnv

from a3c.envs.generators import saved_globals, seed_globals
from a3c.envs.masks import MASK_KEY, as_flags, flat_mask
from a3c.envs.problem import Problem
from a3c.envs.source import EnvironmentSource
from a3c.envs.spaces import choices, pick, width, within_bounds
from a3c.envs.torch_settings import users_torch
from a3c.errors import EnvironmentFault


class Outcome(NamedTuple):
    rewards: np.ndarray
    terminated: np.ndarray
    truncated: np.ndarray
    life_lost: np.ndarray | None


class Environments:
    """After `reset` and each `step`, `observations` and `available` hold until the next call."""

    observations: list[np.ndarray]  # [N, …] for each leaf of the observation space
    available: np.ndarray | None = None  # [N, actions]

    def __init__(
        self,
        source: EnvironmentSource,
        problem: Problem,
        count: int,
        alive: Callable[[], object] = lambda: None,
    ) -> None:
        self.count = count
        self._name = source.name
        self._problem = problem
        self._paths = [path for path, _ in problem.leaves]
        self._ranges = {
            position: choices(leaf)
            for position, (_, leaf) in enumerate(problem.leaves)
            if isinstance(leaf, spaces.Discrete | spaces.MultiDiscrete)
        }
        self._make = partial(source.make_vector, count, problem.masks, alive)
        self._as_user: Any = users_torch if source.runs_users_code else nullcontext
        self._put_back = saved_globals()
        self._steps = 0
        self._lives = np.zeros(count, np.int32)

    @cached_property
    def _vector(self) -> VectorEnv:
        """Made at the first reset, so that its seed reaches what the constructors draw."""
        with self._as_user():
            return self._make()

    def reset(self, seed: int | None) -> None:
        """The seed is for the global generators too, which `close` puts back."""
        if seed is not None:
            seed_globals(seed)
        vector = self._vector
        with self._as_user():
            observations, info = vector.reset(seed=seed)
            self._take(observations, info, np.zeros(self.count, bool))
        self._lost_lives(info)

    def step(self, actions: np.ndarray) -> Outcome:
        self._steps += 1
        with self._as_user():
            observations, rewards, terminated, truncated, info = self._vector.step(
                within_bounds(self._problem.action_space, actions)
            )
            self._require_finite(np.asarray(rewards), "reward")
            self._take(observations, info, terminated | truncated)
        return Outcome(rewards, terminated, truncated, self._lost_lives(info))

    def rest(self, copies: np.ndarray) -> None:
        """Spare these, which have just ended or been reset, all further steps. Wake the others."""
        if isinstance(self._vector, SyncVectorEnv):
            self._vector.set_attr("resting", copies.tolist())

    def close(self) -> None:
        try:
            if "_vector" in vars(self):
                with self._as_user():
                    self._vector.close()
        finally:
            self._put_back()

    def _take(self, observations: Any, info: dict[str, Any], ended: np.ndarray) -> None:
        self.observations = [np.asarray(pick(observations, path)) for path in self._paths]
        for leaf in self.observations:
            if leaf.dtype.kind == "f":
                self._require_finite(leaf, "observation")
        for position, (sizes, starts) in self._ranges.items():
            self._require_in_range(position, sizes, starts)
        if self._problem.masks:
            self.available = self._masks(info, ended)

    def _lost_lives(self, info: dict[str, Any]) -> np.ndarray | None:
        if not self._problem.atari:
            return None
        lost, self._lives = info["lives"] < self._lives, info["lives"].copy()
        return lost

    def _masks(self, info: dict[str, Any], ended: np.ndarray) -> np.ndarray:
        actions = width(self._problem.action_space)
        match self._problem.masks:
            case "observation":
                parts = [self.observations[position] for position in self._problem.mask_leaves]
                given: Any = np.hstack([part.reshape(self.count, -1) for part in parts])
            case "method":
                given = self._vector.call("action_masks")  # type: ignore[attr-defined]
            case _:
                given = info.get(MASK_KEY, [None] * self.count)
        if not isinstance(given, np.ndarray) or given.dtype == object:
            given = [np.zeros(actions, bool) if mask is None else flat_mask(mask) for mask in given]
        available = as_flags(given).reshape(self.count, -1)
        if available.shape[1] != actions:
            raise self._fault(0, f"a mask of {available.shape[1]} entries for {actions} actions")
        # Nothing is chosen in a final state, so its mask may be empty or absent.
        available[ended] = True
        stuck = ~available.any(axis=1)
        if stuck.any():
            raise self._fault(int(stuck.argmax()), "an action mask that allows no action")
        return available

    def _require_finite(self, batch: np.ndarray, what: str) -> None:
        if np.count_nonzero(np.isfinite(batch)) < batch.size:
            position = tuple(np.argwhere(~np.isfinite(batch))[0])
            raise self._fault(position[0], f"{batch[position]} in its {what}")

    def _require_in_range(self, position: int, sizes: np.ndarray, starts: np.ndarray) -> None:
        """Any other value would be taken for one of its neighbour's."""
        leaf = self.observations[position]
        slots = leaf.reshape(self.count, -1) - starts
        if np.count_nonzero(outside := (slots < 0) | (slots >= sizes)):
            copy, space = int(outside.any(axis=1).argmax()), self._problem.leaves[position][1]
            raise self._fault(copy, f"the observation {leaf[copy]}, which is outside {space},")

    def _fault(self, copy: int, what: str) -> EnvironmentFault:
        return EnvironmentFault(
            f"{self._name} (copy {copy}) returned {what} at step {self._steps}."
        )
