"""Tests for a log that holds only the probability of the action that was taken.

An action's weight on a row is 1 / probability if it was taken, and otherwise 0. True weights
average 1, so no bet on them grows much, whatever the policy saw or learned (Ville's inequality).

Too much weight therefore proves a fault. Too little does not: the action may have been so unlikely
on the other rows that it never came up. It counts only where the log shows no sign of that.
"""

import math
from typing import NamedTuple

import numpy as np

# A bet on true probabilities grows this much in at most one log of that many.
_ODDS = 10_000
_STAKES = 0.8 / 4.0 ** np.arange(6)
# So many of the least probabilities may be slips, or the ends of a tail that hardly matters.
_STRAYS = 2
# A floor, or an action's usual probability, is believed once this many rows show it.
_WITNESSES = 20
_MOST_WATCHED = 200


class Choices(NamedTuple):
    """Rows in the log's order."""

    taken: np.ndarray  # from 0
    probabilities: np.ndarray
    available: np.ndarray | None
    names: list[str]

    def only(self, rows: np.ndarray | slice) -> Choices:
        available = None if self.available is None else self.available[rows]
        return Choices(self.taken[rows], self.probabilities[rows], available, self.names)

    def sums(self, values: np.ndarray | None = None) -> np.ndarray:
        return np.bincount(self.taken, values, len(self.names))

    def offers(self) -> np.ndarray:
        """For each action, the rows that could have taken it."""
        if self.available is None:
            return np.full(len(self.names), len(self.taken))
        return self.available.sum(axis=0)

    def room(self) -> np.ndarray:
        """For each row, the mean probability of the actions that were not taken."""
        offered = len(self.names) if self.available is None else self.available.sum(axis=1)
        return (1 - self.probabilities) / np.maximum(offered - 1, 1)

    @property
    def decisive(self) -> float:
        """The logarithm of the growth that settles it, for the best bet on any action."""
        return math.log(_ODDS * len(self.names))


def excess(choices: Choices) -> str | None:
    weights, offers = 1 / choices.probabilities, choices.offers()
    passed = offers - choices.sums()
    growth = np.max(
        [choices.sums(np.log1p(s * (weights - 1))) + passed * np.log1p(-s) for s in _STAKES], axis=0
    )
    if growth[worst := growth.argmax()] < choices.decisive:
        return None
    return (
        f"Action '{choices.names[worst]}' was taken "
        f"{choices.sums(weights)[worst] / offers[worst]:.2f} times as often as its probabilities "
        "say."
    )


def shortfall(choices: Choices, stated_floor: float | None) -> str | None:
    """Too little weight, in a log whose probabilities keep above a floor."""
    if not (floor := stated_floor or _evident_floor(choices)):
        return None
    totals, offers = choices.sums(1 / np.maximum(choices.probabilities, floor)), choices.offers()
    growths = _bets_on_less(choices, floor)
    if growths[:-1].max() >= choices.decisive:
        worst = growths[:-1].argmax()
        return (
            f"The probabilities of action '{choices.names[worst]}' account for only "
            f"{totals[worst] / offers[worst]:.0%} of the rows. Either they are too high, or on "
            "the other rows it was almost never taken or not available."
        )
    if growths[-1] >= choices.decisive:
        return (
            f"The probabilities account for only {totals.sum() / offers.sum():.0%} of the rows and "
            "actions. Either they are too high, or some actions were almost never taken or not "
            "available."
        )
    return None


def _evident_floor(choices: Choices) -> float | None:
    """The least probability, if most actions have had it and hardly a row leaves them less."""
    if len(choices.taken) < _WITNESSES:
        return None
    floor = float(np.partition(choices.probabilities, _STRAYS)[_STRAYS])
    witnesses = choices.sums(choices.probabilities < 1.02 * floor)
    if witnesses.sum() < _WITNESSES or np.mean(witnesses > 0) < 0.5:
        return None
    if np.count_nonzero(choices.room() < floor / 2) > _STRAYS:
        return None
    later = slice(len(choices.taken) // 20, None)
    return None if _is_surer(choices, later) and not _is_even(choices) else floor


def _is_surer(choices: Choices, rows: slice) -> bool:
    """Whether the policy had less entropy there. It may then have dropped actions on its own."""
    surprisals = -np.log(choices.probabilities)
    return bool(surprisals[rows].mean() < 0.9 * np.delete(surprisals, rows).mean())


def _is_even(choices: Choices) -> bool:
    """Whether each row looks like a uniform choice among some of the actions."""
    weights = 1 / choices.probabilities
    return int(np.count_nonzero(np.abs(weights - weights.round()) > 0.02)) <= _STRAYS


def _bets_on_less(choices: Choices, floor: float) -> np.ndarray:
    """The best growth, as a logarithm, on each action and then on all of them together."""
    weights = 1 / np.maximum(choices.probabilities, floor)
    passed = choices.offers() - choices.sums()
    growths = np.array(
        [choices.sums(np.log1p(s * (1 - weights))) + passed * np.log1p(s) for s in _STAKES * floor]
    )
    return np.append(growths.max(axis=0), growths.sum(axis=1).max())


class _Absence(NamedTuple):
    due: float  # the fewest times that the action should have come up
    action: int
    rows: slice


def withdrawal(choices: Choices) -> str | None:
    """One action stops or starts at a stroke, while the policy is otherwise as it was."""
    counts, room = choices.sums(), choices.room()
    order, ends = np.argsort(choices.taken, kind="stable"), counts.cumsum()
    commonest = np.argsort(-counts, kind="stable")[:_MOST_WATCHED]
    absences = [
        _longest_absence(choices, room, order[ends[action] - counts[action] : ends[action]])
        for action in commonest[counts[commonest] >= _WITNESSES]
    ]
    if len(absences) < 2:
        return None
    absences.sort(key=lambda absence: -absence.due)
    (due, action, rows), usual = absences[0], absences[len(absences) // 10 + 1]
    if due < choices.decisive or due < 3 * usual.due or _is_surer(choices, rows):
        return None
    return (
        f"Action '{choices.names[action]}' is missing from {rows.stop - rows.start:,} consecutive "
        f"rows, where its probabilities elsewhere would have it at least {due:,.0f} times. Either "
        "its rows were dropped there, or it was almost never taken or not available."
    )


def _longest_absence(choices: Choices, room: np.ndarray, taken_on: np.ndarray) -> _Absence:
    action, own = int(choices.taken[taken_on[0]]), choices.probabilities[taken_on]
    edges = np.concatenate([[-1], taken_on, [len(choices.taken)]])
    gap = int(np.diff(edges).argmax())
    rows = slice(edges[gap] + 1, edges[gap + 1])
    offered = np.ones(len(room), bool)
    offered = offered if choices.available is None else choices.available[:, action]
    absent = int(offered[rows].sum())
    present = int(offered.sum()) - absent
    # In a sorted table, or under a sharp policy, its weights do not add up to the other rows.
    total, second_longest = (1 / own).sum(), np.sort(np.diff(edges))[-2]
    fits = 0.6 * present < total < min(1.8 * (present - second_longest), present + absent / 2)
    if not fits or taken_on[-1] - taken_on[0] < len(taken_on):
        return _Absence(0.0, action, rows)
    # An action that fades out has its least probabilities next to the absence.
    least = min(np.partition(own, 1)[1], own[max(gap - 3, 0) : gap + 3].min() / 3)
    due = np.minimum(room[rows], least)[offered[rows]].sum()
    # A short spell of presence says little about a long time after it.
    return _Absence(float(due * min(1, present / max(absent, 1))), action, rows)
