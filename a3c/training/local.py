"""The driver for one process: the same worker and store, called directly."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager, suppress

from a3c.envs.generators import borrowed_globals, saved_globals
from a3c.envs.torch_settings import standard_torch
from a3c.networks.weights import Layout, Weights
from a3c.training.checkpoint import Checkpoint
from a3c.training.failures import Failures, Record, cause_of, fatal
from a3c.training.job import Job
from a3c.training.keeper import after_grace
from a3c.training.playing import evaluate_weights
from a3c.training.progress import Progress
from a3c.training.push import Push
from a3c.training.store import ParameterStore
from a3c.training.worker import Worker


class LocalDriver:
    def __init__(self, job: Job, start: Checkpoint | None) -> None:
        self._job, settings = job, job.settings
        self._take_up_draws: Callable[[], None] = lambda: None
        with fatal("The algorithm"), self._apart():
            self._store = ParameterStore(
                settings.run, settings.algorithm, start, job.learner(start)
            )
        if start:
            start.release_rows()
        self._first_step = start.tally.steps if start else 0
        self._worker: Worker | None = None
        self._workers_made = 0
        self._record = Record()
        self._failures = Failures()

    def begin(self, interrupted: Callable[[], bool]) -> None:
        self._interrupted, self._give_up = interrupted, after_grace(interrupted)

    def advance(self, seconds: float) -> Progress:
        deadline = time.monotonic() + seconds
        try:
            with self._apart():
                self._worker = self._worker or self._new_worker()
                while self._worker.work() and time.monotonic() < deadline:
                    pass
        except (Exception, SystemExit) as error:
            with suppress(Exception):
                self._close_worker()
            self._failures.note(0, self._record, cause_of(error))
        return self._store.report()

    def checkpoint(self, replay_from: int) -> Checkpoint | None:
        with standard_torch():
            return self._store.checkpoint(replay_from)

    def evaluate(self, weights: Weights) -> Future[float]:
        score: Future[float] = Future()
        try:
            with standard_torch():
                score.set_result(evaluate_weights(self._job, weights, self._give_up))
        except (Exception, SystemExit) as error:
            score.set_exception(error)
        return score

    def stop(self) -> Progress:
        self._store.stop()
        self._close_worker()
        return self._store.report()

    def join(self, layout: Layout, initial: Weights) -> Weights | None:
        return self._store.join(layout, initial)

    def push(self, push: Push) -> Weights | None:
        self._record.count(push)
        return self._store.push(push)

    def keep_going(self) -> bool:
        return not (self._interrupted() or self._store.finished())

    @contextmanager
    def _apart(self) -> Iterator[None]:
        """The run and its caller, who acts between its turns, disturb nothing of each other's."""
        with borrowed_globals(), standard_torch():
            self._take_up_draws()
            try:
                yield
            finally:
                self._take_up_draws = saved_globals()

    def _new_worker(self) -> Worker:
        self._record = Record()
        self._workers_made += 1
        return Worker(self._job, self, (self._first_step, self._workers_made))

    def _close_worker(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with self._apart():
                worker.close()
