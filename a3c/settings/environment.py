"""Which environment to run, and how many of it."""

import json
from typing import Any

from pydantic import Field, JsonValue, field_validator

from a3c import user_code
from a3c.errors import InputError
from a3c.settings.base import Settings

Wrapper = dict[str, dict[str, JsonValue]]


class EnvironmentSettings(Settings):
    target: str = Field(description="A Gymnasium id, `file.py:Name` or `module:Name`.")
    env: dict[str, JsonValue] = Field({}, description="The environment's keyword arguments.")
    wrappers: tuple[Wrapper, ...] = Field(
        (), description="Names from `gymnasium.wrappers` or `file.py:Name`, innermost first."
    )
    environments: int | None = Field(
        None, ge=1, le=16_384, description="In each worker; by default from the time a step takes."
    )
    action_masks: bool = Field(True, description="Obey the environment's action masks, if any.")

    @field_validator("target")
    @classmethod
    def _absolute(cls, target: str) -> str:
        return user_code.absolute(target)

    @field_validator("env", mode="before")
    @classmethod
    def _storable(cls, arguments: Any) -> Any:
        if not isinstance(arguments, dict):
            return arguments
        return {name: _storable(name, value) for name, value in arguments.items()}

    @field_validator("wrappers", mode="before")
    @classmethod
    def _names_with_arguments(cls, wrappers: Any) -> Any:
        listed = wrappers if isinstance(wrappers, list | tuple) else [wrappers]
        return [{item: {}} if isinstance(item, str) else item for item in listed]

    @field_validator("wrappers")
    @classmethod
    def _one_name_each(cls, wrappers: tuple[Wrapper, ...]) -> tuple[Wrapper, ...]:
        return tuple(
            {user_code.absolute(name): arguments}
            for wrapper in wrappers
            for name, arguments in wrapper.items()
        )

    @property
    def code(self) -> list[str]:
        """The names that making this environment would import."""
        names = [self.target, *(name for wrapper in self.wrappers for name in wrapper)]
        return [name for name in names if ":" in name]


def _storable(name: str, value: Any) -> Any:
    """An argument as every worker, and every later call, will read it from the run's settings."""
    try:
        value = json.loads(json.dumps(value, allow_nan=False, default=lambda number: number.item()))
    except TypeError, ValueError, AttributeError:
        raise InputError(
            f"env.{name} cannot be stored with the run: use finite numbers, text, lists and "
            "mappings, or train on a function that makes the environment."
        ) from None
    if name != "max_episode_steps":
        return value
    # YAML reads Python's spelling as text.
    if value in (None, "None"):
        return None
    if not (isinstance(value, int | float) and value >= 1 and value == int(value)):
        raise InputError(f"env.{name} must be a whole number above 0, not {value!r}.")
    return int(value)
