"""The level and spread of the rewards so far, which stand in for the rewards' zero and unit.

A learner keeps them in the last row of its table, so a rollback takes them back too.
"""

import math

import numpy as np

from a3c.offline.jit import jitable
from a3c.offline.logged.interface import Step

COUNT, MEAN, SQUARES, CLOCK, LONGEST, SHORTEST_TERMINATED = range(6)
WIDTH = 6


@jitable
def note_reward(seen: np.ndarray, reward: float) -> None:
    """Welford's update."""
    seen[COUNT] += 1
    surprise = reward - seen[MEAN]
    seen[MEAN] += surprise / seen[COUNT]
    seen[SQUARES] += surprise * (reward - seen[MEAN])


@jitable
def spread_of(seen: np.ndarray) -> float:
    """While all rewards are alike, every positive number leads to the same choices."""
    return math.sqrt(seen[SQUARES] / seen[COUNT]) if seen[SQUARES] > 0 else 1.0


@jitable
def note_length(seen: np.ndarray, step: Step) -> None:
    length = seen[CLOCK] + 1
    seen[LONGEST] = max(seen[LONGEST], length)
    if step.terminated and not 0 < seen[SHORTEST_TERMINATED] <= length:
        seen[SHORTEST_TERMINATED] = length
    seen[CLOCK] = 0 if step.terminated or step.truncated else length


@jitable
def zero_matters(seen: np.ndarray) -> bool:
    """Once an episode has terminated sooner than another, a constant in the rewards is part of the
    task: it pays for going on, or for getting done."""
    return 0 < seen[SHORTEST_TERMINATED] < seen[LONGEST]
