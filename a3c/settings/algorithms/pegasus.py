"""PEGASUS's settings."""

from typing import Any, Literal

from pydantic import Field, PositiveFloat

from a3c.settings.algorithms.base import AlgorithmSettings
from a3c.settings.travel import Traits, Travel


class PegasusSettings(AlgorithmSettings):
    implementation = "pegasus.Pegasus"
    most_environments = 16
    not_replayable = (
        "tries many policies on the same random scenarios, so it cannot learn from a log. A run "
        "that it has trained can be evaluated, with --learner RUN"
    )
    unused_keys = frozenset(
        {
            "normalise_returns",
            "centre_values",
            "centre_rewards",
            "separate_value",
            "novelty_weight",
            "max_stretch",
        }
    )

    rollout: Literal["episode"] = Field("episode", description="Always whole episodes.")
    directions: int = Field(
        4, ge=1, le=1000, description="Random orthogonal ones that each worker tries, both ways."
    )
    perturbation: PositiveFloat = Field(1.0, description="How far each trial moves the weights.")

    @property
    def travel(self) -> Travel:
        return Travel("gradients", "barrier", scenarios=True)

    def defaults(self, traits: Traits) -> dict[str, Any]:
        neural = self.is_neural and "policy" in self.model_fields_set
        chosen: dict[str, Any] = (
            {"hidden": (16,), "activation": "tanh"} if neural else {"policy": "linear"}
        )
        if traits.continuous:
            chosen |= {"initial_deviation": 0.1, "perturbation": 0.2}
        rate = 0.05 if traits.continuous or neural else 0.3
        return chosen | {"learning_rate": rate, "gamma": 1.0, "normalise_returns": False}

    def refusal(self, traits: Traits) -> str | None:
        if traits.images:
            return "needs two trials for each weight, and images need too many weights. Use ppo."
        return None
