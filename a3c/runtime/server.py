"""Ray's shells around the parameter store: one that answers each push, and one with a barrier."""

import asyncio
import gc
import os
import pickle
import time
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import ray

from a3c.networks.weights import Layout, Weights
from a3c.runtime.session import cpu_count
from a3c.runtime.shipment import Shipment
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.run import RunSettings
from a3c.training.checkpoint import Checkpoint
from a3c.training.failures import Record, fatal
from a3c.training.job import Job
from a3c.training.progress import Progress
from a3c.training.push import Push
from a3c.training.store import ParameterStore

if TYPE_CHECKING:
    from a3c.training.central import CentralLearner

# Ray passes bytes on as they are, which is quicker for small arrays than its own packing.
# Large ones it shares without a copy.
INLINE_BYTES = 100_000
_MOST_LEARNER_THREADS = 8
# A worker that is stepping speaks every second, however long its episodes are.
_STUCK_SECONDS = 2.0


@dataclass
class Contact:
    """What the server knows of one worker."""

    record: Record = field(default_factory=Record)
    joined: bool = False
    heard_at: float = 0.0
    silence: float = 0.0


class ParameterServer:
    """Its calls run one at a time, in the order of their arrival: no worker waits for another."""

    _store: ParameterStore

    def __init__(self) -> None:
        self._contacts: dict[int, Contact] = {}
        self._reported_at = time.monotonic()
        self._published: tuple[Weights | None, Any] = None, None

    def open(
        self,
        run: RunSettings,
        optimiser: OptimiserSettings,
        start: Checkpoint | None,
        learning: Shipment | None,
        so_far: Progress | None,
    ) -> None:
        """Only a server with a `learning` job loads torch and the user's code."""
        with fatal("The algorithm"):
            learner = _learner(learning.unpack(), start) if learning else None
            self._store = ParameterStore(run, optimiser, start, learner, so_far)

    def expect(self, serial: int) -> None:
        """Start the clock for a hang."""
        self._hear(serial)

    def beat(self, serial: int) -> bool:
        self._hear(serial)
        return not self._store.finished()

    def join(self, serial: int, layout: Layout, initial: Weights) -> Weights | None:
        self._hear(serial).joined = True
        return self._store.join(layout, initial, serial)

    def push(self, serial: int, packed: bytes | Push) -> Any:
        weights = self._store.push(self._receive(serial, packed))
        # Learning may have taken long, and the worker waited for it.
        self._hear(serial)
        return self._packed(weights)

    def report(self, serials: list[int]) -> tuple[Progress, dict[int, Contact]]:
        """With the contacts of these workers; all others are forgotten."""
        self._contacts = {n: self._contacts[n] for n in serials if n in self._contacts}
        # Only until the last report, since a worker's later calls may still be in the mailbox.
        for contact in self._contacts.values():
            contact.silence = max(0.0, self._reported_at - contact.heard_at)
        self._reported_at = time.monotonic()
        stuck = [n for n, contact in self._contacts.items() if contact.silence > _STUCK_SECONDS]
        self._store.keep(self._contacts.keys(), stuck)
        return self._store.report(), self._contacts

    def checkpoint(self, replay_from: int) -> Checkpoint | None:
        return self._store.checkpoint(replay_from)

    def stop(self) -> None:
        self._store.stop()

    def _receive(self, serial: int, packed: bytes | Push) -> Push:
        push: Push = unpacked(packed)
        self._hear(serial).record.count(push)
        return push._replace(worker=serial)

    def _packed(self, weights: Weights | None) -> bytes | list[ray.ObjectRef] | None:
        """Once for all the workers that get these weights. A node then fetches them once too."""
        if weights is not None and weights is not self._published[0]:
            small = weights.parameters.nbytes < INLINE_BYTES
            self._published = weights, pickle.dumps(weights, -1) if small else [ray.put(weights)]
        return None if weights is None else self._published[1]

    def _hear(self, serial: int) -> Contact:
        contact = self._contacts.setdefault(serial, Contact())
        contact.heard_at = time.monotonic()
        return contact


class BarrierServer(ParameterServer):
    """Answers once every worker that has joined has pushed, or has been given up by the driver."""

    def __init__(self) -> None:
        super().__init__()
        self._arrived: dict[int, tuple[Push, asyncio.Future[Weights | None]]] = {}

    async def push(self, serial: int, packed: bytes | Push) -> Any:
        answer = asyncio.get_running_loop().create_future()
        self._arrived[serial] = self._receive(serial, packed), answer
        self._open_if_complete()
        return self._packed(await answer)

    def report(self, serials: list[int]) -> tuple[Progress, dict[int, Contact]]:
        # Waiting here is no sign of a hang.
        for serial in self._arrived:
            self._hear(serial)
        report = super().report(serials)
        self._open_if_complete()
        return report

    def _open_if_complete(self) -> None:
        joined = {serial for serial, contact in self._contacts.items() if contact.joined}
        if not self._arrived or (joined - self._arrived.keys() and not self._store.finished()):
            return
        # A rollout's later gradients go first, so that all workers collect at the same time.
        later = [serial for serial, (push, _) in self._arrived.items() if not push.steps]
        arrived = {serial: self._arrived.pop(serial) for serial in later or list(self._arrived)}
        try:
            weights = self._store.push(*(push for push, _ in arrived.values()))
        except Exception as error:
            for _, answer in arrived.values():
                answer.set_exception(error)
            return
        for serial, (_, answer) in arrived.items():
            if serial in joined:
                self._hear(serial)
            answer.set_result(weights)


def unpacked(message: Any) -> Any:
    if isinstance(message, list):
        return ray.get(message[0])
    return pickle.loads(message) if isinstance(message, bytes) else message


def load_torch(threads: int) -> None:
    # Collecting garbage among torch's many lasting objects would take a fifth of its import.
    gc.disable()
    import torch

    gc.freeze()
    gc.enable()
    torch.set_num_threads(threads)


def _learner(job: Job, start: Checkpoint | None) -> CentralLearner | None:
    # At a barrier the workers' cores are idle, and images are large enough to use them.
    shares = job.settings.algorithm.travel.timing == "barrier" and job.problem.traits(1).images
    load_torch(min(cpu_count(), os.cpu_count() or 1, _MOST_LEARNER_THREADS) if shares else 1)
    return job.learner(start)
