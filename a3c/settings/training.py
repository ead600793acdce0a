"""All of a run's settings: one flat mapping outside, three small models inside."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from a3c.errors import InputError, suggest
from a3c.settings.algorithms import AlgorithmSettings, settings_class
from a3c.settings.environment import EnvironmentSettings
from a3c.settings.run import RunSettings


@dataclass(frozen=True)
class TrainingSettings:
    run: RunSettings
    environment: EnvironmentSettings
    algorithm: AlgorithmSettings

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> Self:
        algorithm = settings_class(str(values.get("algo", "a3c")))
        known = {*RunSettings.model_fields, *EnvironmentSettings.model_fields}
        known.update(algorithm.model_fields)
        for key in values:
            if key not in known:
                raise InputError(f"There is no setting '{key}'. {suggest(str(key), known)}")

        return cls(
            RunSettings.parse(RunSettings.share_of(values)),
            EnvironmentSettings.parse(EnvironmentSettings.share_of(values)),
            algorithm.parse(algorithm.share_of(values)),
        )

    def values(self) -> dict[str, Any]:
        parts = (self.environment, self.run, self.algorithm)
        return {key: value for part in parts for key, value in part.model_dump(mode="json").items()}

    @property
    def code(self) -> list[str]:
        """The names of the user's code that this run imports."""
        return self.environment.code + ([self.algorithm.encoder] if self.algorithm.encoder else [])


def overlay(base: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`base` with `changes` on top. `env.NAME` and `env` change single environment arguments."""
    merged = dict(base)
    for key, value in changes.items():
        if str(key).startswith("env."):
            key, value = "env", {key.removeprefix("env."): value}
        if key == "env" and isinstance(value, Mapping) and isinstance(merged.get(key), Mapping):
            value = {**merged[key], **value}
        merged[key] = value
    return merged
