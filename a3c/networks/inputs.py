"""What a policy is shown."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Inputs(NamedTuple):
    """T steps of N environments as T·N rows, time first."""

    observations: Sequence[np.ndarray]  # [T·N, …] for each leaf of the observation space
    available: np.ndarray | None  # [T·N, actions]
    first: np.ndarray  # [T·N]: begins an episode

    def take(self, rows: np.ndarray) -> Inputs:
        return Inputs(
            [leaf.take(rows, 0) for leaf in self.observations],
            None if self.available is None else self.available.take(rows, 0),
            self.first.take(rows),
        )
