"""How a log is read for replay, and how the replays are run."""

import os
import re
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import Field, field_validator, model_validator

from a3c import user_code
from a3c.errors import InputError, suggest
from a3c.settings.base import Settings
from a3c.storage import Location

Method = Literal["queue", "psrs", "pers", "pers-unbiased", "model", "importance"]
METHODS: tuple[Method, ...] = get_args(Method)
BoundKind = Literal["exact", "ratio", "floor"]
MOST_REPEATS = 10_000


class LogSettings(Settings):
    """What the user states about the log."""

    horizon: int | None = Field(default=None, ge=1)
    window: int | None = Field(default=None, ge=1)
    min_probability: float | None = Field(default=None, gt=0, le=1)
    # bins:N, clusters:N, file.py:function, or the function itself
    abstraction: str | Callable[[Any], Any] | None = None
    # A YAML file of the start states and transitions that are possible.
    successors: str | None = None

    @field_validator("successors", mode="before")
    @classmethod
    def _absolute(cls, file: Any) -> Any:
        return str(Location.of(file)) if isinstance(file, str | os.PathLike) else file

    @field_validator("abstraction")
    @classmethod
    def _known_kind(cls, given: Any) -> Any:
        is_code = not isinstance(given, str) or user_code.is_reference(given)
        if not (is_code or re.fullmatch(r"(bins|clusters):([1-9]\d{0,2}|1000)", given)):
            raise InputError(
                "--abstraction takes bins:N or clusters:N, with N from 1 to 1000, or "
                f"file.py:function, not '{given}'."
            )
        return given

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if self.horizon and self.window:
            raise ValueError("--window sets the length of an episode, so leave out --horizon.")
        return self


class ReplaySettings(Settings):
    methods: tuple[Method, ...] = ()
    repeats: int | None = Field(default=None, ge=1, le=MOST_REPEATS)
    episodes: int | None = Field(default=None, ge=1, le=100_000_000)
    seed: int = Field(default=0, ge=0)
    bound: BoundKind | Annotated[float, Field(ge=1)] | None = None
    discount: float = Field(default=1.0, gt=0, le=1)

    @model_validator(mode="before")
    @classmethod
    def _known_methods(cls, values: dict[str, Any]) -> dict[str, Any]:
        names = tuple(dict.fromkeys(values.get("methods", ())))
        for name in names:
            if name not in METHODS:
                raise ValueError(f"There is no method '{name}'. {suggest(str(name), METHODS)}")
        return {**values, "methods": names}
