"""A log made ready for replay: its rows, its behaviour policy and the length of an episode."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from gymnasium import spaces

from a3c.envs.tabular import PROBLEMS, Problem
from a3c.episodes.log import Log
from a3c.errors import InputError
from a3c.offline.logged.abstraction import UserStates, fit_abstraction
from a3c.offline.logged.behaviour import Behaviour, read_behaviour
from a3c.offline.logged.interface import Interface
from a3c.offline.logged.rounding import unrounded_uniform
from a3c.offline.logged.rows import (
    GOES_ON,
    TERMINATED,
    TRUNCATED,
    Rows,
    make_rows,
    step_and_episode,
    steps_within,
)
from a3c.offline.logged.successors import Successors, problem_successors, read_successors
from a3c.settings.evaluation import LogSettings, Method

MAX_ROWS = 2**31 - 1
MAX_CELLS = 20_000_000  # states × actions


@dataclass(frozen=True)
class Evidence:
    log: Log
    settings: LogSettings
    interface: Interface
    rows: Rows
    behaviour: Behaviour | None
    successors: Successors | None
    horizon: int

    @property
    def episodes(self) -> int:
        """With a window, these are the pieces."""
        return len(self.rows.starts) - 1

    @property
    def problem(self) -> Problem | None:
        return PROBLEMS.get(self.log.header.environment or "")

    @property
    def is_markov(self) -> bool:
        """No log proves this: it holds for single steps, and for problems that we wrote."""
        if not self.interface.observes_states:
            return False
        return self.horizon == 1 or (self.problem is not None and self.problem.is_markov)

    @property
    def ends_are_known(self) -> bool:
        """Whether a replay can go on from a logged episode's last row."""
        log = self.log
        known = log.terminated is not None and log.final_observations is not None
        return known and log.available is None and not self.settings.window and self.horizon > 1

    @property
    def cut_lengths(self) -> np.ndarray:
        """Of the episodes that did not terminate."""
        starts = self.rows.starts
        return np.diff(starts)[self.rows.endings[starts[1:] - 1] == TRUNCATED]

    @property
    def guesses_ends(self) -> bool:
        """Whether a replay shows a last step that may have been terminal, or whose own observation
        stands in for the next one."""
        unknown = self.log.terminated is None or self.log.final_observations is None
        return unknown and bool((self.cut_lengths <= self.horizon).any())

    @property
    def hides_support(self) -> bool:
        """Whether actions are continuous, and the log does not say which ones μ could take."""
        is_box = isinstance(self.interface.action_space, spaces.Box)
        return is_box and self.log.distributions is None

    @property
    def users(self) -> np.ndarray:
        """The logged episode that each episode, or piece, belongs to."""
        if not self.settings.window:
            return np.arange(self.episodes)
        return np.searchsorted(self.log.starts, self.rows.starts[:-1], side="right") - 1

    @cached_property
    def has_gaps(self) -> bool:
        """Whether there is an action that the behaviour policy could not take somewhere."""
        if not self.interface.actions or self.behaviour is None:
            return False
        log, whole = self.log, self.log.distributions
        never = np.zeros(1, bool) if whole is None else whole == 0
        if never.any() and log.available is not None:
            never = never[log.distribution_of_row] & log.available
        return bool(never.any() or not self.behaviour.floor.all())

    @cached_property
    def certain_rows(self) -> int:
        """How many give the chosen action probability 1 though others were on offer, where nothing
        else in the log would show that gap."""
        log, behaviour = self.log, self.behaviour
        if not self.interface.actions or log.log_probabilities is None:
            return 0
        if behaviour is None or behaviour.tabular or log.distributions is not None:
            return 0
        offered = self.interface.actions if log.available is None else log.available.sum(axis=1)
        return int(np.count_nonzero((log.log_probabilities >= 0) & (offered > 1)))

    def lacks_support_for(self, method: Method) -> bool:
        """Queue and the model never divide by μ."""
        return self.has_gaps and method not in ("queue", "model")

    @property
    def has_arrays(self) -> bool:
        """Whether the observations are in memory, not read on demand."""
        return isinstance(self.log.observations, np.ndarray)

    @property
    def falls_short(self) -> bool:
        """Whether the user's horizon goes beyond where some logged episode was cut off."""
        starts, wanted = self.rows.starts, self.settings.horizon
        if wanted is None:
            return False
        if self.log.terminated is None:
            return wanted > np.diff(starts).max()
        return bool((self.cut_lengths < wanted).any())

    def observer(self) -> Callable[[int], Any]:
        """Gives what a learner sees at a place: a row, or ~row for the observation after it."""
        log, endings = self.log, self.rows.endings.data
        numbers = self.has_arrays and self.interface.observes_states

        def observation_at(place: int) -> Any:
            source, index = log.observations, abs(place)
            if place < 0 and endings[~place] != GOES_ON:
                episode = int(log.starts.searchsorted(index))
                if log.starts[episode] == index:
                    # With no final observation in the log, the last one stands in for it.
                    finals = log.final_observations
                    source, index = (source, ~place) if finals is None else (finals, episode - 1)
            value = source[index]
            if numbers:
                return int(value)
            # A copy, since a learner may change it and the log is shared.
            return value.copy() if isinstance(value, np.ndarray) else value

        return observation_at

    def mask_at(self, place: int) -> np.ndarray | None:
        available = self.log.available
        return None if available is None else available[abs(place)].copy()

    def never_taken(self, rows: slice) -> np.ndarray:
        """[rows, actions]: where μ is 0."""
        log = self.log
        if log.distributions is not None and log.distribution_of_row is not None:
            return log.distributions[log.distribution_of_row[rows]] == 0
        assert self.behaviour is not None
        return self.behaviour.floor[self.rows.states[rows]] == 0

    def lack_of_support(self, state: int, action: int, row: int) -> InputError:
        interface, place = self.interface, f"at {step_and_episode(self.log, row)}"
        if interface.has_states:
            place = f"in state '{interface.state_label(state)}'"
        return InputError(
            f"Lack of support: the learner may take action '{interface.action_label(action)}' "
            f"{place}, where the behaviour policy never does, so the log cannot say what would "
            "happen. If the action was not on offer, add --column available=NAME; otherwise keep "
            "the learner near the behaviour policy with --set max_ratio=NUMBER."
        )

    def returns(self, discount: float = 1.0) -> np.ndarray:
        rewards = self.rows.rewards
        if discount < 1 or np.diff(self.rows.starts).max() > self.horizon:
            steps = steps_within(self.rows.starts)
            rewards = rewards * discount**steps * (steps < self.horizon)
        return np.add.reduceat(rewards, self.rows.starts[:-1])

    def ended_at_last_rows(self) -> Evidence:
        """The other reading of a log without end flags: every episode terminated."""
        endings = np.where(self.rows.endings == GOES_ON, GOES_ON, TERMINATED).astype(np.int8)
        return replace(self, rows=self.rows._replace(endings=endings))

    def without_choice(self) -> Evidence:
        """The log as π = μ meets it: with one action, always taken, every ratio is 1."""
        certain = np.ones((self.interface.states, 1))
        offered = None if self.log.available is None else np.ones((self.log.steps, 1), bool)
        return replace(
            self,
            log=replace(self.log, distributions=None, available=offered),
            interface=replace(self.interface, action_space=spaces.Discrete(1), action_labels=None),
            rows=self.rows._replace(actions=np.zeros(self.log.steps, np.int32)),
            behaviour=Behaviour(np.zeros(self.log.steps), certain, True, True, True),
            successors=None,
        )


