"""Notices that the return has never risen, or has stopped rising."""

import math
from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from a3c.maths.moments import Moments, merge, moments_of

_FIRST_EPISODES = 32
_FEWEST_EPISODES = 200
_MOST_BLOCKS = 64
# A later rise under this share of the whole gain counts as none.
_NEGLIGIBLE = 0.03


class Plateau(NamedTuple):
    since: int  # the step; 0 if the run has learned nothing

    @property
    def advice(self) -> str:
        if self.since:
            return (
                f"The return has not risen since about step {self.since:,}. If you need more, try "
                "another seed, or a wider network (--set hidden=[256,256]). With a3c or ppo, also "
                "try more exploration (--set entropy_weight=0.03) or longer rollouts (--set "
                "rollout=128 --set environments=4)."
            )
        return (
            "The run has learned nothing: its return is no higher than in its first episodes. "
            "Check that actions change the reward, and that the observation shows what matters; if "
            "that takes memory, try a3c or ppo with --set lstm=64. If rewards are rare, try more "
            "steps."
        )


class Trend:
    """Keeps returns as a few blocks of consecutive episodes, which double in size as they come."""

    def __init__(self, from_scratch: bool) -> None:
        self._from_scratch = from_scratch
        self._first: list[float] = []
        self._blocks: list[tuple[int, Moments]] = []  # each with the step at which it was opened
        self._block_size = 4

    def add(self, step: int, returns: Sequence[float]) -> None:
        self._first += returns[: _FIRST_EPISODES - len(self._first)]
        blocks, added = self._blocks, moments_of(np.array(returns))
        if blocks and blocks[-1][1].samples < self._block_size:
            blocks[-1] = blocks[-1][0], merge(blocks[-1][1], added)
            return
        if len(blocks) == _MOST_BLOCKS:
            pairs = zip(blocks[::2], blocks[1::2], strict=True)
            blocks[:] = [(opened, merge(one, other)) for (opened, one), (_, other) in pairs]
            self._block_size *= 2
        blocks.append((step, added))

    def plateau(self) -> Plateau | None:
        """Compares the last fifth of the steps with the first episodes and the middle fifth."""
        if sum(block.samples for _, block in self._blocks) < _FEWEST_EPISODES:
            return None
        began, now = self._blocks[0][0], self._blocks[-1][0]
        marks = np.linspace(began, now, 6)
        middle, last = self._between(marks[2], marks[3]), self._between(marks[4], now)
        if middle is None or last is None:
            return None
        gain, noise = _gain(moments_of(np.array(self._first)), last)
        if gain <= noise:
            return Plateau(0 if self._from_scratch else began)
        later, noise = _gain(middle, last)
        # Where the noise could hide a real rise, nothing is said.
        if later <= _NEGLIGIBLE * gain and later + noise <= 5 * _NEGLIGIBLE * gain:
            return Plateau(int(marks[3]))
        return None

    def _between(self, first: float, last: float) -> Moments | None:
        chosen = [block for opened, block in self._blocks if first <= opened <= last]
        return reduce(merge, chosen) if chosen else None


def _gain(before: Moments, after: Moments) -> tuple[float, float]:
    """With twice its standard error."""
    error = math.sqrt(before.variance / before.samples + after.variance / after.samples)
    return float(after.mean - before.mean), 2 * error
