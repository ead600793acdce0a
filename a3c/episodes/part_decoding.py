"""One Parquet file of our own format as arrays, with every rule of the format checked."""

import base64
import math
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from gymnasium import Space, spaces

from a3c.envs.spaces import choices, width
from a3c.episodes.arrow import contiguous, distinct_rows, is_list, to_arrow, to_numpy
from a3c.episodes.format import Leaf, dtype_of, observation_leaves
from a3c.episodes.frames import decode_images
from a3c.episodes.limits import check_steps
from a3c.episodes.log import Header
from a3c.episodes.manifest import CLOCK_COLUMN, LOST, ListedPart
from a3c.errors import InputError
from a3c.storage import Location

_COLUMNS = (
    *("step", "action", "reward", "terminated", "truncated"),
    *("log_probability", "distribution", "available"),
)


@dataclass(frozen=True)
class DecodedPart:
    file: Location
    arrays: dict[str, np.ndarray]  # all but the images; empty if every episode is left out
    stored_columns: frozenset[str]
    group_sizes: dict[int, int]  # by the number of each row group that is read
    left_out: int  # episodes that began after the cutoff

    @property
    def steps(self) -> int:
        return int(np.sum(self.arrays.get("lengths", 0)))


def decode_part(part: ListedPart, header: Header) -> DecodedPart:
    file = part.file
    leaves = observation_leaves(header.observation_space)
    images = {name for leaf in leaves if leaf.is_image for name in (leaf.column, leaf.final_column)}
    known = {*_COLUMNS, *(name for leaf in leaves for name in (leaf.column, leaf.final_column))}
    with _blaming(file), file.open() if images else pa.BufferReader(file.read()) as source:
        _verify(part, source)
        parquet = pq.ParquetFile(source, page_checksum_verification=True)
        stored = frozenset(parquet.schema_arrow.names) & known
        written = sorted(known.intersection(_written_names(parquet)))
        for name in ("step", "action", "reward", *(leaf.column for leaf in leaves), *written):
            if name not in stored:
                raise ValueError(f"it has no column '{name}'")
        check_steps(str(file), parquet.metadata.num_rows)
        clock = {CLOCK_COLUMN}.intersection(parquet.schema_arrow.names)
        table = parquet.read(sorted(stored - images | clock), use_threads=False)
        sizes = [parquet.metadata.row_group(i).num_rows for i in range(parquet.num_row_groups)]
        if not len(table) == sum(sizes) == parquet.metadata.num_rows:
            raise ValueError("it does not have as many rows as it says")
        groups, left_out = dict(enumerate(sizes)), 0
        if clock:
            lengths, early = _began_in_time(table, part)
            if left_out := int(np.count_nonzero(~early)):
                kept = np.repeat(early, lengths)
                table = table.filter(to_arrow(kept))
                # Only images are read by row group, and no group of them spans two episodes.
                lasts = np.cumsum(sizes) - 1
                groups = {group: size for group, size in groups.items() if kept[lasts[group]]}
        arrays = _arrays(table, header, leaves) if len(table) or not left_out else {}
        return DecodedPart(file, arrays, stored, groups, left_out)


def read_images(file: Location, group: int, leaf: Leaf, column: str) -> np.ndarray:
    with _blaming(file), file.open() as source:
        parquet = pq.ParquetFile(source, page_checksum_verification=True)
        cells = parquet.read_row_group(group, [column], use_threads=False)[column]
        return decode_images(cells.drop_null().to_pylist(), leaf)


def _verify(part: ListedPart, source: Any) -> None:
    """Parquet's own checksums cover neither the headers of its pages nor its footer."""
    if part.checksum is None:
        return
    checksum, size = 0, 1 << 18 if part.file.is_local else 16 << 20
    while block := source.read(size):
        checksum = zlib.crc32(block, checksum)
    if checksum != part.checksum:
        raise ValueError("its checksum is not the one that was written")


def _written_names(parquet: pq.ParquetFile) -> list[str]:
    """Arrow stores the names a second time, which shows damage in a part with no manifest."""
    stored = (parquet.metadata.metadata or {}).get(b"ARROW:schema")
    return pa.ipc.read_schema(pa.py_buffer(base64.b64decode(stored))).names if stored else []


def _began_in_time(table: pa.Table, part: ListedPart) -> tuple[np.ndarray, np.ndarray]:
    """Each episode's length, and whether it began before the part's cutoff."""
    if part.cutoff is None:
        raise InputError(
            f"The manifest of {part.file} is missing. Copy the log with its .manifest files."
        )
    last = np.append(_values(table, "step", np.int64)[1:] == 0, True)
    lengths = np.diff(np.flatnonzero(last), prepend=-1)
    return lengths, _values(table, CLOCK_COLUMN, np.int64, rows=last) - lengths < part.cutoff


@contextmanager
def _blaming(file: Location) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except FileNotFoundError:
        raise InputError(f"{file} was removed while the log was in use. Run again.") from None
    except (pa.ArrowException, OSError, ValueError, TypeError) as error:
        raise InputError(
            f"The part {file} is damaged ({str(error).strip()}). Restore it, or add {LOST} to "
            "its name to go on without its episodes."
        ) from None


