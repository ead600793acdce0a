"""Whether the logged actions could have been drawn with the logged probabilities."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import numpy as np
from gymnasium import spaces

from a3c.episodes.chosen_only import Choices, excess, shortfall, withdrawal
from a3c.episodes.log import Log, value_names

# In standard errors. An honest log passes this about once in a million comparisons.
PLAINLY_WRONG = 5.0
_BINS = 10
FEWEST_VISITS = 20
# What rounding may have done to a probability: two decimals' worth, but no more than this share.
_ROUNDING, _MOST_ROUNDED = 0.005, 0.12
_CHECKED_CELLS = 4_000_000


@dataclass(frozen=True)
class Agreement:
    agrees: bool | None  # None if the log cannot tell
    detail: str


_AS_OFTEN = Agreement(True, "No action's count is plainly at odds with its probabilities.")


def surprise(
    observed: np.ndarray, expected: np.ndarray, trials: np.ndarray, leeway: float
) -> np.ndarray:
    """How far counts are from their expectation, in standard errors.

    This is the root of the binomial deviance. Unlike a z-score, it stays sound for rare events.
    """
    slack = trials * _slack(expected / np.maximum(trials, 1), leeway)
    expected = np.clip(observed, expected - slack, expected + slack)
    # One impossible row is a slip in that row, not evidence about all the others.
    expected = np.clip(expected, 0.01, np.maximum(trials, 1) - 0.01)
    deviance = sum(
        seen * np.log(np.maximum(seen, 1e-300) / np.maximum(due, 1e-12))
        for seen, due in ((observed, expected), (trials - observed, trials - expected))
    )
    return np.sqrt(2 * np.maximum(deviance, 0))


def calibration_error(claimed: np.ndarray, happened: np.ndarray, leeway: float = 0.0) -> float:
    """The worst surprise in how often something happened, overall or where its chance was alike."""
    # The edges avoid round numbers, or 0.3 and 1 − 0.7 would fall in different bins.
    bins = (claimed * _BINS + 0.4567).astype(np.intp) + (claimed > 1e-9) + (claimed > 1 - 1e-9)
    counts = [np.bincount(bins, weights) for weights in (happened, claimed, None)]
    observed, expected, trials = (np.append(count, count.sum()) for count in counts)
    return float(surprise(observed, expected, trials, leeway).max())


def check_agreement(log: Log, counted: np.ndarray | None = None) -> Agreement:
    """`counted` marks rows whose state's table `belied_cell` has tested, so that an action which
    such a state never gets is no fault."""
    space = log.header.action_space
    if log.log_probabilities is None:
        return Agreement(None, "No probabilities were logged.")
    if isinstance(space, spaces.Discrete):
        taken, names = log.actions - int(space.start), value_names(space, log.action_labels)
        if log.distributions is not None:
            return judged(partial(_whole_distributions, log, taken, names))
        choices = Choices(taken, np.exp(log.log_probabilities), log.available, names)
        return judged(partial(_chosen_only, choices, counted, log.header.min_probability))
    if isinstance(space, spaces.Box) and log.distributions is not None:
        return _gaussians(log)
    return Agreement(None, "These probabilities cannot be checked against the actions.")


def judged(find_fault: Callable[[float], str | None]) -> Agreement:
    """`find_fault` is told how far each probability may be off."""
    if not find_fault(0.0):
        return _AS_OFTEN
    if fault := find_fault(_ROUNDING):
        return Agreement(False, fault)
    return Agreement(
        None, "They are a little off, as if they were rounded. Write them with more decimals."
    )


def belied_cell(counts: np.ndarray, table: np.ndarray, leeway: float) -> tuple[int, int] | None:
    """A state and an action, if their count plainly belies a table of probabilities. Over all
    states, errors in opposite directions would cancel."""
    states, actions = np.flatnonzero(counts.sum(axis=1) >= FEWEST_VISITS), table.shape[1]
    cells = len(states) * actions
    for some in np.array_split(states, cells // 100_000 + 1):
        visits = counts[some].sum(axis=1, keepdims=True)
        errors = surprise(counts[some], visits * table[some], visits, leeway)
        if errors.max(initial=0) >= _plainly_wrong_among(cells):
            place, action = divmod(int(errors.argmax()), actions)
            return int(some[place]), action
    return None


def _slack(probabilities: np.ndarray, leeway: float) -> np.ndarray:
    return np.minimum(leeway, _MOST_ROUNDED * np.minimum(probabilities, 1 - probabilities))


def _plainly_wrong_among(actions: int) -> float:
    """The worst of many actions is further off by chance. This keeps false alarms as rare."""
    return math.sqrt(PLAINLY_WRONG**2 + 2 * math.log(max(actions / 10, 1)))


def _sample(rows: int, width: int) -> np.ndarray | slice:
    size = max(_CHECKED_CELLS // width, 1000)
    if rows <= size:
        return slice(None)
    return np.sort(np.random.default_rng(0).choice(rows, size, replace=False, shuffle=False))


def _whole_distributions(
    log: Log, taken: np.ndarray, names: list[str], leeway: float
) -> str | None:
    assert log.distributions is not None
    assert log.distribution_of_row is not None
    rows = _sample(log.steps, len(names))
    kinds = log.distribution_of_row[rows]
    return _miscalibrated((p[kinds] for p in log.distributions.T), taken[rows], names, leeway)


def _miscalibrated(
    claims: Iterable[np.ndarray], taken: np.ndarray, names: list[str], leeway: float
) -> str | None:
    errors = [calibration_error(p, taken == action, leeway) for action, p in enumerate(claims)]
    if errors[worst := int(np.argmax(errors))] < _plainly_wrong_among(len(names)):
        return None
    return (
        f"Action '{names[worst]}' was not taken as often as its probabilities say: it is off by "
        f"{errors[worst]:.0f} standard errors."
    )


def _chosen_only(
    choices: Choices, counted: np.ndarray | None, floor: float | None, leeway: float
) -> str | None:
    rows = _sample(len(choices.taken), 4)
    some = choices.only(rows)
    stated = some.probabilities
    if len(some.names) == 2:
        # The other action has the rest.
        first = np.where(some.taken == 0, stated, 1 - stated)
        return _miscalibrated([first], some.taken, some.names, leeway)
    slack, unknown = _slack(stated, leeway), slice(None) if counted is None else ~counted[rows]
    floor = floor and floor * (1 - _MOST_ROUNDED * bool(leeway))
    return (
        excess(some._replace(probabilities=stated + slack))
        or shortfall(some._replace(probabilities=stated - slack).only(unknown), floor)
        or withdrawal(some.only(unknown))
    )


def _gaussians(log: Log) -> Agreement:
    assert log.distributions is not None
    assert log.distribution_of_row is not None
    rows = _sample(log.steps, log.distributions.shape[1])
    means, deviations = np.hsplit(log.distributions[log.distribution_of_row[rows]], 2)
    scores = ((log.actions[rows].reshape(means.shape) - means) / deviations).ravel()
    for chance, happened in ((0.5, scores > 0), (0.682689, np.abs(scores) < 1)):
        if calibration_error(np.full(len(scores), chance), happened) >= PLAINLY_WRONG:
            return Agreement(False, "The actions are not spread as the logged Gaussians say.")
    return Agreement(True, "The actions are spread as the logged Gaussians say.")
