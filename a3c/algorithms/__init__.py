"""One module an algorithm, each written once for every driver."""

import importlib
from typing import TYPE_CHECKING

import numpy as np

from a3c import user_code
from a3c.algorithms.contract import Algorithm, Gradient, Step
from a3c.settings.algorithms.base import AlgorithmSettings

if TYPE_CHECKING:
    from a3c.networks.replica import Replica

__all__ = ["Gradient", "Step", "make_algorithm"]


def make_algorithm(
    name: str,
    replica: Replica,
    settings: AlgorithmSettings,
    rng: np.random.Generator,
    code: user_code.Code,
) -> Algorithm:
    if user_code.names_code(name):
        return user_code.find(name, code)(replica, settings, rng)
    module, _, kind = settings.implementation.partition(".")
    return getattr(importlib.import_module(f"{__name__}.{module}"), kind)(replica, settings, rng)
