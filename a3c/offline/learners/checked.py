"""Any learner, with the optional parts of its protocol filled in and its answers checked."""

import copy
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from a3c import user_code
from a3c.errors import InputError
from a3c.offline.learners.parts import offered_actions
from a3c.offline.logged.interface import Interface, Step

# Wide enough for float32.
SUM_TOLERANCE = 1e-5


class Checked:
    def __init__(self, learner: Any, interface: Interface, rng: np.random.Generator) -> None:
        self.learner, self._actions, self._rng = learner, interface.actions, rng
        self._space = interface.action_space
        self.updates = getattr(learner, "updates", "step")
        if self.updates not in ("step", "episode"):
            raise InputError(f"`updates` is 'step' or 'episode', not {self.updates!r}.")
        policy = "probabilities" if interface.actions else "log_density"
        for needed in (policy, "observe"):
            if not hasattr(learner, needed):
                raise InputError(f"{type(learner).__name__} needs a method `{needed}`.")
        self._begins = hasattr(learner, "begin_episode")
        self.has_memory = getattr(learner, "remember", None) is not None
        self._rolls_back = hasattr(learner, "snapshot") and hasattr(learner, "restore")

    @cached_property
    def _takes_masks(self) -> bool:
        policy = self.learner.probabilities if self._actions else self.learner.log_density
        return "available" in user_code.signature(policy).parameters

    def begin_episode(self) -> None:
        if self._begins:
            self.learner.begin_episode()

    def probabilities(
        self, observation: Any, available: np.ndarray | None = None
    ) -> Sequence[float]:
        if available is not None and self._takes_masks:
            given = self.learner.probabilities(observation, available=available)
        else:
            given = self.learner.probabilities(observation)
        try:
            policy = given.tolist() if hasattr(given, "tolist") else [*given]
            total = sum(policy)
            sound = len(policy) == self._actions and abs(total - 1) < SUM_TOLERANCE
            sound = sound and min(policy) >= 0 and not isinstance(given, dict)
        except TypeError:
            sound = False
        if not sound:
            raise InputError(
                f"`probabilities` must return {self._actions} numbers that are not negative and "
                f"sum to 1, but for the observation {observation!s:.100} it gave {given!s:.200}."
            )
        return policy if available is None else among(policy, available)

    def log_density(self, observation: Any, action: Any, available: Any = None) -> float:
        """Of an action that `available` allows."""
        if available is None or available.all():
            density = float(self.learner.log_density(observation, action))
        elif self._takes_masks:
            density = float(self.learner.log_density(observation, action, available=available))
        else:
            actions, policy = self._among_offered(observation, available)
            chance = policy[(actions == action).reshape(len(actions), -1).all(axis=1)].sum()
            density = math.log(chance) if chance else -math.inf
        if not density < math.inf:
            raise InputError(f"`log_density` gave {density} for the action {action}.")
        return density

    def gaussian(self, observation: Any) -> tuple[np.ndarray, np.ndarray]:
        if not hasattr(self.learner, "gaussian"):
            raise InputError(
                f"{type(self.learner).__name__} needs a method `gaussian(observation)` that "
                "returns the means and deviations of its actions."
            )
        means, deviations = self.learner.gaussian(observation)
        return np.ravel(means).astype(np.float64), np.ravel(deviations).astype(np.float64)

    def draw_action(
        self, observation: Any, rng: np.random.Generator, available: Any = None
    ) -> np.ndarray:
        """One that is continuous, or has several parts."""
        if available is not None and not available.all():
            draw = getattr(self.learner, "draw_action", None)
            if draw and "available" in user_code.signature(draw).parameters:
                return np.asarray(draw(observation, rng, available=available))
            actions, policy = self._among_offered(observation, available)
            return actions[rng.choice(len(actions), p=policy)]
        if hasattr(self.learner, "draw_action"):
            return np.asarray(self.learner.draw_action(observation, rng))
        if not hasattr(self.learner, "gaussian"):
            name = type(self.learner).__name__
            raise InputError(f"To act, {name} needs a method `draw_action(observation, rng)`.")
        return rng.normal(*self.gaussian(observation))

    def _among_offered(self, observation: Any, available: Any) -> tuple[np.ndarray, np.ndarray]:
        """The whole actions on offer, and the policy over them; uniform if it wants none."""
        actions = offered_actions(self._space, available)
        told = available if self._takes_masks else None
        logs = np.array([self.log_density(observation, one.copy(), told) for one in actions])
        policy = np.exp(logs - logs.max()) if logs.max() > -math.inf else np.ones(len(logs))
        return actions, policy / policy.sum()

    def observe(self, step: Step) -> None:
        self.learner.observe(step)

    def remember(self, step: Step) -> None:
        """Moves its memory on by a step that it does not learn from, or not yet."""
        if self.has_memory:
            self.learner.remember(step)

    def snapshot(self) -> Any:
        if self._rolls_back:
            return self.learner.snapshot()
        # The copy shares the generators, so that a rollback does not repeat random numbers.
        held = [self._rng, *getattr(self.learner, "__dict__", {}).values()]
        shared = {id(value): value for value in held if isinstance(value, np.random.Generator)}
        return copy.deepcopy(self.learner, shared)

    def restore(self, state: Any) -> None:
        if self._rolls_back:
            self.learner.restore(state)
        else:
            self.learner = state


def among(policy: Sequence[float], allowed: np.ndarray) -> list[float]:
    """The policy, given that the action is allowed; uniform if it wants none of those."""
    kept = np.where(allowed, policy, 0.0)
    kept = kept if kept.any() else np.asarray(allowed, np.float64)
    return (kept / kept.sum()).tolist()
