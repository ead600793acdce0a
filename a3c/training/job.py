"""Everything a process needs to take part in a run."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Literal

import numpy as np

from a3c import user_code
from a3c.algorithms import make_algorithm
from a3c.algorithms.contract import Algorithm
from a3c.credentials import revealed, without_secrets
from a3c.envs.generators import seed_globals
from a3c.envs.problem import Problem
from a3c.envs.source import EnvironmentSource
from a3c.envs.spaces import choices
from a3c.episodes.log import Header
from a3c.settings.training import TrainingSettings
from a3c.storage import Location
from a3c.training.uniform import UniformActor

if TYPE_CHECKING:
    from a3c.networks.replica import Replica
    from a3c.training.central import CentralLearner
    from a3c.training.checkpoint import Checkpoint


@dataclass(frozen=True)
class Job:
    settings: TrainingSettings  # with the seed and the number of environments filled in
    problem: Problem
    source: EnvironmentSource
    code: user_code.Code = field(default_factory=dict)  # the user's modules and algorithm
    log: Location | None = None
    call: int = 0  # the number of this run's calls before this one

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
        if self.settings.algorithm.travel.actor == "uniform":
            floor = UniformActor(self.problem).distribution.floor
            return log_header(self.problem, self.source, "fixed", floor)
        floor = self.settings.algorithm.min_probability
        return log_header(self.problem, self.source, "changing", floor)

    def replica(self, training: bool, only_acts: bool = False) -> Replica:
        # Imported here because the driver holds a job too, and starts sooner without torch.
        from a3c.networks.replica import Placement, Replica

        run = self.settings.run
        # Processes take turns on a GPU, so workers that only act would hold up the learner.
        on_cpu = not training or (only_acts and run.workers != 0)
        placement = Placement("cpu" if on_cpu else run.device, training)
        return Replica(self.problem, self.settings.algorithm, self.seed, placement, self.code)

    def algorithm(self, replica: Replica, *stream: int) -> Algorithm:
        rng = np.random.default_rng([self.seed, *stream, 1, 1 + self.call])
        # A user's algorithm may draw from these, and be given secrets.
        seed_globals(self.seed, *stream, 1, 1 + self.call)
        settings = self.settings.algorithm
        settings = settings.model_copy(update=revealed(settings.model_extra))
        return make_algorithm(self.settings.run.algo, replica, settings, rng, self.code)

    def learner(self, start: Checkpoint | None) -> CentralLearner | None:
        """The algorithm beside the parameters, if it is sent experience."""
        if self.settings.algorithm.travel.payload != "experience":
            return None
        from a3c.training.central import CentralLearner

        replica = self.replica(training=True)
        return CentralLearner(
            replica, self.algorithm(replica, start.tally.steps if start else 0, 0)
        )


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
        without_secrets(source.arguments),
        source.time_limit,
    )


def random_streams(*key: int | None) -> tuple[int, np.random.Generator]:
    """A seed for environments and a generator for actions, unrelated to those of any other key."""
    environments, actions = np.random.SeedSequence(None if None in key else key).spawn(2)  # type: ignore[arg-type]
    # Copy n is seeded with this plus n, and ALE takes 31 bits.
    return int(environments.generate_state(1)[0]) % (2**31 - 2**17), np.random.default_rng(actions)
