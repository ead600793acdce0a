"""What every driver may ask of an algorithm.

An algorithm owns no loop, environment, file or clock. Its replica's network is the policy;
experience goes in and updates come out. Its settings declare how those travel.
"""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

import numpy as np

if TYPE_CHECKING:
    from a3c.algorithms.rollout import Rollout


class Gradient(NamedTuple):
    """Of a loss. The run's optimiser clips it, and steps against it."""

    values: np.ndarray  # flat, like the parameters
    metrics: Mapping[str, float] = {}


class Step(NamedTuple):
    """A change that is added to the parameters as it is."""

    values: np.ndarray
    metrics: Mapping[str, float] = {}


Update = Gradient | Step


class Algorithm(Protocol):
    """Made as `Algorithm(replica, settings, rng)`. It may also have:

    - `carried`: a dict of the arrays and tensors that last from one rollout to the next. Beside
      the parameters, it is part of each checkpoint. Tensors are restored in place.
    - `replay`: a `Replay`, which is stored with the run.
    - `trials()`: the parameters to play on fixed scenarios, if its travel asks for those.
    """

    def learn(self, rollout: Rollout) -> Iterator[Update]:
        """In a worker, one update. Beside the parameters any number, each applied as it comes."""


class Segment(NamedTuple):
    """Rows `first` to `end` of all that a replay buffer was ever given."""

    first: int
    end: int
    oldest: int  # the first row that the buffer still holds
    columns: dict[str, np.ndarray]


@runtime_checkable
class Replay(Protocol):
    def segment(self, first: int) -> Segment:
        """A copy of the rows from `first` on, as far as it still holds them."""

    def restore(self, segment: Segment) -> None:
        """Hold these rows and no others, or the last of them that fit."""
