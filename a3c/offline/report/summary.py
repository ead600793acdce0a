"""Turns the outcomes of a job into results, and describes the log that they came from."""

import math
from collections import Counter
from dataclasses import replace

import numpy as np

from a3c.offline.job.intervals import FEW, Estimate
from a3c.offline.job.outcomes import Outcome
from a3c.offline.logged.evidence import Evidence
from a3c.offline.planning.guarantees import QUEUE_METHODS
from a3c.offline.planning.plans import MORE_EPISODES, USABLE_EPISODES, Plan, bound_text
from a3c.offline.results import LogSummary, Point, Result, Wording, rounded

OF_WEIGHTS = ("effective_sample_size", "mean_weight")


def wording_of(evidence: Evidence) -> Wording:
    return Wording(evidence.log.header.costs, evidence.settings.window)


def shown(estimate: Estimate, words: Wording) -> Estimate:
    """Replay's rewards are minus a log's costs."""
    return -estimate if words.costs else estimate


def summarise(outcome: Outcome) -> Result:
    plan, batches = outcome.plan, outcome.whole
    samples, evidence = outcome.samples, outcome.evidence
    words = wording_of(evidence)
    result = Result(
        learner=plan.candidate.name,
        method=plan.method,
        repeats=plan.effort.repeats,
        guarantee=plan.guarantee.level,
        assumptions=list(plan.guarantee.reasons),
        stands_for=stands_for(plan, evidence),
        forecast_episodes=plan.forecast,
        bound=bound_description(plan),
    )
    if outcome.failure:
        return replace(result, error=outcome.failure.cause)
    used = outcome.rows_used
    result = replace(
        result,
        accepted_episodes=float(np.mean([count for batch in batches for count in batch.accepted])),
        rows_used=used,
        log_used=used / evidence.log.steps,
        replay_seconds=sum(batch.seconds for batch in batches) / plan.effort.repeats,
        endings=dict(Counter(end for batch in batches for end in batch.endings).most_common()),
        estimates={
            name: 0 - value if words.costs and name not in OF_WEIGHTS else value
            for name, value in batches[0].estimates.items()
        },
    )
    if samples is None:
        advice = MORE_EPISODES if plan.bound else "It takes a larger log, or fewer states."
        warning = f"There is no curve: 5% or more of the replays finished no episode. {advice}"
        return replace(result, warnings=[warning])
    average = shown(samples.average(int(samples.ends[-1])), words)
    low, high = average.interval()
    size = result.estimates.get("effective_sample_size", FEW)
    thin = f"The weights leave about {rounded(size)} effective episodes: distrust the interval."
    return replace(
        result,
        mean_return=float(average.mean[0]),
        low=float(low[0]),
        high=float(high[0]),
        curve=_points(samples.ends, samples.curve(), words),
        stretches=_points(*samples.stretches(), words),
        warnings=[thin] * (size < FEW) + _uneven_weights(outcome) + _surprises(plan, evidence),
    )


def _uneven_weights(outcome: Outcome) -> list[str]:
    if not outcome.has_uneven_weights:
        return []
    return [
        f"The weights average {outcome.whole[0].estimates['mean_weight']:.5g} and not 1, so the "
        "estimates and the interval may be off: the log lacks the episodes that would weigh most, "
        "or its probabilities are rounded."
    ]


def _surprises(plan: Plan, evidence: Evidence) -> list[str]:
    candidate = plan.candidate
    if plan.method == "importance" and candidate.code is not None:
        return ["This is the value of its first policy: importance sampling never lets it learn."]
    runs_on = plan.method in QUEUE_METHODS and evidence.ends_are_known
    if runs_on and (evidence.cut_lengths < evidence.horizon).any():
        return [
            f"Some logged episodes were cut off early. This replay runs on to {evidence.horizon:,} "
            "steps, so its returns are not those of the log, or of PERS."
        ]
    if (
        candidate.algo in ("epsilon-greedy", "ucb", "thompson")
        and not evidence.interface.has_states
    ):
        return ["It ignores the observations, which are not states. See linucb, or --abstraction."]
    return []


def _points(ends: np.ndarray, estimate: Estimate, words: Wording) -> list[Point]:
    estimate = shown(estimate, words)
    columns = ends, estimate.mean, *estimate.interval()
    return list(map(Point, *(column.tolist() for column in columns), strict=True))


def bound_description(plan: Plan) -> str | None:
    if plan.bound is None:
        return None
    start = " at the start" if plan.bound.follows_policy else ""
    return f"M = {bound_text(plan.bound.log_bound)}{start} ({plan.bound.description})"


