"""TRPO's settings. The optimiser's are for the value alone."""

from typing import Any

from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt

from a3c.settings.algorithms.base import AlgorithmSettings, Lambda
from a3c.settings.algorithms.recipe import exploration
from a3c.settings.travel import Traits, Travel


class TRPOSettings(AlgorithmSettings):
    implementation = "trpo.TRPO"
    most_environments = 16

    gae_lambda: Lambda = 0.95
    max_kl: PositiveFloat = Field(0.01, description="The bound on each step's mean KL divergence.")
    cg_steps: PositiveInt = Field(10, description="Of conjugate gradient.")
    damping: NonNegativeFloat = Field(0.1, description="Added to the Fisher matrix's diagonal.")
    fisher_steps: PositiveInt = Field(512, description="Steps from which that matrix is estimated.")
    epochs: PositiveInt = Field(6, description="The value's passes over each batch.")
    minibatch: PositiveInt = Field(512, description="Steps in one gradient of the value.")

    @property
    def travel(self) -> Travel:
        return Travel("experience", "barrier")

    def defaults(self, traits: Traits) -> dict[str, Any]:
        chosen = {
            "hidden": (64, 64),
            "separate_value": True,
            "precision": "float32",
            "rollout": max(16, 1024 // traits.environments),
            "learning_rate": 5e-4 if traits.images else 5e-3 if self.is_neural else 0.05,
            "momentum": 0.9,
        }
        return chosen | super().defaults(traits) | exploration(self, traits)

    def refusal(self, traits: Traits) -> str | None:
        if not self.separate_value:
            return "needs separate_value: fitting a shared trunk would break its KL bound."
        if self.precision != "float32":
            return "needs precision=float32: conjugate gradient fails in less."
        return None
