"""SOAP (Vyas et al., 2024): Adam in the eigenbasis of each matrix's gradient statistics.

For a matrix with gradient G, the bases are the eigenvectors of the running means of GGᵀ and GᵀG.
Adam's averages are kept in those bases. Vectors, such as biases, get plain Adam.
"""

import math
from collections.abc import Callable, Iterator, Mapping

import numpy as np

# A longer side keeps its axes, since an eigendecomposition costs the cube of its length.
LONGEST_SIDE = 256
# A larger matrix, such as the embedding of many states, gets plain Adam.
LARGEST_MATRIX = 200_000
_REFRESH_UPDATES = 10


class Eigenbases:
    def __init__(self, shapes: Mapping[str, tuple[int, ...]], state: dict[str, np.ndarray]) -> None:
        """`shapes` divide a flat array. `state` is filled if it is empty, and changed in place."""
        self._matrices: list[tuple[slice, tuple[int, int], list[np.ndarray | None]]] = []
        end = 0
        for name, shape in shapes.items():
            start, end = end, end + math.prod(shape)
            if len(shape) < 2 or not 0 < end - start <= LARGEST_MATRIX:
                continue
            sides = (shape[0], math.prod(shape[1:]))
            # For each side, its statistic and its basis. The first bases are the plain axes.
            held = [
                state.setdefault(f"{name}/{axis}", np.array([0 * np.eye(n), np.eye(n)], np.float32))
                if 1 < n <= LONGEST_SIDE
                else None
                for axis, n in enumerate(sides)
            ]
            self._matrices.append((slice(start, end), sides, held))

    def rotate(self, gradient: np.ndarray, decay: float) -> None:
        """Add a flat gradient to the statistics, and turn it into the bases, in place."""
        for matrix, (statistic, basis) in self._sides(gradient):
            statistic *= decay
            statistic += matrix @ matrix.T
            matrix[:] = basis.T @ matrix

    def rotate_back(self, step: np.ndarray) -> None:
        for matrix, (_, basis) in self._sides(step):
            matrix[:] = basis @ matrix

    def refresh(self, averages: np.ndarray, count: int) -> None:
        """After update number `count`, renew the bases if due, and move Adam's averages along."""
        if count % _REFRESH_UPDATES == 0 or count in (1, 2, 4):
            self._move(averages, _eigenvectors)

    def reset(self, averages: np.ndarray) -> None:
        """Bring the averages back to the plain axes, for another optimiser to go on with."""
        self._move(averages, lambda statistic: np.eye(len(statistic)))

    def _move(self, averages: np.ndarray, basis_of: Callable[[np.ndarray], np.ndarray]) -> None:
        for (mean, (statistic, basis)), (square, _) in zip(
            self._sides(averages[0]), self._sides(averages[1]), strict=True
        ):
            renewed = basis_of(statistic)
            overlap = renewed.T @ basis
            mean[:], square[:], basis[:] = overlap @ mean, overlap**2 @ square, renewed

    def _sides(self, flat: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """A view of each matrix with the side that has a basis first, and that side's state."""
        for piece, sides, (left, right) in self._matrices:
            matrix = flat[piece].reshape(sides)
            if left is not None:
                yield matrix, left
            if right is not None:
                yield matrix.T, right


def _eigenvectors(statistic: np.ndarray) -> np.ndarray:
    # A dead unit's row decays into denormal numbers, on which CPUs are many times slower.
    statistic[np.abs(statistic) < 1e-30] = 0
    return np.linalg.eigh(statistic).eigenvectors
