"""The driver for Ray: starts the actors, and replaces those that fail."""

import itertools
import logging
import time
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any

import ray
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from a3c.errors import A3CError, InputError
from a3c.networks.weights import Weights
from a3c.runtime.actors import Contact, Evaluator, ParameterServer, WorkerActor
from a3c.runtime.session import Shipment
from a3c.settings.training import TrainingSettings
from a3c.training.checkpoint import Checkpoint
from a3c.training.failures import Failures
from a3c.training.store import Progress

logger = logging.getLogger(__name__)

_PATIENCE_SECONDS = 15.0
_GRACE_SECONDS = 5.0


@dataclass(frozen=True)
class _Running:
    actor: Any
    serial: int
    ended: ray.ObjectRef


class RayDriver:
    def __init__(
        self, job: Shipment, settings: TrainingSettings, workers: int, start: Checkpoint | None
    ) -> None:
        self._job, self._settings = job, settings
        self._first_step = start.tally.steps if start else 0
        self._serials = itertools.count(1)
        self._failures = Failures()
        self._contacts: dict[int, Contact] = {}
        self._worker_class = ray.remote(WorkerActor).options(
            num_cpus=1, num_gpus=_gpu_share(settings.run.device, workers)
        )
        actors = [self._worker_class.remote() for _ in range(workers)]
        # Beside the driver, on the one node whose loss ends the run anyway.
        here = NodeAffinitySchedulingStrategy(ray.get_runtime_context().get_node_id(), soft=True)
        self._server: Any = (
            ray.remote(ParameterServer)
            .options(num_cpus=0, scheduling_strategy=here)
            .remote(settings.run, settings.algorithm, start)
        )
        self._workers = {slot: self._run(actor) for slot, actor in enumerate(actors)}
        self._evaluator: Any = None
        self._next_roll_call = time.monotonic() + _PATIENCE_SECONDS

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
        self._roll_call()
        return progress

    def checkpoint(self) -> Checkpoint | None:
        return self._ask(self._server.checkpoint.remote())

    def evaluate(self, weights: Weights) -> "Future[float]":
        # A fresh process each time, in case the last one hung.
        if self._evaluator:
            ray.kill(self._evaluator)
        self._evaluator = ray.remote(Evaluator).options(num_cpus=0).remote()
        return self._evaluator.evaluate.remote(self._job, weights).future()

    def stop(self) -> Progress:
        self._ask(self._server.stop.remote())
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
        for actor in filter(None, (self._server, self._evaluator)):
            ray.kill(actor)

    def _end_workers(self) -> None:
        while self._workers:
            ray.kill(self._workers.popitem()[1].actor)

    def _run(self, actor: Any) -> _Running:
        serial = next(self._serials)
        ended = actor.run.remote(self._job, self._server, (self._first_step, serial))
        return _Running(actor, serial, ended)

    def _report(self) -> Progress:
        serials = [worker.serial for worker in self._workers.values()]
        progress, self._contacts = self._ask(self._server.report.remote(serials))
        return progress

    def _ask(self, answer: ray.ObjectRef) -> Any:
        try:
            return ray.get(answer)
        except ray.exceptions.RayActorError as error:
            raise A3CError(
                "The parameter server was lost. `a3c resume` goes on from the last checkpoint. "
                f"({error})"
            ) from None

    def _roll_call(self) -> None:
        if time.monotonic() < self._next_roll_call:
            return
        self._next_roll_call = time.monotonic() + 4 * _PATIENCE_SECONDS
        if len(self._contacts) < len(self._workers):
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
    except ray.exceptions.RayError as error:
        return f"Its process ended. {error}"
    if isinstance(outcome, A3CError):
        raise outcome
    return outcome


def _gpu_share(device: str, workers: int) -> float:
    if device == "cpu":
        return 0
    gpus = int(ray.cluster_resources().get("GPU", 0))
    if not gpus:
        raise InputError(f"--device {device} needs a GPU, and Ray finds none. Use --device cpu.")
    # A share cannot span two GPUs.
    return int(10_000 / -(-workers // gpus)) / 10_000
