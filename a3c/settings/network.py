"""The shape of the policy-value network."""

from typing import Any, ClassVar, Literal, Self

from pydantic import (
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    field_validator,
    model_validator,
)

from a3c import user_code
from a3c.settings.base import Settings

_KINDS = ("neural", "linear", "tabular")


class NetworkSettings(Settings):
    # The algorithm decides these: what continuous actions are drawn from, and whether the value
    # head has an output for each action.
    head: ClassVar[Literal["gaussian", "squashed", "deterministic"]] = "gaussian"
    action_values: ClassVar[bool] = False

    policy: str = Field(
        "neural",
        description="`neural`, `linear`, `tabular`, or your torch module as `file.py:Name`.",
    )
    hidden: tuple[PositiveInt, ...] = Field(
        (128, 128), max_length=32, description="Widths of the dense layers."
    )
    activation: Literal["relu", "tanh"] = Field("relu", description="After each dense layer.")
    layer_norm: bool = Field(False, description="Normalise each dense layer's outputs first.")
    convolutions: Literal["a3c", "nature"] = Field(
        "a3c", description="For images: the A3C paper's two layers, or the Nature DQN's three."
    )
    embedding: int = Field(
        0,
        ge=0,
        le=1024,
        description="Learned features for a discrete observation of over 1,000 values; 0: one-hot.",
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

    @property
    def is_neural(self) -> bool:
        return self.policy not in ("linear", "tabular")

    @property
    def own_policy(self) -> str | None:
        return None if self.policy in _KINDS else self.policy

    @property
    def code(self) -> list[str]:
        """The names of the user's modules in this network."""
        return [name for name in (self.encoder, self.own_policy) if name]

    @field_validator("hidden", mode="before")
    @classmethod
    def _one_layer(cls, value: Any) -> Any:
        return (value,) if isinstance(value, int) else value

    @field_validator("encoder")
    @classmethod
    def _reference(cls, value: str | None) -> str | None:
        if value is not None and not user_code.names_code(value):
            raise ValueError("should be file.py:Name or module:Name")
        return value and user_code.absolute(value)

    @field_validator("policy")
    @classmethod
    def _kind_or_reference(cls, value: str) -> str:
        if value not in _KINDS and not user_code.names_code(value):
            raise ValueError(f"should be {', '.join(_KINDS)}, file.py:Name or module:Name")
        return user_code.absolute(value)

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.policy != "neural" and self.lstm:
            raise ValueError("An LSTM is part of the built-in network, so it needs policy=neural.")
        if self.policy == "tabular" and self.encoder:
            raise ValueError("A table has no encoder. Use policy=linear on top of yours.")
        return self
