"""Runs a plan's replays, on the whole log or on half of its episodes."""

import math
import sys
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from a3c.errors import InputError
from a3c.offline.jit import BufferedRandom, compiled, interpreted, read_only
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.logged.evidence import Evidence
from a3c.offline.logged.queues import Queues, describe_queue, keep_rows, make_queues
from a3c.offline.planning.bound_choice import BoundChoice
from a3c.offline.planning.effort import is_compilable
from a3c.offline.planning.plans import (
    Plan,
    as_replayed,
    bound_text,
    reach_probabilities,
    sets_one_aside,
)
from a3c.offline.replay import loops
from a3c.offline.replay.compiled_agents import LinearAgent, TableAgent, compiled_agent
from a3c.offline.replay.on_rows import network_of
from a3c.offline.replay.python_agents import BlockAgent, PythonAgent
from a3c.settings.evaluation import Method, ReplaySettings

LOOP_METHODS = {"queue": loops.QUEUE, "psrs": loops.PSRS, "model": loops.MODEL}
# Half a log reaches the end of the whole log's curve in two passes, give or take its luck.
HALF_PASSES = 4


@dataclass(frozen=True)
class Shared:
    """What every task reads, and no task changes."""

    evidence: Evidence
    queues: dict[bool, Queues]  # by whether they are keyed on the action too

    @classmethod
    def of(cls, evidence: Evidence, methods: Iterable[Method]) -> Shared:
        looped = [method for method in methods if method in LOOP_METHODS]
        kinds = {_by_action(method, algo) for method in looped for algo in ("behaviour", "")}
        return cls(evidence, {kind: make_queues(evidence, kind) for kind in kinds})


def _by_action(method: Method, algo: str) -> bool:
    """The behaviour policy takes whatever row comes next in its state."""
    return method != "psrs" and algo != "behaviour"


class Half(NamedTuple):
    """One side of a random split of the logged episodes. All candidates meet the same splits."""

    split: int
    side: int

    def users(self, count: int, seed: int) -> np.ndarray:
        ranks = np.random.default_rng([seed, 1, self.split]).permutation(count)
        return ranks % 2 == self.side


class Replay(NamedTuple):
    returns: np.ndarray  # of each episode; for unbiased PERS, b + (Rᵢ − b)/φᵢ or the baseline b
    accepted: int
    rows_used: int
    ending: str


def _passes(method: Method, half: Half | None) -> int:
    if method == "model":
        return sys.maxsize
    return 1 if half is None else 2 if method == "pers-unbiased" else HALF_PASSES


