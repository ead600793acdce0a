"""The replay buffer of every algorithm that keeps experience."""

import numpy as np

from a3c.algorithms.contract import Segment
from a3c.algorithms.replay_columns import columns_of, require_room
from a3c.algorithms.rollout import Rollout
from a3c.envs.problem import Problem
from a3c.maths.sum_tree import SumTree
from a3c.settings.algorithms.experience import ExperienceSettings

# Added to each error, so that no step is shut out for good.
_LEAST_ERROR = 1e-4


class ReplayBuffer:
    """A ring of rows, numbered from the first that it was ever given.

    Each environment's steps in a rollout are consecutive rows. After the last of them, and after
    an episode's last, comes a row that is not `valid` and holds only the final observation. So
    the next row is always a step's true successor, and a stretch ends as on a time limit.
    """

    def __init__(self, problem: Problem, settings: ExperienceSettings) -> None:
        require_room(problem, settings)
        self._size, self._settings = settings.replay_size, settings
        self._columns = {
            name: np.zeros((self._size, *shape), kind)
            for name, (shape, kind) in columns_of(problem, settings).items()
        }
        self._leaves = [name for name in self._columns if name.startswith("observation")]
        self._tree = SumTree(self._size) if settings.priority_exponent else None
        self.oldest = self.end = 0

    def add(self, rollout: Rollout) -> None:
        steps = len(rollout.valid)
        valid = np.zeros((steps + 1, rollout.valid.shape[1]), bool)
        valid[:-1] = rollout.valid
        after = np.roll(valid, 1, axis=0)
        copies, times = np.nonzero((valid | after).T)
        given = vars(rollout) | dict(zip(self._leaves, rollout.observations, strict=True))
        given |= {"valid": valid, "truncated": rollout.truncated | ~valid[1:]}
        if rollout.raw_rewards is not None:
            # They are normalised as they are replayed, so that old and new steps agree.
            given["rewards"] = rollout.raw_rewards
        # A last observation's row repeats the step before, which keeps it within its spaces.
        columns = {
            name: given[name][np.minimum(times, len(given[name]) - 1), copies]
            for name in self._columns
        }
        if self._tree:
            highest = self._tree.masses[: self.end].max(initial=0) or 1.0
            columns["priorities"] = highest * columns["valid"]
        self._write(columns)

    def sample(self, count: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The row numbers of steps, and weights (steps held × probability)^−β that undo a bias."""
        if self._tree:
            slots, chances = self._tree.draw(count, rng)
            held = np.count_nonzero(self._columns["valid"][: self.end])
            numbers = self.oldest + (slots - self.oldest) % self._size
            return numbers, (held * chances) ** -self._settings.importance_exponent
        numbers = np.empty(0, np.intp)
        while len(numbers) < count:
            drawn = rng.integers(self.oldest, self.end, count + count // 4)
            numbers = np.concatenate([numbers, drawn[self.take("valid", drawn)]])
        return numbers[:count], np.ones(count)

    def prioritise(self, numbers: np.ndarray, errors: np.ndarray) -> None:
        assert self._tree is not None
        masses = (errors + _LEAST_ERROR) ** self._settings.priority_exponent
        finite = np.isfinite(masses)
        self._tree.set(numbers[finite] % self._size, masses[finite])

    def take(self, column: str, numbers: np.ndarray) -> np.ndarray:
        return self._columns[column].take(numbers % self._size, axis=0)

    def observations(self, numbers: np.ndarray) -> list[np.ndarray]:
        return [self.take(name, numbers) for name in self._leaves]

    def available(self, numbers: np.ndarray) -> np.ndarray | None:
        return self.take("available", numbers) if "available" in self._columns else None

    def windows(self, numbers: np.ndarray, length: int) -> np.ndarray:
        """[length, B]: the rows from each of these on. The newest, never a step, fills the rest."""
        return np.minimum(numbers + np.arange(length)[:, None], self.end - 1)

    def sequences(self, numbers: np.ndarray, length: int) -> Rollout:
        """The `length` rows from each of these, side by side."""
        seen = self.windows(numbers, length + 1)
        steps, nothing = seen[:-1], np.zeros(seen.shape, bool)
        names = ("policies", "actions", "rewards", "terminated", "truncated", "valid")
        return Rollout(
            self.observations(seen),
            self.available(seen),
            first=nothing,
            memory=np.zeros((len(numbers), 0), np.float32),
            life_lost=nothing[:-1],
            has_signal=True,
            **{name: self.take(name, steps) for name in names},  # type: ignore[arg-type]
        )

    def segment(self, first: int) -> Segment:
        first = min(max(first, self.oldest), self.end)
        numbers = np.arange(first, self.end)
        columns = {name: self.take(name, numbers) for name in self._columns}
        if self._tree:
            columns["priorities"] = self._tree.masses[numbers % self._size]
        return Segment(first, self.end, self.oldest, columns)

    def restore(self, segment: Segment) -> None:
        held = np.arange(self.oldest, self.end) % self._size
        self._columns["valid"][held] = False
        if self._tree:
            self._tree.set(held, 0.0)
        self.oldest = self.end = segment.first if segment.columns else segment.end
        if segment.columns:
            self._write(segment.columns)

    def _write(self, columns: dict[str, np.ndarray]) -> None:
        first, self.end = self.end, self.end + len(columns["valid"])
        self.oldest = max(self.oldest, self.end - self._size)
        skipped = max(0, self.oldest - first)
        slots = np.arange(first + skipped, self.end) % self._size
        for name, column in self._columns.items():
            column[slots] = columns[name][skipped:]
        if self._tree:
            self._tree.set(slots, columns["priorities"][skipped:])
