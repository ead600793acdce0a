"""Turns the steps of a vector environment into parts of a log."""

import time
import zlib
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from a3c.episodes.format import (
    HEADER_FILE,
    Description,
    dtype_of,
    observation_leaves,
    read_description,
    write_description,
)
from a3c.episodes.frames import Reel, group_rows
from a3c.episodes.log import Header
from a3c.episodes.manifest import CLOCK_COLUMN, Manifest, manifest_name, part_name
from a3c.episodes.part_encoding import Part, encode_part
from a3c.episodes.steps import Steps
from a3c.errors import InputError
from a3c.storage import Location, Outbox

PART_SECONDS = 20.0
PART_BYTES = 8 << 20
IMAGE_PART_BYTES = 64 << 20
# An environment that never ends an episode would otherwise fill the memory.
MAX_UNFINISHED_BYTES = 1 << 30

Columns = dict[str, np.ndarray]


def create_log(log: Location, header: Header) -> None:
    """Start a log. If there is one, weaken its header to what holds for old and new episodes."""
    if (log / HEADER_FILE).exists():
        old = read_description(log).header
        if (old.observation_space, old.action_space) != (
            header.observation_space,
            header.action_space,
        ):
            raise InputError(f"{log} holds episodes with other spaces. Choose another folder.")
        header = replace(
            header,
            behaviour=header.behaviour if header.behaviour == old.behaviour else "changing",
            min_probability=min(old.min_probability or 0, header.min_probability or 0) or None,
            horizon=max(old.horizon, header.horizon) if old.horizon and header.horizon else None,
        )
    write_description(log, Description(header))


