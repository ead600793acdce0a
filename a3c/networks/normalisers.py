"""Centring and scaling of Box observations, by statistics that all workers share."""

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from a3c.maths.moments import Moments, moments_of

# Far below any variance that is real. It keeps the scale of a constant finite in float32.
_TINY = 1e-70


class VectorNormaliser(nn.Module):
    """Gives each feature mean 0 and deviation 1."""

    mean: Tensor
    scale: Tensor
    _LIMIT = 10.0

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        exact = _exact_type(space)
        self._rounding = torch.finfo(exact).eps
        self.register_buffer("mean", torch.zeros(space.shape, dtype=exact))
        self.register_buffer("scale", torch.ones(space.shape, dtype=exact))

    def forward(self, batch: Tensor) -> Tensor:
        mean = self.mean
        centred = batch.to(mean.dtype) - mean
        return centred.mul_(self.scale).float().clamp_(-self._LIMIT, self._LIMIT)

    def measure(self, observations: np.ndarray, valid: np.ndarray) -> Moments | None:
        """The statistics that a rollout, [T, N, …], adds."""
        return moments_of(observations[valid])

    def load(self, moments: Moments | None) -> None:
        moments = moments or Moments(0, np.zeros(()), np.ones(()))
        # Only rounding errors are left unamplified, so neither unit nor offset matters.
        variance = moments.variance + (self._rounding * moments.mean) ** 2 + _TINY
        self.mean.copy_(torch.tensor(moments.mean))
        self.scale.copy_(torch.tensor(variance**-0.5))


class ImageNormaliser(nn.Module):
    """Subtracts the mean frame and divides by one overall deviation: what moves stands out."""

    mean: Tensor
    scale: Tensor
    # Past this many frames the statistics are settled, and cost nothing more.
    _ENOUGH = 10_000
    # Far above a vector's, since a few moving pixels stand far out of a still frame.
    _LIMIT = 1000.0

    def __init__(self, space: spaces.Box) -> None:
        super().__init__()
        self.takes_bytes = space.dtype == np.uint8
        self._samples = 0.0
        self.register_buffer("mean", torch.zeros(space.shape, dtype=_exact_type(space)))
        self.register_buffer("scale", torch.ones(()))
        spread = 255.0 if self.takes_bytes else 1.0
        self._before_any_frame = Moments(0, np.zeros(()), np.array(spread**2))
        self.load(None)

    def forward(self, batch: Tensor) -> Tensor:
        scaled = batch.to(self.mean.dtype, copy=True).sub_(self.mean).mul_(self.scale)
        return scaled if self.takes_bytes else scaled.float().clamp_(-self._LIMIT, self._LIMIT)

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
        # bfloat16 holds bytes exactly, so with a whole mean both precisions see the same input.
        mean = np.rint(moments.mean) if self.takes_bytes else moments.mean
        # The first frames hardly differ, and without a floor would blow up all later ones.
        floor = 5.0**2 if self.takes_bytes else 1e-4 * np.var(mean) + _TINY
        self.mean.copy_(torch.tensor(mean))
        self.scale.fill_(float(max(moments.variance.mean(), floor)) ** -0.5)


def _exact_type(space: spaces.Box) -> torch.dtype:
    """The type in which the mean is subtracted. float32 would round a timestamp's changes away."""
    return torch.float32 if np.can_cast(space.dtype, np.float32) else torch.float64
