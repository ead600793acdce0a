"""Bandit logs of many kinds of policy, true and spoiled, for the check of their probabilities."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from a3c.offline.logged.evidence import prepare
from tests.offline.logs import table_log

Rng = np.random.Generator


class Drawn(NamedTuple):
    actions: np.ndarray
    probabilities: np.ndarray
    states: np.ndarray

    def without(self, dropped: np.ndarray) -> Drawn:
        return Drawn(*(column[~dropped] for column in self))

    def alarms(self) -> bool:
        # As from a table, whose actions are those that it holds.
        actions = np.unique(self.actions, return_inverse=True)[1]
        log = table_log(actions, actions, self.probabilities, self.states)
        return prepare(log).behaviour.disagreement is not None


def drawn(rng: Rng, policies: np.ndarray, states: np.ndarray | None = None) -> Drawn:
    rows = len(policies)
    actions = (rng.random((rows, 1)) >= policies.cumsum(axis=1)[:, :-1]).sum(axis=1)
    states = np.zeros(rows, int) if states is None else states
    return Drawn(actions, policies[np.arange(rows), actions], states)


def greedy(rng: Rng, rows: int, count: int, epsilon: float = 0.02) -> Drawn:
    """The best action follows something that was not logged."""
    best = rng.choice(count, rows, p=rng.dirichlet(np.ones(count)))
    return drawn(rng, epsilon / count + (1 - epsilon) * np.eye(count)[best])


def contextual(rng: Rng, rows: int, count: int, sharpness: float) -> Drawn:
    logits = rng.normal(size=(rows, 4)) @ rng.normal(size=(4, count)) / 2
    return drawn(rng, softmax(sharpness * logits, axis=1))


def by_state(rng: Rng, rows: int, count: int, logged: bool) -> Drawn:
    states = rng.integers(5, size=rows)
    return drawn(rng, softmax(rng.normal(0, 5, (5, count)), axis=1)[states], states * logged)


def drifting(rng: Rng, rows: int, count: int) -> Drawn:
    return drawn(rng, softmax(rng.normal(0, 4 / rows**0.5, (rows, count)).cumsum(axis=0), axis=1))


def thompson(rng: Rng, rows: int, count: int, batch: int, best_rate: float = 0.5) -> Drawn:
    """Refitted after every `batch` rows, with probabilities from 2,000 draws."""
    rates, tallies, parts = rng.uniform(0, best_rate, count), np.ones((2, count)), []
    for _ in range(rows // batch):
        policy = np.bincount(rng.beta(*tallies, (2000, count)).argmax(axis=1), minlength=count)
        parts.append(part := drawn(rng, np.tile(policy / 2000, (batch, 1))))
        missed = rng.random(batch) >= rates[part.actions]
        np.add.at(tallies, (missed * 1, part.actions), 1)
    return Drawn(*map(np.concatenate, zip(*parts, strict=True)))


def rounded(rng: Rng, rows: int, count: int) -> Drawn:
    log = contextual(rng, rows, count, 0.5)
    return log._replace(probabilities=log.probabilities.round(2).clip(0.01))


def sorted_by_action(rng: Rng, rows: int, count: int) -> Drawn:
    log = contextual(rng, rows, count, 2)
    return Drawn(*(column[log.actions.argsort()] for column in log))


def called_uniform(rng: Rng, rows: int, count: int) -> Drawn:
    return greedy(rng, rows, count, 0.5)._replace(probabilities=np.full(rows, 1 / count))


def other_temperature(rng: Rng, rows: int, count: int) -> Drawn:
    logits = rng.normal(size=(rows, count))
    log = drawn(rng, softmax(logits, axis=1))
    return log._replace(probabilities=softmax(2 * logits, axis=1)[np.arange(rows), log.actions])


def often_missing(rng: Rng, rows: int, count: int) -> Drawn:
    """The last action is not on offer on half of the rows, and one row has probability 1e-5."""
    offered = count - rng.integers(2, size=rows)
    log = drawn(rng, (np.arange(count) < offered[:, None]) / offered[:, None])
    log.probabilities[log.actions.argmin()] = 1e-5
    return log


def withdrawn(rng: Rng, rows: int, count: int) -> Drawn:
    """The second half lacks the rows of the first half's commonest action."""
    log = contextual(rng, rows, count, 1)
    late = np.arange(rows) >= rows // 2
    return log.without(late & (log.actions == np.bincount(log.actions[~late]).argmax()))


Maker = Callable[[Rng, int, int], Drawn]
HONEST: dict[str, Maker] = {
    "ε-greedy, ε = 0.02": greedy,
    "softmax": partial(contextual, sharpness=1),
    "sharp softmax": partial(contextual, sharpness=5),
    "very sharp softmax": partial(contextual, sharpness=30),
    "sharp softmax of five states": partial(by_state, logged=True),
    "the same, with the states not logged": partial(by_state, logged=False),
    "softmax that drifts": drifting,
    "Thompson sampling, refitted 20 times": lambda r, n, k: thompson(r, n, k, n // 20),
    "Thompson sampling, refitted 3 times": lambda r, n, k: thompson(r, n, k, n // 3),
    "rounded to two decimals": rounded,
    "sorted by action": sorted_by_action,
}
SPOILED: dict[str, Maker] = {
    "ε-greedy, logged as uniform": called_uniform,
    "softmax, logged at half its temperature": other_temperature,
    "an action often missing, and one row at 1e-5": often_missing,
    "an action's rows dropped from halfway": withdrawn,
}


def alarms(make: Maker, rows: int, count: int, logs: int, seed: int) -> int:
    rngs = np.random.default_rng([seed, rows, count]).spawn(logs)
    return sum(make(rng, rows, count).alarms() for rng in rngs)
