"""A local copy of the shared network: flat weights in, flat gradients out."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from a3c import user_code
from a3c.envs.problem import Problem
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
        code: user_code.Code | None = None,
    ) -> None:
        with torch.random.fork_rng(devices=[]), one_thread(), _float32_by_default():
            torch.default_generator.manual_seed(seed)
            self.network = PolicyValueNetwork(problem, settings, code or {})
        named = self.network.shared_tensors()
        self.layout: Layout = {name: tuple(value.shape) for name, value in named.items()}
        # The weights as the store holds them. To change them, call `move`.
        self.parameters = torch.cat([v.detach().float().flatten() for v in named.values()]).numpy()
        self.network.place(placement.device, _uses_bfloat16(problem, settings, placement))
        self._tensors = list(self.network.shared_tensors().values())
        # Weights and gradients cross to a GPU flat, in one copy each.
        held = torch.from_numpy(self.parameters)
        placed = held.to(placement.device)
        self._copied: list[tuple[Tensor, Tensor]] = [] if placed is held else [(placed, held)]
        for tensor, piece in self.pieces(placed).items():
            if tensor.dtype == piece.dtype and tensor.is_contiguous():
                tensor.data = piece
            else:
                self._copied.append((tensor.detach(), piece))
        self._gradient = torch.zeros_like(placed)
        self._gradient_of = {
            tensor: piece
            for tensor, piece in self.pieces(self._gradient).items()
            if tensor.requires_grad
        }
        self._normalise = settings.normalise_observations
        self.statistics: Statistics = {}
        self.version = 0

    def pieces(self, flat: np.ndarray | Tensor) -> dict[Tensor, Tensor]:
        """For each of the network's tensors, a view of its part of a flat array."""
        parts = torch.as_tensor(flat).split([tensor.numel() for tensor in self._tensors])
        return {
            tensor: part.view(tensor.shape)
            for tensor, part in zip(self._tensors, parts, strict=True)
        }

    def weights(self) -> Weights:
        return Weights(self.parameters.copy(), self.statistics, self.version)

    def load(self, weights: Weights) -> None:
        self.move(weights.parameters)
        if weights.statistics is not self.statistics:
            for position, normaliser in self.network.normalisers.items():
                normaliser.load(weights.statistics.get(f"observation.{position}"))  # type: ignore[operator]
        self.statistics, self.version = weights.statistics, weights.version

    def move(self, parameters: np.ndarray) -> None:
        """Try other parameters, until the next `load`."""
        self.parameters[:] = parameters
        for tensor, piece in self._copied:
            tensor.copy_(piece)

    def gradient(self, loss: Tensor, keep_graph: bool = False) -> np.ndarray:
        """The loss's gradient, flat and in float32. Frozen and unused parameters get zeros."""
        gradients = torch.autograd.grad(
            loss, list(self._gradient_of), retain_graph=keep_graph, allow_unused=True
        )
        for piece, gradient in zip(self._gradient_of.values(), gradients, strict=True):
            if gradient is None:
                piece.zero_()
            else:
                piece.copy_(gradient)
        return self._gradient.to("cpu", copy=True).numpy()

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


@contextmanager
def _float32_by_default() -> Iterator[None]:
    """A simulator in the same process may have chosen another default."""
    before = torch.get_default_dtype()
    torch.set_default_dtype(torch.float32)
    try:
        yield
    finally:
        torch.set_default_dtype(before)


def _uses_bfloat16(problem: Problem, settings: NetworkSettings, placement: Placement) -> bool:
    if not placement.training or settings.code or not problem.traits(1).images:
        return False
    if settings.precision == "auto":
        return placement.device == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))
    return settings.precision == "bfloat16"
