"""Picks the learners and the method when the user names none."""

from collections.abc import Iterable

import numpy as np

from a3c.errors import InputError
from a3c.offline.logged.evidence import Evidence
from a3c.offline.planning.guarantees import (
    FULL_SUPPORT,
    GUESSED_ENDS,
    guarantee,
    obstacle,
    unusable_probabilities,
)
from a3c.offline.planning.plans import USABLE_EPISODES, Plan, bound_text
from a3c.offline.results import rounded
from a3c.settings.evaluation import Method, ReplaySettings

SHORT_QUEUE = 30
AS_THINGS_ARE = "runs as things are, and marks the result with what it rests on"


def choose_methods(evidence: Evidence, settings: ReplaySettings) -> tuple[Method, ...]:
    for named in settings.methods:
        if reason := obstacle(evidence, named):
            raise InputError(f"--method {named} does not fit this log. {reason}")
    if settings.methods:
        return settings.methods
    if fault := unusable_probabilities(evidence):
        raise InputError(fault)
    behaviour = evidence.behaviour
    method: Method = "pers"
    if evidence.is_markov and not obstacle(evidence, "queue") and settings.bound is None:
        if behaviour is None or behaviour.estimate:
            method = "pers" if behaviour and behaviour.changing else "queue"
        elif not _unasked(guarantee(evidence, "psrs").reasons, evidence) and _is_dense(evidence):
            method = "psrs"
    if reason := obstacle(evidence, method):
        raise _no_exact_method(reason, evidence)
    return (method,)


def usual_learners(evidence: Evidence) -> list[str]:
    interface = evidence.interface
    if not interface.actions:
        return ["behaviour"]
    if evidence.horizon == 1:
        return ["behaviour", "uniform", "thompson" if interface.has_states else "linucb"]
    return ["behaviour", "uniform", "q-learning" if interface.has_states else "a3c"]


def require_usable(plans: Iterable[Plan], evidence: Evidence) -> None:
    """PERS is the last resort of the choice, and whether it serves depends on the candidate."""
    for plan in plans:
        if plan.bound is None or plan.forecast is None:
            continue
        for reason in _unasked(plan.guarantee.reasons, evidence):
            raise _no_exact_method(reason, evidence)
        if evidence.horizon > 1 and plan.forecast < min(USABLE_EPISODES, plan.episodes * 0.99):
            raise _no_exact_method(
                f"PERS would accept about {rounded(plan.forecast)} of {evidence.episodes:,} "
                f"episodes for {plan.candidate.name}, since its bound is "
                f"{bound_text(plan.bound.log_bound)} at horizon {evidence.horizon}.",
                evidence,
            )


def _unasked(reasons: tuple[str, ...], evidence: Evidence) -> tuple[str, ...]:
    """A window is the user's own choice, and is always the first reason. No other method would
    know more of how episodes end, or of which actions were possible."""
    others = reasons[1:] if evidence.settings.window else reasons
    return tuple(reason for reason in others if reason not in (GUESSED_ENDS, FULL_SUPPORT))


def _is_dense(evidence: Evidence) -> bool:
    """With single steps, PSRS stops at its shortest queue, while PERS uses every row."""
    counts = np.bincount(evidence.rows.states)
    return evidence.horizon > 1 or len(counts) == 1 or int(counts[counts > 0].min()) >= SHORT_QUEUE


def _no_exact_method(reason: str, evidence: Evidence) -> InputError:
    kind = "bins:N" if evidence.has_arrays else "file.py:function"
    states = "" if evidence.interface.has_states else f" --abstraction {kind}"
    is_long, behaviour = evidence.horizon > 1, evidence.behaviour
    choices = {}
    if is_long:
        choices["--window N"] = "replays N-decision pieces; assumes that nothing has a later effect"
    if is_long and not evidence.settings.window:
        choices["--horizon N"] = "replays each episode's first N steps, which is a shorter task"
    if evidence.is_markov and evidence.interface.actions:
        choices["--method psrs"] = AS_THINGS_ARE
        choices["--method queue"] = "assumes a behaviour policy that was fixed"
    elif evidence.interface.actions:
        markov = "assumes that the state holds all that matters (Markov)"
        choices[f"--method psrs{states}"] = markov
        choices[f"--method queue{states}"] = f"{markov}, and a behaviour policy that was fixed"
    if behaviour and evidence.interface.actions and not (behaviour.estimate or behaviour.rounding):
        choices["--min-probability P"] = "states a floor that the behaviour policy kept"
        choices["--set max_ratio=R"] = "holds the learner near a reference, in service too"
    if behaviour:
        choices["--method importance"] = "values fixed policies only, and needs no floor"
        choices["--method pers"] = AS_THINGS_ARE
    lines = "".join(f"\n  {option}: {meaning}" for option, meaning in choices.items())
    advice = f" You can choose:{lines}" if choices else ""
    return InputError(f"No exact method is usable on this log. {reason}{advice}")
