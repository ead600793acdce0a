"""The one copy of the weights that counts, with its optimiser. On Ray, the parameter server."""

import copy
import math
import time
from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from a3c.errors import A3CError
from a3c.maths.moments import Moments, merge
from a3c.networks.weights import Layout, Statistics, Weights, require_same_layout
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.run import RunSettings
from a3c.training.checkpoint import Checkpoint, Tally
from a3c.training.cohorts import CohortQueue, Episode
from a3c.training.optimiser import Measured, Optimiser, Pool, measured
from a3c.training.progress import Gauges, Progress
from a3c.training.push import Push
from a3c.training.trend import Trend

if TYPE_CHECKING:
    from a3c.training.central import CentralLearner

_MOST_BAD_PUSHES = 20


class ParameterStore:
    _layout: Layout
    _weights: Weights
    _averages: np.ndarray
    _eigenbases: dict[str, np.ndarray]

    def __init__(
        self,
        run: RunSettings,
        optimiser: OptimiserSettings,
        start: Checkpoint | None = None,
        learner: CentralLearner | None = None,
        so_far: Progress | None = None,
    ) -> None:
        """`so_far` is the last report of a store that this one replaces within a call."""
        self._run, self._settings, self._learner = run, optimiser, learner
        self._workers: set[int] = set()
        self._cohorts = CohortQueue()
        self._has_weights = False
        self._tally = Tally()
        if start:
            self.restore(start)
        self._steps_before = so_far.steps - so_far.new_steps if so_far else self._tally.steps
        self._seconds_before = so_far.seconds if so_far else 0.0
        self._started: float | None = None
        self._stopped: float | None = None
        self._reached_target = False
        self._trend = Trend(from_scratch=start is None)
        self._bad_pushes_in_a_row = 0
        self._gauges = Gauges(self._seconds_before, self._tally.steps)

    def join(self, layout: Layout, initial: Weights, worker: int = 0) -> Weights | None:
        """The weights for a new worker. The first one of a new run supplies them."""
        if not self._has_weights:
            averages = np.zeros((2, len(initial.parameters)), np.float32)
            self.restore(Checkpoint(layout, initial, averages, Tally()))
        require_same_layout(self._layout, layout, "The checkpoint")
        self._workers.add(worker)
        self._cohorts.join(worker)
        if self._started is None:
            self._started = time.monotonic()
        return None if self.finished() else self._weights

    def keep(self, workers: Collection[int], stuck: Collection[int] = ()) -> None:
        """Any others that have joined are lost, with the episodes that they were in."""
        self._workers.intersection_update(workers)
        self._cohorts.keep(workers)
        for worker in stuck:
            self._cohorts.pass_over(worker)

    def push(self, *pushes: Push) -> Weights | None:
        """Use one push, or a barrier's. Answer with fresh weights, or None once the run is over."""
        tally = self._tally
        tally.steps += sum(push.steps for push in pushes)
        tally.episodes += sum(push.episodes for push in pushes)
        for push in pushes:
            self._gauges.spend(push.seconds)
            # The returns that reached the target stay as they were.
            if push.cohorts is not None and not self._reached_target:
                self._count(self._cohorts.add(push.worker, push.cohorts))
        if self._stopped is not None:
            return None
        dropped, version = tally.dropped_updates, self._weights.version
        self._learn(pushes)
        # Only a rollout's first push has its steps and statistics.
        if any(push.steps for push in pushes):
            if tally.dropped_updates == dropped or self._weights.version > version:
                self._bad_pushes_in_a_row = 0
            else:
                self._note_bad_push()
        return None if self.finished() else self._weights

    def finished(self) -> bool:
        if (
            self._reached_target
            or self._tally.has_spent(self._run)
            or self._seconds() >= (self._run.seconds or math.inf)
        ):
            self.stop()
        return self._stopped is not None

    def stop(self) -> None:
        if self._stopped is None:
            self._stopped = time.monotonic()

    def checkpoint(self, replay_from: int = 0) -> Checkpoint | None:
        """A copy. Of a replay buffer, it holds the rows from number `replay_from` on."""
        if not self._has_weights:
            return None
        held = Checkpoint(self._layout, self._weights, self._averages, self._tally)
        own = copy.deepcopy(replace(held, eigenbases=self._eigenbases))
        if not (learner := self._learner):
            return own
        return replace(own, carried=learner.carried(), replay=learner.segment(replay_from))

    def restore(self, checkpoint: Checkpoint) -> None:
        own = copy.deepcopy(replace(checkpoint, carried={}, replay=None))
        self._layout, self._weights, self._tally = own.layout, own.weights, own.tally
        self._averages, self._eigenbases = own.optimiser, own.eigenbases
        self._optimiser = Optimiser(self._settings, own)
        self._has_weights = True
        # Neither is in the weights until the next update.
        self._pool, self._statistics = Pool(), self._weights.statistics
        if self._learner:
            require_same_layout(self._layout, self._learner.replica.layout, "The checkpoint")
            self._learner.restore(checkpoint)

    def report(self) -> Progress:
        finished, tally, seconds = self.finished(), self._tally, self._seconds()
        scalars = self._gauges.read(tally, seconds)
        new_steps = tally.steps - self._steps_before
        by_steps = math.inf
        if self._run.steps and new_steps:
            by_steps = (self._run.steps - tally.steps) * seconds / new_steps
        return Progress(
            tally.steps,
            self._weights.version if self._has_weights else 0,
            tally.episodes,
            scalars.get("rollout/ep_rew_mean"),
            seconds,
            new_steps,
            max(0.0, min(by_steps, (self._run.seconds or math.inf) - seconds)),
            self._reached_target,
            finished,
            scalars,
            None if self._reached_target else self._trend.plateau(),
        )

    def _count(self, episodes: list[Episode]) -> None:
        if not episodes:
            return
        tally, window = self._tally, self._run.return_window
        returns, lengths = zip(*episodes, strict=True)
        tally.recent_returns = [*tally.recent_returns, *returns][-window:]
        tally.recent_lengths = [*tally.recent_lengths, *lengths][-window:]
        self._reached_target = tally.has_reached(self._run)
        self._trend.add(tally.steps, returns)

    def _learn(self, pushes: tuple[Push, ...]) -> None:
        staleness = self._weights.version - min(push.version for push in pushes)
        self._gauges.measure({"staleness": staleness})
        payloads: list[Any] = [push.payload for push in pushes]
        if (statistics := self._statistics_with(pushes)) is None:
            self._tally.dropped_updates += 1
            return
        self._statistics = statistics
        if self._learner:
            if self._learner.replays:
                # It scales what it replays, and a first reward must not meet a scale of nothing.
                self._weights = replace(self._weights, statistics=statistics)
            self._learner.replica.load(self._weights)
            for change in map(measured, self._learner.learn(payloads)):
                if self._usable(change):
                    self._apply(change)
                self._learner.replica.load(self._weights)
        elif staleness > self._settings.max_staleness:
            self._tally.stale_updates += 1
            return
        else:
            for change in filter(self._usable, map(measured, payloads)):
                self._pool.add(change)
            # Pooling keeps gradients a few updates old however many workers there are.
            if self._pool.count * self._settings.concurrency < max(1, len(self._workers)):
                return
            self._apply(self._pool.take_mean())
        # Only now, so that any other learner saw the observations as the policy that acted did.
        self._weights = replace(self._weights, statistics=statistics)

    def _statistics_with(self, pushes: tuple[Push, ...]) -> Statistics | None:
        """None if they would not be finite."""
        statistics = dict(self._statistics)
        for push in pushes:
            for name, added in push.statistics.items():
                merged = statistics[name] = merge(statistics.get(name), added)
                if isinstance(merged, Moments) and not np.isfinite(merged.variance).all():
                    return None
        return statistics

    def _usable(self, change: Measured) -> bool:
        if not math.isfinite(change.norm):
            self._tally.dropped_updates += 1
            return False
        self._gauges.measure(change.update.metrics)
        return True

    def _apply(self, change: Measured) -> None:
        weights, progress = self._weights, self._progress()
        steps, count = self._tally.steps - self._tally.task_began, weights.version + 1
        rate = self._settings.rate_at(progress, steps, weights.version)
        self._gauges.measure(self._optimiser.apply(change, weights.parameters, count, rate))
        self._weights = replace(weights, version=count, progress=progress)

    def _progress(self) -> float:
        """The share of the schedule that has passed."""
        run, tally, span = self._run, self._tally, self._settings.decay_steps
        if span != "budget":
            return min(1.0, tally.steps / span) if span else 0.0
        left = run.steps - tally.steps if run.steps else math.inf
        if run.seconds and (seconds := self._seconds()):
            speed = (tally.steps - self._steps_before) / seconds
            left = min(left, speed * (run.seconds - seconds))
        done = tally.steps - tally.task_began
        return done / (done + max(left, 1))

    def _note_bad_push(self) -> None:
        self._bad_pushes_in_a_row += 1
        if self._bad_pushes_in_a_row >= _MOST_BAD_PUSHES:
            raise A3CError(
                f"{_MOST_BAD_PUSHES} rollouts in a row gave updates that were not finite. Look "
                "for huge observations or rewards, or lower learning_rate."
            )

    def _seconds(self) -> float:
        if self._started is None:
            return self._seconds_before
        return self._seconds_before + max(0.0, (self._stopped or time.monotonic()) - self._started)
