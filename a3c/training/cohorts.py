"""Counts episodes in the order in which they began.

Short episodes end first, so a mean of those that have ended favours them. A cohort is the episodes
that began in one rollout of one worker. It counts once all of them have ended, and every earlier
cohort of every worker has counted.
"""

from collections import OrderedDict
from collections.abc import Container
from itertools import count
from typing import NamedTuple

import numpy as np

# A longer episode counts as it stands, since it would hold back all later ones for ever.
MAX_EPISODE_STEPS = 100_000
_FAR = 10  # rollouts of each worker


class Episode(NamedTuple):
    total: float  # its raw return
    length: int


# By the number of the worker's rollout, from 0. Each is in the order of its episodes' beginnings.
Cohorts = dict[int, list[Episode]]


class EpisodeTracker:
    """A worker's side: follows the episode that each of its environments is in."""

    def __init__(self, copies: int) -> None:
        self._rollouts = count()
        self._ended: dict[int, list[tuple[int, float, int]]] = {}
        self._totals = np.zeros(copies)
        self._lengths = np.zeros(copies, np.int64)
        # Of each running episode's first step.
        self._cohort = np.zeros(copies, np.int64)
        self._row = np.zeros(copies, np.int64)

    def add(self, rewards: np.ndarray, ended: np.ndarray, valid: np.ndarray) -> Cohorts:
        """Take the next rollout, [T, N] each. Gives the cohorts that it completes."""
        number, steps = next(self._rollouts), len(valid)
        self._ended[number] = []
        # Lay the environments end to end, and cut them into pieces of one episode each.
        cuts = ended & valid
        cuts[-1] = True
        stops = np.flatnonzero(cuts.T) + 1
        starts = np.r_[0, stops[:-1]]
        totals = np.add.reduceat((rewards * valid).T.ravel(), starts)
        lengths = np.add.reduceat(valid.T.ravel(), starts, dtype=np.int64)
        cohorts, rows = np.full(len(starts), number), starts % steps
        firsts, lasts = rows == 0, stops % steps == 0

        going_on = self._lengths > 0
        totals[firsts] += self._totals
        lengths[firsts] += self._lengths
        cohorts[firsts] = np.where(going_on, self._cohort, number)
        rows[firsts] = self._row * going_on
        over = (ended & valid).T.ravel()[stops - 1]
        running = ~over[lasts]
        self._totals, self._lengths = totals[lasts] * running, lengths[lasts] * running
        self._cohort, self._row = cohorts[lasts], rows[lasts]

        counted = over | (lengths >= MAX_EPISODE_STEPS)
        columns = (column[counted].tolist() for column in (cohorts, rows, totals, lengths))
        for cohort, *episode in zip(*columns, strict=True):
            if cohort in self._ended:
                self._ended[cohort].append(tuple(episode))
        awaited = (self._lengths > 0) & (self._lengths < MAX_EPISODE_STEPS)
        complete = self._ended.keys() - self._cohort[awaited].tolist()
        return {cohort: _in_order(self._ended.pop(cohort)) for cohort in complete}


def _in_order(episodes: list[tuple[int, float, int]]) -> list[Episode]:
    """By the row alone: a tie that the return or the length broke would bias a window's edge."""
    return [Episode(total, length) for _, total, length in sorted(episodes, key=lambda e: e[0])]


class CohortQueue:
    """The server's side: holds each cohort until all that began before it are complete."""

    def __init__(self) -> None:
        self._waiting: OrderedDict[tuple[int, int], list[Episode] | None] = OrderedDict()
        self._rollouts: dict[int, int] = {}
        # The number of rollouts of all workers, in all and as each one's last came.
        self._clock = 0
        self._heard_at: dict[int, int] = {}

    def join(self, worker: int) -> None:
        """A worker begins its first rollout, in place of any earlier one of this number."""
        self.keep(self._rollouts.keys() - {worker})
        self._rollouts[worker], self._heard_at[worker] = 0, self._clock
        self._waiting[worker, 0] = None

    def keep(self, workers: Container[int]) -> None:
        """Stop waiting for any but these."""
        for lost in [worker for worker in self._rollouts if worker not in workers]:
            del self._rollouts[lost], self._heard_at[lost]
            self._drop(lost)

    def pass_over(self, worker: int) -> None:
        """It is stuck in a step. Once the others are far ahead, stop waiting for its episodes."""
        if self._clock - self._heard_at.get(worker, self._clock) > _FAR * len(self._rollouts):
            self._drop(worker)

    def add(self, worker: int, cohorts: Cohorts) -> list[Episode]:
        """A worker has ended one rollout and begins the next. Gives the episodes that now count."""
        if worker not in self._rollouts:
            return []
        for number, episodes in cohorts.items():
            if (worker, number) in self._waiting:
                self._waiting[worker, number] = episodes
        self._heard_at[worker] = self._clock = self._clock + 1
        self._rollouts[worker] += 1
        self._waiting[worker, self._rollouts[worker]] = None
        counted: list[Episode] = []
        while (oldest := next(iter(self._waiting.values()))) is not None:
            counted += oldest
            self._waiting.popitem(last=False)
        return counted

    def _drop(self, worker: int) -> None:
        for key in [key for key in self._waiting if key[0] == worker]:
            del self._waiting[key]
