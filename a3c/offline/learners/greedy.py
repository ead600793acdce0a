"""The choice that the value-based learners share."""

import numpy as np
from numba.extending import register_jitable


@register_jitable
def epsilon_greedy(
    values: np.ndarray, epsilon: float, available: np.ndarray | None, out: np.ndarray
) -> None:
    """Fills `out` from the first `len(out)` values. Tied actions share the greedy part evenly."""
    best, ties, offered = -np.inf, 0, 0
    for action in range(len(out)):
        if available is None or available[action]:
            offered += 1
            if values[action] > best:
                best, ties = values[action], 0
            if values[action] == best:
                ties += 1
    exploring, greedy = epsilon / offered, (1 - epsilon) / ties
    for action in range(len(out)):
        if available is None or available[action]:
            out[action] = exploring + (greedy if values[action] == best else 0.0)
        else:
            out[action] = 0.0
