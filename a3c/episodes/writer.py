"""Stores a log that is in memory."""

import zlib
from collections.abc import Sequence
from itertools import pairwise
from typing import Any

import numpy as np

from a3c.envs.spaces import Path, leaves, pick
from a3c.episodes.format import Description, Leaf, dtype_of, observation_leaves, write_description
from a3c.episodes.frames import Film, group_rows
from a3c.episodes.log import Log
from a3c.episodes.manifest import Manifest, manifest_name, part_name
from a3c.episodes.part_encoding import Part, encode_part
from a3c.errors import InputError
from a3c.storage import Location

_PART_BYTES = 32 << 20


def write_log(location: Location | str, log: Log) -> None:
    folder = Location.of(location)
    if not folder.is_empty():
        raise InputError(f"{folder} is in use, and nothing is overwritten. Choose another folder.")
    tables = [x for x in (log.actions, log.distributions, log.available) if x is not None]
    row_bytes = 64 + sum(table[0].nbytes for table in tables)
    row_bytes += sum(leaf.nbytes for leaf in observation_leaves(log.header.observation_space))
    part_of_episode = log.starts[:-1] // max(1, _PART_BYTES // row_bytes)
    firsts = np.unique(part_of_episode, return_index=True)[1].tolist()
    write_description(folder, Description(log.header, log.features, log.action_labels))
    manifest = Manifest()
    for number, (first, stop) in enumerate(pairwise([*firsts, log.episodes])):
        data = encode_part(_part(log, first, stop))
        (folder / part_name("0", number)).write(data)
        manifest.checksums.append(zlib.crc32(data))
    (folder / manifest_name("0")).write(manifest.encode())


def _part(log: Log, first: int, stop: int) -> Part:
    starts = log.starts[first : stop + 1]
    span = slice(starts[0], starts[-1])
    part = Part(first, np.diff(starts).astype(np.int32), {}, {}, {})
    space = log.header.observation_space
    all_leaves = observation_leaves(space)
    for leaf, (path, _) in zip(all_leaves, leaves(space), strict=True):
        values = _leaf_values(log.observations, span, leaf, path)
        finals = None
        if log.final_observations is not None:
            finals = _leaf_values(log.final_observations, slice(first, stop), leaf, path)
        if leaf.is_image:
            part.films[leaf] = [Film(leaf, group_rows(all_leaves)) for _ in part.lengths]
            for episode, images in enumerate(np.split(values, starts[1:-1] - starts[0])):
                part.films[leaf][episode].extend(images)
                if finals is not None:
                    part.films[leaf][episode].end(finals[episode])
        else:
            part.rows[leaf.column] = values
            if finals is not None:
                part.finals[leaf.final_column] = finals

    part.rows["action"] = log.actions[span].astype(dtype_of(log.header.action_space))
    part.rows["reward"] = log.rewards[span]
    if log.terminated is not None:
        last_rows = starts[1:] - starts[0] - 1
        terminated = log.terminated[first:stop]
        for name, flags in (("terminated", terminated), ("truncated", ~terminated)):
            part.rows[name] = np.zeros(last_rows[-1] + 1, bool)
            part.rows[name][last_rows] = flags
    if log.log_probabilities is not None:
        part.rows["log_probability"] = log.log_probabilities[span]
    if log.distributions is not None and log.distribution_of_row is not None:
        part.rows["distribution"] = log.distributions[log.distribution_of_row[span]]
    if log.available is not None:
        part.rows["available"] = log.available[span]
    return part


def _leaf_values(
    observations: np.ndarray | Sequence[Any], span: slice, leaf: Leaf, path: Path
) -> np.ndarray:
    values = [pick(one, path) for one in observations[span]] if path else observations[span]
    return np.asarray(values, leaf.dtype)
