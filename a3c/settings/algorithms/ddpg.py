"""The settings of DDPG, and of TD3 and D4PG, which extend it."""

from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from a3c.settings.algorithms.experience import BoundedSettings, PriorityExponent, Steps
from a3c.settings.travel import Traits


class DDPGSettings(BoundedSettings):
    implementation = "ddpg.DDPG"
    head = "deterministic"
    not_replayable = (
        "has a deterministic policy, which gives a logged action no probability, so rejection "
        "sampling cannot replay it. Use sac or moppo, whose policies are random"
    )

    exploration: float = Field(
        0.1,
        ge=0.001,
        le=5,
        description="The noise on actions once learning starts, as a share of half their range.",
    )
    saturation_weight: NonNegativeFloat = Field(
        1e-4, description="Of the squared action before tanh, so that it can leave a bound."
    )

    def defaults(self, traits: Traits) -> dict[str, Any]:
        return super().defaults(traits) | {"initial_deviation": 1.0}


class TD3Settings(DDPGSettings):
    implementation = "td3.TD3"

    policy_delay: PositiveInt = Field(2, description="Updates of the critics for one of the actor.")
    target_noise: NonNegativeFloat = Field(
        0.2, description="On the target's actions, as a share of half their range."
    )
    target_noise_clip: NonNegativeFloat = Field(0.5, description="The most that this noise adds.")


class D4PGSettings(DDPGSettings):
    implementation = "d4pg.D4PG"
    critic_keys = DDPGSettings.critic_keys | {"atoms", "value_limit"}
    fixed_keys = DDPGSettings.fixed_keys | critic_keys

    n_step: Steps = 5
    priority_exponent: PriorityExponent = 0.6
    atoms: int = Field(51, ge=2, le=1001, description="The returns that the critic tells apart.")
    value_limit: PositiveFloat = Field(
        5.0, description="They span ± this, in the units that `normalise_returns` gives."
    )

    @property
    def largest_value(self) -> float:
        return self.value_limit

    def refusal(self, traits: Traits) -> str | None:
        if not self.normalise_returns and "value_limit" not in self.model_fields_set:
            return "needs value_limit, the largest size of a return, without normalise_returns."
        return super().refusal(traits)
