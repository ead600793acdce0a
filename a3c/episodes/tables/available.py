"""Which actions were on offer on each row."""

import numpy as np

from a3c.episodes.limits import check_cells
from a3c.episodes.tables.actions import Actions
from a3c.episodes.tables.cells import read_numbers
from a3c.episodes.tables.offers import Offers
from a3c.episodes.tables.sheet import Sheet
from a3c.errors import InputError


def read_available(sheet: Sheet, actions: Actions, offers: Offers | None) -> np.ndarray | None:
    """[rows, actions]"""
    column, by_action = sheet.roles.one("available"), sheet.roles.by_action("available")
    if not column and not by_action:
        return None
    if not actions.names:
        raise InputError("Continuous actions cannot be masked. Write --column available=")
    check_cells("The available actions", sheet.rows, len(actions.names))
    mask = np.ones((sheet.rows, len(actions.names)), bool)
    if column:
        mask &= _listed(offers, actions) if offers else _flagged(sheet, actions, column)
    for label, name in by_action.items():
        mask[:, actions.position_of(label)] &= _flags(sheet, name)
    sheet.require(
        mask[np.arange(sheet.rows), actions.positions],
        sheet.roles.all("action")[0],
        f"was chosen, but is not available by column '{column or ', '.join(by_action.values())}'.",
    )
    return mask


def _listed(offers: Offers, actions: Actions) -> np.ndarray:
    positions = np.array([actions.position_of(name) for name in offers.names], int)
    mask = np.zeros((offers.list_of_row.max() + 1, len(actions.names)), bool)
    mask[offers.lists, positions[offers.mentions]] = True
    return mask[offers.list_of_row]


def _flags(sheet: Sheet, column: str, lists: bool = False) -> np.ndarray:
    """A probability or a stock serves too. A mask that is added to logits means the opposite."""
    numbers = read_numbers(sheet, column, lists)
    proper = numbers.reshape(sheet.rows, -1).min(axis=1) >= 0
    sheet.require(proper, column, "is below 0. Write 1 where an action is available, and else 0.")
    return numbers > 0


def _flagged(sheet: Sheet, actions: Actions, column: str) -> np.ndarray:
    count = len(actions.names)
    flags = _flags(sheet, column, lists=True)
    if flags.ndim > 1:
        if flags.shape[1:] != (count,):
            raise sheet.refusal(
                0, column, f"the list must have one flag for each of {count} actions."
            )
        return flags
    # One flag a row, as in a trial: someone who is unavailable always gets the same action.
    default = actions.positions[np.argmin(flags)]
    if not flags.all():
        sheet.notes.append(
            f"Where '{column}' is false or 0, only action '{actions.names[default]}' is available."
        )
    return flags[:, None] | (np.arange(count) == default)
