"""Adam and RMSprop on flat arrays, in place.

They are in NumPy so that the parameter server starts without importing torch.
"""

import numpy as np

EPSILON = 1e-8
# Taking long arrays a piece at a time keeps the several passes over them in the CPU's cache.
_PIECE = 32_768


def adam_step(
    parameters: np.ndarray,
    gradient: np.ndarray,
    averages: np.ndarray,
    *,
    count: int,
    rate: float,
    betas: tuple[float, float],
    gradient_scale: float = 1.0,
) -> None:
    """Take step number `count`, from 1, along `gradient_scale * gradient`.

    parameters, gradient: [P]. averages: [2, P], of the gradient and of its square.
    With β₁ = 0 this is RMSprop, with Adam's correction for the average's start at zero.
    """
    first, second = betas
    correction = (1 - second**count) ** 0.5
    step_size = rate * correction / (1 - first**count)
    for start in range(0, len(parameters), _PIECE):
        piece = slice(start, start + _PIECE)
        mean, square = averages[:, piece]
        scratch = gradient[piece] * (gradient_scale * (1 - first))
        mean *= first
        mean += scratch
        scratch *= scratch
        scratch *= (1 - second) / (1 - first) ** 2
        square *= second
        square += scratch
        np.sqrt(square, out=scratch)
        scratch += EPSILON * correction
        np.divide(mean, scratch, out=scratch)
        scratch *= step_size
        parameters[piece] -= scratch
    if count % 64 == 0:
        # A dead unit's averages decay into denormal numbers, on which CPUs are many times slower.
        averages[np.abs(averages) < 1e-30] = 0
