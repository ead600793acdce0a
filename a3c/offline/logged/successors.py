"""Which states can start an episode and follow a step, as declared for the exact bound."""

from typing import Any, NamedTuple

import numpy as np

from a3c.envs.tabular import Problem
from a3c.errors import InputError, suggest
from a3c.offline.logged.interface import Interface
from a3c.offline.logged.rows import Rows
from a3c.settings.files import read_settings
from a3c.storage import Location


class Successors(NamedTuple):
    """After state s and action a, `states[edges[c] : edges[c + 1]]` can follow, where c is
    s × actions + a. An empty list, like an empty `starts`, stands for every state."""

    starts: np.ndarray
    edges: np.ndarray
    states: np.ndarray


def _pack(starts: list[int], lists: list[list[int]]) -> Successors:
    edges = np.cumsum([0, *map(len, lists)], dtype=np.int64)
    states = np.array([state for following in lists for state in following], np.int64)
    return Successors(np.array(starts, np.int64), edges, states)


def any_successors(states: int, actions: int) -> Successors:
    nothing = np.empty(0, np.int64)
    return Successors(nothing, np.zeros(states * actions + 1, np.int64), nothing)


def problem_successors(problem: Problem) -> Successors:
    moves = problem.transitions.reshape(-1, len(problem.start))
    lists = [np.flatnonzero(move).tolist() for move in moves]
    return _pack(np.flatnonzero(problem.start).tolist(), lists)


def read_successors(file: str, interface: Interface, rows: Rows) -> Successors:
    """From `starts: [state, …]` and `successors: {state: {action: [state, …]}}`."""
    if not (interface.observes_states and interface.actions):
        raise InputError("--successors needs discrete observations and actions.")
    declared = read_settings(Location.of(file))
    states = {interface.state_label(state): state for state in range(interface.states)}
    actions = {interface.action_label(action): action for action in range(interface.actions)}

    def number(label: Any, numbers: dict[str, int]) -> int:
        if str(label) not in numbers:
            raise InputError(f"{file}: the log has no '{label}'. {suggest(str(label), numbers)}")
        return numbers[str(label)]

    lists: list[list[int]] = [[] for _ in range(len(states) * len(actions))]
    try:
        starts = [number(label, states) for label in declared.get("starts", [])]
        for state, moves in declared["successors"].items():
            for action, following in moves.items():
                cell = number(state, states) * len(actions) + number(action, actions)
                lists[cell] = [number(label, states) for label in following]
    except AttributeError, KeyError, TypeError:
        raise InputError(
            f"{file} must hold 'starts: [STATE, …]' and 'successors: "
            "{STATE: {ACTION: [STATE, …]}}'."
        ) from None
    successors = _pack(starts, lists)
    _check(successors, rows, interface, file)
    return successors


def _check(successors: Successors, rows: Rows, interface: Interface, file: str) -> None:
    strays = np.setdiff1d(rows.states[rows.starts[:-1]], successors.starts)
    if len(successors.starts) and len(strays):
        label = interface.state_label(strays[0])
        raise InputError(f"A logged episode starts in '{label}'. Add it to 'starts' in {file}.")
    counts = np.diff(successors.edges)
    allowed = np.repeat(np.arange(len(counts)), counts) * interface.states + successors.states
    cells = rows.states.astype(np.int64) * interface.actions + rows.actions
    declared = np.isin(cells * interface.states + rows.next_states, allowed)
    for row in np.flatnonzero(~declared & (counts[cells] > 0) & (rows.endings == 0))[:1]:
        raise InputError(
            f"In the log, action '{interface.action_label(rows.actions[row])}' leads from "
            f"'{interface.state_label(rows.states[row])}' to "
            f"'{interface.state_label(rows.next_states[row])}'. Add that to {file}."
        )
