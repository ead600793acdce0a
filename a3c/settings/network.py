"""The shape of the policy-value network."""

from typing import Any, Literal

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, field_validator

from a3c import user_code
from a3c.settings.base import Settings


class NetworkSettings(Settings):
    hidden: tuple[PositiveInt, ...] = Field(
        (128, 128), max_length=32, description="Widths of the dense layers."
    )
    activation: Literal["relu", "tanh"] = Field("relu", description="After each dense layer.")
    convolutions: Literal["a3c", "nature"] = Field(
        "a3c", description="For images: the A3C paper's two layers, or the Nature DQN's three."
    )
    encoder: str | None = Field(
        None, description="Your torch module, as `file.py:Name`, in place of the built-in encoder."
    )
    lstm: NonNegativeInt = Field(0, description="Width of an LSTM before the heads; 0 for none.")
    separate_value: bool = Field(False, description="Give the value its own trunk.")
    normalise_observations: bool = Field(
        True, description="Centre and scale Box observations by their running statistics."
    )
    initial_deviation: PositiveFloat = Field(
        0.6, description="Of continuous actions, as a share of half their range."
    )
    min_probability: float = Field(
        0.0, ge=0, lt=1, description="A floor under each available discrete action's probability."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        "auto", description="Of training on images; `auto` is bfloat16 where the CPU has it."
    )

    @field_validator("hidden", mode="before")
    @classmethod
    def _one_layer(cls, value: Any) -> Any:
        return (value,) if isinstance(value, int) else value

    @field_validator("encoder")
    @classmethod
    def _reference(cls, value: str | None) -> str | None:
        if value is not None and not user_code.is_reference(value) and "<" not in value:
            raise ValueError("should be file.py:Name or module:Name")
        return value and user_code.absolute(value)
