"""A learner on a schedule, or held near a reference policy: the same in replay and in service."""

import copy
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from a3c.maths.gaussian import gaussian_log_density
from a3c.offline.learners.checked import Checked, among
from a3c.offline.logged.interface import Step


class Conducted:
    """`update_every` holds steps back until that many episodes have ended, though not from the
    learner's memory. `max_ratio` keeps the probability of every action within that factor of the
    reference policy's."""

    def __init__(
        self, inner: Checked, update_every: int | None, reference: Any, max_ratio: float | None
    ) -> None:
        self.inner, self._update_every = inner, update_every
        self.reference, self.max_ratio = reference, max_ratio
        # A reference learns nothing, but a recurrent one must follow the episode too.
        self.follower = reference if getattr(reference, "has_memory", False) else None
        self.updates = "episode" if update_every else inner.updates
        if inner.has_memory or self.follower:
            self.updates = "step"
        self.waiting: list[Step] = []
        self.waiting_episodes = 0

    def begin_episode(self) -> None:
        self.inner.begin_episode()
        if self.follower:
            self.follower.begin_episode()

    def probabilities(
        self, observation: Any, available: np.ndarray | None = None
    ) -> Sequence[float]:
        wanted = self.inner.probabilities(observation, available)
        if self.max_ratio is None:
            return wanted
        reference = self.reference.probabilities(observation, available)
        return near_policy(wanted, reference, self.max_ratio)

    def gaussian(self, observation: Any) -> tuple[np.ndarray, np.ndarray]:
        wanted = self.inner.gaussian(observation)
        if self.max_ratio is None:
            return wanted
        return near_gaussian(wanted, self.reference.gaussian(observation), self.max_ratio)

    def draw_action(
        self, observation: Any, rng: np.random.Generator, available: Any = None
    ) -> np.ndarray:
        if self.max_ratio is None:
            return self.inner.draw_action(observation, rng, available)
        return rng.normal(*self.gaussian(observation))

    def log_density(self, observation: Any, action: Any, available: Any = None) -> float:
        if self.max_ratio is None:
            return self.inner.log_density(observation, action, available)
        return float(gaussian_log_density(*self.gaussian(observation), np.ravel(action)))

    def observe(self, step: Step) -> None:
        if self.follower:
            self.follower.remember(step)
        if self._update_every is None:
            self.inner.observe(step)
            return
        self.inner.remember(step)
        self.waiting.append(Step(*map(kept, step)))
        self.waiting_episodes += bool(step.terminated or step.truncated)
        if self.waiting_episodes == self._update_every:
            for held in self.waiting:
                self.inner.observe(held)
            self.waiting, self.waiting_episodes = [], 0

    def snapshot(self) -> Any:
        followed = self.follower and self.follower.snapshot()
        # The list only grows until it is replaced, so its length stands for a copy.
        held = self.waiting, len(self.waiting), self.waiting_episodes
        return self.inner.snapshot(), followed, held

    def restore(self, state: Any) -> None:
        own, followed, (self.waiting, length, self.waiting_episodes) = state
        del self.waiting[length:]
        self.inner.restore(own)
        if self.follower:
            self.follower.restore(followed)


def kept(value: Any) -> Any:
    """Environments and services reuse their arrays."""
    if isinstance(value, np.ndarray):
        return value.copy()
    return copy.deepcopy(value) if isinstance(value, dict | tuple) else value


def near_policy(wanted: Sequence[float], reference: Sequence[float], ratio: float) -> list[float]:
    """The mixture with the most of `wanted` that stays within `ratio` of `reference`."""
    if not all(reference):
        wanted = among(wanted, np.array(reference) > 0)
    share = 1.0
    for own, usual in zip(wanted, reference, strict=True):
        if own != usual:
            limit = usual * ratio if own > usual else usual / ratio
            share = min(share, (limit - usual) / (own - usual))
    return [usual + share * (own - usual) for own, usual in zip(wanted, reference, strict=True)]


def near_gaussian(
    wanted: tuple[np.ndarray, np.ndarray], reference: tuple[np.ndarray, np.ndarray], ratio: float
) -> tuple[np.ndarray, np.ndarray]:
    """A Gaussian whose density is nowhere above `ratio` times the reference's.

    With deviations s < s₀ the largest ratio is (s₀/s) · exp(gap² / 2(s₀² − s²)), and otherwise it
    is unbounded. So each dimension spends part of its share of log(ratio) on being narrower,
    and the rest on the gap between the means.
    """
    (means, deviations), (usual_means, usual) = wanted, reference
    budget = math.log(ratio) / means.shape[-1]
    narrowing = np.clip(np.log(usual / deviations), budget / 4, 3 * budget / 4)
    deviations = usual * np.exp(-narrowing)
    gap = np.sqrt(2 * (usual**2 - deviations**2) * (budget - narrowing))
    return np.clip(means, usual_means - gap, usual_means + gap), deviations
