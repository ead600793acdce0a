"""The units of work. How a job is cut into them does not depend on the number of workers."""

import io
import json
import math
import time
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from a3c.offline.job.points import (
    SINGLE_EPISODES,
    SINGLE_EPISODES_OF_HALVES,
    point_ends,
    side_by_side,
    to_points,
)
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.planning.failures import Failure
from a3c.offline.planning.plans import Plan, as_replayed
from a3c.offline.replay.importance import importance_values
from a3c.offline.replay.replayer import Half, Replayer, Shared
from a3c.settings.evaluation import ReplaySettings

TASKS_FOR_A_PLAN = 10
GROUPS = 4_096


@dataclass(frozen=True)
class Batch:
    """The outcome of one task."""

    values: np.ndarray  # [replays, points]; for importance sampling, one row of `Terms.shares`
    accepted: list[float]
    rows_used: list[int]
    endings: list[str]
    seconds: float
    estimates: dict[str, float] = field(default_factory=dict)

    def to_bytes(self) -> bytes:
        values = io.BytesIO()
        np.save(values, self.values, allow_pickle=False)
        rest = {key: value for key, value in vars(self).items() if key != "values"}
        return json.dumps(rest).encode() + b"\n" + values.getvalue()

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        rest, _, values = data.partition(b"\n")
        return cls(np.load(io.BytesIO(values), allow_pickle=False), **json.loads(rest))


@dataclass(frozen=True)
class Task:
    number: int  # of the plan
    plan: Plan
    settings: ReplaySettings
    repeats: range
    episodes: int
    half: Half | None = None

    @property
    def name(self) -> str:
        if self.half:
            return f"{self.plan.key}-half-{self.half.split}-{self.half.side}"
        return f"{self.plan.key}-whole-{self.repeats[0]}"

    def __call__(self, shared: Shared) -> Batch | Failure:
        work = self._importance if self.plan.method == "importance" else self._replay
        try:
            return work(shared)
        except (Exception, SystemExit) as error:
            return Failure.of(error)

    def _replay(self, shared: Shared) -> Batch:
        started = time.perf_counter()
        replayer = Replayer(shared, self.plan, self.settings, self.half)
        ends = ends_of(self.plan, self.episodes, self.half is not None)
        points, accepted, used, endings = [], [], [], []
        for repeat in self.repeats:
            replay = replayer.run(repeat, self.episodes)
            points.append(to_points(replay.returns, ends))
            accepted.append(float(replay.accepted))
            used.append(replay.rows_used)
            endings.append(replay.ending)
        values = side_by_side(points, max(map(len, points)))
        return Batch(values, accepted, used, endings, time.perf_counter() - started)

    def _importance(self, shared: Shared) -> Batch:
        started = time.perf_counter()
        candidate, evidence = as_replayed(self.plan.candidate, shared.evidence)
        rng = np.random.default_rng(self.settings.seed)
        learner = build_learner(candidate, evidence.interface, rng)
        terms, estimates = importance_values(learner, evidence, self.settings.discount)
        # The terms of one user stay together.
        groups = evidence.users % GROUPS
        shares = np.bincount(groups, terms - terms.mean())[None] / len(terms)
        used, seconds = [evidence.log.steps], time.perf_counter() - started
        ending = ["every episode was weighed"]
        return Batch(shares, [evidence.episodes], used, ending, seconds, estimates)


def ends_of(plan: Plan, episodes: int, of_halves: bool) -> np.ndarray:
    """With one repeat, only the halves can show how much a single episode's return varies."""
    is_coarse = of_halves and plan.effort.repeats > 1
    singles = SINGLE_EPISODES_OF_HALVES if is_coarse else SINGLE_EPISODES
    return point_ends(min(episodes, plan.reach or episodes), singles)


def whole_tasks(number: int, plan: Plan, settings: ReplaySettings) -> list[Task]:
    repeats, size = range(plan.effort.repeats), math.ceil(plan.effort.repeats / TASKS_FOR_A_PLAN)
    return [
        Task(number, plan, settings, repeats[first:][:size], plan.episodes)
        for first in repeats[::size]
    ]


def half_tasks(number: int, plan: Plan, settings: ReplaySettings, episodes: int) -> list[Task]:
    """Each half gets a fifth of the repeats. With fewer, their shuffle would hide the log's
    noise just where it is as large as the whole log's shuffle noise, and so matters."""
    if plan.method == "importance":
        return []
    repeats = plan.effort.repeats
    splits = 10 if repeats >= 100 else 6 if repeats >= 10 else 4
    each = range(max(2, math.ceil(repeats / 5)))
    return [
        Task(number, plan, settings, each, episodes, Half(split, side))
        for split in range(splits)
        for side in range(2)
    ]
