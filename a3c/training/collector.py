"""Steps environments with a policy, and hands over the experience."""

import time
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Protocol

import numpy as np

from a3c.algorithms.rollout import Rollout, rows
from a3c.envs.problem import Problem
from a3c.envs.vector import Environments
from a3c.episodes.steps import Steps
from a3c.errors import InputError
from a3c.networks.inputs import Inputs
from a3c.training.buffer import RolloutBuffer
from a3c.training.cohorts import MAX_EPISODE_STEPS


class Actor(Protocol):
    """The policy-value network, or anything else that acts like it."""

    problem: Problem

    @property
    def distribution(self) -> Any: ...

    def empty_memory(self, copies: int) -> np.ndarray: ...

    def policy(self, inputs: Inputs, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...


class Collected(NamedTuple):
    rollout: Rollout
    steps: int
    episodes: int  # that ended
    environment_seconds: float


class Collector:
    # Of the episode that each environment is in.
    _memory: np.ndarray
    _ended: np.ndarray

    def __init__(
        self,
        environments: Environments,
        actor: Actor,
        seed: int,
        rng: np.random.Generator,
    ) -> None:
        self._environments, self._actor = environments, actor
        self._buffer = RolloutBuffer(actor.problem, environments.count)
        self.reseed(seed, rng)

    def reseed(self, seed: int, rng: np.random.Generator) -> None:
        """Begin new episodes, with these random numbers."""
        self._seed: int | None = seed
        self._rng = rng
        self._needs_reset = True

    def prepare(self) -> None:
        """Begin new episodes if they are due. The first time, this makes the environments."""
        if self._needs_reset:
            self._reset()
            self._needs_reset = False

    def collect(
        self,
        length: int | Literal["episode"],
        keep_going: Callable[[], bool] = lambda: True,
        least: float = np.inf,
    ) -> Collected | None:
        """`length` real steps of each environment, on average; None if told to give up.

        After `least` steps it stops sooner, where all of their episodes end together.
        """
        environments, buffer, actor = self._environments, self._buffer, self._actor
        buffer.restart()
        started = time.perf_counter()
        self.prepare()
        environment_seconds = time.perf_counter() - started
        # The policy is constant within an episode only if all begin and end in one rollout.
        whole_episodes = self._needs_reset = length == "episode"
        wanted = np.inf if length == "episode" else (length - 0.5) * environments.count
        memory_before = self._memory
        policies: list[np.ndarray] = []
        steps = 0
        while steps < wanted and not (whole_episodes and self._ended.all()):
            if not keep_going():
                self._needs_reset = True
                return None
            if whole_episodes and buffer.rows >= MAX_EPISODE_STEPS:
                raise InputError(
                    f"An episode has not ended in {MAX_EPISODE_STEPS:,} steps, and this run learns "
                    "from whole episodes. Give it a time limit: --set env.max_episode_steps=N."
                )
            policy, self._memory = actor.policy(buffer.inputs(), self._memory)
            actions = actor.distribution.sample(policy, self._rng)
            started = time.perf_counter()
            outcome = environments.step(actions)
            environment_seconds += time.perf_counter() - started
            valid = ~self._ended
            buffer.add(actions, outcome, valid)
            buffer.see(environments.observations, environments.available, first=self._ended)
            policies.append(policy)
            steps += int(np.count_nonzero(valid))
            ended = (outcome.terminated | outcome.truncated) & valid
            self._ended = self._ended | ended if whole_episodes else ended
            if buffer.rows >= least and ended.all():
                break
        rollout = buffer.rollout(memory_before, np.array(policies))
        episodes = int(np.count_nonzero(rollout.ended & rollout.valid))
        return Collected(rollout, steps, episodes, environment_seconds)

    def steps_to_record(self, rollout: Rollout, weight_version: int) -> Steps:
        distribution = self._actor.distribution
        described = distribution.describe(rows(rollout.policies))
        log_probabilities = distribution.log_likelihood(described, rows(rollout.actions))
        return Steps(
            rollout.observations,
            rollout.actions,
            rollout.rewards,
            rollout.terminated & rollout.valid,
            rollout.truncated & rollout.valid,
            rollout.valid,
            log_probabilities.reshape(rollout.valid.shape),
            described.reshape(*rollout.valid.shape, -1) if distribution.fits_a_log else None,
            None if rollout.available is None else rollout.available[:-1],
            weight_version,
        )

    def _reset(self) -> None:
        environments = self._environments
        environments.reset(self._seed)
        self._seed = None
        self._buffer.see(environments.observations, environments.available, first=True)
        self._memory = self._actor.empty_memory(environments.count)
        self._ended = np.zeros(environments.count, bool)
