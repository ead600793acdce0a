"""A log in memory: what every reader makes and every evaluator takes."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from gymnasium import Space, spaces


@dataclass(frozen=True)
class Header:
    """What holds for a whole log."""

    observation_space: Space
    action_space: Space
    # Whether the behaviour policy stayed the same while the log was made.
    behaviour: Literal["fixed", "changing", "unknown"] = "unknown"
    # A floor that the behaviour policy kept on every available action, by construction.
    min_probability: float | None = None
    # The environment's name and arguments. They are shown and compared, never imported.
    environment: str | None = None
    environment_arguments: dict[str, Any] = field(default_factory=dict)
    # The environment's time limit.
    horizon: int | None = None
    # Whether the user logged costs. The rewards are then minus the costs.
    costs: bool = False


@dataclass(frozen=True)
class Feature:
    """One of the user's columns within an observation."""

    column: str
    # Text labels, in the order of their numbers (alone) or one-hot slots (joined with others).
    labels: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Log:
    """Whole episodes, end to end: episode e is rows `starts[e]` to `starts[e + 1]`.

    Discrete observations and actions hold the values that a learner sees, `start` included.
    A row's next observation is the following row's, or else the episode's final one.
    """

    source: str
    header: Header
    starts: np.ndarray  # [episodes + 1]
    # [steps, …], indexed by a row or a slice of rows. Images and Dict or Tuple observations
    # are read on demand; all else is an array.
    observations: np.ndarray | Sequence[Any]
    actions: np.ndarray  # [steps, …]
    rewards: np.ndarray  # [steps] float64
    final_observations: np.ndarray | Sequence[Any] | None  # [episodes, …]; None if not logged
    terminated: np.ndarray | None  # [episodes] bool; None if the log has no end flags
    # [steps] float64: log μ(a|s) of the logged action, a density for continuous actions.
    log_probabilities: np.ndarray | None = None
    # The whole of μ(·|s) on row i is `distributions[distribution_of_row[i]]`: a probability for
    # each action or, for continuous actions, a Gaussian's means followed by its deviations.
    distributions: np.ndarray | None = None  # [kinds, width] float64
    distribution_of_row: np.ndarray | None = None  # [steps] int32
    available: np.ndarray | None = None  # [steps, actions] bool
    features: tuple[Feature, ...] = ()  # empty unless the log came from a user's table
    action_labels: tuple[str, ...] | None = None
    # Cells that `--missing` filled, by column.
    filled: dict[str, int] = field(default_factory=dict)
    # Episodes that are stored but not read, since they would favour short ones: see `manifest`.
    left_out: int = 0
    # What the reader assumed, in sentences for the user.
    notes: tuple[str, ...] = ()

    @property
    def episodes(self) -> int:
        return len(self.starts) - 1

    @property
    def steps(self) -> int:
        return len(self.rewards)


def value_names(space: spaces.Discrete, labels: Sequence[str] | None) -> list[str]:
    """Each state or action as the user writes it."""
    return list(labels or map(str, range(space.start, space.start + space.n)))
