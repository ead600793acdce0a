"""The settings of algorithms that keep experience, and of those with critics of their own."""

from typing import Annotated, Any, ClassVar

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from a3c.settings.algorithms.base import AlgorithmSettings, Queue
from a3c.settings.travel import Traits, Travel

Steps = Annotated[
    int, Field(ge=1, le=100, description="Rewards in a target, before its bootstrap.")
]
PriorityExponent = Annotated[
    float, Field(ge=0, le=1, description="α: steps are drawn by their error to this power.")
]
UpdatesPerStep = Annotated[
    float, Field(gt=0, le=1000, description="Replayed minibatches for each environment step.")
]
ReplaySize = Annotated[
    int, Field(ge=2, description="Rows: one a step, and one after each episode and rollout.")
]
# Of observations in a replay buffer whose size was not set.
_DEFAULT_BYTES = 10**9


class ExperienceSettings(AlgorithmSettings):
    # Whether each row holds the distribution that acted.
    keeps_policies: ClassVar[bool] = False
    unused_keys = frozenset({"precision", "novelty_weight", "max_stretch"})

    replay_size: ReplaySize = 1_000_000
    learning_starts: NonNegativeInt = Field(1000, description="Steps before the first replay.")
    updates_per_step: UpdatesPerStep = 0.25
    minibatch: int = Field(128, ge=1, le=65_536, description="Steps in one gradient.")
    priority_exponent: PriorityExponent = 0.0
    importance_exponent: float = Field(
        0.5, ge=0, le=1, description="β: how much of the priorities' bias is weighed away."
    )
    queue: Queue = 1
    # A target network moves by steps that bfloat16 would round away.
    precision: Any = "float32"

    @property
    def travel(self) -> Travel:
        return Travel("experience", "as it comes", self.queue)

    def defaults(self, traits: Traits) -> dict[str, Any]:
        fitting = max(2, _DEFAULT_BYTES // traits.observation_bytes)
        return super().defaults(traits) | {"replay_size": min(self.replay_size, fitting)}

    @classmethod
    def for_replay(cls) -> dict[str, Any]:
        """A log has few steps to spare."""
        return super().for_replay() | {"learning_starts": 100}

    def refusal(self, traits: Traits) -> str | None:
        if self.lstm:
            return "replays steps without the memory that they had, so it takes no lstm. Use ppo."
        return None


class CriticSettings(ExperienceSettings):
    most_environments = 4
    unused_keys = ExperienceSettings.unused_keys | {"separate_value"}
    critic_keys = frozenset({"critic_hidden"})
    fixed_keys = critic_keys | {"priority_exponent"}

    critic_hidden: tuple[PositiveInt, ...] = Field(
        (128, 128), min_length=1, max_length=32, description="Widths of a critic's ReLU layers."
    )
    critic_rate: PositiveFloat = Field(2e-3, description="The critics' constant learning rate.")
    n_step: Steps = 3

    @field_validator("critic_hidden", mode="before")
    @classmethod
    def _one_critic_layer(cls, value: Any) -> Any:
        return (value,) if isinstance(value, int) else value

    def defaults(self, traits: Traits) -> dict[str, Any]:
        chosen: dict[str, Any] = {
            "hidden": (64, 64),
            "rollout": max(16, 64 // traits.environments),
            "learning_rate": 1e-3 if self.is_neural else 1e-2,
            "momentum": 0.9,
            "square_decay": 0.999,
        }
        if traits.images:
            chosen |= {
                "learning_rate": 1e-4,
                "critic_rate": 3e-4,
                "critic_hidden": (256, 64),
                "minibatch": 32,
            }
        return chosen | super().defaults(traits)


class BoundedSettings(CriticSettings):
    """For policies that climb a critic's slope in the action, between finite bounds."""

    target_rate: float = Field(
        0.02, gt=0, le=1, description="τ: the share of its lag that a target makes up each time."
    )

    def refusal(self, traits: Traits) -> str | None:
        if not traits.continuous:
            return (
                "follows a critic's slope in the action, so it needs Box actions. Use acer or ppo."
            )
        if not traits.bounded:
            return (
                "squashes its actions between their bounds, and these are unbounded. Give the "
                "action space finite bounds, or use moppo or ppo."
            )
        return super().refusal(traits)