def _arrays(table: pa.Table, header: Header, leaves: list[Leaf]) -> dict[str, np.ndarray]:
    names = table.column_names
    step = _values(table, "step", np.int64)
    _require(np.append(step[:1] == 0, (step[1:] == 0) | (np.diff(step) == 1)), "step", "in order")
    if not len(step):
        raise ValueError("it has no rows")
    last = np.append(step[1:] == 0, True)
    arrays = {
        "lengths": step[last] + 1,
        "action": _in_space(table, "action", header.action_space),
        "reward": _values(table, "reward", np.float64),
    }
    _require(np.isfinite(arrays["reward"]), "reward", "a finite number")
    for leaf in leaves:
        for name in {leaf.column, leaf.final_column}.intersection(names):
            arrays[name] = _in_space(table, name, leaf.space, last if name != leaf.column else None)
    if "terminated" in names:
        ended = terminated = _values(table, "terminated", bool)
        if "truncated" in names:
            ended = terminated | _values(table, "truncated", bool)
            _require(ended | ~last, "terminated", "the end of a whole episode")
        _require(last | ~ended, "terminated", "on the last row of its episode")
        arrays["terminated"] = terminated[last]
    if "available" in names:
        arrays["available"] = _available(table, header.action_space, arrays["action"])
    return arrays | _behaviour(table, header.action_space, arrays["action"])


def _available(table: pa.Table, space: Space, actions: np.ndarray) -> np.ndarray:
    if not isinstance(space, spaces.Discrete):
        return _values(table, "available", bool, (-1,))
    mask = _values(table, "available", bool, (int(space.n),))
    chosen = mask[np.arange(len(mask)), actions - int(space.start)]
    _require(chosen, "available", "true for the logged action")
    return mask


def _behaviour(table: pa.Table, space: Space, actions: np.ndarray) -> dict[str, np.ndarray]:
    arrays = {}
    if "log_probability" in table.column_names:
        logs = arrays["log_probability"] = _values(table, "log_probability", np.float64)
        highest = np.inf if isinstance(space, spaces.Box) else 1e-6
        _require(np.isfinite(logs) & (logs < highest), "log_probability", "a log of a probability")
    if "distribution" not in table.column_names:
        return arrays
    size = {spaces.Discrete: width(space), spaces.Box: 2 * width(space)}.get(type(space), -1)
    kinds, of_row = distinct_rows(_values(table, "distribution", np.float64, (size,)))
    if isinstance(space, spaces.Box):
        proper = np.isfinite(kinds).all(axis=1) & (kinds[:, size // 2 :] > 0).all(axis=1)
        _require(proper[of_row], "distribution", "means and then deviations above 0")
    if isinstance(space, spaces.Discrete):
        proper = (kinds >= 0).all(axis=1) & (np.abs(kinds.sum(axis=1) - 1) < 1e-4)
        _require(proper[of_row], "distribution", "probabilities that add up to 1")
        with np.errstate(divide="ignore"):
            chosen = np.log(kinds)[of_row, actions - int(space.start)]
        logs = arrays.setdefault("log_probability", chosen)
        _require(np.abs(logs - chosen) < 1e-3, "distribution", "in line with the logged action")
    return arrays | {"distributions": kinds, "distribution_of_row": of_row}


def _in_space(
    table: pa.Table, name: str, space: Space, rows: np.ndarray | None = None
) -> np.ndarray:
    values = _values(table, name, dtype_of(space), space.shape or (), rows)
    fine = np.ones(len(values), bool)
    if not isinstance(space, spaces.Box):
        sizes, firsts = choices(space)
        flat = values.reshape(len(values), -1)
        fine = ((flat >= firsts) & (flat < firsts + sizes)).all(axis=1)
    elif not np.isfinite(values).all():
        fine = np.isfinite(values).reshape(len(values), -1).all(axis=1)
    _require(fine, name, f"in {space}", rows)
    return values


def _values(
    table: pa.Table,
    name: str,
    dtype: Any,
    shape: tuple[int, ...] = (),
    rows: np.ndarray | None = None,
) -> np.ndarray:
    """A column as [rows, *shape]. With `rows`, exactly those cells are filled."""
    cells = contiguous(table[name])
    if cells.null_count or rows is not None:
        present = to_numpy(cells.is_valid())
        _require(present if rows is None else present == rows, name, "filled as the format says")
        cells = cells.drop_null()
    flat = cells
    if is_list(cells):
        if not pa.types.is_fixed_size_list(cells.type):
            sizes = to_numpy(cells.value_lengths())
            _require(sizes == sizes[0], name, "as long as the other lists", rows)
        flat = cells.flatten()
    if -1 not in shape and len(flat) != len(cells) * math.prod(shape):
        raise ValueError(f"column '{name}' must hold {math.prod(shape)} values a row")
    return to_numpy(flat.cast(pa.from_numpy_dtype(dtype))).reshape(len(cells), *shape)


def _require(fine: np.ndarray, column: str, what: str, rows: np.ndarray | None = None) -> None:
    if not fine.all():
        row = np.argmin(fine) if rows is None else np.flatnonzero(rows)[np.argmin(fine)]
        raise ValueError(f"row {row + 1}, column '{column}' is not {what}")
