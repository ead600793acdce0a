"""The log's own labels, turned into the values that a learner saw in replay."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import compress
from typing import Any

import numpy as np
from gymnasium import spaces

from a3c.envs.masks import as_flags, flat_mask
from a3c.envs.spaces import width
from a3c.errors import InputError, suggest
from a3c.offline.learners.parts import offered_options
from a3c.offline.logged.interface import Interface


def encode_observation(observation: Any, interface: Interface) -> Any:
    """Takes a label or a number, or for several columns a mapping by name or a list in order."""
    space, features = interface.observation_space, interface.features
    if not features and space == spaces.Discrete(1):
        return 0
    joins = isinstance(space, spaces.Discrete) and features and "," in features[0].column
    if joins and isinstance(observation, Mapping | tuple) and features[0].column not in observation:
        observation = _joined_label(observation, features[0].column.split(","))
    if features and hasattr(observation, "keys"):
        for feature in features:
            if feature.column not in observation:
                raise InputError(f"The observation has no '{feature.column}'.")
        cells = [observation[feature.column] for feature in features]
    else:
        cells = list(observation) if len(features) > 1 and np.ndim(observation) else [observation]
    if isinstance(space, spaces.Discrete):
        return _discrete(cells[0], space, features[0].labels if features else None, "observation")
    if not isinstance(space, spaces.Box):
        return observation
    if features and len(cells) != len(features):
        names = ", ".join(feature.column for feature in features)
        raise InputError(f"An observation has a value for each of: {names}.")
    for position, feature in enumerate(features):
        if feature.labels:
            slot = _position(cells[position], feature.labels, feature.column)
            cells[position] = np.arange(len(feature.labels)) == slot
    try:
        parts = [np.asarray(cell, space.dtype).ravel() for cell in cells]
        encoded = np.concatenate(parts).reshape(space.shape)
    except TypeError, ValueError:
        encoded = np.array(np.nan)
    if not np.isfinite(encoded).all():
        raise InputError(f"The observation {observation!r:.200} does not fit the log's, {space}.")
    return encoded


def _joined_label(observation: Mapping[str, Any] | tuple[Any, ...], names: list[str]) -> str:
    """A state that stands for several discrete parts has their values as its label, as in "3,0"."""
    parts = dict(_named_parts(observation))
    for name in names:
        if name not in parts:
            raise InputError(f"The observation has no '{name}'.")
    return ",".join(str(value) for name in names for value in (1 * np.ravel(parts[name])).tolist())


def _named_parts(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, part in value.items() if isinstance(value, Mapping) else enumerate(value):
        yield f"{prefix}{key}", part
        if isinstance(part, Mapping | tuple):
            yield from _named_parts(part, f"{prefix}{key}.")


def encode_action(action: Any, interface: Interface) -> Any:
    space = interface.action_space
    if isinstance(space, spaces.Discrete):
        return _discrete(action, space, interface.action_labels, "action")
    try:
        numbers = np.array(action, np.float64).reshape(space.shape or ())
    except TypeError, ValueError:
        numbers = np.array(np.nan)
    if np.isfinite(numbers).all():
        encoded = numbers.astype(space.dtype)
        # A log's continuous actions may lie beyond the bounds.
        if isinstance(space, spaces.Box) or (encoded in space and (encoded == numbers).all()):
            return encoded
    raise InputError(f"The action {action!r:.200} does not fit the log's, {space}.")


def encode_available(available: Any, interface: Interface) -> np.ndarray | None:
    """Takes the actions on offer, or a flag for each action."""
    if available is None:
        return None
    if not interface.actions:
        return _flags_of_parts(available, interface.action_space)
    if isinstance(available, Mapping):
        available = set(compress(available, as_flags([*available.values()])))
    if _are_flags(available, interface):
        mask = as_flags(available)
    else:
        offered = [encode_action(action, interface) for action in available]
        mask = np.isin(np.arange(interface.actions) + interface.first_action, offered)
    if not mask.any():
        raise InputError("No action is available. Offer at least one.")
    return mask


def _flags_of_parts(available: Any, space: spaces.Space) -> np.ndarray:
    if isinstance(space, spaces.Box):
        raise InputError("Continuous actions cannot be masked. Leave out `available`.")
    mask = flat_mask(available)
    if mask.shape != (width(space),) or not all(map(len, offered_options(space, mask))):
        raise InputError(
            f"`available` needs {width(space)} flags, one for each option of each part of the "
            "action, and must allow some option in every part."
        )
    return mask


def _are_flags(available: Any, interface: Interface) -> bool:
    values = np.asarray(available)
    if values.shape != (interface.actions,) or values.dtype.kind not in "biuf":
        return False
    if values.dtype in (bool, np.int8):
        return True
    names = {interface.action_label(action) for action in range(interface.actions)}
    if names == {"0", "1"} and sorted(values) == [0, 1]:
        raise InputError(
            f"available={values.tolist()} could be flags or actions. Give True and False, or the "
            "actions as a set."
        )
    return interface.actions > 1 and bool(np.isin(values, (0, 1)).all())


def _discrete(value: Any, space: spaces.Discrete, labels: Sequence[str] | None, role: str) -> int:
    if labels:
        return int(space.start) + _position(value, labels, role)
    if value not in range(space.start, space.start + space.n):
        last = space.start + space.n - 1
        raise InputError(
            f"The {role} is a whole number from {space.start} to {last}, not {value!r}."
        )
    return int(value)


def _position(label: Any, labels: Sequence[str], role: str) -> int:
    is_whole = isinstance(label, float) and label.is_integer()
    for text in (str(label), str(label).lower(), str(int(label)) if is_whole else None):
        if text in labels:
            return labels.index(text)
    raise InputError(f"The log has no {role} '{label}'. {suggest(str(label), labels)}")
