"""`a3c.inspect`: what a log holds, and what it can support."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from a3c.episodes.agreement import Agreement, check_agreement
from a3c.episodes.log import Log
from a3c.episodes.reader import read_log
from a3c.errors import InputError
from a3c.offline.logged.evidence import prepare
from a3c.offline.planning.forecast import MethodForecast, applicable_methods

_MOST_LISTED = 1000


@dataclass(frozen=True)
class Spread:
    mean: float
    least: float
    median: float
    greatest: float

    @classmethod
    def of(cls, values: np.ndarray) -> Self:
        return cls(*(float(summary(values)) for summary in (np.mean, np.min, np.median, np.max)))


@dataclass(frozen=True)
class Coverage:
    """Of states or of actions. The counts are None unless they are discrete."""

    space: str
    possible: int | None = None
    seen: int | None = None
    fewest_rows: int | None = None
    rows: dict[str, int] | None = None  # by label, for the 1,000 most frequent


@dataclass(frozen=True)
class BehaviourSummary:
    logged: str  # whole distribution, chosen action or nothing
    policy: str  # fixed, changing or unknown, as the log states it
    floor: float | None
    chosen_probability: Spread | None
    agreement: Agreement


@dataclass(frozen=True)
class Inspection:
    log: str
    episodes: int
    steps: int
    environment: str | None
    lengths: Spread
    returns: Spread  # the episodes' total costs, in a log of costs
    costs: bool
    terminated: int | None  # episodes that reached a terminal state; None without end flags
    states: Coverage
    actions: Coverage
    pairs_seen: int | None  # of a discrete state and a discrete action
    masked_rows: int
    behaviour: BehaviourSummary
    methods: list[MethodForecast]  # empty if the log cannot be replayed; a note says why
    filled: dict[str, int]
    notes: tuple[str, ...]


def inspect(
    log: Any, columns: Mapping[str, str] | None = None, missing: Mapping[str, str] | None = None
) -> Inspection:
    """Describe a log: a path, a URI, a run that recorded, or a pandas or Arrow table.

    `columns` gives the column for each role, such as `{"reward": "click"}`. `missing` gives the
    value that a column's empty cells stand for.
    """
    read = read_log(log, columns, missing)
    header = read.header
    state_labels = read.features[0].labels if len(read.features) == 1 else None
    agreement = None
    try:
        evidence = prepare(read)
        agreement = evidence.behaviour.agreement if evidence.behaviour else None
        methods, notes = applicable_methods(evidence), read.notes
    except InputError as refusal:
        methods, notes = [], (*read.notes, f"`a3c evaluate` would refuse this log. {refusal}")
    returns = np.add.reduceat(read.rewards, read.starts[:-1])
    return Inspection(
        log=read.source,
        episodes=read.episodes,
        steps=read.steps,
        environment=header.environment,
        lengths=Spread.of(np.diff(read.starts)),
        returns=Spread.of(0.0 - returns if header.costs else returns),
        costs=header.costs,
        terminated=None if read.terminated is None else int(read.terminated.sum()),
        states=_coverage(header.observation_space, read.observations, state_labels),
        actions=_coverage(header.action_space, read.actions, read.action_labels),
        pairs_seen=_pairs_seen(read),
        masked_rows=0 if read.available is None else int((~read.available.all(axis=1)).sum()),
        behaviour=_behaviour(read, agreement or check_agreement(read)),
        methods=methods,
        filled=read.filled,
        notes=notes,
    )


def _coverage(space: Space, values: Any, labels: tuple[str, ...] | None) -> Coverage:
    if isinstance(space, spaces.Box):
        return Coverage(f"arrays of shape {space.shape}, {space.dtype}")
    if not isinstance(space, spaces.Discrete):
        return Coverage(str(space))
    seen, counts = _counted(values - int(space.start))
    listed = np.sort(np.argsort(-counts, kind="stable")[:_MOST_LISTED])
    rows = {
        labels[value] if labels else str(value + space.start): int(count)
        for value, count in zip(seen[listed], counts[listed], strict=True)
    }
    return Coverage(str(space), int(space.n), len(seen), int(counts.min()), rows)


def _pairs_seen(log: Log) -> int | None:
    states, actions = log.header.observation_space, log.header.action_space
    if not (isinstance(states, spaces.Discrete) and isinstance(actions, spaces.Discrete)):
        return None
    pairs = (np.asarray(log.observations) - states.start) * actions.n + log.actions - actions.start
    return len(_counted(pairs)[0])


def _counted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As `np.unique`, without its sort where a table of counts is no larger than the values."""
    if values.max() > len(values):
        return np.unique(values, return_counts=True)
    counts = np.bincount(values)
    return np.flatnonzero(counts), counts[counts > 0]


def _behaviour(log: Log, agreement: Agreement) -> BehaviourSummary:
    logged, chosen = "nothing", None
    if log.log_probabilities is not None:
        logged = "chosen action" if log.distributions is None else "whole distribution"
        chosen = Spread.of(np.exp(log.log_probabilities))
    header = log.header
    return BehaviourSummary(logged, header.behaviour, header.min_probability, chosen, agreement)
