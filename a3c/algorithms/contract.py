"""What every driver may ask of an algorithm.

An algorithm owns no loop, environment, file or clock. Its replica's network is the policy;
experience goes in and updates come out. Its settings declare how those travel.
"""

from typing import TYPE_CHECKING, NamedTuple, Protocol

import numpy as np

from a3c.networks.weights import Statistics

if TYPE_CHECKING:
    from a3c.algorithms.rollout import Rollout
    from a3c.networks.replica import Replica


class Update(NamedTuple):
    gradient: np.ndarray
    statistics: Statistics  # of this experience alone, to be merged into the weights'
    metrics: dict[str, float]


class Algorithm(Protocol):
    replica: "Replica"
    # All that lasts from one update to the next, apart from the weights. Arrays in it are
    # replaced and never changed, so a shallow copy is a snapshot.
    carried: dict[str, np.ndarray]

    def update(self, rollout: "Rollout") -> Update: ...
