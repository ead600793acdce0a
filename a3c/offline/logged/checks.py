"""Logged probabilities set against the actions, state by state where they follow the state."""

from dataclasses import replace

import numpy as np

from a3c.episodes.agreement import FEWEST_VISITS, Agreement, belied_cell, check_agreement, judged
from a3c.episodes.log import Log
from a3c.offline.logged.interface import Interface
from a3c.offline.logged.rounding import TOLERANCE, TWO_DECIMALS, coarse_sums
from a3c.offline.logged.rows import Rows


def table_agreement(log: Log, rows: Rows, interface: Interface, table: np.ndarray) -> Agreement:
    """For a policy that is known in every state."""
    counts, whole = action_counts(rows, interface), table / table.sum(axis=1, keepdims=True)
    overall = check_agreement(replace(log, distributions=whole, distribution_of_row=rows.states))
    found = _worse(overall, _in_each_state(counts, whole, interface))
    if found.agrees is not False and len(sums := coarse_sums(table[counts.any(axis=1)])):
        return Agreement(
            None,
            f"They are rounded so far that they add up to {sums[0]:.4g}. Write them with more "
            "decimals.",
        )
    return found


def row_agreement(
    log: Log, rows: Rows, interface: Interface, lowest: np.ndarray, highest: np.ndarray
) -> Agreement:
    """For any other, given the least and greatest that was logged for each state and action."""
    if log.distributions is not None or log.available is not None:
        return check_agreement(log)
    counts = action_counts(rows, interface)
    # Probabilities that never vary, yet add up to more than 1, follow something besides the state.
    steady = (lowest >= highest * (1 - TOLERANCE)).all(axis=1)
    steady &= (highest.sum(axis=1) < 1 + TWO_DECIMALS) & (counts.sum(axis=1) >= FEWEST_VISITS)
    by_state = _in_each_state(counts * steady[:, None], highest, interface)
    return _worse(check_agreement(log, steady[rows.states]), by_state)


def action_counts(rows: Rows, interface: Interface) -> np.ndarray:
    cells = rows.states.astype(np.int64) * interface.actions + rows.actions
    counts = np.bincount(cells, minlength=interface.states * interface.actions)
    return counts.reshape(interface.states, -1)


def _in_each_state(counts: np.ndarray, table: np.ndarray, interface: Interface) -> Agreement:
    def fault(leeway: float) -> str | None:
        if (cell := belied_cell(counts, table, leeway)) is None:
            return None
        state, action = cell
        return (
            f"Action '{interface.action_label(action)}' has probability {table[cell]:.3g} in state "
            f"'{interface.state_label(state)}', but was taken on {counts[cell]:,} of its "
            f"{counts[state].sum():,} rows."
        )

    return judged(fault)


def _worse(*found: Agreement) -> Agreement:
    return min(found, key=lambda one: (False, None, True).index(one.agrees))
