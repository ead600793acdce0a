"""ACKTR's settings. `learning_rate` caps its step, and it has no other optimiser."""

from typing import Any

from pydantic import Field, PositiveFloat, PositiveInt

from a3c.settings.algorithms.base import Lambda, LossSettings
from a3c.settings.algorithms.recipe import exploration
from a3c.settings.optimiser import OptimiserSettings
from a3c.settings.travel import Traits, Travel


class ACKTRSettings(LossSettings):
    implementation = "acktr.ACKTR"
    most_environments = 16
    unused_keys = frozenset(OptimiserSettings.model_fields) - {"learning_rate", "momentum"}

    gae_lambda: Lambda = 0.9
    max_kl: PositiveFloat = Field(0.002, description="The radius of each step, as a KL divergence.")
    damping: PositiveFloat = Field(0.1, description="Added to the Fisher matrix's diagonal.")
    factor_decay: float = Field(0.95, ge=0, lt=1, description="Of the factors' running means.")
    refresh_updates: PositiveInt = Field(10, description="Between inversions of the factors.")

    @property
    def travel(self) -> Travel:
        return Travel("experience", "barrier")

    def defaults(self, traits: Traits) -> dict[str, Any]:
        chosen: dict[str, Any] = {
            "hidden": (64, 64),
            "rollout": max(16, 128 // traits.environments),
            "learning_rate": 1.0,
            "precision": "float32",
            "normalise_advantages": True,
            "separate_value": self.is_neural and not traits.images,
            "value_weight": 2.0,
            "entropy_weight": 0.01 if traits.atari else 0.0,
            "refresh_updates": 50 if traits.images else 10,
        }
        return chosen | super().defaults(traits) | exploration(self, traits)

    def refusal(self, traits: Traits) -> str | None:
        if self.lstm:
            return "has Kronecker factors for dense and convolutional layers, not for an LSTM."
        return None
