"""Pools updates, and applies them to the weights. It needs no torch."""

import math
from functools import cache, partial
from typing import NamedTuple

import numpy as np
from threadpoolctl import ThreadpoolController

from a3c.algorithms.contract import Step, Update
from a3c.maths.optimisers import adam_step
from a3c.maths.soap import Eigenbases
from a3c.settings.optimiser import OptimiserSettings
from a3c.training.checkpoint import Checkpoint

Metrics = dict[str, float]


class Measured(NamedTuple):
    update: Update
    norm: float  # not finite if any of its values is not


def measured(update: Update) -> Measured:
    with np.errstate(over="ignore", invalid="ignore"):
        # Not a dot product: BLAS would split it over threads, and round by their number.
        return Measured(update, math.sqrt(np.einsum("i,i", update.values, update.values)))


class Pool:
    """Updates that wait to be applied as one."""

    _first: Measured
    _total: np.ndarray

    def __init__(self) -> None:
        self.count = 0

    def add(self, one: Measured) -> None:
        if self.count == 0:
            self._first = one
        elif self.count == 1:
            self._total = self._first.update.values + one.update.values
        else:
            self._total += one.update.values
        self.count += 1

    def take_mean(self) -> Measured:
        count, self.count = self.count, 0
        if count == 1:
            return self._first
        return measured(self._first.update._replace(values=self._total / count))


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")


class Optimiser:
    def __init__(self, settings: OptimiserSettings, start: Checkpoint) -> None:
        """It changes the checkpoint's `optimiser` and `eigenbases` in place."""
        self._settings, self._averages = settings, start.optimiser
        soap = settings.optimiser == "soap"
        self._bases = Eigenbases(start.layout, start.eigenbases) if soap else None
        if start.eigenbases and not soap:
            Eigenbases(start.layout, start.eigenbases).reset(self._averages)
            start.eigenbases.clear()

    def apply(self, change: Measured, parameters: np.ndarray, count: int, rate: float) -> Metrics:
        """Make update number `count`, from 1, in place."""
        (update, norm), settings = change, self._settings
        if isinstance(update, Step):
            parameters += update.values
            return {"step_norm": norm}
        scale = settings.max_gradient_norm / max(norm, settings.max_gradient_norm)
        momentum = 0.0 if settings.optimiser == "rmsprop" else settings.momentum
        adam = partial(adam_step, count=count, rate=rate, betas=(momentum, settings.square_decay))
        if settings.optimiser == "sgd":
            parameters -= rate * scale * update.values
        elif self._bases is None:
            adam(parameters, update.values, self._averages, gradient_scale=scale)
        else:
            gradient, step = scale * update.values, np.zeros_like(parameters)
            # More threads gain nothing at this size, and spin on cores that workers need.
            with _blas().limit(limits=1):
                self._bases.rotate(gradient, settings.square_decay)
                adam(step, gradient, self._averages)
                self._bases.rotate_back(step)
                self._bases.refresh(self._averages, count)
            parameters += step
        return {"gradient_norm": norm, "learning_rate": rate}
