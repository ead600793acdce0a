"""Policies set against the log's behaviour policy."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
from gymnasium import spaces

from a3c.errors import InputError
from a3c.offline.learners.candidates import Candidate
from a3c.offline.learners.catalogue import GAUSSIAN_REFERENCE
from a3c.offline.logged.evidence import Evidence
from a3c.offline.planning.bounds import ROUNDING
from a3c.storage import Location

COMPARED_ROWS = 2_000


def with_reference(candidate: Candidate, evidence: Evidence) -> Candidate:
    """Writes the behaviour policy into the candidate, so that it needs the log no more."""
    conduct, reference = candidate.conduct, candidate.conduct.reference
    if candidate.algo == "behaviour":
        reference = written_behaviour(evidence)
    elif conduct.max_ratio is None:
        return candidate
    elif reference in (None, "behaviour"):
        reference = written_behaviour(evidence)
        if reference is None and conduct.reference == "behaviour":
            other = "--set reference=RUN, or --set reference=uniform"
            other = other if evidence.interface.actions else GAUSSIAN_REFERENCE
            raise InputError(
                "The log does not give the behaviour policy in every state, so it cannot be a "
                f"reference in service. Give {other}."
            )
        reference = reference or "uniform"
    elif isinstance(reference, str) and reference != "uniform":
        reference = str(Location.of(reference))
    return replace(candidate, conduct=conduct.model_copy(update={"reference": reference}))


def written_behaviour(evidence: Evidence) -> dict[str, Any] | None:
    behaviour, whole = evidence.behaviour, evidence.log.distributions
    if behaviour and behaviour.disagreement:
        return None
    if behaviour and behaviour.tabular:
        return as_reference(behaviour.floor)
    is_box = isinstance(evidence.interface.action_space, spaces.Box)
    if is_box and whole is not None and (whole == whole[0]).all() and np.isfinite(whole).all():
        return {"gaussian": whole[0].reshape(2, -1).tolist()}
    return None


def as_reference(table: np.ndarray) -> dict[str, Any]:
    table = table / table.sum(axis=1, keepdims=True)
    return {"probabilities": (table[0] if (table == table[0]).all() else table).tolist()}


def _log_probability(policy: Any, evidence: Evidence, row: int) -> float:
    log = evidence.log
    available = evidence.mask_at(row)
    if not evidence.interface.actions:
        # A reference Gaussian is not wrapped, and takes no mask.
        masks = () if available is None else (available,)
        return float(policy.log_density(log.observations[row], log.actions[row], *masks))
    probability = policy.probabilities(log.observations[row], available)[evidence.rows.actions[row]]
    return math.log(probability) if probability > 0 else -math.inf


def is_behaviour(policy: Any, evidence: Evidence) -> bool:
    """Whether a fixed policy gives the logged probabilities, on rows from all over the log.

    A row that was not compared cannot spoil a replay unseen: a ratio above M is an error.
    """
    assert evidence.behaviour is not None
    logged, steps = evidence.behaviour.log_probabilities, evidence.log.steps
    sample = np.random.default_rng(0).choice(steps, min(steps, COMPARED_ROWS), replace=False)
    return all(
        abs(_log_probability(policy, evidence, row) - logged[row]) < ROUNDING
        for row in sample.tolist()
    )
