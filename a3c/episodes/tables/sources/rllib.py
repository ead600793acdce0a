"""What sets RLlib's offline files apart from other tables, beside their columns' names."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from a3c.episodes.arrow import contiguous, is_list, to_numpy
from a3c.episodes.tables.roles import RLLIB_ADVICE
from a3c.episodes.tables.sheet import Piece
from a3c.errors import InputError

# The magic number of an LZ4 frame, in base 64: RLlib's packed pickles begin with it.
_PACKED = "BCJNG"


def refuse_serialised_episodes(source: str, names: list[str]) -> None:
    if names == ["item"]:
        raise InputError(f"{source} holds RLlib's serialised episodes. {RLLIB_ADVICE}")


def one_step_a_row(piece: Piece) -> Piece:
    """RLlib's older files have a batch of steps on each row."""
    table = piece.table
    for name in table.column_names:
        if _PACKED in str(table[name][0].as_py())[:10]:
            raise InputError(
                f"{piece.source}, column '{name}' holds packed pickles, and unpacking them could "
                f"run code. {RLLIB_ADVICE}"
            )
    rewards = table[piece.roles.outcome]
    if not is_list(rewards):
        return piece
    batch_of_step = contiguous(rewards).value_parent_indices()
    columns = []
    for name, cells in zip(table.column_names, map(contiguous, table.columns), strict=True):
        if not is_list(cells) or not cells.value_parent_indices().equals(batch_of_step):
            raise InputError(
                f"{piece.source}, column '{name}' does not have one value for each reward."
            )
        columns.append(cells.flatten())
    return replace(
        piece,
        table=pa.Table.from_arrays(columns, table.column_names),
        row_number=partial(_row_of_batch, piece.row_number, to_numpy(batch_of_step)),
    )


def _row_of_batch(row_number: Callable[[int], int], batches: np.ndarray, step: int) -> int:
    return row_number(int(batches[step]))
