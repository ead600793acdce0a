"""a3c's rule for the mean return, for the peers: episodes count in the order that they began."""

import math
import os
from collections import OrderedDict, deque

import gymnasium as gym


class RecentReturns:
    """Of the last episodes that began before the oldest one that is still running."""

    def __init__(self, request):
        self._target = request.get("target", math.inf)
        self._returns = deque(maxlen=request.get("window", 100))
        self._begun = OrderedDict()
        self._running = {}
        self._count = 0
        self.reached = False

    @property
    def mean(self):
        return sum(self._returns) / len(self._returns) if self._returns else None

    def begin(self, environment):
        # One that was reset in mid-episode, as in a library's own checks, never ends.
        self._begun.pop(self._running.get(environment), None)
        self._running[environment] = self._count = self._count + 1
        self._begun[self._count] = None

    def end(self, environment, total):
        self._begun[self._running.pop(environment)] = total
        while self._begun and next(iter(self._begun.values())) is not None:
            self._returns.append(self._begun.popitem(last=False)[1])
            if len(self._returns) == self._returns.maxlen:
                self.reached |= bool(self.mean >= self._target)

    def read(self, lines):
        """Catch up with what `Reporting` environments in other processes have written."""
        for line in lines:
            environment, *total = line.split()
            self.end(environment, float(total[0])) if total else self.begin(environment)


class Reporting(gym.Wrapper):
    """Appends a line to a file at each episode's first step, and another at its last."""

    def __init__(self, env, file):
        super().__init__(env)
        self._file, self._total = os.open(file, os.O_WRONLY | os.O_APPEND), None

    def reset(self, **options):
        self._total = None
        return self.env.reset(**options)

    def step(self, action):
        if self._total is None:
            self._total = 0.0
            self._report("")
        _, reward, terminated, truncated, _ = result = self.env.step(action)
        self._total += float(reward)
        if terminated or truncated:
            self._report(self._total)
        return result

    def _report(self, total):
        os.write(self._file, f"{os.getpid()}-{id(self)} {total}\n".encode())
