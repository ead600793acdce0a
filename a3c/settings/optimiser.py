"""How the parameter server applies a gradient."""

from typing import Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt

from a3c.settings.base import Settings


class OptimiserSettings(Settings):
    optimiser: Literal["soap", "adam", "rmsprop", "sgd"] = Field(
        "adam", description="Shared by all workers."
    )
    learning_rate: PositiveFloat = Field(2e-3, description="At the start of the run.")
    decay_steps: PositiveInt | Literal["budget"] | None = Field(
        None, description="The rate falls linearly over these steps, or over the run's `budget`."
    )
    final_rate_share: float = Field(
        0.1, ge=0, le=1, description="The share of the rate that is left after the decay."
    )
    settling_steps: PositiveInt | None = Field(
        None, description="The rate is also divided by √(1 + steps / this), whatever the budget."
    )
    warmup_updates: NonNegativeInt = Field(
        0, description="The rate rises linearly over these first updates."
    )
    momentum: float = Field(
        0.0, ge=0, lt=1, description="Adam's β₁. Stale gradients act like momentum already."
    )
    square_decay: float = Field(0.99, ge=0, lt=1, description="Adam's β₂, or RMSprop's α.")
    max_gradient_norm: PositiveFloat = Field(0.5, description="Longer gradients are scaled down.")
    concurrency: PositiveInt = Field(
        4, description="With W workers, each update is the mean of W / this many gradients."
    )
    max_staleness: NonNegativeInt = Field(
        64, description="A gradient that is more updates old than this is dropped."
    )

    def rate_at(self, progress: float, steps: int, updates: int) -> float:
        settled = (1 + steps / self.settling_steps) ** -0.5 if self.settling_steps else 1.0
        warmed = min(1.0, (updates + 1) / (self.warmup_updates + 1))
        return self.learning_rate * warmed * settled * (1 - progress * (1 - self.final_rate_share))
