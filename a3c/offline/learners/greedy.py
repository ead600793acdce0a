"""From values to a policy, and from a policy to an action."""

from typing import Any

import numpy as np

from a3c.offline.jit import jitable


@jitable
def epsilon_greedy(
    values: np.ndarray, epsilon: float, available: np.ndarray | None, out: np.ndarray
) -> None:
    """Fills `out`, which may be `values`, from the first `len(out)` of those. Tied actions share
    the greedy part evenly."""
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


@jitable
def note_offer(withheld: np.ndarray, available: np.ndarray | None) -> None:
    """Keeps a state's flags for the actions never on offer there. A last one says if it was met."""
    if available is not None and len(available):
        for action in range(len(available)):
            withheld[action] = not available[action] and (withheld[action] > 0 or withheld[-1] == 0)
        withheld[-1] = 1


@jitable
def choose(policy: Any, draw: float) -> int:
    """The action that a uniform `draw` falls on; never one of probability 0."""
    chosen = 0
    for action in range(len(policy)):
        if policy[action] > 0:
            chosen = action
            draw -= policy[action]
            if draw < 0:
                break
    return chosen
