"""The columns that say where an episode ends."""

import numpy as np

from a3c.episodes.tables.cells import read_flags
from a3c.episodes.tables.sheet import Sheet
from a3c.errors import InputError


def read_end_flags(sheet: Sheet) -> dict[str, np.ndarray]:
    """By role, in the order of the sheet."""
    flags = {}
    for role in ("terminated", "truncated"):
        if column := sheet.roles.one(role):
            try:
                flags[role] = read_flags(sheet, column)
            except InputError as refusal:
                # It may have been found by a name, such as timeout, that means something else.
                raise InputError(
                    f"{refusal} (If this column is no end flag, write --column {role}=)"
                ) from None
    return flags
