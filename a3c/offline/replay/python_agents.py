"""What the replay loops drive for a learner that runs in Python."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from a3c.errors import InputError
from a3c.offline.jit import compiled, interpreted
from a3c.offline.learners.catalogue import policy_table
from a3c.offline.logged.evidence import Evidence
from a3c.offline.logged.interface import Step
from a3c.offline.planning.bounds import Bound, checked_log_bound
from a3c.offline.planning.plans import Plan
from a3c.offline.replay.on_rows import block_rows, log_probabilities_on


class PythonAgent:
    """Shows a learner the log's own observations, and makes sure that μ supports its choices."""

    def __init__(self, learner: Any, evidence: Evidence, plan: Plan, bound: Bound) -> None:
        self.learner, self.learns_within = learner, plan.learns_within
        self.begin_episode = learner.begin_episode
        self.policy: Sequence[float] = ()
        self._evidence, self._bound = evidence, bound
        interface = evidence.interface
        self._first_action, self._first_state = interface.first_action, interface.first_state
        self._discrete, self._gaps = interface.actions > 0, evidence.lacks_support_for(plan.method)
        self._plain = interface.observes_states and evidence.log.available is None
        self._observation_at, self._mask = evidence.observer(), evidence.mask_at
        self._saved: Any = None
        self._policies = None
        if bound.follows_policy:
            self._table = np.empty(bound.floor.shape)
            self._policies = None if self._gaps else interpreted(self._table)
            self._problem = self._table, bound, np.empty((2, len(bound.floor)))
            self._solve: Any = checked_log_bound
            if plan.effort.compiles:
                self._solve = compiled(checked_log_bound, *self._problem)

    def decide(self, state: int, place: int) -> None:
        if self._plain:
            self.policy = self.learner.probabilities(state + self._first_state)
        else:
            self.policy = self.learner.probabilities(self._observation_at(place), self._mask(place))
        if self._gaps:
            self._check_support(state, place)

    def learn(
        self,
        state: int,
        action: Any,
        reward: float,
        next_state: int,
        terminated: bool,
        truncated: bool,
        place: int,
        next_place: int,
    ) -> None:
        if self._plain:
            here, there, mask = state + self._first_state, next_state + self._first_state, None
        else:
            here, there = self._observation_at(place), self._observation_at(next_place)
            mask = self._mask(place)
        action = action + self._first_action if self._discrete else self._action(place)
        fields = here, action, reward, there, terminated, truncated, mask
        self.learner.observe(tuple.__new__(Step, fields))

    def log_probability(self, state: int, action: int, row: int) -> float:
        if not self._discrete:
            seen = self._observation_at(row)
            return self.learner.log_density(seen, self._action(row), self._mask(row))
        if self._policies is not None:
            probability = self._policies[state, action]
        else:
            self.decide(state, row)
            probability = self.policy[action]
        return math.log(probability) if probability > 0 else -math.inf

    def find_bound(self) -> float:
        bound = self._bound
        if not bound.follows_policy:
            return bound.log_bound
        # The answers are checked all at once, which is quicker than one by one.
        table, ask = self._table, getattr(self.learner, "learner", self.learner).probabilities
        for state in range(len(table)):
            table[state] = ask(state + self._first_state)
        log_bound = self._solve(*self._problem)
        if math.isnan(log_bound):
            # Asking again, with checks, names the observation at fault.
            policy_table(self.learner, self._evidence.interface)
            raise InputError("`probabilities` must return numbers from 0 to 1 that sum to 1.")
        return log_bound

    def remember(self, states: Any, first: int, last: int) -> None:
        self._saved = self.learner.snapshot()

    def roll_back(self, states: Any, first: int, last: int) -> None:
        self.learner.restore(self._saved)

    def _action(self, row: int) -> np.ndarray:
        return self._evidence.log.actions[row].copy()

    def _check_support(self, state: int, place: int) -> None:
        log, behaviour = self._evidence.log, self._evidence.behaviour
        assert behaviour is not None
        row = min(abs(place), log.steps - 1)
        usual = behaviour.floor[state]
        if log.distributions is not None and log.distribution_of_row is not None:
            usual = log.distributions[log.distribution_of_row[row]]
        for action, probability in enumerate(self.policy):
            if probability > 0 and usual[action] == 0:
                raise self._evidence.lack_of_support(state, action, row)


class BlockAgent(PythonAgent):
    """For PERS, with a policy that is constant within an episode and dear to ask. It is asked
    about neighbouring rows together, and its answers are kept until it learns."""

    def __init__(self, learner: Any, evidence: Evidence, plan: Plan, bound: Bound) -> None:
        super().__init__(learner, evidence, plan, bound)
        self._is_fixed, self._size = plan.candidate.is_fixed, block_rows(evidence)
        self._blocks: dict[int, memoryview] = {}

    def log_probability(self, state: int, action: int, row: int) -> float:
        block, position = divmod(row, self._size)
        if block not in self._blocks:
            rows = slice(block * self._size, (block + 1) * self._size)
            self._blocks[block] = log_probabilities_on(self.learner, self._evidence, rows).data
        return self._blocks[block][position]

    def learn(self, *step: Any) -> None:
        if not self._is_fixed:
            self._blocks.clear()
            super().learn(*step)
