"""A run's state as one safetensors file. Its JSON is in the header, so one write stores both."""

import json
import math
import zlib
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
import safetensors.numpy
from gymnasium import spaces

from a3c.algorithms.contract import Segment
from a3c.envs.spaces import is_image
from a3c.errors import InputError
from a3c.maths.moments import Extremes, Moments
from a3c.networks.weights import Layout, Statistics, Weights
from a3c.settings.run import RunSettings

FORMAT = 2


@dataclass
class Tally:
    """What the run has done, over all its calls."""

    steps: int = 0
    episodes: int = 0
    dropped_updates: int = 0  # not finite
    stale_updates: int = 0
    task_began: int = 0  # the step at which `resume` last changed the task
    recent_returns: list[float] = field(default_factory=list)
    recent_lengths: list[int] = field(default_factory=list)

    def has_spent(self, run: RunSettings) -> bool:
        return run.steps is not None and self.steps >= run.steps

    def has_reached(self, run: RunSettings) -> bool:
        window = run.return_window
        if run.target_return is None or len(self.recent_returns) < window:
            return False
        return sum(self.recent_returns[-window:]) / window >= run.target_return


@dataclass(frozen=True)
class Checkpoint:
    layout: Layout
    weights: Weights
    optimiser: np.ndarray  # [2, parameters]
    tally: Tally
    # The mean return by which this checkpoint was ranked, if it was.
    score: float | None = None
    # A central learner's own arrays, and its replay buffer.
    carried: dict[str, np.ndarray] = field(default_factory=dict)
    replay: Segment | None = None
    # SOAP's, in which `optimiser` is then expressed.
    eigenbases: dict[str, np.ndarray] = field(default_factory=dict)

    def release_rows(self) -> None:
        """Once a learner has its own copy of the replay buffer, which may fill much of memory."""
        if self.replay:
            self.replay.columns.clear()


class DamagedCheckpoint(InputError):
    pass


def encode(checkpoint: Checkpoint) -> bytes:
    weights = checkpoint.weights
    ends = np.cumsum([math.prod(shape) for shape in checkpoint.layout.values()])
    pieces = np.split(weights.parameters, ends[:-1])
    tensors = {"optimiser": checkpoint.optimiser}
    for (name, shape), piece in zip(checkpoint.layout.items(), pieces, strict=True):
        tensors[f"parameters/{name}"] = piece.reshape(shape)
    for name, moments in weights.statistics.items():
        for part, values in moments._asdict().items():
            tensors[f"statistics/{name}/{part}"] = np.array(values, np.float64, order="C")
    replay = checkpoint.replay
    tensors |= with_prefix(checkpoint.eigenbases, "eigenbases/")
    tensors |= with_prefix(checkpoint.carried, "carried/")
    tensors |= with_prefix(replay.columns if replay else {}, "replay/")
    described = {
        "format": FORMAT,
        "parameters": list(checkpoint.layout),
        "statistics": list(weights.statistics),
        "updates": weights.version,
        "tally": asdict(checkpoint.tally),
        "score": checkpoint.score,
        "replay": replay and replay[:3],
        "crc32": checksum(tensors),
    }
    return safetensors.numpy.save(tensors, {"a3c": json.dumps(described)})


def decode(data: bytes, name: str) -> Checkpoint:
    try:
        tensors = safetensors.numpy.load(data)
        described = metadata_of(data)
        if described["format"] <= FORMAT:
            return _assemble(tensors, described)
    except (safetensors.SafetensorError, ValueError, KeyError, TypeError) as error:
        raise DamagedCheckpoint(f"The checkpoint {name} is damaged ({error}).") from None
    raise InputError(f"{name} was written by a newer a3c. Upgrade a3c to open it.")


def _assemble(tensors: dict[str, np.ndarray], described: dict) -> Checkpoint:
    if checksum(tensors) != described["crc32"]:
        raise ValueError("its checksum does not match")
    named = {name: tensors[f"parameters/{name}"] for name in described["parameters"]}
    statistics: Statistics = {}
    for name in described["statistics"]:
        parts = under(tensors, f"statistics/{name}/")
        if "low" in parts:
            statistics[name] = Extremes(**parts)
            continue
        statistics[name] = Moments(float(parts["samples"]), parts["mean"], parts["variance"])
        if described["format"] == 1 and name.startswith("observation."):
            statistics[name] = _with_floor_of_format_1(statistics[name])
    flat = np.concatenate([values.ravel() for values in named.values()])
    span = described.get("replay")
    return Checkpoint(
        {name: values.shape for name, values in named.items()},
        Weights(flat, statistics, described["updates"]),
        tensors["optimiser"],
        Tally(**described["tally"]),
        described["score"],
        under(tensors, "carried/"),
        Segment(span[0], span[1], span[2], under(tensors, "replay/")) if span else None,
        under(tensors, "eigenbases/"),
    )


def _with_floor_of_format_1(moments: Moments) -> Moments:
    """Those weights learned from observations that were divided by no less than this floor."""
    mean, variance = moments.mean, moments.variance
    if is_image(spaces.Box(0, 1, mean.shape)):
        floor = 1e-4 * np.mean(mean**2) + 1e-12
        return moments._replace(variance=variance + max(0, floor - variance.mean()))
    return moments._replace(variance=np.asarray(variance + (1e-5 * mean) ** 2 + 1e-16))


def metadata_of(data: bytes) -> Any:
    header = json.loads(data[8 : 8 + int.from_bytes(data[:8], "little")])
    return json.loads(header["__metadata__"]["a3c"])


def checksum(tensors: dict[str, np.ndarray]) -> int:
    crc = 0
    for name in sorted(tensors):
        crc = zlib.crc32(np.ascontiguousarray(tensors[name]).data, crc)
    return crc


def with_prefix(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {prefix + name: values for name, values in arrays.items()}


def under(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(prefix): values
        for name, values in arrays.items()
        if name.startswith(prefix)
    }
