"""One worker: collect, compute the update, push it, take fresh weights."""

import time
import uuid
from collections.abc import Callable
from typing import TYPE_CHECKING, Protocol

from a3c.algorithms import make_algorithm
from a3c.envs.vector import Environments
from a3c.networks.weights import Layout, Weights
from a3c.training.collector import Collector
from a3c.training.job import Job, random_streams
from a3c.training.store import Push

if TYPE_CHECKING:
    from a3c.episodes.recorder import Recorder


class Store(Protocol):
    """The parameter store itself, or a line to the actor that holds it."""

    def join(self, layout: Layout, initial: Weights) -> Weights | None: ...

    def push(self, push: Push) -> Weights | None: ...


class Worker:
    def __init__(self, job: Job, store: Store, stream: tuple[int, int]) -> None:
        """No two workers of a run, in any of its calls, have the same `stream`."""
        self._store = store
        self._travel = job.settings.algorithm.travel
        self._replica = job.replica(training=True)
        self._algorithm = make_algorithm(
            job.settings.run.algo, self._replica, job.settings.algorithm
        )
        self._recorder = _recorder(job)
        self._environments = Environments(job.source, job.problem, job.copies)
        self._collector = Collector(
            self._environments, self._replica.network, *random_streams(job.seed, *stream)
        )
        self._waiting = 0.0
        self._weights = store.join(self._replica.layout, self._replica.weights())

    def work(self, keep_going: Callable[[], bool]) -> bool:
        """Make one update. False once the run is over."""
        if self._weights is None:
            return False
        started = time.perf_counter()
        self._replica.load(self._weights)
        collected = self._collector.collect(self._travel.rollout, keep_going)
        if collected is None:
            return False
        acted = time.perf_counter()
        update = self._algorithm.update(collected.rollout)
        learned = time.perf_counter()
        version = self._replica.version
        if self._recorder:
            self._recorder.add(self._collector.steps_to_record(collected, version))
        recorded = time.perf_counter()
        seconds = {
            "environment": collected.environment_seconds,
            "acting": acted - started - collected.environment_seconds,
            "gradient": learned - acted,
            "recording": recorded - learned,
            "waiting": self._waiting,
        }
        self._weights = self._store.push(
            Push(update, version, collected.steps, collected.returns, collected.lengths, seconds)
        )
        self._waiting = time.perf_counter() - recorded
        return self._weights is not None

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
        self._environments.close()


def _recorder(job: Job) -> "Recorder | None":
    if job.log is None:
        return None
    # Imported here to spare other runs pyarrow's start-up.
    from a3c.episodes.recorder import Recorder

    return Recorder(job.log, job.header, f"{time.time_ns() // 10**6:x}{uuid.uuid4().hex[:6]}")
