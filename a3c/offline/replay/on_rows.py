"""A policy on many of the log's rows at once: in one pass through a network, or one by one."""

from typing import Any

import numpy as np

from a3c.maths.gaussian import gaussian_log_density
from a3c.offline.learners.catalogue import Learner
from a3c.offline.learners.checked import Checked
from a3c.offline.learners.conduct import Conducted, near_gaussian, near_policy
from a3c.offline.logged.evidence import Evidence

# A pass through a small network costs little more for this much than for one row.
BLOCK_ROWS, BLOCK_NUMBERS = 128, 20_000


def network_of(learner: Learner, evidence: Evidence) -> Any:
    """The learner inside, if it takes this log's observations in batches."""
    bare = learner.learner if isinstance(learner, Checked) else None
    return bare if evidence.has_arrays and getattr(bare, "takes_batches", False) else None


def block_rows(evidence: Evidence) -> int:
    interface = evidence.interface
    if not evidence.has_arrays:
        return 1
    width = interface.states if interface.observes_states else np.size(evidence.log.observations[0])
    return max(1, min(BLOCK_ROWS, BLOCK_NUMBERS // width))


def policies_on(learner: Learner, evidence: Evidence, rows: slice) -> np.ndarray:
    """[rows, actions]."""
    log = evidence.log
    if isinstance(learner, Conducted):
        wanted = policies_on(learner.inner, evidence, rows)
        if learner.max_ratio is None:
            return wanted
        usual = policies_on(learner.reference, evidence, rows)
        pairs = zip(wanted.tolist(), usual.tolist(), strict=True)
        return np.array([near_policy(*pair, learner.max_ratio) for pair in pairs])
    if network := network_of(learner, evidence):
        masks = None if log.available is None else log.available[rows]
        return network.describe_batch(log.observations[rows], masks)
    see, each = evidence.observer(), range(log.steps)[rows]
    return np.array([learner.probabilities(see(row), evidence.mask_at(row)) for row in each])


def log_probabilities_on(learner: Learner, evidence: Evidence, rows: slice) -> np.ndarray:
    """Of the logged actions."""
    log = evidence.log
    if evidence.interface.actions:
        policies = policies_on(learner, evidence, rows)
        with np.errstate(divide="ignore"):
            return np.log(policies[np.arange(len(policies)), evidence.rows.actions[rows]])
    if isinstance(learner, Conducted):
        if learner.max_ratio is None:
            return log_probabilities_on(learner.inner, evidence, rows)
        wanted = _gaussians_on(learner.inner, evidence, rows)
        usual = _gaussians_on(learner.reference, evidence, rows)
        means, deviations = near_gaussian(wanted, usual, learner.max_ratio)
        return gaussian_log_density(means, deviations, log.actions[rows].reshape(means.shape))
    if network := network_of(learner, evidence):
        masks = None if log.available is None else log.available[rows]
        return network.log_densities(log.observations[rows], log.actions[rows], masks)
    see, each = evidence.observer(), range(log.steps)[rows]
    return np.array(
        [
            learner.log_density(see(row), log.actions[row].copy(), evidence.mask_at(row))
            for row in each
        ]
    )


def _gaussians_on(policy: Any, evidence: Evidence, rows: slice) -> tuple[np.ndarray, np.ndarray]:
    """The means and the deviations, each [rows, dimensions]."""
    log = evidence.log
    if network := network_of(policy, evidence):
        both = network.as_gaussian(network.describe_batch(log.observations[rows], None))
    else:
        see, each = evidence.observer(), range(log.steps)[rows]
        both = np.stack([policy.gaussian(see(row)) for row in each], axis=1)
    means, deviations = np.asarray(both, np.float64)
    return means, deviations
