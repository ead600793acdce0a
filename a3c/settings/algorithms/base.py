"""The settings that every algorithm has, and those of the actor-critic loss."""

import math
from typing import Annotated, Any, ClassVar, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from a3c.settings.network import NetworkSettings
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.travel import Traits, Travel

Lambda = Annotated[float, Field(ge=0, le=1, description="GAE's λ; 1 gives the n-step return.")]
Epochs = Annotated[int, Field(ge=1, description="Passes over each batch.")]
Queue = Annotated[
    int, Field(ge=0, le=64, description="Rollouts that a worker may be ahead of the learner.")
]
DiscountWeight = Annotated[
    bool,
    Field(description="Weigh step t by γᵗ, as the exact gradient of a discounted return does."),
]


class AlgorithmSettings(NetworkSettings, OptimiserSettings):
    # As module.Class in a3c.algorithms: by name, since those modules import torch.
    implementation: ClassVar[str]
    # A cap on the default number of environments in a worker.
    most_environments: ClassVar[int | None] = None
    # Common keys that mean nothing to it. They are refused, and not stored.
    unused_keys: ClassVar[frozenset[str]] = frozenset()
    # Own keys that shape what is stored, and so cannot change within a run.
    fixed_keys: ClassVar[frozenset[str]] = frozenset()
    # Those of them without which its stored critics mean nothing.
    critic_keys: ClassVar[frozenset[str]] = frozenset()
    # Why it cannot learn from a replayed log, if it cannot.
    not_replayable: ClassVar[str | None] = None

    rollout: PositiveInt | Literal["episode"] = Field(
        16, description="Steps of each environment in one payload, or `episode`."
    )
    gamma: Annotated[float, Field(ge=0, le=1)] | Literal["auto"] = Field(
        0.99, description="The discount γ. With `auto`, it follows the episodes' length."
    )
    max_stretch: PositiveInt = Field(
        1, description="Rare rewards raise λ, and lengthen rollouts by up to this factor."
    )
    novelty_weight: NonNegativeFloat = Field(
        0.0, description="Of a bonus for rare observations. It fades as the rate falls."
    )
    normalise_returns: bool = Field(
        True, description="Divide rewards by the running size of the discounted return."
    )
    centre_values: bool = Field(
        True, description="With that, learn values as differences from an average state's."
    )
    centre_rewards: bool = Field(
        False, description="With both, subtract the mean reward while no episode terminates early."
    )
    clip_rewards: bool = Field(False, description="Learn from the rewards' signs alone.")
    life_loss_ends_return: bool = Field(True, description="On Atari, as if the episode had ended.")

    @property
    def travel(self) -> Travel:
        raise NotImplementedError

    @property
    def largest_value(self) -> float:
        """That its critic can express, in the units that `normalise_returns` gives."""
        return math.inf

    def defaults(self, traits: Traits) -> dict[str, Any]:
        """Values for this kind of problem, which stand where the user gave none."""
        chosen: dict[str, Any] = {"embedding": 16, "centre_rewards": True}
        if traits.images:
            chosen["hidden"] = (256,)
        if traits.atari:
            chosen |= {"clip_rewards": True, "normalise_returns": False}
        return chosen

    @classmethod
    def for_replay(cls) -> dict[str, Any]:
        """Updating between episodes lets PERS use its tight bound, and skip rejected episodes."""
        return {"rollout": "episode"}

    def refusal(self, traits: Traits) -> str | None:
        """Why this cannot work on such a problem, as a sentence after the algorithm's name."""
        return None


class LossSettings(AlgorithmSettings):
    entropy_weight: NonNegativeFloat = Field(0.001, description="Of the entropy bonus.")
    value_weight: NonNegativeFloat = Field(0.5, description="Of the value's squared error.")
    normalise_advantages: bool = Field(False, description="Standardise them in each rollout.")


class ClippedSettings(LossSettings):
    """For algorithms that pass over a rollout more than once, under PPO's clipped ratio."""

    gae_lambda: Lambda = 0.95
    clip_range: PositiveFloat = Field(0.2, description="ε: the ratio counts within 1 ± ε.")
    epochs: Epochs = 4
    minibatch: PositiveInt = Field(512, description="Steps in one gradient.")
