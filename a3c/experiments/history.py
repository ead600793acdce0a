"""A run's learning curve, read back from its TensorBoard events."""

import struct
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from google.protobuf.message import DecodeError
from tensorboard.compat.proto.event_pb2 import Event, SessionLog

from a3c.errors import InputError
from a3c.storage import Location
from a3c.training.keeper import EVALUATION_TAG
from a3c.training.run_folder import RunFolder

# A record is its length, a checksum, the event, and another checksum.
_HEAD, _TAIL = struct.Struct("<Q4x"), 4
# Steps, seconds and mean return.
_Point = tuple[int, float, float | None]


@dataclass(frozen=True)
class History:
    """Points in the order of their steps. There are none until the first episodes have all ended.

    A run that ended before then has one point if its last checkpoint was evaluated.
    """

    steps: np.ndarray
    seconds: np.ndarray  # of training, over all calls of the run
    returns: np.ndarray
    reached_target: bool
    last_step: int = 0  # also of a run with no points


def read_history(run: RunFolder) -> History:
    points = np.array(_points(run.events), float).reshape(-1, 3)
    steps, seconds, returns = points[np.isfinite(points[:, 2])].T
    reached = len(returns) > 0 and _reached_target(run, returns[-1])
    return History(steps, seconds, returns, reached, int(points[:, 0].max(initial=0)))


def _points(folder: Location) -> list[_Point]:
    points: list[_Point] = []
    # The wall time at which the run would have begun, had it never paused.
    origin: float | None = None
    opened_at, evaluated = 0.0, (-1, 0.0)
    for event in _events(folder):
        if event.session_log.status == SessionLog.START:
            # A resumed run goes on from its checkpoint, and what came after that is void.
            points = [point for point in points if point[0] < event.step]
            origin, opened_at = None, event.wall_time
        mean_return = _scalar(event, "rollout/ep_rew_mean")
        if mean_return is None and _scalar(event, "time/fps") is None:
            if (score := _scalar(event, EVALUATION_TAG)) is not None:
                evaluated = (event.step, score)
            continue
        if origin is None:
            # Start-up lies between the file's beginning and the first step, so count backwards.
            steps, seconds, _ = points[-1] if points else (0, 0.0, None)
            rate = _scalar(event, "time/fps")
            origin = (
                event.wall_time - (event.step - steps) / rate if rate else opened_at
            ) - seconds
        points.append((event.step, event.wall_time - origin, mean_return))
    if points and evaluated[0] >= points[-1][0] and all(point[2] is None for point in points):
        points[-1] = (evaluated[0], points[-1][1], evaluated[1])
    return points


def _scalar(event: Event, tag: str) -> float | None:
    # From the end, where the returns are: looking at a value costs more than parsing it.
    for value in reversed(event.summary.value):
        if value.tag == tag:
            return value.simple_value
    return None


def _events(folder: Location) -> Iterator[Event]:
    for file in (folder / name for name in folder.names() if "tfevents" in name):
        records, start = file.read(), _HEAD.size
        while start <= len(records):
            end = start + _HEAD.unpack_from(records, start - _HEAD.size)[0]
            if end > len(records):
                break  # The run is writing this record, or was killed as it did.
            try:
                yield Event.FromString(records[start:end])
            except DecodeError:
                raise InputError(f"{file} is damaged. Restore it from a copy.") from None
            start = end + _TAIL + _HEAD.size


def _reached_target(run: RunFolder, final_return: float) -> bool:
    settings = run.settings.run
    # Events hold single precision.
    if settings.target_return is None or final_return < np.float32(settings.target_return):
        return False
    checkpoint = run.latest()
    return checkpoint is not None and len(checkpoint.tally.recent_returns) >= settings.return_window
