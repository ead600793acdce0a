"""One module an algorithm, each written once for every driver."""

import importlib
from typing import TYPE_CHECKING

from a3c.algorithms.contract import Algorithm
from a3c.settings.algorithms import AlgorithmSettings

if TYPE_CHECKING:
    from a3c.networks.replica import Replica

# By name, because their modules import torch and the parameter server does without it.
_CLASSES = {"a3c": "A3C"}


def make_algorithm(name: str, replica: "Replica", settings: AlgorithmSettings) -> Algorithm:
    module = importlib.import_module(f"a3c.algorithms.{name}")
    return getattr(module, _CLASSES[name])(replica, settings)
