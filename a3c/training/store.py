"""The one copy of the weights that counts, with its optimiser. On Ray, the parameter server."""

import copy
import math
import time
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from a3c.algorithms.contract import Update
from a3c.errors import A3CError
from a3c.maths.moments import merge
from a3c.maths.optimisers import adam_step
from a3c.networks.weights import Layout, Weights, require_same_layout
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.run import RunSettings
from a3c.training.checkpoint import Checkpoint, Tally

_MOST_DROPPED_IN_A_ROW = 20


class Push(NamedTuple):
    """One rollout's work, from a worker."""

    update: Update
    version: int  # of the weights that it was computed with
    steps: int
    returns: list[float]  # of the episodes that ended
    lengths: list[int]
    seconds: dict[str, float]  # by what they were spent on


@dataclass(frozen=True)
class Progress:
    steps: int
    updates: int
    episodes: int
    mean_return: float | None
    # Of this call: from its first environment step, and the steps since.
    seconds: float
    new_steps: int
    seconds_left: float  # until the budget of steps or seconds ends
    reached_target: bool
    finished: bool
    # By TensorBoard tag: means since the report before.
    scalars: dict[str, float]

    @property
    def steps_per_second(self) -> float:
        return self.new_steps / self.seconds if self.seconds else 0.0


class ParameterStore:
    def __init__(
        self, run: RunSettings, optimiser: OptimiserSettings, start: Checkpoint | None = None
    ) -> None:
        self._run, self._settings = run, optimiser
        self._state = copy.deepcopy(start)
        self._steps_before = start.tally.steps if start else 0
        self._started: float | None = None
        self._stopped: float | None = None
        self._reached_target = False
        self._dropped_in_a_row = 0
        self._metrics: defaultdict[str, list[float]] = defaultdict(list)
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._last_report = (0.0, self._steps_before)

    def join(self, layout: Layout, initial: Weights) -> Weights | None:
        """The weights for a new worker. The first one of a new run supplies them."""
        if self._state is None:
            optimiser = np.zeros((2, len(initial.parameters)), np.float32)
            self._state = Checkpoint(layout, copy.deepcopy(initial), optimiser, Tally())
        require_same_layout(self._state.layout, layout, "The checkpoint")
        if self._started is None:
            self._started = time.monotonic()
        return None if self.finished() else self._state.weights

    def push(self, push: Push) -> Weights | None:
        """Apply a gradient, and answer with fresh weights, or with None once the run is over."""
        assert self._state is not None
        tally, window = self._state.tally, self._run.return_window
        tally.steps += push.steps
        tally.episodes += len(push.returns)
        if self._stopped is not None:
            # The weights, and the returns that they were judged by, stay as they were at the end.
            return None
        tally.recent_returns = (tally.recent_returns + push.returns)[-window:]
        tally.recent_lengths = (tally.recent_lengths + push.lengths)[-window:]
        for activity, seconds in push.seconds.items():
            self._spent[activity] += seconds
        self._apply(push.update, staleness=self._state.weights.version - push.version)
        target = self._run.target_return
        if push.returns and target is not None and len(tally.recent_returns) == window:
            self._reached_target = sum(tally.recent_returns) / window >= target
        return None if self.finished() else self._state.weights

    def finished(self) -> bool:
        steps = self._state.tally.steps if self._state else 0
        if (
            self._reached_target
            or steps >= (self._run.steps or math.inf)
            or self._seconds() >= (self._run.seconds or math.inf)
        ):
            self.stop()
        return self._stopped is not None

    def stop(self) -> None:
        if self._stopped is None:
            self._stopped = time.monotonic()

    def checkpoint(self) -> Checkpoint | None:
        return copy.deepcopy(self._state)

    def report(self) -> Progress:
        finished = self.finished()
        tally = self._state.tally if self._state else Tally()
        seconds = self._seconds()
        scalars = self._scalars(tally, seconds)
        new_steps = tally.steps - self._steps_before
        by_steps = math.inf
        if self._run.steps and new_steps:
            by_steps = (self._run.steps - tally.steps) * seconds / new_steps
        return Progress(
            tally.steps,
            self._state.weights.version if self._state else 0,
            tally.episodes,
            scalars.get("rollout/ep_rew_mean"),
            seconds,
            new_steps,
            max(0.0, min(by_steps, (self._run.seconds or math.inf) - seconds)),
            self._reached_target,
            finished,
            scalars,
        )

    def _apply(self, update: Update, staleness: int) -> None:
        assert self._state is not None
        state, settings = self._state, self._settings
        weights = state.weights
        with np.errstate(over="ignore", invalid="ignore"):
            # Not a dot product: BLAS would split it over threads, and round by their number.
            norm = math.sqrt(np.einsum("i,i", update.gradient, update.gradient))
        statistics = weights.statistics | {
            name: merge(weights.statistics.get(name), moments)
            for name, moments in update.statistics.items()
        }
        if not (
            math.isfinite(norm)
            and all(np.isfinite(statistics[name].variance).all() for name in update.statistics)
        ):
            state.tally.dropped_updates += 1
            self._dropped_in_a_row += 1
            if self._dropped_in_a_row >= _MOST_DROPPED_IN_A_ROW:
                raise A3CError(
                    f"{_MOST_DROPPED_IN_A_ROW} gradients in a row were not finite. Look for huge "
                    "observations or rewards, or lower learning_rate."
                )
            return
        self._dropped_in_a_row = 0
        rate = settings.rate_at(state.tally.steps, weights.version)
        adam_step(
            weights.parameters,
            update.gradient,
            state.optimiser,
            count=weights.version + 1,
            rate=rate,
            betas=(
                settings.momentum if settings.optimiser == "adam" else 0.0,
                settings.square_decay,
            ),
            gradient_scale=settings.max_gradient_norm / max(norm, settings.max_gradient_norm),
        )
        self._state = replace(
            state, weights=Weights(weights.parameters, statistics, weights.version + 1)
        )
        measured = {"gradient_norm": norm, "learning_rate": rate, "staleness": staleness}
        for name, value in (update.metrics | measured).items():
            self._metrics[name].append(value)

    def _scalars(self, tally: Tally, seconds: float) -> dict[str, float]:
        scalars = {f"train/{name}": sum(all_) / len(all_) for name, all_ in self._metrics.items()}
        if self._metrics:
            scalars["train/max_staleness"] = max(self._metrics["staleness"])
            scalars["train/dropped_updates"] = tally.dropped_updates
            seconds_before, steps_before = self._last_report
            scalars["time/fps"] = (tally.steps - steps_before) / max(seconds - seconds_before, 1e-9)
            self._last_report = (seconds, tally.steps)
        for activity, spent in self._spent.items():
            scalars[f"time/share_{activity}"] = spent / sum(self._spent.values())
        if tally.recent_returns:
            scalars["rollout/ep_rew_mean"] = float(np.mean(tally.recent_returns))
            scalars["rollout/ep_len_mean"] = float(np.mean(tally.recent_lengths))
        self._metrics.clear()
        self._spent.clear()
        return scalars

    def _seconds(self) -> float:
        if self._started is None:
            return 0.0
        return max(0.0, (self._stopped or time.monotonic()) - self._started)
