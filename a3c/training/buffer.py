"""Preallocated arrays that fill, step by step, into a rollout."""

from collections.abc import Sequence

import numpy as np
from gymnasium import spaces

from a3c.algorithms.rollout import Rollout
from a3c.envs.problem import Problem
from a3c.envs.spaces import leaves, width
from a3c.envs.vector import Outcome
from a3c.errors import InputError
from a3c.networks.inputs import Inputs

MAX_BYTES = 4 << 30
_UPDATE_BYTES = 2000


def require_rollout_fits(problem: Problem, copies: int, steps: int) -> None:
    """A buffer grows by doubling, and an update holds a few hundred numbers for each step."""
    row = problem.traits(copies).observation_bytes + 8 * width(problem.action_space)
    if (needed := steps * copies * (2 * row + _UPDATE_BYTES)) > MAX_BYTES:
        raise InputError(
            f"A rollout of {steps:,} steps in {copies} environments needs about "
            f"{needed / 2**30:,.0f} GB, and the limit is {MAX_BYTES >> 30}. Lower `rollout` or "
            "`environments`."
        )


class RolloutBuffer:
    """Row t holds an observation, and the step that was taken from it."""

    def __init__(self, problem: Problem, copies: int) -> None:
        self.rows = 0  # steps taken; the observation to act on is in this row
        self._copies = copies
        self._leaves = [leaf for _, leaf in leaves(problem.observation_space)]
        action = problem.action_space
        # Continuous actions are kept as sampled: not clipped, and not rounded.
        action_type = np.float32 if isinstance(action, spaces.Box) else np.int64
        columns = {
            **{str(n): (leaf.shape, leaf.dtype) for n, leaf in enumerate(self._leaves)},
            "actions": (action.shape, action_type),
            "rewards": ((), np.float64),
            **dict.fromkeys(("first", "terminated", "truncated", "life_lost", "valid"), ((), bool)),
            **({"available": ((width(action),), bool)} if problem.masks else {}),
        }
        self._columns = {
            name: np.zeros((1, copies, *(shape or ())), dtype)
            for name, (shape, dtype) in columns.items()
        }
        self._observations = [self._columns[str(n)] for n in range(len(self._leaves))]

    def see(
        self,
        observations: Sequence[np.ndarray],
        available: np.ndarray | None,
        first: np.ndarray | bool,
    ) -> None:
        """Put an observation in the current row."""
        for column, leaf in zip(self._observations, observations, strict=True):
            column[self.rows] = leaf
        self._columns["first"][self.rows] = first
        if "available" in self._columns:
            self._columns["available"][self.rows] = True if available is None else available

    def inputs(self) -> Inputs:
        available = self._columns.get("available")
        return Inputs(
            [column[self.rows] for column in self._observations],
            None if available is None else available[self.rows],
            self._columns["first"][self.rows],
        )

    def add(self, actions: np.ndarray, outcome: Outcome, valid: np.ndarray | bool) -> None:
        """Record the step from the current row, and move on to the next."""
        columns, row = self._columns, self.rows
        columns["actions"][row] = actions
        columns["rewards"][row] = outcome.rewards
        columns["terminated"][row] = outcome.terminated
        columns["truncated"][row] = outcome.truncated
        columns["life_lost"][row] = False if outcome.life_lost is None else outcome.life_lost
        columns["valid"][row] = valid
        self.rows += 1
        if self.rows == len(columns["valid"]):
            self._grow()

    def rollout(self, memory: np.ndarray, policies: np.ndarray) -> Rollout:
        """A view, which holds until `restart`."""
        columns, rows = self._columns, self.rows
        names = ("actions", "rewards", "terminated", "truncated", "life_lost", "valid")
        return Rollout(
            [column[: rows + 1] for column in self._observations],
            columns["available"][: rows + 1] if "available" in columns else None,
            columns["first"][: rows + 1],
            memory,
            policies,
            *(columns[name][:rows] for name in names),
        )

    def restart(self) -> None:
        """Begin the next rollout from the current observation."""
        for column in self._columns.values():
            column[0] = column[self.rows]
        self.rows = 0

    def _grow(self) -> None:
        if 2 * sum(column.nbytes for column in self._columns.values()) > MAX_BYTES:
            raise InputError(
                f"A rollout of more than {self.rows:,} steps in {self._copies} environments needs "
                f"over {MAX_BYTES >> 30} GB. Lower `environments`, `rollout` or the time limit."
            )
        for name, column in self._columns.items():
            self._columns[name] = np.concatenate([column, np.zeros_like(column)])
        self._observations = [self._columns[str(n)] for n in range(len(self._leaves))]
