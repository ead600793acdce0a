"""Picks the tightest M that is sure to hold for a candidate."""

import math
from dataclasses import dataclass

import numpy as np
from gymnasium import spaces

from a3c.errors import InputError
from a3c.offline.jit import compiled, read_only
from a3c.offline.learners.candidates import Candidate
from a3c.offline.learners.catalogue import Learner, build_reference, has_policy_table, policy_table
from a3c.offline.learners.fixed import log_volume
from a3c.offline.learners.numbered import Numbered
from a3c.offline.learners.parts import log_counts
from a3c.offline.logged.evidence import Evidence
from a3c.offline.logged.successors import any_successors
from a3c.offline.planning.bounds import ROUNDING, Bound, log_bound_of
from a3c.offline.planning.effort import is_compilable
from a3c.offline.planning.references import is_behaviour
from a3c.settings.evaluation import BoundKind

# Asking for the policy in every state before every accepted episode pays only while they are few:
# in all, and for each row that the looser bound would read in the meantime.
TABULATED_STATES = {"compiled": 2_000, "python": 100}
STATES_A_ROW = 20
EXACT_BOUND = "exact, by dynamic programming"
RATIO_BOUND = "the largest one-step ratio, at every step"
FLOOR_BOUND = "from the behaviour policy's least probability, at every step"


@dataclass(frozen=True)
class BoundChoice:
    description: str
    log_bound: float  # at the start, if it follows the policy
    follows_policy: bool = False
    uses_successors: bool = False
    needs_floor: bool = True
    keeps_to_behaviour: bool = False
    log_worst: float | None = None  # the most that a bound which follows the policy can become

    def bound(self, evidence: Evidence) -> Bound:
        shape = evidence.interface.states, max(evidence.interface.actions, 1)
        floor = evidence.behaviour.floor if evidence.behaviour else np.ones(shape)
        successors = (self.uses_successors and evidence.successors) or any_successors(*shape)
        return Bound(self.log_bound, self.follows_policy, floor, successors, evidence.horizon)


def learns_within(learner: Learner, evidence: Evidence) -> bool:
    return learner.updates == "step" and evidence.horizon > 1


def choose_bound(
    candidate: Candidate,
    learner: Learner,
    evidence: Evidence,
    wanted: BoundKind | float | None,
    constant: bool,
) -> BoundChoice:
    """`constant` asks for one M for the whole run, as unbiased PERS needs."""
    if isinstance(wanted, int | float):
        return BoundChoice("given by you", math.log(wanted), needs_floor=False)
    memoryless = candidate.is_fixed and learner.updates == "episode"
    if wanted is None and memoryless and is_behaviour(learner, evidence):
        how = "this policy is the behaviour policy"
        return BoundChoice(how, 0.0, needs_floor=False, keeps_to_behaviour=True)
    stated = _stated_ratio(candidate, evidence) if wanted is None else None
    if not evidence.interface.actions:
        return stated or _without_discrete_actions(evidence)

    speed = "compiled" if is_compilable(learner, evidence, "pers") else "python"
    by_state = evidence.interface.observes_states or (
        speed == "compiled" and has_policy_table(learner, evidence.interface)
    )
    steady = not learns_within(learner, evidence) and (candidate.is_fixed or not constant)
    tabulates = by_state and steady and evidence.log.available is None
    if wanted in ("exact", "ratio") and not tabulates:
        raise InputError(
            f"--bound {wanted} needs discrete states and a policy that is constant within an "
            f"episode{', and for pers-unbiased over the whole run' if constant else ''}. Leave "
            "out --bound, or try --set update_every=1."
        )
    assert evidence.behaviour is not None
    ceiling, anything = _ceiling(candidate, evidence), np.ones_like(evidence.behaviour.floor)
    loosest = _log_bound(anything, evidence, False)
    rows_read = evidence.horizon * math.exp(min(loosest, 20))
    few = min(TABULATED_STATES[speed], STATES_A_ROW * rows_read)
    affordable = candidate.is_fixed or evidence.interface.states <= few
    certain = evidence.behaviour.floor_everywhere or stated is None
    if wanted in ("exact", "ratio") or (wanted is None and tabulates and affordable and certain):
        exact = wanted != "ratio" and evidence.successors is not None
        how = EXACT_BOUND if exact else RATIO_BOUND
        start = _log_bound(policy_table(learner, evidence.interface), evidence, exact)
        if candidate.is_fixed:
            return BoundChoice(how, start, uses_successors=exact)
        worst = _log_bound(anything if ceiling is None else ceiling, evidence, exact)
        return BoundChoice(how, start, True, exact, log_worst=worst)
    if stated:
        return stated
    if ceiling is not None and wanted is None:
        how = f"from max_ratio = {candidate.conduct.max_ratio:g} and the behaviour policy's floor"
        return BoundChoice(how, _log_bound(ceiling, evidence, True))
    return BoundChoice(FLOOR_BOUND, loosest)


def _log_bound(policy: np.ndarray, evidence: Evidence, uses_successors: bool) -> float:
    bound = read_only(BoundChoice("", 0.0, uses_successors=uses_successors).bound(evidence))
    is_small = policy.size * (evidence.horizon if uses_successors else 1) < 200_000
    problem = policy, bound, np.empty((2, len(policy)))
    return float((log_bound_of if is_small else compiled(log_bound_of, *problem))(*problem))


def _stated_ratio(candidate: Candidate, evidence: Evidence) -> BoundChoice | None:
    ratio = candidate.conduct.max_ratio
    if ratio is None or not is_behaviour(build_reference(candidate, evidence.interface), evidence):
        return None
    how = f"within {ratio:g} of the behaviour policy, at every step"
    log_bound = evidence.horizon * math.log(ratio)
    return BoundChoice(how, log_bound, needs_floor=False, keeps_to_behaviour=True)


def _ceiling(candidate: Candidate, evidence: Evidence) -> np.ndarray | None:
    """The most that each action can get under max_ratio, if the reference is a table."""
    ratio = candidate.conduct.max_ratio
    if ratio is None or evidence.log.available is not None:
        return None
    reference = build_reference(candidate, evidence.interface).learner
    return np.minimum(ratio * reference.core.table, 1) if isinstance(reference, Numbered) else None


def _without_discrete_actions(evidence: Evidence) -> BoundChoice:
    assert evidence.behaviour is not None
    logged = evidence.behaviour.log_probabilities
    least = evidence.settings.min_probability or evidence.log.header.min_probability
    if isinstance(evidence.interface.action_space, spaces.Box):
        raise InputError(
            "A ratio of densities has no bound in general. Keep the learner near the behaviour "
            "policy with --set max_ratio=NUMBER (and --set reference=RUN, the run that made the "
            "log), or state a bound on an episode's ratio with --bound NUMBER."
        )
    space, masks = evidence.interface.action_space, evidence.log.available
    # Equal probabilities are no floor unless they leave no action out.
    offered = log_volume(space) if masks is None else log_counts(space, masks)
    if least is None and not np.allclose(logged, -offered, rtol=0, atol=ROUNDING):
        raise InputError(
            "These actions have several parts. State a floor on the probability of a whole "
            "action with --min-probability, or a bound on an episode's ratio with --bound NUMBER."
        )
    log_least = math.log(least) if least else -log_volume(space)
    return BoundChoice(FLOOR_BOUND, -evidence.horizon * float(log_least), needs_floor=False)
