"""Version 1 of the log format: its header file and its columns. See docs/log-format.md."""

import json
import math
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from a3c.envs.space_json import space_from_json, space_to_json
from a3c.envs.spaces import leaves
from a3c.episodes.log import Feature, Header
from a3c.errors import InputError
from a3c.storage import Location

VERSION = 1
HEADER_FILE = "a3c-log.json"
IMAGE_VALUES = 1024


@dataclass(frozen=True)
class Leaf:
    """One array-valued part of an observation, and its column."""

    column: str
    space: Space = field(compare=False)

    @property
    def final_column(self) -> str:
        return f"final_{self.column}"

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.space.shape or ())

    @property
    def dtype(self) -> np.dtype:
        return dtype_of(self.space)

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_image(self) -> bool:
        return len(self.shape) >= 2 and math.prod(self.shape) >= IMAGE_VALUES


@dataclass(frozen=True)
class Description:
    """What the header file holds."""

    header: Header
    features: tuple[Feature, ...] = ()
    action_labels: tuple[str, ...] | None = None


def observation_leaves(space: Space) -> list[Leaf]:
    return [Leaf(".".join(map(str, ("observation", *path))), part) for path, part in leaves(space)]


def dtype_of(space: Space) -> np.dtype:
    """The type in which a log holds the values of an array-valued space."""
    if isinstance(space, spaces.Discrete):
        return np.dtype(np.int32 if abs(int(space.start)) + int(space.n) < 2**31 else np.int64)
    return np.dtype(space.dtype)


def write_description(log: Location, description: Description) -> None:
    header = description.header
    stored = {
        "version": VERSION,
        **vars(header),
        "observation_space": space_to_json(header.observation_space),
        "action_space": space_to_json(header.action_space),
        "features": [asdict(feature) for feature in description.features],
        "action_labels": description.action_labels,
    }
    (log / HEADER_FILE).write(json.dumps(stored, indent=2, default=_plain).encode())


def read_description(log: Location) -> Description:
    file = log / HEADER_FILE
    text = file.read()
    try:
        stored = json.loads(text)
        if stored["version"] > VERSION:
            raise InputError(
                f"{log} is a log of version {stored['version']}, and this release reads up to "
                f"version {VERSION}. Upgrade a3c."
            )
        return _parse(stored)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AssertionError, RecursionError) as error:
        raise InputError(
            f"{file} is damaged ({type(error).__name__}: {error}). Restore it from a copy."
        ) from None


def _parse(stored: dict[str, Any]) -> Description:
    floor, horizon = stored.get("min_probability"), stored.get("horizon")
    header = Header(
        space_from_json(stored["observation_space"]),
        space_from_json(stored["action_space"]),
        behaviour=stored.get("behaviour", "unknown"),
        min_probability=None if floor is None else float(floor),
        environment=stored.get("environment"),
        environment_arguments=dict(stored.get("environment_arguments", {})),
        horizon=None if horizon is None else int(horizon),
        costs=stored.get("costs", False),
    )
    if header.behaviour not in ("fixed", "changing", "unknown"):
        raise ValueError("behaviour must be fixed, changing or unknown")
    if not isinstance(header.costs, bool):
        raise ValueError("costs must be true or false")
    if not 0 <= (header.min_probability or 0) <= 1 or (header.horizon or 0) < 0:
        raise ValueError("min_probability must be a probability, and horizon a number of steps")
    features = tuple(
        Feature(feature["column"], _labels(feature.get("labels")))
        for feature in stored.get("features") or ()
    )
    action_labels = _labels(stored.get("action_labels"))
    for space, labels in (
        (header.observation_space, features[0].labels if len(features) == 1 else None),
        (header.action_space, action_labels),
    ):
        if labels and isinstance(space, spaces.Discrete) and len(labels) != space.n:
            raise ValueError(f"it has {len(labels)} labels for {space}")
    return Description(header, features, action_labels)


def _labels(stored: list[str] | None) -> tuple[str, ...] | None:
    return None if stored is None else tuple(map(str, stored))


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else repr(value)
