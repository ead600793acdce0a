"""Ray's shells around the parameter store and the worker."""

import gc
import pickle
import time
from contextlib import closing
from dataclasses import dataclass, field
from typing import Any

import ray

from a3c.errors import A3CError
from a3c.networks.weights import Layout, Weights
from a3c.runtime.session import Shipment
from a3c.training.checkpoint import Checkpoint
from a3c.training.failures import Record, cause_of
from a3c.training.store import ParameterStore, Progress, Push

_HEARTBEAT_SECONDS = 1.0
_INLINE_BYTES = 100_000


@dataclass
class Contact:
    """What the server knows of one worker."""

    record: Record = field(default_factory=Record)
    joined: bool = False
    heard_at: float = 0.0
    silence: float = 0.0


class ParameterServer:
    """Its calls run one at a time, in the order of their arrival: no worker waits for another."""

    def __init__(self, *arguments: Any) -> None:
        self._store = ParameterStore(*arguments)
        self._contacts: dict[int, Contact] = {}

    def beat(self, serial: int) -> bool:
        self._hear(serial)
        return not self._store.finished()

    def join(self, serial: int, layout: Layout, initial: Weights) -> Weights | None:
        self._hear(serial).joined = True
        return self._store.join(layout, initial)

    def push(self, serial: int, packed: bytes | Push) -> bytes | Weights | None:
        push: Push = _unpacked(packed)
        self._hear(serial).record.count(push)
        weights = self._store.push(push)
        return pickle.dumps(weights, -1) if isinstance(packed, bytes) else weights

    def report(self, serials: list[int]) -> tuple[Progress, dict[int, Contact]]:
        """With the contacts of these workers; all others are forgotten."""
        self._contacts = {n: self._contacts[n] for n in serials if n in self._contacts}
        for contact in self._contacts.values():
            contact.silence = time.monotonic() - contact.heard_at
        return self._store.report(), self._contacts

    def checkpoint(self) -> Checkpoint | None:
        return self._store.checkpoint()

    def stop(self) -> None:
        self._store.stop()

    def _hear(self, serial: int) -> Contact:
        contact = self._contacts.setdefault(serial, Contact())
        contact.heard_at = time.monotonic()
        return contact


def _unpacked(message: Any) -> Any:
    return pickle.loads(message) if isinstance(message, bytes) else message


class _Line:
    """A worker's side of the server."""

    def __init__(self, server: Any, serial: int) -> None:
        self._server, self._serial = server, serial
        self._spoke_at = -_HEARTBEAT_SECONDS

    def join(self, layout: Layout, initial: Weights) -> Weights | None:
        return self._call(self._server.join, layout, initial)

    def push(self, push: Push) -> Weights | None:
        # Ray passes bytes on as they are, which is quicker for small arrays than its own packing.
        # Large ones it shares without a copy.
        small = push.update.gradient.nbytes < _INLINE_BYTES
        return _unpacked(self._call(self._server.push, pickle.dumps(push, -1) if small else push))

    def keep_going(self) -> bool:
        """Within a slow rollout, show a sign of life and ask whether the run goes on."""
        return time.monotonic() - self._spoke_at < _HEARTBEAT_SECONDS or self._call(
            self._server.beat
        )

    def _call(self, method: Any, *arguments: Any) -> Any:
        try:
            answer = ray.get(method.remote(self._serial, *arguments))
        except ray.exceptions.RayTaskError as error:
            raise error.cause from None
        self._spoke_at = time.monotonic()
        return answer


class WorkerActor:
    def __init__(self) -> None:
        # Imported here so that only workers load torch, and do so while the server starts.
        # Collecting garbage among its many lasting objects would take a fifth of that time.
        gc.disable()
        import torch

        from a3c.training.worker import Worker

        gc.freeze()
        gc.enable()
        torch.set_num_threads(1)
        self._make_worker = Worker

    def run(self, job: Shipment, server: Any, stream: tuple[int, int]) -> str | A3CError | None:
        """Work until the run is over. Returns a failure's cause, or an error that ends the run."""
        line = _Line(server, serial=stream[1])
        try:
            if line.keep_going():
                with closing(self._make_worker(job.unpack(), line, stream)) as worker:
                    while worker.work(line.keep_going):
                        pass
        except (Exception, SystemExit) as error:
            try:
                return cause_of(error)
            except A3CError as final:
                return final
        return None


class Evaluator:
    def evaluate(self, job: Shipment, weights: Weights) -> float:
        from a3c.training.playing import evaluate_weights

        return evaluate_weights(job.unpack(), weights)
