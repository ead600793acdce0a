"""Everything a process needs to take part in a run."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from a3c.envs.problem import Problem, choices
from a3c.envs.source import EnvironmentSource
from a3c.episodes.log import Header
from a3c.settings.training import TrainingSettings
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.networks.replica import Replica


@dataclass(frozen=True)
class Job:
    settings: TrainingSettings  # with the seed and the number of environments filled in
    problem: Problem
    source: EnvironmentSource
    encoder: Any = None  # the user's, as an object
    log: Location | None = None

    @property
    def seed(self) -> int:
        assert self.settings.run.seed is not None
        return self.settings.run.seed

    @property
    def copies(self) -> int:
        assert self.settings.environment.environments is not None
        return self.settings.environment.environments

    @property
    def header(self) -> Header:
        """Of the log that this run records."""
        floor = self.settings.algorithm.min_probability
        return log_header(self.problem, self.source, "changing", floor)

    def replica(self, training: bool) -> "Replica":
        # Imported here because the driver holds a job too, and starts sooner without torch.
        from a3c.networks.replica import Placement, Replica

        placement = Placement(self.settings.run.device if training else "cpu", training)
        return Replica(self.problem, self.settings.algorithm, self.seed, placement, self.encoder)


def log_header(
    problem: Problem,
    source: EnvironmentSource,
    behaviour: Literal["fixed", "changing"],
    min_probability: float,
) -> Header:
    """`min_probability` holds for each component of an action."""
    floor = min_probability ** len(choices(problem.action_space)[0]) if min_probability else None
    return Header(
        problem.observation_space,
        problem.action_space,
        behaviour,
        floor,
        # A wrapped environment is not the problem that its name stands for.
        f"{source.name} (wrapped)" if source.wrappers else source.name,
        source.arguments,
        source.time_limit,
    )


def random_streams(*key: int | None) -> tuple[int, np.random.Generator]:
    """A seed for environments and a generator for actions, unrelated to those of any other key."""
    environments, actions = np.random.SeedSequence(None if None in key else key).spawn(2)  # type: ignore[arg-type]
    # Copy n is seeded with this plus n, and ALE takes 31 bits.
    return int(environments.generate_state(1)[0]) % (2**31 - 2**17), np.random.default_rng(actions)
