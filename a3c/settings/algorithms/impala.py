"""IMPALA's settings."""

from typing import Any

from pydantic import Field, PositiveFloat

from a3c.settings.algorithms.a3c import one_step_a_rollout
from a3c.settings.algorithms.base import LossSettings, Queue
from a3c.settings.algorithms.recipe import exploration, fits_recipe, recipe
from a3c.settings.travel import Traits, Travel


class IMPALASettings(LossSettings):
    implementation = "impala.IMPALA"

    max_rho: PositiveFloat = Field(1.0, description="ρ̄: the cap on the ratio π/μ in each error.")
    max_trace: PositiveFloat = Field(1.0, description="c̄: its cap in the trace.")
    trace_lambda: float = Field(0.95, ge=0, le=1, description="λ, which shortens the trace.")
    queue: Queue = 1

    @property
    def travel(self) -> Travel:
        return Travel("experience", "as it comes", self.queue)

    def defaults(self, traits: Traits) -> dict[str, Any]:
        chosen = super().defaults(traits) | exploration(self, traits)
        if fits_recipe(self, traits):
            return chosen | recipe(self, traits, one_pass=True)
        return chosen | one_step_a_rollout(traits, self.is_neural)
