"""The driver for Ray: starts the actors, replaces those that fail, and uses nodes that join."""

import itertools
import logging
import time
from collections import Counter
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from a3c.errors import A3CError, InputError
from a3c.networks.weights import Weights
from a3c.runtime.actors import Evaluator, WorkerActor
from a3c.runtime.server import BarrierServer, Contact, ParameterServer
from a3c.runtime.session import cpu_count
from a3c.runtime.shipment import Shipment
from a3c.settings.training import TrainingSettings
from a3c.training.checkpoint import Checkpoint
from a3c.training.failures import Failures, ParametersLost
from a3c.training.progress import Progress

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 15.0
_GRACE_SECONDS = 5.0
_CENSUS_SECONDS = 2.0
_RECOVERIES = 5


@dataclass(frozen=True)
class _Running:
    actor: Any
    serial: int
    ended: ray.ObjectRef


class RayDriver:
    def __init__(self, job: Shipment, settings: TrainingSettings) -> None:
        self._job, self._settings = job, settings
        self._slots = settings.run.workers or cpu_count()
        self._serials = itertools.count(1)
        self._failures = Failures()
        self._contacts: dict[int, Contact] = {}
        self._progress: Progress | None = None
        self._recoveries: Counter[int] = Counter()
        self._learns = settings.algorithm.travel.payload == "experience"
        self._gpu_share = gpu_share(settings.run.device, 1 if self._learns else self._slots)
        gpus = 0 if self._learns else self._gpu_share
        self._worker_class = ray.remote(WorkerActor).options(num_cpus=1, num_gpus=gpus)
        # Now, so that they load their libraries while the server starts.
        self._idle: list[Any] = [self._worker_class.remote() for _ in range(self._slots)]
        self._workers: dict[int, _Running] = {}
        self._server: Any = None
        self._evaluator: Any = None

    def open(self, start: Checkpoint | None) -> None:
        """Raises whatever the learner refuses."""
        self._first_step = start.tally.steps if start else 0
        self._start_server(start)
        self._report()

    def begin(self, interrupted: Callable[[], bool]) -> None:
        self._workers = {slot: self._run(self._idle.pop()) for slot in range(self._slots)}
        self._next_roll_call = time.monotonic() + _PATIENCE_SECONDS
        self._next_census = time.monotonic() + _CENSUS_SECONDS

    def advance(self, seconds: float) -> Progress:
        ended: list[ray.ObjectRef] = []
        if self._workers:
            ended, _ = ray.wait(
                [worker.ended for worker in self._workers.values()], timeout=seconds
            )
        progress = self._report()
        for slot, worker in list(self._workers.items()):
            contact = self._contacts.get(worker.serial, Contact())
            if worker.ended in ended:
                cause = _cause_of_end(worker)
            elif contact.silence > self._settings.run.hang_seconds:
                cause = f"It hung: no step for {contact.silence:.0f} s (see hang_seconds)."
            else:
                continue
            ray.kill(self._workers.pop(slot).actor)
            if cause and not progress.finished:
                self._failures.note(slot, contact.record, cause)
                self._workers[slot] = self._run(self._worker_class.remote())
        if not progress.finished:
            self._use_new_cpus()
            self._roll_call()
        return progress

    def checkpoint(self, replay_from: int) -> Checkpoint | None:
        return self._ask(self._server.checkpoint, replay_from)

    def evaluate(self, weights: Weights) -> Future[float]:
        # A fresh process each time, in case the last one hung.
        if self._evaluator:
            ray.kill(self._evaluator)
        self._evaluator = ray.remote(Evaluator).options(num_cpus=0).remote()
        return self._evaluator.evaluate.remote(self._job, weights).future()

    def stop(self) -> Progress:
        self._ask(self._server.stop)
        self._report()
        working = [
            worker
            for worker in self._workers.values()
            if self._contacts.get(worker.serial, Contact()).joined
        ]
        if working:
            # Workers that record have episodes to store, perhaps in a bucket that is away.
            run = self._settings.run
            grace = run.hang_seconds if run.record else _GRACE_SECONDS
            ended, _ = ray.wait([w.ended for w in working], num_returns=len(working), timeout=grace)
            for worker in working:
                if worker.ended in ended and (cause := _cause_of_end(worker)):
                    logger.warning("A worker failed as it stopped. The cause:\n%s", cause)
        self._end_workers()
        return self._report()

    def close(self) -> None:
        self._end_workers()
        for actor in filter(None, (self._server, self._evaluator, *self._idle)):
            ray.kill(actor)

    def _end_workers(self) -> None:
        while self._workers:
            ray.kill(self._workers.popitem()[1].actor)

    def _run(self, actor: Any) -> _Running:
        serial = next(self._serials)
        ended = actor.run.remote(self._job, self._server, (self._first_step, serial), self._opened)
        return _Running(actor, serial, ended)

    def _start_server(self, start: Checkpoint | None) -> None:
        run, algorithm = self._settings.run, self._settings.algorithm
        kind: Any = BarrierServer if algorithm.travel.timing == "barrier" else ParameterServer
        # Beside the driver, on the one node whose loss ends the run anyway.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        options = {"num_cpus": 0, "num_gpus": self._gpu_share * self._learns}
        # Every worker may be waiting at the barrier when the driver asks for a report.
        options |= {"max_concurrency": 20_000} if kind is BarrierServer else {}
        self._server = ray.remote(kind).options(scheduling_strategy=here, **options).remote()
        learning = self._job if self._learns else None
        self._opened = self._server.open.remote(run, algorithm, start, learning, self._progress)
        if start:
            start.release_rows()

    def _recover(self, start: Checkpoint | None) -> int:
        """Workers drop what they were doing, and come back to the new server with fresh seeds."""
        steps = start.tally.steps if start else 0
        self._recoveries[steps] += 1
        if self._recoveries[steps] > _RECOVERIES:
            raise A3CError(
                f"The parameter server was lost {_RECOVERIES + 1} times without reaching another "
                "checkpoint. Check its node's memory. `a3c resume` goes on from the last one."
            )
        logger.warning(
            "The parameter server was lost. It is back from its checkpoint at step %s, and the %s "
            "steps reported since are lost.",
            f"{steps:,}",
            f"{max(0, self._progress.steps - steps) if self._progress else 0:,}",
        )
        ray.kill(self._server)
        self._start_server(start)
        for slot in range(self._slots):
            old = self._workers.get(slot)
            self._workers[slot] = self._run(old.actor if old else self._worker_class.remote())
            if old and old.serial in self._contacts:
                # Else one that has hung would never be heard of, and so never be replaced.
                self._server.expect.remote(self._workers[slot].serial)
        return steps

    def _report(self) -> Progress:
        serials = [worker.serial for worker in self._workers.values()]
        progress, self._contacts = self._ask(self._server.report, serials)
        self._progress = progress
        return progress

    def _ask(self, method: Any, *arguments: Any) -> Any:
        try:
            # An actor with a barrier does not keep the order of calls.
            ray.get(self._opened)
            return ray.get(method.remote(*arguments))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except ray.exceptions.RayActorError:
            raise ParametersLost(self._recover) from None

    def _use_new_cpus(self) -> None:
        if self._settings.run.workers or time.monotonic() < self._next_census:
            return
        self._next_census = time.monotonic() + _CENSUS_SECONDS
        if (cpus := cpu_count()) > self._slots:
            logger.warning("The cluster has grown to %d CPUs, and each gets a worker.", cpus)
            for slot in range(self._slots, cpus):
                self._workers[slot] = self._run(self._worker_class.remote())
            self._slots = cpus

    def _roll_call(self) -> None:
        """Say so when workers have been missing for a while."""
        if len(self._contacts) >= len(self._workers):
            self._next_roll_call = time.monotonic() + _PATIENCE_SECONDS
        elif time.monotonic() >= self._next_roll_call:
            self._next_roll_call = time.monotonic() + 4 * _PATIENCE_SECONDS
            logger.warning(
                "%d of %d workers are running. The others are starting, or wait for a free CPU: "
                "the cluster has %d.",
                len(self._contacts),
                len(self._workers),
                ray.cluster_resources().get("CPU", 0),
            )


def _cause_of_end(worker: _Running) -> str | None:
    try:
        outcome = ray.get(worker.ended)
    except ray.exceptions.OutOfMemoryError:
        return "Its node ran short of memory, so Ray ended its process."
    except ray.exceptions.RayActorError as error:
        if not getattr(error, "actor_init_failed", False):
            return "Its process ended: it crashed or was killed, or its node was lost."
        return f"It could not start. {error}"
    except ray.exceptions.RayError as error:
        return str(error)
    if isinstance(outcome, A3CError):
        raise outcome
    return outcome


def gpu_share(device: str, workers: int) -> float:
    if device == "cpu":
        return 0
    gpus = int(ray.cluster_resources().get("GPU", 0))
    if not gpus:
        raise InputError(f"--device {device} needs a GPU, and Ray finds none. Use --device cpu.")
    # A share cannot span two GPUs.
    return int(10_000 / -(-workers // gpus)) / 10_000
