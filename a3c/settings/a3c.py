"""A3C's settings, and their defaults for each kind of problem."""

from typing import Any, Literal

from pydantic import Field, NonNegativeFloat, PositiveInt

from a3c.settings.network import NetworkSettings
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.travel import Traits, Travel


class A3CSettings(NetworkSettings, OptimiserSettings):
    rollout: PositiveInt | Literal["episode"] = Field(
        16, description="Steps of each environment in one gradient, or `episode`."
    )
    gamma: float = Field(0.99, ge=0, le=1, description="The discount γ.")
    gae_lambda: float = Field(0.95, ge=0, le=1, description="GAE's λ; 1 gives the n-step return.")
    entropy_weight: NonNegativeFloat = Field(0.001, description="Of the entropy bonus.")
    value_weight: NonNegativeFloat = Field(0.5, description="Of the value's squared error.")
    normalise_returns: bool = Field(
        True, description="Divide rewards by the running size of the discounted return."
    )
    centre_values: bool = Field(
        True, description="With that, learn values as differences from an average state's."
    )
    normalise_advantages: bool = Field(False, description="Standardise them in each rollout.")
    clip_rewards: bool = Field(False, description="Learn from the rewards' signs alone.")
    life_loss_ends_return: bool = Field(True, description="On Atari, as if the episode had ended.")

    @property
    def travel(self) -> Travel:
        return Travel(payload="gradients", timing="as it comes", rollout=self.rollout)

    @staticmethod
    def defaults(traits: Traits) -> dict[str, Any]:
        chosen: dict[str, Any] = {"learning_rate": 2e-3, "rollout": 16}
        if traits.continuous:
            # Standardised advantages are larger, so the value's share of the loss grows with them.
            chosen |= {
                "normalise_advantages": True,
                "value_weight": 10.0,
                "entropy_weight": 0.0,
                "learning_rate": 1e-3,
                "momentum": 0.7,
            }
        if traits.images:
            chosen |= {
                "hidden": (256,),
                "rollout": 8,
                "learning_rate": 1e-3,
                "warmup_updates": 100,
                "momentum": 0.5,
            }
        if traits.images and traits.continuous:
            # Unbounded features of busy images push the means past the bounds, never to return.
            chosen |= {
                "activation": "tanh",
                "initial_deviation": 1.0,
                "rollout": 32,
                "learning_rate": 4e-4,
                "warmup_updates": 30,
                "momentum": 0.9,
                "value_weight": 1.0,
            }
        if traits.atari:
            chosen |= {
                "rollout": 16,
                "learning_rate": 1.3e-3,
                "clip_rewards": True,
                "normalise_returns": False,
                "entropy_weight": 0.01,
                "gae_lambda": 0.9,
            }
        # Fewer environments give a noisier gradient, which needs more steps and a smaller rate.
        chosen["rollout"] = max(chosen["rollout"], 64 // traits.environments)
        chosen["learning_rate"] *= min(1.0, traits.environments / 16) ** 0.5
        return chosen
