"""How the parameter server applies a gradient."""

from typing import Literal

from pydantic import Field, PositiveFloat, PositiveInt

from a3c.settings.base import Settings


class OptimiserSettings(Settings):
    optimiser: Literal["adam", "rmsprop"] = Field("adam", description="Shared by all workers.")
    learning_rate: PositiveFloat = Field(2e-3, description="At the start of the run.")
    decay_steps: PositiveInt | None = Field(
        None, description="The rate falls linearly over these steps; by default the run's `steps`."
    )
    final_rate_share: float = Field(
        0.1, ge=0, le=1, description="The share of the rate that is left after the decay."
    )
    momentum: float = Field(0.9, ge=0, lt=1, description="Adam's β₁.")
    square_decay: float = Field(0.99, ge=0, lt=1, description="Adam's β₂, or RMSprop's α.")
    max_gradient_norm: PositiveFloat = Field(0.5, description="Longer gradients are scaled down.")

    def rate_at(self, steps: int) -> float:
        decayed = min(1.0, steps / self.decay_steps) if self.decay_steps else 0.0
        return self.learning_rate * (1 - decayed * (1 - self.final_rate_share))
