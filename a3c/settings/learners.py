"""Settings of the tabular and bandit learners, and those that any candidate takes."""

from typing import Any

from pydantic import Field

from a3c.settings.base import Settings


class NoSettings(Settings):
    pass


class TemporalDifferenceSettings(Settings):
    learning_rate: float = Field(default=0.1, gt=0, le=1)
    epsilon: float = Field(default=0.1, ge=0, le=1)
    gamma: float = Field(default=0.95, ge=0, le=1)
    # Of Q. Without one, an untried action is worth a little more than the mean reward.
    initial_value: float | None = None


class PosteriorSamplingSettings(Settings):
    gamma: float = Field(default=0.95, ge=0, le=1)
    # The size of reward to expect until a larger one is seen.
    reward_scale: float = Field(default=0.0, ge=0)
    planning_steps: int = Field(default=10, ge=1)
    exploration: float = Field(default=1.0, ge=0)
    # Whether rewards are measured from their mean.
    standardise: bool = True


class EpsilonGreedySettings(Settings):
    epsilon: float = Field(default=0.1, ge=0, le=1)
    # What an untried action is worth. Without one, each is tried once.
    initial_value: float | None = None


class OptimismSettings(Settings):
    """`exploration` multiplies the uncertainty, which is measured in the rewards' own spread."""

    exploration: float = Field(default=1.0, ge=0)


class LinUCBSettings(OptimismSettings):
    ridge: float = Field(default=1.0, gt=0)
    # Whether the penalty is on standardised features, and shrinks towards the mean reward.
    standardise: bool = True


LEARNER_SETTINGS: dict[str, type[Settings]] = {
    "uniform": NoSettings,
    "behaviour": NoSettings,
    "q-learning": TemporalDifferenceSettings,
    "sarsa": TemporalDifferenceSettings,
    "psrl": PosteriorSamplingSettings,
    "epsilon-greedy": EpsilonGreedySettings,
    "ucb": OptimismSettings,
    "thompson": OptimismSettings,
    "linucb": LinUCBSettings,
}


class Conduct(Settings):
    """When a learner may update, and how far it may stray."""

    update_every: int | None = Field(default=None, ge=1)  # episodes
    max_ratio: float | None = Field(default=None, ge=1)
    # "behaviour", "uniform", a run, or a policy written out under `probabilities` or `gaussian`.
    reference: str | dict[str, Any] | None = None
    # Whether a saved run goes on learning.
    learning: bool = False
