"""A local copy of the shared network: flat weights in, flat gradients out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from a3c import user_code
from a3c.envs.problem import Problem
from a3c.networks.encoders import EncoderFactory
from a3c.networks.policy_value import PolicyValueNetwork
from a3c.networks.weights import Layout, Statistics, Weights
from a3c.settings.network import NetworkSettings


@dataclass(frozen=True)
class Placement:
    device: str = "cpu"
    # Only training gives up precision for speed.
    training: bool = False


class Replica:
    def __init__(
        self,
        problem: Problem,
        settings: NetworkSettings,
        seed: int,
        placement: Placement = Placement(),
        encoder: EncoderFactory | None = None,
    ) -> None:
        if settings.encoder and encoder is None:
            encoder = user_code.load(settings.encoder)
        with torch.random.fork_rng(devices=[]), one_thread():
            torch.default_generator.manual_seed(seed)
            self.network = PolicyValueNetwork(problem, settings, encoder)
        named = self.network.shared_tensors()
        self.layout: Layout = {name: tuple(value.shape) for name, value in named.items()}
        self._flat = torch.cat([value.detach().float().reshape(-1) for value in named.values()])
        pieces = self._flat.split([value.numel() for value in named.values()])
        self._pieces = [
            piece.view(shape) for piece, shape in zip(pieces, self.layout.values(), strict=True)
        ]
        self.network.place(placement.device, _uses_bfloat16(problem, settings, placement))
        self._parameters = list(self.network.shared_tensors().values())
        self._normalise = settings.normalise_observations
        self.statistics: Statistics = {}
        self.version = 0

    def weights(self) -> Weights:
        return Weights(self._flat.numpy().copy(), self.statistics, self.version)

    def load(self, weights: Weights) -> None:
        self._flat.numpy()[:] = weights.parameters
        with torch.no_grad():
            for parameter, piece in zip(self._parameters, self._pieces, strict=True):
                parameter.copy_(piece)
        for position, normaliser in self.network.normalisers.items():
            normaliser.load(weights.statistics.get(f"observation.{position}"))  # type: ignore[operator]
        self.statistics, self.version = weights.statistics, weights.version

    def gradient(self, loss: Tensor) -> np.ndarray:
        """The loss's gradient, flat and in float32. Frozen and unused parameters get zeros."""
        loss.backward()
        flat = torch.zeros_like(self._flat)
        for parameter, piece in zip(
            self._parameters, flat.split([p.numel() for p in self._pieces]), strict=True
        ):
            if parameter.grad is not None:
                piece.view(parameter.shape).copy_(parameter.grad)
                parameter.grad = None
        return flat.numpy()

    def measure(self, observations: list[np.ndarray], valid: np.ndarray) -> Statistics:
        """What a rollout's observations, [T, N, …] each, add to the normalisers' statistics."""
        if not self._normalise:
            return {}
        measured = {
            f"observation.{position}": normaliser.measure(observations[int(position)], valid)  # type: ignore[operator]
            for position, normaliser in self.network.normalisers.items()
        }
        return {name: moments for name, moments in measured.items() if moments is not None}


@contextmanager
def one_thread() -> Iterator[None]:
    """Small batches gain nothing from threads, and results must not depend on their number."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


def _uses_bfloat16(problem: Problem, settings: NetworkSettings, placement: Placement) -> bool:
    if not placement.training or settings.encoder or not problem.traits(1).images:
        return False
    if settings.precision == "auto":
        return placement.device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return settings.precision == "bfloat16"
