"""What the loop asks of whatever runs the workers: `local.py`, or `runtime/driver.py` on Ray."""

from collections.abc import Callable
from concurrent.futures import Future
from typing import Protocol

from a3c.networks.weights import Weights
from a3c.training.checkpoint import Checkpoint
from a3c.training.progress import Progress


class Driver(Protocol):
    """Once it is made, it holds the parameter store and any learner, and has written nothing."""

    def begin(self, interrupted: Callable[[], bool]) -> None:
        """Set the workers going."""

    def advance(self, seconds: float) -> Progress:
        """Let training go on for about this long, or until it is over."""

    def checkpoint(self, replay_from: int) -> Checkpoint | None: ...

    def evaluate(self, weights: Weights) -> Future[float]: ...

    def stop(self) -> Progress: ...
