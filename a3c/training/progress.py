"""What a run reports as it goes."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from a3c.training.checkpoint import Tally
from a3c.training.trend import Plateau


@dataclass(frozen=True)
class Progress:
    steps: int
    updates: int
    episodes: int
    mean_return: float | None
    # Of this call: from its first environment step, and the steps since.
    seconds: float
    new_steps: int
    seconds_left: float  # until the budget of steps or seconds ends
    reached_target: bool
    finished: bool
    # By TensorBoard tag: means since the report before.
    scalars: dict[str, float]
    plateau: Plateau | None = None

    @property
    def steps_per_second(self) -> float:
        return self.new_steps / self.seconds if self.seconds else 0.0


class Gauges:
    """Gathers measurements between two reports."""

    def __init__(self, seconds: float, steps: int) -> None:
        self._metrics: defaultdict[str, list[float]] = defaultdict(list)
        self._spent: defaultdict[str, float] = defaultdict(float)
        self._last_report = (seconds, steps)

    def measure(self, metrics: Mapping[str, float]) -> None:
        for name, value in metrics.items():
            self._metrics[name].append(value)

    def spend(self, seconds: Mapping[str, float]) -> None:
        for activity, spent in seconds.items():
            self._spent[activity] += spent

    def read(self, tally: Tally, seconds: float) -> dict[str, float]:
        scalars = {f"train/{name}": sum(all_) / len(all_) for name, all_ in self._metrics.items()}
        if self._metrics:
            scalars["train/max_staleness"] = max(self._metrics["staleness"], default=0)
            scalars["train/dropped_updates"] = tally.dropped_updates
            scalars["train/stale_updates"] = tally.stale_updates
            seconds_before, steps_before = self._last_report
            scalars["time/fps"] = (tally.steps - steps_before) / max(seconds - seconds_before, 1e-9)
            self._last_report = (seconds, tally.steps)
        for activity, spent in self._spent.items():
            scalars[f"time/share_{activity}"] = spent / sum(self._spent.values())
        if tally.recent_returns:
            scalars["rollout/ep_rew_mean"] = float(np.mean(tally.recent_returns))
            scalars["rollout/ep_len_mean"] = float(np.mean(tally.recent_lengths))
        self._metrics.clear()
        self._spent.clear()
        return scalars
