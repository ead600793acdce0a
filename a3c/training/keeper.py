"""Saves checkpoints, has them evaluated, and keeps the best."""

import logging
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from a3c.training.checkpoint import Checkpoint, DamagedCheckpoint
from a3c.training.dashboard import Dashboard
from a3c.training.driver import Driver
from a3c.training.progress import Progress
from a3c.training.ranking import better, training_return
from a3c.training.run_folder import RunFolder

logger = logging.getLogger(__name__)

EVALUATION_TAG = "eval/mean_reward"
# After an evaluation comes a rest this many times as long, so that it costs training little.
_EVALUATION_REST = 15
# What evaluations may still take once a run is told to stop.
_GRACE_SECONDS = 3.0


def after_grace(interrupted: Callable[[], bool]) -> Callable[[], bool]:
    """A function that turns true a few seconds after it first sees `interrupted` do so."""
    deadline = None

    def expired() -> bool:
        nonlocal deadline
        if deadline is None and interrupted():
            deadline = time.monotonic() + _GRACE_SECONDS
        return deadline is not None and time.monotonic() >= deadline

    return expired


class _Evaluation(NamedTuple):
    checkpoint: Checkpoint
    score: Future[float]
    started: float


class Keeper:
    def __init__(self, driver: Driver, run: RunFolder, dashboard: Dashboard) -> None:
        self._driver, self._run, self._dashboard = driver, run, dashboard
        self._evaluation: _Evaluation | None = None
        self._waiting: deque[Checkpoint] = deque()
        self._give_up: Callable[[], bool] = lambda: False
        self._rest_until = 0.0
        self._next_save: float | None = None
        self._best: Checkpoint | None = None
        with suppress(DamagedCheckpoint):
            self._best = run.best()
        if self._best:
            # An earlier call's score may be of other episodes, or of data that has changed since.
            self._waiting.append(self._best)
        if (contender := run.with_uncompared(self._best)) and contender is not self._best:
            self._waiting.append(contender)
        if self._best and self._best.score is None:
            self._evaluate()

    def save(self) -> Checkpoint | None:
        if checkpoint := self._driver.checkpoint(self._run.replay.end):
            self._run.save_latest(checkpoint)
        return checkpoint and replace(checkpoint, replay=None)

    def save_if_due(self, progress: Progress) -> None:
        if self._evaluation:
            self._evaluate()
        next_save = progress.seconds + self._run.settings.run.checkpoint_seconds
        due = self._next_save = self._next_save or next_save
        # A second early, because reports come up to a second apart.
        if progress.seconds >= due - min(1.0, due / 30) and not progress.finished:
            self._next_save = next_save
            rested = not self._evaluation and time.monotonic() >= self._rest_until
            if (checkpoint := self.save()) and rested:
                self._waiting.append(checkpoint)
                self._evaluate()

    def save_last(self, give_up: Callable[[], bool]) -> None:
        """What is not evaluated before `give_up` is ranked as the run is opened."""
        self._give_up = give_up
        if checkpoint := self.save():
            self._run.outbox.drain()
            if self._best or self._evaluation or self._waiting:
                self._waiting.append(checkpoint)
            else:
                self._offer(checkpoint)
        self._evaluate()
        while self._evaluation and not give_up():
            wait([self._evaluation.score], timeout=0.1)
            self._evaluate()
        self._run.outbox.drain()

    def _evaluate(self) -> None:
        """Take the waiting checkpoints in turn, as far as that goes without waiting."""
        while self._collect_score() and self._waiting and not self._give_up():
            checkpoint = self._waiting.popleft()
            if self._run.settings.run.eval_episodes:
                started = time.monotonic()
                score = self._driver.evaluate(checkpoint.weights)
                self._evaluation = _Evaluation(checkpoint, score, started)
            else:
                self._offer(checkpoint, training_return(checkpoint))

    def _collect_score(self) -> bool:
        """False while an evaluation is going on."""
        if self._evaluation is None:
            return True
        checkpoint, score, started = self._evaluation
        now = time.monotonic()
        if not score.done():
            if now - started < self._run.settings.run.hang_seconds:
                return False
            logger.warning("An evaluation hung, and is given up (see hang_seconds).")
            self._waiting.clear()
        else:
            self._rest_until = max(self._rest_until, now) + _EVALUATION_REST * (now - started)
            if (error := score.exception()) is None:
                if score.result() != checkpoint.score:
                    self._dashboard.add(checkpoint.tally.steps, {EVALUATION_TAG: score.result()})
                self._offer(checkpoint, score.result())
            elif not isinstance(error, InterruptedError):
                logger.warning("An evaluation failed. The cause:\n%s", error)
                # Else a run whose evaluations all fail would keep no best.
                if self._best is None or self._best.score is None:
                    self._offer(checkpoint)
        self._evaluation = None
        return True

    def _offer(self, checkpoint: Checkpoint, score: float | None = None) -> None:
        scored = replace(checkpoint, score=score)
        if checkpoint is self._best or better(self._best, scored) is scored:
            self._best = scored
            self._run.save_best(scored)
        self._run.mark_compared(max(self._run.compared, checkpoint.tally.steps))