class Recorder:
    """One worker's writer. Only whole episodes are stored.

    With a `limit` it records the episodes that start first, however long they take: the first to
    finish would be the short ones.
    """

    def __init__(
        self, log: Location, header: Header, writer: str, limit: int | None = None
    ) -> None:
        self.episodes = 0
        self.steps = 0
        self._log, self._writer, self._limit = log, writer, limit
        self._leaves = observation_leaves(header.observation_space)
        self._action_dtype = dtype_of(header.action_space)
        self._reels = {
            leaf: Reel(leaf, group_rows(self._leaves)) for leaf in self._leaves if leaf.is_image
        }
        self._outbox = Outbox()
        self._rows: list[Columns] = []
        self._finals: list[Columns] = []
        self._new_bytes = self._unfinished_bytes = 0
        self._stored_episodes = self._started = 0
        self._checksums: list[int] = []
        # Steps of the vector environment: those added, and those of a rollout that is under way.
        self._clock = self._awaited = 0
        self._stored_at = time.monotonic()
        # By environment, once their number is known.
        self._unfinished_steps = self._episode_number = np.zeros(1, np.int64)
        self._between_episodes = np.ones(1, bool)

    @property
    def full(self) -> bool:
        return self._limit is not None and self.episodes >= self._limit

    @property
    def running(self) -> int:
        """The steps so far of the oldest episode that has not ended."""
        return int(self._unfinished_steps.max()) + self._awaited

    def counting(self, keep_going: Callable[[], bool]) -> Callable[[], bool]:
        """Wraps what a rollout asks before each step, if it lasts until its episodes end.

        A long one is the likeliest never to be added, so the manifest must know of it.
        """

        def count_and_ask() -> bool:
            self._awaited += 1
            if time.monotonic() - self._stored_at >= PART_SECONDS:
                self._cut()
            return keep_going()

        return count_and_ask

    def add(self, steps: Steps) -> None:
        valid = steps.valid if self._limit is None else self._within_limit(steps, self._limit)
        ended = (steps.terminated | steps.truncated) & valid
        self._count(valid, ended)
        self._keep(steps, valid, ended)
        self._clock, self._awaited = self._clock + len(valid), 0
        if (
            # Each cut copies the unfinished rows, so cuts grow rarer as long episodes grow.
            self._new_bytes >= max(PART_BYTES, self._unfinished_bytes // 4)
            or sum(reel.finished_bytes for reel in self._reels.values()) >= IMAGE_PART_BYTES
            or time.monotonic() - self._stored_at >= PART_SECONDS
        ):
            self._cut()

    def flush(self) -> None:
        """Store all finished episodes, and wait until they are safe."""
        self._cut()
        self._outbox.drain()

    def close(self) -> None:
        self.flush()
        for reel in self._reels.values():
            reel.discard()

    def _within_limit(self, steps: Steps, limit: int) -> np.ndarray:
        """The valid steps of the first `limit` episodes to start."""
        between = steps.terminated | steps.truncated | ~steps.valid
        before = np.broadcast_to(self._between_episodes, between.shape[1])
        starts = steps.valid & np.vstack([before, between[:-1]])
        numbers = np.where(starts, self._started + np.cumsum(starts).reshape(starts.shape), 0)
        numbers = np.maximum(np.maximum.accumulate(numbers), self._episode_number)
        self._started += int(np.count_nonzero(starts))
        self._between_episodes, self._episode_number = between[-1], numbers[-1]
        return steps.valid & (numbers <= limit)

    def _count(self, valid: np.ndarray, ended: np.ndarray) -> None:
        so_far = np.cumsum(valid, axis=0) + self._unfinished_steps
        finished = (so_far * ended).max(axis=0)
        self._unfinished_steps = so_far[-1] - finished
        self.episodes += int(np.count_nonzero(ended))
        self.steps += int(finished.sum())

    def _keep(self, steps: Steps, valid: np.ndarray, ended: np.ndarray) -> None:
        # Rows stay in the order of time until a part is cut; `environment` then sorts them.
        environment = np.where(valid, np.arange(valid.shape[1], dtype=np.int16), np.int16(-1))
        finals = {
            "environment": environment[ended],
            CLOCK_COLUMN: np.nonzero(ended)[0] + (self._clock + 1),
        }
        rows = {"environment": environment}
        for leaf, observations in zip(self._leaves, steps.observations, strict=True):
            if leaf.is_image:
                self._reels[leaf].add(observations, valid, ended)
            else:
                rows[leaf.column] = observations[:-1].astype(leaf.dtype)
                finals[leaf.final_column] = observations[1:][ended].astype(leaf.dtype)
        rows |= {
            "action": steps.actions.astype(self._action_dtype),
            "reward": steps.rewards.astype(np.float64),
            "terminated": steps.terminated.astype(bool),
            "truncated": steps.truncated.astype(bool),
            "log_probability": steps.log_probabilities.astype(np.float64),
            "weight_version": np.full(valid.shape, steps.weight_version, np.int64),
        }
        if steps.distributions is not None:
            rows["distribution"] = steps.distributions.astype(np.float64)
        if steps.available is not None:
            rows["available"] = steps.available.astype(bool)
        self._rows.append({name: x.reshape(-1, *x.shape[2:]) for name, x in rows.items()})
        self._finals.append(finals)
        # Each small array also costs about 200 bytes of its own.
        self._new_bytes += sum(values.nbytes + 200 for values in rows.values())

    def _cut(self) -> None:
        self._new_bytes, self._stored_at = 0, time.monotonic()
        added = bool(self._finals)
        if added:
            self._store_finished()
        # Also when no episode has ended: that is when the other writers' are least fair.
        if added or self._awaited:
            self._put(Manifest(self._checksums, self._clock + self._awaited, self.running))
        if added and self._unfinished_bytes > MAX_UNFINISHED_BYTES:
            raise InputError(
                f"An episode has lasted {self.running:,} steps, too long to record. "
                "Give it a time limit: --set env.max_episode_steps=N."
            )

    def _put(self, manifest: Manifest) -> None:
        self._outbox.put(self._log / manifest_name(self._writer), manifest.encode())

    def _store_finished(self) -> None:
        rows, finals = _join(self._rows), _join(self._finals)
        environment = rows["environment"]
        order = np.argsort(environment, kind="stable")[np.count_nonzero(environment < 0) :]
        kept = np.bincount(environment[order], minlength=len(self._unfinished_steps))
        spans = np.column_stack([kept - self._unfinished_steps, self._unfinished_steps])
        finished = np.repeat(np.tile([True, False], len(kept)), spans.ravel())
        self._rows, self._finals = [_take(rows, order[~finished])], []
        if self.episodes > self._stored_episodes:
            finals = _take(finals, np.argsort(finals.pop("environment"), kind="stable"))
            del rows["environment"]
            self._store(_take(rows, order[finished]), finals)
        self._unfinished_bytes = sum(values.nbytes for values in self._rows[0].values())

    def _store(self, rows: Columns, finals: Columns) -> None:
        ends = np.flatnonzero(rows["terminated"] | rows["truncated"])
        lengths = np.diff(ends, prepend=-1).astype(np.int32)
        films = {leaf: reel.take_finished() for leaf, reel in self._reels.items()}
        part = Part(self._stored_episodes, lengths, rows, finals, films)
        if not self._checksums:
            self._put(Manifest())  # so that no part is ever without one
        data = encode_part(part)
        self._outbox.put(self._log / part_name(self._writer, len(self._checksums)), data)
        self._checksums.append(zlib.crc32(data))
        self._stored_episodes = self.episodes


def _join(chunks: list[Columns]) -> Columns:
    return {name: np.concatenate([chunk[name] for chunk in chunks]) for name in chunks[0]}


def _take(columns: Columns, rows: np.ndarray) -> Columns:
    return {name: values.take(rows, axis=0) for name, values in columns.items()}
