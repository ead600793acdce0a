"""A network's numbers as they travel and are stored. Nothing here needs torch."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from a3c.errors import InputError

# The name and shape of each parameter, in the order of the flat array.
Layout = dict[str, tuple[int, ...]]
# Each is a `Moments` or an `Extremes`.
Statistics = dict[str, Any]


@dataclass(frozen=True)
class Weights:
    parameters: np.ndarray  # flat, float32
    statistics: Statistics  # of the normalisers
    version: int = 0  # the number of updates behind these parameters
    progress: float = 0.0  # the share of the run's schedule that has passed


def require_same_layout(stored: Layout, wanted: Layout, holder: str) -> None:
    if list(stored.items()) != list(wanted.items()):
        differing = sorted({name for name, _ in stored.items() ^ wanted.items()})
        raise InputError(
            f"{holder} holds a network of another shape ({', '.join(differing[:3])}). "
            "Use the network settings and the encoder that it was trained with."
        )
