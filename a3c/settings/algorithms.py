"""The algorithms by name, as far as they can be known without torch."""

from collections.abc import Mapping
from typing import Any

from a3c.errors import InputError, suggest
from a3c.settings.a3c import A3CSettings
from a3c.settings.travel import Traits

AlgorithmSettings = A3CSettings

ALGORITHM_SETTINGS: dict[str, type[AlgorithmSettings]] = {"a3c": A3CSettings}


def settings_class(algorithm: str) -> type[AlgorithmSettings]:
    if algorithm not in ALGORITHM_SETTINGS:
        raise InputError(
            f"There is no algorithm '{algorithm}'. {suggest(algorithm, ALGORITHM_SETTINGS)}"
        )
    return ALGORITHM_SETTINGS[algorithm]


def with_defaults(algorithm: str, values: Mapping[str, Any], traits: Traits) -> AlgorithmSettings:
    """The user's values, over the algorithm's defaults for this kind of problem."""
    model = settings_class(algorithm)
    return model.parse({**model.defaults(traits), **values})
