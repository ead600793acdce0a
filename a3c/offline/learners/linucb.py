"""LinUCB: a ridge regression of each action's reward on the observation, acted on with optimism."""

from typing import Any, NamedTuple

import numpy as np
from gymnasium import Space, spaces

from a3c.errors import InputError
from a3c.offline.jit import jitable
from a3c.offline.learners.greedy import epsilon_greedy
from a3c.offline.logged.interface import Step
from a3c.settings.learners import LinUCBSettings

MAX_CELLS = 20_000_000
_ONE = np.ones(1)
_WIDE = 32
# The prior is set anew after 1, 2, 4, … steps up to this many, from those steps.
EARLY_STEPS = 64
_LEARNED = "inverses", "weights", "moments", "origin", "early"


@jitable
def _with_one(observation: np.ndarray) -> np.ndarray:
    return np.concatenate((_ONE, observation))


@jitable
class Ridge(NamedTuple):
    """With room for `early` steps, it is the regression on standardised features and rewards.
    Those are never rescaled: the prior is, so that a row of mostly zeros stays one."""

    inverses: np.ndarray  # [actions, features, features]
    weights: np.ndarray  # [actions, features]
    moments: np.ndarray  # of all rewards: their count, sum and sum of squares
    origin: np.ndarray  # the first step's features and reward, from which all are measured
    early: np.ndarray  # [steps, features + 2] with each one's reward and action
    policy: np.ndarray
    exploration: float
    ridge: float
    least_variance: float

    def choose_policy(self, observation: np.ndarray, available: np.ndarray | None) -> None:
        features = self.features(observation)
        count = max(self.moments[0], 1.0)
        variance = self.moments[2] / count - (self.moments[1] / count) ** 2
        spread = self.exploration * (variance**0.5 if variance > self.least_variance else 1.0)
        leverage = self.leverage(features)
        scores = np.dot(self.weights, features) + spread * np.sqrt(np.abs(leverage))
        epsilon_greedy(scores, 0.0, available, self.policy)

    def features(self, observation: np.ndarray) -> np.ndarray:
        features = _with_one(observation)
        features -= self.origin[:-1]
        return features

    def leverage(self, features: np.ndarray) -> np.ndarray:
        """xᵀ A⁻¹ x for each action."""
        inverses, width = self.inverses.reshape(len(self.policy), -1), len(features)
        # Labels are one-hot, so most features of a wide row are often zero.
        if width > _WIDE and 4 * np.count_nonzero(features) < width:
            used = np.flatnonzero(features)
            pairs = (used.reshape(-1, 1) * width + used).ravel()
            inverses = np.ascontiguousarray(inverses[:, pairs])
            features, width = features[used], len(used)
        directions = np.dot(inverses.reshape(-1, width), features)
        return np.dot(directions.reshape(-1, width), features)

    def fit(self, observation: np.ndarray, action: int, reward: float) -> None:
        step = int(self.moments[0])
        if step == 0 and len(self.early):
            for feature in range(len(observation)):
                self.origin[1 + feature] = observation[feature]
            self.origin[-1] = reward
        features, gained = self.features(observation), reward - self.origin[-1]
        for power in range(3):
            self.moments[power] += gained**power
        for feature in range(1, len(features)):
            if features[feature] and not self.inverses[0, feature, feature]:
                # It has never varied until now, so this change is all there is to give its scale.
                self.inverses[:, feature, feature] = 1 / (self.ridge * features[feature] ** 2)
        self.add(features, action, gained)
        if step < len(self.early):
            for feature in range(len(features)):
                self.early[step, feature] = features[feature]
            self.early[step, -2], self.early[step, -1] = gained, action
            if step & (step + 1) == 0:
                self.refit(self.early[: step + 1])

    def add(self, features: np.ndarray, action: int, reward: float) -> None:
        """Sherman and Morrison's update."""
        inverse, weights = self.inverses[action], self.weights[action]
        direction = np.dot(inverse, features)
        gain = direction / (1 + np.dot(direction, features))
        inverse -= gain.reshape(-1, 1) * direction
        weights += gain * (reward - np.dot(weights, features))

    def refit(self, steps: np.ndarray) -> None:
        """The prior expects the mean reward everywhere, and is surest at the mean features."""
        self.inverses[:], self.weights[:] = 0.0, 0.0
        self.inverses[:, 0, 0] = 1 / self.ridge
        self.weights[:, 0] = self.moments[1] / self.moments[0]
        for feature in range(1, self.weights.shape[1]):
            mean, squared_scale = _mean_and_squared_scale(steps[:, feature])
            variance = 1 / (self.ridge * squared_scale)
            self.inverses[:, feature, feature] = variance
            self.inverses[:, 0, feature] = self.inverses[:, feature, 0] = -mean * variance
            self.inverses[:, 0, 0] = self.inverses[0, 0, 0] + mean**2 * variance
        for step in range(len(steps)):
            self.add(steps[step, :-2], int(steps[step, -1]), steps[step, -2])


@jitable
def _mean_and_squared_scale(values: np.ndarray) -> tuple[float, float]:
    """The scale is two standard deviations if the values are symmetric, and the gap if there are
    only two. A standard deviation would make a rare label seem a large change."""
    mean, low, high = values.mean(), values.min(), values.max()
    if low == high:
        return mean, np.inf
    return mean, values.var() * (high - low) / (mean - low) * (high - low) / (high - mean)


class LinUCB:
    def __init__(
        self, observation_space: Space, action_space: spaces.Discrete, settings: LinUCBSettings
    ) -> None:
        self._space, self._first = observation_space, int(action_space.start)
        actions, width = int(action_space.n), spaces.flatdim(observation_space) + 1
        if actions * width**2 > MAX_CELLS:
            raise InputError(
                f"linucb keeps actions × features² numbers, at most {MAX_CELLS:,}, and this log "
                f"has {width - 1:,} features. Give it fewer observation columns."
            )
        prior = np.eye(width) / settings.ridge
        self.core = Ridge(
            np.tile(0 * prior if settings.standardise else prior, (actions, 1, 1)),
            np.zeros((actions, width)),
            np.zeros(3),
            np.zeros(width + 1),
            np.zeros((EARLY_STEPS if settings.standardise else 0, width + 2)),
            np.empty(actions),
            settings.exploration,
            settings.ridge,
            # Sums about a distant zero keep a rounding error even when all rewards are alike.
            0.0 if settings.standardise else 1e-12,
        )

    def probabilities(self, observation: Any, available: np.ndarray | None = None) -> np.ndarray:
        self.core.choose_policy(self._flat(observation), available)
        return self.core.policy.copy()

    def observe(self, step: Step) -> None:
        self.core.fit(self._flat(step.observation), step.action - self._first, step.reward)

    def state(self) -> dict[str, np.ndarray]:
        return {name: getattr(self.core, name).copy() for name in _LEARNED}

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        for name, saved in state.items():
            getattr(self.core, name)[:] = saved

    snapshot, restore = state, load_state

    def _flat(self, observation: Any) -> Any:
        is_box = isinstance(self._space, spaces.Box)
        return np.ravel(observation) if is_box else spaces.flatten(self._space, observation)
