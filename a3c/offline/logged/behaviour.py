"""What is known of the behaviour policy μ: its value on each row, and how low it can go."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from a3c.episodes.agreement import Agreement, check_agreement
from a3c.episodes.log import Log
from a3c.errors import InputError
from a3c.offline.logged.checks import action_counts, row_agreement, table_agreement
from a3c.offline.logged.interface import Interface
from a3c.offline.logged.rounding import TOLERANCE, TWO_DECIMALS, completed
from a3c.offline.logged.rows import Rows, step_and_episode

CHUNK_ROWS = 250_000


@dataclass(frozen=True)
class Behaviour:
    log_probabilities: np.ndarray  # [rows] of the logged action
    # [states, actions]: μ(a|s) is never below this where a is available. 0 marks an action that
    # μ does not take in that state.
    floor: np.ndarray
    # Whether μ is a fixed function of the state, in which case `floor` is μ itself.
    tabular: bool = False
    # Whether `floor` is certain in the states that the log holds, and in every other one too.
    floor_in_seen_states: bool = False
    floor_everywhere: bool = False
    estimate: str | None = None  # how μ was estimated, if it was not logged
    changing: bool = False  # whether μ is known or seen to change
    agreement: Agreement | None = None  # of logged probabilities with the actions
    rounding: str | None = None  # how they show that they were rounded too far

    @property
    def follows_state(self) -> bool:
        """Whether the log shows that μ depends on nothing but the state."""
        return self.tabular and not (self.estimate or self.disagreement or self.rounding)

    @property
    def disagreement(self) -> str | None:
        return self.agreement.detail if self.agreement and self.agreement.agrees is False else None


def read_behaviour(
    log: Log, rows: Rows, interface: Interface, min_probability: float | None
) -> Behaviour | None:
    """None if μ was not logged and cannot be estimated."""
    if log.log_probabilities is None:
        return _estimate(log, rows, interface) if interface.actions else None
    logged = np.ascontiguousarray(log.log_probabilities, np.float64)
    if not interface.actions:
        changing = log.header.behaviour == "changing"
        floor = np.ones((interface.states, 1))
        return Behaviour(logged, floor, changing=changing, agreement=check_agreement(log))
    lowest, highest = _ranges(log, rows, interface)
    behaviour = _as_logged(log, rows, interface, logged, (lowest, highest), min_probability)
    if behaviour.tabular:
        agreement = table_agreement(log, rows, interface, behaviour.floor)
    else:
        header = replace(log.header, min_probability=min_probability or log.header.min_probability)
        agreement = row_agreement(replace(log, header=header), rows, interface, lowest, highest)
    rounding = agreement.detail if agreement.agrees is None else None
    return replace(behaviour, agreement=agreement, rounding=rounding)


def _as_logged(
    log: Log,
    rows: Rows,
    interface: Interface,
    logged: np.ndarray,
    ranges: tuple[np.ndarray, np.ndarray],
    min_probability: float | None,
) -> Behaviour:
    stated = min_probability or log.header.min_probability
    changing = log.header.behaviour == "changing"
    lowest, highest = ranges
    if stated and (lowest[highest > 0] < stated * (1 - TOLERANCE)).any():
        _refuse_floor(log, interface, stated)
    if stated and log.distributions is None:
        _require_room_for_floor(log, interface, logged, stated)
    steady = bool((lowest >= highest * (1 - TOLERANCE)).all())
    seen = np.isfinite(lowest).any(axis=1)
    lowest = np.where(np.isfinite(lowest), lowest, 0)
    # A short log from a policy that learns can look steady by chance, so the user's floor wins.
    trusted = log.header.behaviour == "fixed" or not (changing or min_probability)
    if steady and trusted and log.available is None:
        table = _fixed_table(lowest, seen, log.distributions is not None)
        if table is not None:
            return _tabular(logged, table, seen, rows, stated)
    changing = changing or (not steady and log.header.behaviour != "fixed")
    if stated:
        return Behaviour(logged, np.full_like(lowest, stated), False, True, True, None, changing)
    if trusted and _is_uniform_over_available(log):
        floor = np.full_like(lowest, 1 / interface.actions)
        return Behaviour(logged, floor, floor_in_seen_states=True, floor_everywhere=True)
    # One number for the whole log: a floor for each state would follow the rewards seen there.
    least = np.full_like(lowest, _least_positive(log))
    return Behaviour(logged, least, changing=changing)


def _entries(log: Log, rows: Rows) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """The states, actions and probabilities that the log states, a chunk at a time."""
    assert log.log_probabilities is not None
    for first in range(0, log.steps, CHUNK_ROWS):
        chunk = slice(first, first + CHUNK_ROWS)
        if log.distributions is None or log.distribution_of_row is None:
            yield rows.states[chunk], rows.actions[chunk], np.exp(log.log_probabilities[chunk])
            continue
        states, kinds = rows.states[chunk], log.distribution_of_row[chunk]
        if len(log.distributions) == 1 and log.available is None:
            states = np.flatnonzero(np.bincount(states))
            kinds = np.zeros_like(states)
        for action, column in enumerate(log.distributions.T):
            offered = slice(None) if log.available is None else log.available[chunk, action]
            yield states[offered], np.array(action), column[kinds[offered]]


def _ranges(log: Log, rows: Rows, interface: Interface) -> tuple[np.ndarray, np.ndarray]:
    """The least and greatest μ(a|s) over the log: infinity and 0 where it states none."""
    shape = interface.states, interface.actions
    lowest, highest = np.full(np.prod(shape), np.inf), np.zeros(np.prod(shape))
    for states, actions, probabilities in _entries(log, rows):
        cells = states.astype(np.int64) * interface.actions + actions
        np.minimum.at(lowest, cells, probabilities)
        np.maximum.at(highest, cells, probabilities)
    return lowest.reshape(shape), highest.reshape(shape)


def _fixed_table(lowest: np.ndarray, seen: np.ndarray, whole: bool) -> np.ndarray | None:
    """μ in the seen states, if what was logged determines it."""
    if whole:
        return lowest
    actions, pooled = lowest.shape[1], lowest.max(axis=0)
    if np.allclose(lowest[lowest > 0], 1 / actions, rtol=1e-2):
        pooled = np.where(pooled > 0, pooled, pooled.max())
    alike = np.allclose(lowest, pooled * (lowest > 0), TOLERANCE)
    table = completed(pooled[None]) if alike else None
    if table is None:
        table = completed(lowest[seen])
    if table is None:
        return None
    filled = np.zeros_like(lowest)
    filled[seen] = table
    return filled


def _tabular(
    logged: np.ndarray, table: np.ndarray, seen: np.ndarray, rows: Rows, stated: float | None
) -> Behaviour:
    if np.allclose(table[seen], table[seen][0], TOLERANCE, atol=0):
        table[:] = table[seen].min(axis=0)
        return Behaviour(logged, table, True, True, True)
    table[~seen] = stated or table[table > 0].min()
    accounted = seen.copy()
    accounted[rows.next_states[rows.starts[1:] - 1]] = True
    return Behaviour(logged, table, True, True, bool(stated or accounted.all()))


def _is_uniform_over_available(log: Log) -> bool:
    if log.available is None or log.log_probabilities is None:
        return False
    return np.allclose(np.exp(-log.log_probabilities), log.available.sum(axis=1), rtol=TOLERANCE)


def _least_positive(log: Log) -> float:
    assert log.log_probabilities is not None
    if log.distributions is None:
        return float(np.exp(log.log_probabilities.min()))
    return float(log.distributions[log.distributions > 0].min())


def _refuse_floor(log: Log, interface: Interface, stated: float) -> None:
    assert log.log_probabilities is not None
    if log.distributions is None:
        row = int(log.log_probabilities.argmin())
        action = log.actions[row] - interface.first_action
        least = np.exp(log.log_probabilities[row])
    else:
        whole = log.distributions[log.distribution_of_row]
        whole = whole if log.available is None else np.where(log.available, whole, 1)
        row, action = divmod(int(whole.argmin()), interface.actions)
        least = whole[row, action]
    way_out = (
        "Give a floor that the behaviour policy really kept."
        if least > 0
        else "If the action was not on offer there, say so with --column available=NAME."
    )
    raise InputError(
        f"The floor on probabilities, {stated:g}, does not hold: at {step_and_episode(log, row)}, "
        f"action '{interface.action_label(action)}' had probability {least:.3g}. {way_out}"
    )


def _require_room_for_floor(
    log: Log, interface: Interface, logged: np.ndarray, stated: float
) -> None:
    """The chosen action must leave that much for each of the others."""
    others = (interface.actions if log.available is None else log.available.sum(axis=1)) - 1
    excess = np.exp(logged) + others * stated - 1
    if excess[row := int(excess.argmax())] > TWO_DECIMALS:
        raise InputError(
            f"The floor on probabilities, {stated:g}, does not hold: at "
            f"{step_and_episode(log, row)}, the chosen action had probability "
            f"{np.exp(logged[row]):.3g}, which leaves less for the others. Give a floor that the "
            "behaviour policy really kept, or name what was on offer with --column available=NAME."
        )


def _action_frequencies(rows: Rows, interface: Interface) -> np.ndarray:
    """[states, actions]; uniform in a state that the log never left."""
    counts = action_counts(rows, interface)
    counts[counts.sum(axis=1) == 0] = 1
    return counts / counts.sum(axis=1, keepdims=True)


def _estimate(log: Log, rows: Rows, interface: Interface) -> Behaviour | None:
    changing = log.header.behaviour == "changing"
    if interface.observes_states and log.available is None:
        table = _action_frequencies(rows, interface)
        logged = np.log(table[rows.states, rows.actions])
        return Behaviour(logged, table, True, estimate="counts in each state", changing=changing)
    if not isinstance(log.observations, np.ndarray) or log.episodes < 2:
        return None
    from a3c.offline.logged.classifier import cross_fitted_policy

    logged, least = cross_fitted_policy(log, rows, interface)
    floor = np.full((interface.states, interface.actions), least)
    return Behaviour(logged, floor, estimate="a cross-fitted classifier", changing=changing)
