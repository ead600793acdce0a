"""Centring and scaling of Box observations, by statistics that all workers share."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from a3c.maths.moments import Moments, moments_of


class VectorNormaliser(nn.Module):
    """Gives each feature mean 0 and deviation 1."""

    mean: Tensor
    scale: Tensor
    _LIMIT = 10.0

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(space.shape))
        self.register_buffer("scale", torch.ones(space.shape))

    def forward(self, batch: Tensor) -> Tensor:
        return (batch.float() - self.mean).mul_(self.scale).clamp_(-self._LIMIT, self._LIMIT)

    def measure(self, observations: np.ndarray, valid: np.ndarray) -> Moments | None:
        """The statistics that a rollout, [T, N, …], adds."""
        return moments_of(observations[valid])

    def load(self, moments: Moments | None) -> None:
        moments = moments or Moments(0, np.zeros(()), np.ones(()))
        # The floor follows the feature's size, so that its unit does not matter.
        variance = moments.variance + (1e-5 * moments.mean) ** 2 + 1e-16
        self.mean.copy_(torch.tensor(moments.mean))
        self.scale.copy_(torch.tensor(variance**-0.5))


class ImageNormaliser(nn.Module):
    """Subtracts the mean frame and divides by one overall deviation: what moves stands out."""

    mean: Tensor
    scale: Tensor
    # Past this many frames the statistics are settled, and cost nothing more.
    _ENOUGH = 10_000

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self._whole_numbers = space.dtype.kind != "f"
        self._samples = 0.0
        self.register_buffer("mean", torch.zeros(space.shape))
        self.register_buffer("scale", torch.ones(()))
        spread = 255.0 if space.dtype == np.uint8 else 1.0
        self._before_any_frame = Moments(0, np.zeros(()), np.array(spread**2))
        self.load(None)

    def forward(self, batch: Tensor) -> Tensor:
        return batch.to(self.mean.dtype, copy=True).sub_(self.mean).mul_(self.scale)

    def measure(self, observations: np.ndarray, valid: np.ndarray) -> Moments | None:
        if self._samples >= self._ENOUGH:
            return None
        # Neighbouring frames are alike, so a few of them tell as much as all.
        times, copies = np.nonzero(valid)
        return moments_of(observations[times[-16:], copies[-16:]])

    def load(self, moments: Moments | None) -> None:
        moments = moments or self._before_any_frame
        if moments.samples == self._samples and moments.samples >= self._ENOUGH:
            return
        self._samples = moments.samples
        # bfloat16 holds whole pixel values exactly, so both precisions see the same input.
        mean = np.rint(moments.mean) if self._whole_numbers else moments.mean
        # The first frames hardly differ, and without a floor would blow up all later ones.
        floor = 5.0**2 if self._whole_numbers else 1e-4 * np.mean(mean**2) + 1e-12
        self.mean.copy_(torch.tensor(mean))
        self.scale.fill_(float(max(moments.variance.mean(), floor)) ** -0.5)
