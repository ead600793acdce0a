"""Which environment to run, and how many of it."""

from typing import Any

from pydantic import Field, JsonValue, field_validator

from a3c import user_code
from a3c.settings.base import Settings

Wrapper = dict[str, dict[str, JsonValue]]


class EnvironmentSettings(Settings):
    target: str = Field(description="A Gymnasium id, `file.py:Name` or `module:Name`.")
    env: dict[str, JsonValue] = Field({}, description="The environment's keyword arguments.")
    wrappers: tuple[Wrapper, ...] = Field(
        (), description="Names from `gymnasium.wrappers` or `file.py:Name`, innermost first."
    )
    environments: int | None = Field(
        None, ge=1, le=65_536, description="In each worker; by default from the time a step takes."
    )
    action_masks: bool = Field(True, description="Obey the environment's action masks, if any.")

    @field_validator("target")
    @classmethod
    def _absolute(cls, target: str) -> str:
        return user_code.absolute(target)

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
