"""A Minari data set's observations: the parts that the user wants, as states where they can be."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from gymnasium import Space, spaces

from a3c.envs.spaces import LEAF_SPACES, Path, pick
from a3c.episodes.arrow import distinct_rows
from a3c.episodes.format import dtype_of
from a3c.episodes.limits import check_cells
from a3c.episodes.log import Feature
from a3c.episodes.on_demand import observations_from
from a3c.episodes.tables.observations import Observations
from a3c.errors import InputError, suggest

Parts = list[tuple[Path, Space]]


def chosen_parts(source: str, space: Space, wanted: str | None, steps: int) -> Parts:
    """`wanted` is what follows `--column observation=`."""
    parts = every = list(_parts(space))
    if wanted is not None:
        parts = []
        for name in filter(None, map(str.strip, wanted.split(","))):
            found = [x for x in every if f"{_name(x[0])}.".startswith(f"{name}.")]
            if not found:
                names = [_name(path) for path, _ in every]
                raise InputError(f"{source} has no observation '{name}'. {suggest(name, names)}")
            parts += found
    for path, part in parts:
        if not isinstance(part, LEAF_SPACES):
            rest = ",".join(_name(path) for path, x in parts if isinstance(x, LEAF_SPACES))
            raise InputError(
                f"{source}: '{_name(path)}' is an observation of type {type(part).__name__}, which "
                f"is not supported. Leave it out with --column observation={rest}"
            )
    width = sum(math.prod(part.shape or ()) for _, part in parts)
    check_cells(f"The observations of {source}", steps, width)
    return parts


def read_observations(
    space: Space, parts: Parts, episodes: Sequence[Any], by_name: bool
) -> Observations:
    """Parts that are chosen `by_name` are joined as the columns of a table are."""
    columns = [
        np.concatenate(
            [pick(episode, path)[:-1] for episode in episodes]
            + [pick(episode, path)[-1:] for episode in episodes]
        )
        .astype(dtype_of(part), copy=False)
        .reshape(-1, *part.shape or ())
        for path, part in parts
    ]
    names = [_name(path) for path, _ in parts]
    features: tuple[Feature, ...] = ()
    discrete = not any(isinstance(part, spaces.Box) for _, part in parts)
    if len(parts) == 1 and (by_name or discrete):
        space, features = parts[0][1], (Feature(names[0]),) if parts[0][0] else ()
    elif discrete:
        states, labels = _numbered(columns)
        space, columns = spaces.Discrete(len(labels)), [states]
        features = (Feature(",".join(names), labels),)
    elif by_name:
        dtype = np.result_type(np.float32, *(x for x in columns if x.dtype.kind == "f")).type
        columns = [_side_by_side(columns).astype(dtype, copy=False)]
        space = spaces.Box(-np.inf, np.inf, columns[0].shape[1:], dtype)
        features = tuple(map(Feature, names))
    rows, finals = (
        observations_from(space, [x[span] for x in columns])
        for span in (slice(-len(episodes)), slice(-len(episodes), None))
    )
    return Observations(space, rows, finals, features)


def _numbered(columns: list[np.ndarray]) -> tuple[np.ndarray, tuple[str, ...]]:
    """Each combination of values that occurs is a state, with a label such as "3,0"."""
    kinds, of_row = distinct_rows(_side_by_side(columns))
    ordered, numbers = np.unique(kinds, axis=0, return_inverse=True)
    labels = tuple(",".join(map(str, values)) for values in ordered.tolist())
    return numbers.reshape(-1).astype(np.int32)[of_row], labels


def _side_by_side(columns: list[np.ndarray]) -> np.ndarray:
    return np.hstack([values.reshape(len(values), -1) for values in columns])


def _parts(space: Space, path: Path = ()) -> Iterator[tuple[Path, Space]]:
    """As `leaves`, with the parts that are not supported too."""
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        yield path, space
        return
    for key, part in space.items() if isinstance(space, spaces.Dict) else enumerate(space):
        yield from _parts(part, (*path, key))


def _name(path: Path) -> str:
    return ".".join(map(str, path)) or "observation"