class Replayer:
    def __init__(
        self, shared: Shared, plan: Plan, settings: ReplaySettings, half: Half | None = None
    ) -> None:
        self._candidate, evidence = as_replayed(plan.candidate, shared.evidence)
        evidence = evidence.ended_at_last_rows() if plan.ends_at_last_row else evidence
        self._evidence, self._plan, self._settings = evidence, plan, settings
        self._bound = read_only((plan.bound or BoundChoice("", 0.0)).bound(evidence))
        name = zlib.crc32(f"{plan.candidate.name} {plan.method}".encode())
        self._seed = [settings.seed, 2, name, *((half.split + 1, half.side) if half else (0, 0))]
        self._passes = _passes(plan.method, half)
        kept = half.users(evidence.log.episodes, settings.seed) if half else None
        self._queues, self._by_action = None, _by_action(plan.method, plan.candidate.algo)
        if plan.method in LOOP_METHODS and not plan.by_episodes:
            self._queues = shared.queues[self._by_action]
            if kept is not None:
                self._queues = keep_rows(self._queues, kept.repeat(np.diff(evidence.log.starts)))
            self._order, self._edges = self._queues.order, self._queues.edges
        else:
            episodes = np.arange(evidence.episodes, dtype=np.int32)
            self._order = episodes if kept is None else episodes[kept[evidence.users]]
            self._edges = np.array([0, len(self._order)])
        self._shuffled = np.empty_like(self._order)
        self._edges = read_only(self._edges)
        self._loop, self._arguments = self._loop_and_log()
        self._endings: dict[int, str] = {}
        self._agent: Any = None
        self._compiled_loop: Callable[..., Any] | None = None

    def run(self, repeat: int, episodes: int) -> Replay:
        evidence, plan = self._evidence, self._plan
        log_rng, learner_rng = np.random.default_rng([*self._seed, repeat]).spawn(2)
        if self._agent is None or not self._candidate.is_fixed:
            self._agent = self._new_agent(learner_rng)
        np.copyto(self._shuffled, self._order)
        heads = self._edges[:-1]
        cursors = loops.Cursors(
            self._shuffled, self._edges, heads.copy(), heads.copy(), np.zeros_like(heads)
        )
        self._heads, returns = cursors.heads, np.zeros(episodes)
        baseline = self._set_aside(cursors, log_rng) if plan.method == "pers-unbiased" else 0.0
        run = loops.Run(returns, evidence.horizon, self._settings.discount, self._passes)
        outcome = self._call_loop((*self._arguments, cursors, run), log_rng)
        accepted, used, ending = outcome[:3]
        if ending == loops.BOUND_BROKEN:
            raise self._broken_bound(outcome[3])
        if plan.method == "pers-unbiased":
            returns = returns[: plan.reach]
            returns[:accepted] -= baseline
            returns /= reach_probabilities(evidence.episodes, self._bound.log_bound, len(returns))
            returns += baseline
        else:
            returns = returns[:accepted]
        if ending not in self._endings:
            self._endings[ending] = self._describe(ending)
        return Replay(returns, accepted, used, self._endings[ending])

    def drained(self) -> float:
        """The largest share of any queue that the last replay used."""
        return float(((self._heads - self._edges[:-1]) / np.maximum(np.diff(self._edges), 1)).max())

    def _set_aside(self, cursors: loops.Cursors, rng: np.random.Generator) -> float:
        """Takes a random episode out of the queue, and gives its return."""
        if not sets_one_aside(self._bound.log_bound):
            return 0.0
        order, place = cursors.order, int(rng.integers(len(cursors.order)))
        order[[0, place]] = order[[place, 0]]
        cursors.heads[0] = cursors.shuffled[0] = 1
        return float(self._logged_returns[order[0]])

    @cached_property
    def _logged_returns(self) -> np.ndarray:
        return self._evidence.returns(self._settings.discount)

    def _new_agent(self, rng: np.random.Generator) -> Any:
        evidence, plan, bound = self._evidence, self._plan, self._bound
        learner = build_learner(self._candidate, evidence.interface, rng)
        if is_compilable(learner, evidence, plan.method):
            return compiled_agent(learner, evidence, plan.learns_within, bound)
        is_dear = self._candidate.is_fixed or network_of(learner, evidence)
        in_blocks = is_dear and plan.bound and learner.updates == "episode"
        in_blocks = in_blocks and not (bound.follows_policy or evidence.has_gaps)
        return (BlockAgent if in_blocks else PythonAgent)(learner, evidence, plan, bound)

    def _call_loop(self, arguments: tuple[Any, ...], rng: np.random.Generator) -> Any:
        agent = self._agent
        if self._plan.effort.compiles and isinstance(agent, TableAgent | LinearAgent):
            self._compiled_loop = self._compiled_loop or compiled(
                self._loop, agent, *arguments, rng, allocates=isinstance(agent, LinearAgent)
            )
            return self._compiled_loop(agent, *arguments, rng)
        # As in compiled code, the logarithm of a probability of 0 is no cause for a warning.
        with np.errstate(divide="ignore"):
            return self._loop(agent, *map(interpreted, arguments), BufferedRandom(rng))

    def _loop_and_log(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        rows, behaviour = read_only(self._evidence.rows), self._evidence.behaviour
        logged = behaviour.log_probabilities if behaviour else np.empty(0)
        if self._queues is None:
            return loops.replay_episodes, (rows, read_only(logged))
        by_row = logged[:0] if behaviour and behaviour.tabular else logged
        usual = float(rows.rewards.mean()) if self._plan.method == "model" else 0.0
        sampler = loops.Sampler(LOOP_METHODS[self._plan.method], self._bound.floor, by_row, usual)
        return loops.replay_queues, (rows, read_only(self._queues), read_only(sampler))

    def _describe(self, ending: int) -> str:
        if ending == loops.ENOUGH_EPISODES:
            is_all = self._plan.episodes == self._evidence.episodes and self._plan.method != "model"
            return "every episode was used" if is_all else "the episode limit was reached"
        if self._queues is None:
            return "the episodes ran out under the bound"
        return describe_queue(self._evidence, self._queues, ending, self._by_action)

    def _broken_bound(self, log_ratio: float) -> InputError:
        assert self._plan.bound is not None
        ratio = f"{math.exp(log_ratio):.6g}" if log_ratio < 20 else bound_text(log_ratio)
        return InputError(
            f"The bound is wrong: an episode has the ratio {ratio}, which is above M "
            f"({self._plan.bound.description}). Clipping it would bias the result. Give a larger "
            "--bound, or leave it out; a learner that declares updates = 'episode' must keep its "
            "policy within an episode."
        )