def forecast_sentence(plan: Plan, words: Wording) -> str | None:
    if plan.forecast is None:
        return None
    text = f"{plan.candidate.name}, {plan.method}: about {rounded(plan.forecast)} {words.unit}s"
    if plan.bound is None:
        return f"{text}, by a trial replay."
    text, fewest = f"{text}, with {bound_description(plan)}", plan.forecast
    if plan.bound.log_worst and plan.bound.log_worst > plan.bound.log_bound + 0.1:
        fewest *= math.exp(plan.bound.log_bound - plan.bound.log_worst)
        text += f"; as few as {rounded(fewest)} once its policy sharpens"
    return f"{text}. {MORE_EPISODES}" if fewest < USABLE_EPISODES else f"{text}."


def stands_for(plan: Plan, evidence: Evidence) -> str:
    candidate, conduct = plan.candidate, plan.candidate.conduct
    if candidate.algo == "behaviour" and not (evidence.behaviour and evidence.behaviour.tabular):
        return "The behaviour policy on average over the log, whatever it learned meanwhile."
    if candidate.is_fixed or plan.method == "importance":
        schedule = "that is held fixed"
    elif conduct.update_every:
        schedule = f"that learns after every {conduct.update_every:,} episodes"
    elif plan.updates == "episode":
        schedule = "that learns between episodes"
    else:
        schedule = "that sees each step as it happens"
    text = (
        f"One learner {schedule}, meeting episodes of up to {evidence.horizon:,} "
        f"step{'s' * (evidence.horizon > 1)} one after another."
    )
    if conduct.max_ratio and candidate.algo != "behaviour":
        reference = conduct.reference if isinstance(conduct.reference, str) else "written"
        text += f" It stays within a ratio of {conduct.max_ratio:g} of its reference policy"
        text += " (in its settings file)." if reference == "written" else f" ({reference})."
    return text


def summarise_log(evidence: Evidence, discount: float) -> LogSummary:
    log, returns = evidence.log, evidence.returns(discount)
    labels = {feature.column: list(feature.labels) for feature in log.features if feature.labels}
    if log.action_labels:
        labels["actions"] = list(log.action_labels)
    notes, words = list(log.notes), wording_of(evidence)
    if log.final_observations is None and log.steps > log.episodes and not words.window:
        notes.append("An episode's last observation stands in for the one that followed it.")
    if discount < 1:
        notes.append(f"{words.figure.capitalize()}s are discounted by {discount:g} a step.")
    if words.window:
        notes.append(f"With --window {words.window}, each {words.unit} is replayed as an episode.")
    return LogSummary(
        log.source,
        log.episodes,
        log.steps,
        evidence.horizon,
        float(0 - returns.mean() if words.costs else returns.mean()),
        _behaviour(evidence),
        labels,
        dict(log.filled),
        notes,
        _rare_rewards(evidence, returns),
        *words,
    )


def _behaviour(evidence: Evidence) -> str:
    behaviour = evidence.behaviour
    if behaviour is None:
        return "not logged"
    if behaviour.estimate:
        return f"not logged; estimated by {behaviour.estimate}"
    if behaviour.disagreement:
        return "logged, but not used, since the probabilities disagree with the actions"
    if behaviour.tabular:
        return "logged; a fixed function of the state"
    if behaviour.floor_everywhere:
        return f"logged on each row; never below {behaviour.floor.min():.3g}"
    return "logged on each row; no floor is known"


def _missed_rewards(evidence: Evidence) -> str:
    """Only our own problems declare what they can pay."""
    problem = evidence.problem
    if problem is None:
        return ""
    reached, moves = problem.start > 0, problem.transitions > 0
    for _ in range(min(evidence.horizon - 1, len(reached))):
        reached = reached | moves[reached].any(axis=(0, 1))
    payable = np.unique(problem.rewards[reached][moves[reached]])
    return " or ".join(f"{pay:g}" for pay in payable if pay and pay not in evidence.rows.rewards)


def _rare_rewards(evidence: Evidence, returns: np.ndarray) -> list[str]:
    if missed := _missed_rewards(evidence):
        return [f"The log is too small to hold its rare rewards: it never paid {missed}."]
    words = wording_of(evidence)
    if np.ptp(returns) == 0:
        return [f"Every logged {words.unit} has the same {words.figure}. Rarer ones go unseen."]
    squares = ((returns - returns.mean()) / np.ptp(returns)) ** 2
    carriers = squares.sum() ** 2 / (squares @ squares)
    if carriers >= FEW and (carriers >= 100 or carriers > len(returns) / 100):
        return []
    return [
        f"The log may be too small to hold its rare {'costs' if words.costs else 'rewards'}: about "
        f"{carriers:.0f} of its {words.unit}s carry most of the spread in {words.figure}s. Others "
        "may be missing, and no interval can show it."
    ]
