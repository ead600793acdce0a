"""Reads a log in our own format: decodes its parts, and joins them."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np

from a3c.episodes.arrow import distinct_rows, release_memory
from a3c.episodes.format import Description, Leaf, observation_leaves
from a3c.episodes.limits import check_steps
from a3c.episodes.log import Header, Log
from a3c.episodes.manifest import ListedPart
from a3c.episodes.on_demand import Blocks, observations_from
from a3c.episodes.part_decoding import DecodedPart, decode_part, read_images
from a3c.errors import InputError
from a3c.storage import Location


def read_native(
    log: Location, description: Description, parts: Sequence[ListedPart], notes: Sequence[str]
) -> Log:
    header = description.header
    leaves = observation_leaves(header.observation_space)
    decoded = _decode_all(log, header, parts)
    left_out = sum(part.left_out for part in decoded)
    decoded = [part for part in decoded if part.arrays]
    if not decoded:
        raise InputError(
            f"{log} holds no fair sample: recording stopped before the first episodes had all "
            f"ended, so the {left_out:,} that did end are the short ones. Record for longer, or "
            "use a3c collect."
        )
    if left_out:
        notes = [
            *notes,
            f"{left_out:,} more episodes are stored and left out. They began so shortly before "
            "recording stopped that they would favour short ones.",
        ]

    def joined(name: str) -> Any:
        if name not in decoded[0].arrays:
            return None
        values = np.concatenate([part.arrays.pop(name) for part in decoded])
        release_memory()
        return values

    starts = np.concatenate([[0], np.cumsum(joined("lengths"))])
    distributions, distribution_of_row = _join_distributions(decoded)
    bounds = [0, *accumulate(size for part in decoded for size in part.group_sizes.values())]
    rows = [
        _images(decoded, x, x.column, bounds) if x.is_image else joined(x.column) for x in leaves
    ]
    finals = None
    if all(leaf.final_column in decoded[0].stored_columns for leaf in leaves):
        ended = np.searchsorted(starts[1:], bounds, side="right").tolist()
        finals = [
            _images(decoded, x, x.final_column, ended) if x.is_image else joined(x.final_column)
            for x in leaves
        ]
    return Log(
        source=str(log),
        header=header,
        starts=starts,
        observations=observations_from(header.observation_space, rows),
        actions=joined("action"),
        rewards=joined("reward"),
        final_observations=finals and observations_from(header.observation_space, finals),
        terminated=joined("terminated"),
        log_probabilities=joined("log_probability"),
        distributions=distributions,
        distribution_of_row=distribution_of_row,
        available=joined("available"),
        features=description.features,
        action_labels=description.action_labels,
        left_out=left_out,
        notes=tuple(notes),
    )


def _decode_all(log: Location, header: Header, parts: Sequence[ListedPart]) -> list[DecodedPart]:
    decoded: list[DecodedPart] = []
    steps = 0
    # A bucket answers slowly but to many at once.
    pool = ThreadPoolExecutor(2 if log.is_local else 8)
    try:
        for part in pool.map(partial(decode_part, header=header), parts):
            steps += part.steps
            check_steps(str(log), steps)
            decoded.append(part)
            if odd := part.stored_columns ^ decoded[0].stored_columns:
                raise InputError(
                    f"Only one of {parts[0].file} and {part.file} has the column '{min(odd)}'. "
                    "The parts of a log must have the same columns."
                )
    finally:
        pool.shutdown(cancel_futures=True)
    return decoded


def _join_distributions(parts: list[DecodedPart]) -> tuple[np.ndarray | None, np.ndarray | None]:
    if "distributions" not in parts[0].arrays:
        return None, None
    tables = [part.arrays.pop("distributions") for part in parts]
    kinds, merged = distinct_rows(np.concatenate(tables))
    renumbered = np.split(merged, np.cumsum([len(table) for table in tables[:-1]], dtype=int))
    of_row = [
        numbers[part.arrays.pop("distribution_of_row")]
        for numbers, part in zip(renumbered, parts, strict=True)
    ]
    return kinds.copy(), np.concatenate(of_row)


def _images(parts: list[DecodedPart], leaf: Leaf, column: str, bounds: list[int]) -> Blocks:
    """A row group is fetched when it is needed. `bounds` counts the images before each."""
    groups = [(part.file, index) for part in parts for index in part.group_sizes]
    return Blocks([partial(read_images, *group, leaf, column) for group in groups], bounds)
