"""From rollouts to replayed batches, at a fixed number of updates for each step."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from a3c.algorithms.replay_buffer import ReplayBuffer
from a3c.algorithms.rewards import RewardScale
from a3c.algorithms.rollout import Rollout
from a3c.maths.off_policy import n_step_returns
from a3c.networks.replica import Replica
from a3c.settings.algorithms.experience import ExperienceSettings

# Batches are gathered and normalised this many at a time, which costs little more than one.
_TOGETHER = 32


class Seen(NamedTuple):
    observations: list[Tensor]  # normalised
    available: Tensor | None

    def part(self, rows: slice) -> Seen:
        available = None if self.available is None else self.available[rows]
        return Seen([leaf[rows] for leaf in self.observations], available)


class Transitions(NamedTuple):
    """The target for Q(here, actions) is returns + discounts · V(there)."""

    numbers: np.ndarray  # of the buffer's rows
    here: Seen
    there: Seen
    actions: Tensor
    returns: Tensor  # [B, 1]
    discounts: Tensor  # [B, 1]
    shares: Tensor  # [B, 1]: of each row in a mean, with its importance weight


class Experience:
    def __init__(
        self,
        replica: Replica,
        settings: ExperienceSettings,
        rng: np.random.Generator,
        carried: dict[str, Any],
    ) -> None:
        self._replica, self._settings, self._rng, self._carried = replica, settings, rng, carried
        self.buffer = ReplayBuffer(replica.network.problem, settings)
        self._together = 1 if replica.network.problem.traits(1).images else _TOGETHER
        carried["steps"] = np.zeros((), np.int64)

    @property
    def has_signal(self) -> bool:
        """Whether rewards have varied. Until then, updates would only follow noise."""
        return self._scale.has_signal

    @property
    def _scale(self) -> RewardScale:
        return RewardScale.of(self._replica.statistics, self._settings)

    def add(self, rollout: Rollout, group: int = 1) -> int:
        """Keep these steps. Gives the updates that are now due, in whole groups of this size."""
        settings = self._settings
        # A run that starts from another's critics has none of its steps.
        before = min(int(self._carried["steps"]), self.buffer.end)
        after = before + np.count_nonzero(rollout.valid)
        self._carried["steps"] = np.array(after)
        self.buffer.add(rollout)
        done, due = (
            int(settings.updates_per_step * max(0, steps - settings.learning_starts) / group)
            for steps in (before, after)
        )
        return due - done if self.has_signal else 0

    def sequences(self, length: int) -> Rollout:
        """One minibatch, with its rewards normalised like those of a fresh rollout."""
        numbers, _ = self.buffer.sample(max(1, self._settings.minibatch // length), self._rng)
        steps, scale = self.buffer.sequences(numbers, length), self._scale
        return replace(
            steps, rewards=scale.apply(steps.rewards, steps.terminated), gamma=scale.gamma
        )

    def transitions(self, batches: int, steps: int) -> Iterator[Transitions]:
        """This many minibatches, whose returns are of up to this many steps."""
        size = self._settings.minibatch
        for first in range(0, batches, self._together):
            count = size * min(self._together, batches - first)
            numbers, here, there, *columns = self._gather(count, steps)
            for start in range(0, count, size):
                rows = slice(start, start + size)
                taken = (column[rows] for column in columns)
                yield Transitions(numbers[rows], here.part(rows), there.part(rows), *taken)

    def prioritise(self, batch: Transitions, errors: Tensor) -> None:
        """errors: [critics, B, 1]."""
        if self._settings.priority_exponent:
            self.buffer.prioritise(batch.numbers, errors.abs().mean((0, 2)).cpu().numpy())

    def _gather(self, count: int, steps: int) -> Transitions:
        buffer, settings, scale = self.buffer, self._settings, self._scale
        numbers, weights = buffer.sample(count, self._rng)
        windows = buffer.windows(numbers, steps)
        terminated = buffer.take("terminated", windows)
        returns, discounts, lengths = n_step_returns(
            scale.apply(buffer.take("rewards", windows), terminated),
            terminated,
            terminated | buffer.take("truncated", windows),
            scale.gamma,
        )
        columns = np.array([returns, discounts, weights / settings.minibatch], np.float32)
        return Transitions(
            numbers,
            self._seen(numbers),
            self._seen(numbers + lengths),
            *self._replica.network.tensors([buffer.take("actions", numbers), *columns[..., None]]),
        )

    def _seen(self, numbers: np.ndarray) -> Seen:
        network, available = self._replica.network, self.buffer.available(numbers)
        return Seen(
            network.normalised(network.tensors(self.buffer.observations(numbers))),
            None if available is None else network.tensors([available])[0],
        )