def prepare(log: Log, settings: LogSettings | None = None) -> Evidence:
    settings = settings or LogSettings()
    header = log.header
    if not 0 < log.steps <= MAX_ROWS:
        raise InputError(f"{log.source} has {log.steps:,} rows; replay takes 1 to {MAX_ROWS:,}.")
    interface = Interface(
        header.observation_space,
        header.action_space,
        log.features,
        log.action_labels,
        fit_abstraction(settings.abstraction, log.observations) if settings.abstraction else None,
    )
    if isinstance(interface.abstraction, UserStates):
        # Workers on other machines get the function itself, since they have no copy of its file.
        settings = settings.model_copy(update={"abstraction": interface.abstraction.function})
    if interface.states * max(interface.actions, 1) > MAX_CELLS:
        raise InputError(
            f"The log has {interface.states:,} states and {interface.actions:,} actions; their "
            f"product may be at most {MAX_CELLS:,}. Group the states with --abstraction."
        )
    rows = make_rows(log, interface, settings.window)
    log, floor = unrounded_uniform(log, interface.actions, settings.min_probability)
    behaviour = read_behaviour(log, rows, interface, floor)
    if behaviour and behaviour.tabular:
        # The table says it all, in less memory.
        log = replace(log, distributions=None, distribution_of_row=None)
    longest = int(np.diff(rows.starts).max())
    # Where episodes can terminate, the longest one seen is no bound on the next.
    limit = longest if settings.window else max(longest, header.horizon or 0)
    evidence = Evidence(log, settings, interface, rows, behaviour, None, settings.horizon or limit)
    if settings.successors:
        return replace(evidence, successors=read_successors(settings.successors, interface, rows))
    problem = evidence.problem
    if problem and problem.is_markov and interface.observes_states and not settings.window:
        return replace(evidence, successors=problem_successors(problem))
    return evidence
