"""From the leaves of an observation to one row of features."""

import math
from collections.abc import Callable, Sequence
from contextlib import nullcontext

import numpy as np
import torch
from gymnasium import Space, spaces
from torch import Tensor, nn

from a3c.envs.spaces import assemble, choices, image_axes, leaves
from a3c.errors import InputError
from a3c.settings.network import NetworkSettings

EncoderFactory = Callable[[Space], nn.Module]

# (filters, kernel, stride)
CONVOLUTIONS = {
    "a3c": ((16, 8, 4), (32, 4, 2)),
    "nature": ((32, 8, 4), (64, 4, 2), (64, 3, 1)),
}
# Larger images are averaged down, or the first dense layer would dwarf the network.
_LARGEST_SIDE = 128
_MOST_ONE_HOT = 1000


class OneHot(nn.Module):
    offsets: Tensor

    def __init__(self, space: Space, for_heads: bool = False) -> None:
        super().__init__()
        sizes, starts = choices(space)
        self._width, self._for_heads = int(sizes.sum()), for_heads
        self.register_buffer("offsets", torch.tensor(np.cumsum(sizes) - sizes - starts))

    def forward(self, batch: Tensor) -> Tensor:
        return _ones_at(self._slots(batch), self._width, self._for_heads)

    def _slots(self, batch: Tensor) -> Tensor:
        return batch.reshape(-1, len(self.offsets)).long() + self.offsets


class Embedded(OneHot):
    """A learned vector for each value. Unlike one-hot, a look-up costs the same for any number."""

    def __init__(self, space: Space, features: int) -> None:
        super().__init__(space)
        self.vectors = nn.Parameter(0.1 * torch.randn(self._width, features))

    def forward(self, batch: Tensor) -> Tensor:
        return nn.functional.embedding(self._slots(batch), self.vectors).flatten(1)


class Table(nn.Module):
    """One feature for each combination of the discrete leaves' values."""

    starts: Tensor
    strides: Tensor

    def __init__(self, space: Space) -> None:
        super().__init__()
        sizes, starts = np.hstack([choices(leaf) for _, leaf in leaves(space)])
        self._states = int(sizes.prod())
        self.register_buffer("starts", torch.tensor(starts))
        self.register_buffer("strides", torch.tensor(np.cumprod(sizes) // sizes))

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        values = torch.cat([leaf.reshape(leaf.shape[0], -1).long() for leaf in observations], 1)
        slots = ((values - self.starts) * self.strides).sum(1, keepdim=True)
        return _ones_at(slots, self._states, for_heads=True)


def _ones_at(slots: Tensor, width: int, for_heads: bool) -> Tensor:
    """Wide rows that go straight to the heads are sparse, and cost the same for any width."""
    rows, device = slots.shape[0], slots.device
    if not for_heads or width <= _MOST_ONE_HOT or torch.compiler.is_exporting():
        return torch.zeros(rows, width, device=device, dtype=torch.float32).scatter(1, slots, 1.0)
    row_of = torch.arange(rows, device=device).repeat_interleave(slots.shape[1])
    places = torch.stack([row_of, slots.flatten()])
    ones = torch.ones_like(row_of, dtype=torch.float32)
    return torch.sparse_coo_tensor(
        places, ones, (rows, width), is_coalesced=True, check_invariants=True
    )


class Flat(nn.Module):
    def __init__(self, space: Space) -> None:
        super().__init__()
        self._width = math.prod(space.shape or ())

    def forward(self, batch: Tensor) -> Tensor:
        return (batch if batch.dim() == 2 else batch.reshape(-1, self._width)).float()


class Convolutions(nn.Module):
    def __init__(self, space: Space, kind: str) -> None:
        super().__init__()
        shape, axes = space.shape, image_axes(space)
        assert shape is not None
        assert axes is not None
        sides = [shape[axis] for axis in axes]
        channels = math.prod(shape) // math.prod(sides)
        self._order = [0, *(1 + axis for axis in range(len(shape)) if axis not in axes)]
        self._order += [1 + axis for axis in axes]
        self._image_shape = (-1, channels, *sides)
        shrink = [math.ceil(side / _LARGEST_SIDE) for side in sides]
        self.layers = nn.Sequential(*([nn.AvgPool2d((*shrink,))] if max(shrink) > 1 else []))  # type: ignore[arg-type]
        for filters, kernel, stride in CONVOLUTIONS[kind]:
            self.layers.append(initialised(nn.Conv2d(channels, filters, kernel, stride)))
            self.layers.append(nn.ReLU(inplace=True))
            channels = filters

    def forward(self, batch: Tensor) -> Tensor:
        images = batch.permute(self._order).reshape(self._image_shape)
        images = images.to(next(self.parameters()).dtype)
        if not torch.compiler.is_exporting():
            images = images.contiguous(memory_format=torch.channels_last)
        return self.layers(images).permute(0, 2, 3, 1).flatten(1)


class BuiltInEncoder(nn.Module):
    """Encodes each leaf by its kind, and joins the results."""

    def __init__(self, space: Space, settings: NetworkSettings) -> None:
        super().__init__()
        self.parts = nn.ModuleList(_encoder_of(leaf, settings) for _, leaf in leaves(space))
        self._only = self.parts[0].forward if len(self.parts) == 1 else None

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        if self._only:
            return self._only(observations[0])
        parts = [part(leaf) for part, leaf in zip(self.parts, observations, strict=True)]
        if any(part.is_sparse for part in parts):
            parts = [part.to_sparse() for part in parts]
        return torch.cat(parts, 1)


class UserEncoder(nn.Module):
    """Hands the user's module a batch in the shape of the observation space."""

    def __init__(self, space: Space, factory: EncoderFactory) -> None:
        super().__init__()
        self._space = space
        self._real = [isinstance(leaf, spaces.Box) for _, leaf in leaves(space)]
        self.module = factory(space)
        if not isinstance(self.module, nn.Module):
            raise InputError(f"Your network is a {type(self.module).__name__}, not a torch module.")
        self._recurrent = any(isinstance(part, nn.RNNBase) for part in self.module.modules())

    def forward(self, observations: Sequence[Tensor]) -> Tensor:
        typed = (
            leaf.float() if real else leaf.long()
            for leaf, real in zip(observations, self._real, strict=True)
        )
        # cuDNN's recurrent layers have no gradient in eval mode, and no second derivative.
        without_cudnn = self._recurrent and observations[0].is_cuda
        with torch.backends.cudnn.flags(enabled=False) if without_cudnn else nullcontext():
            # A copy, in case it is a view of weights that will change.
            return self.module(assemble(self._space, typed)).flatten(1).clone()


def _encoder_of(space: Space, settings: NetworkSettings) -> nn.Module:
    if image_axes(space):
        return Convolutions(space, settings.convolutions)
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return Flat(space)
    if settings.is_neural and settings.embedding and choices(space)[0].mean() > _MOST_ONE_HOT:
        return Embedded(space, settings.embedding)
    return OneHot(space, for_heads=not settings.is_neural)


def initialised(layer: nn.Linear | nn.Conv2d, gain: float = 2**0.5) -> nn.Linear | nn.Conv2d:
    nn.init.orthogonal_(layer.weight, gain)
    if layer.bias is not None:
        # Above zero, so that ReLUs pass a gradient even if the observation never varies.
        nn.init.constant_(layer.bias, 0.01)
    return layer
