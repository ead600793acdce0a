"""Decides, before any replay, how each candidate will be run and what to expect."""

import hashlib
import math
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from scipy.special import bdtrc

from a3c.errors import InputError
from a3c.offline.learners.candidates import Candidate
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.logged.evidence import Evidence
from a3c.offline.planning.bound_choice import (
    BoundChoice,
    choose_bound,
    learns_within,
)
from a3c.offline.planning.effort import Effort, effort_of, opening_seconds, pace_of
from a3c.offline.planning.failures import Failure
from a3c.offline.planning.forecast import queue_episodes
from a3c.offline.planning.guarantees import Guarantee, guarantee
from a3c.offline.planning.references import as_reference
from a3c.offline.planning.support import lack_of_cover
from a3c.offline.results import rounded
from a3c.settings.evaluation import Method, ReplaySettings

# Fewer episodes than this make no learning curve.
USABLE_EPISODES = 10
MODEL_EPISODES = 1_000
NO_EFFORT = Effort(0, 0.0, 0.0)
AVERAGED_BEHAVIOUR = (
    "Beyond the logged episodes, the behaviour policy is its average in each state."
)
MORE_EPISODES = "A larger log would give more. So may --set max_ratio=R, or a short --window N."


@dataclass(frozen=True)
class Plan:
    candidate: Candidate
    method: Method
    guarantee: Guarantee
    effort: Effort = NO_EFFORT
    episodes: int = 0  # where a replay stops, if the log lasts
    reach: int | None = None  # where unbiased PERS's curve ends
    forecast: float | None = None
    bound: BoundChoice | None = None
    updates: str = "episode"
    learns_within: bool = False
    by_episodes: bool = False  # in place of the method's queues
    # Whether it may learn from how episodes end, in a log that has no end flags.
    guesses_terminals: bool = False
    ends_at_last_row: bool = False  # the other reading of such a log
    failure: Failure | None = None

    @property
    def key(self) -> str:
        """Tells it from the other plans of its job, those of other rounds included."""
        identity = self.candidate.name, self.method, self.effort.repeats, self.ends_at_last_row
        return hashlib.sha256(repr(identity).encode()).hexdigest()[:12]


def as_replayed(candidate: Candidate, evidence: Evidence) -> tuple[Candidate, Evidence]:
    """π = μ has ratio 1 on every row whatever μ was, like the only policy over one action."""
    if candidate.algo != "behaviour":
        return candidate, evidence
    reference = as_reference(np.ones((1, 1)))
    conduct = candidate.conduct.model_copy(update={"reference": reference, "max_ratio": None})
    return replace(candidate, conduct=conduct), evidence.without_choice()


def make_plan(given: Candidate, method: Method, log: Evidence, settings: ReplaySettings) -> Plan:
    candidate, evidence = as_replayed(given, log)
    # Queues would mix what μ did in a state at different steps, or after different histories.
    mixes = given.algo == "behaviour" and method in ("queue", "psrs") and log.horizon > 1
    mixes = mixes and not (log.behaviour and log.behaviour.follows_state)
    by_episodes = mixes and not log.falls_short
    promise = partial(
        guarantee, evidence, "pers" if by_episodes else method, looks_ahead=given.looks_ahead
    )
    guesses = given.looks_ahead and method != "importance" and log.guesses_ends
    guesses = guesses and log.log.terminated is None
    plan = Plan(given, method, promise(), by_episodes=by_episodes, guesses_terminals=guesses)
    if method == "importance" and not candidate.is_fixed and candidate.code is None:
        cause = f"Importance sampling values fixed policies, and {given.name} learns. Use pers."
        return replace(plan, failure=Failure(cause, is_bad_input=True))
    bound, flaw = None, AVERAGED_BEHAVIOUR if mixes and not by_episodes else None
    try:
        learner = build_learner(candidate, evidence.interface, np.random.default_rng(0))
        learner.begin_episode()
        if method == "importance" and candidate.run and learns_within(learner, evidence):
            raise InputError("Importance sampling needs a policy without memory. Use pers.")
        if method in ("pers", "pers-unbiased"):
            wanted = None if given.algo == "behaviour" else settings.bound
            bound = choose_bound(candidate, learner, evidence, wanted, method != "pers")
        if evidence.hides_support and not (bound and bound.keeps_to_behaviour):
            flaw = lack_of_cover(learner, evidence)
    except (Exception, SystemExit) as error:
        if isinstance(error, InputError) and candidate.code is None:
            raise InputError(f"The learner {given.name}: {error}") from None
        return replace(plan, failure=Failure.of(error))

    forecast, episodes = None, min(settings.episodes or evidence.episodes, evidence.episodes)
    if bound:
        forecast = evidence.episodes * math.exp(-bound.log_bound)
        kept = bound.keeps_to_behaviour
        plan = replace(plan, guarantee=promise(bound.needs_floor, keeps_to_behaviour=kept))
        if method == "pers-unbiased":
            reach = _unbiased_reach(evidence.episodes, bound.log_bound, settings.episodes)
            if not reach:
                cause = (
                    f"With M = {bound_text(bound.log_bound)}, hardly a replay accepts an episode."
                )
                return replace(plan, failure=Failure(f"{cause} {MORE_EPISODES}", is_bad_input=True))
            plan = replace(plan, reach=reach)
    elif method == "model":
        episodes = settings.episodes or min(evidence.episodes, MODEL_EPISODES)
    elif method != "importance":
        forecast = evidence.episodes if by_episodes else queue_episodes(evidence, method)
    rows: float = evidence.log.steps if method != "model" else episodes * evidence.horizon
    if forecast and settings.episodes:
        rows *= min(1, episodes / forecast)
    begun = min(episodes, episodes if forecast is None else forecast + 1)
    opening = opening_seconds(learner, evidence, bool(bound and bound.follows_policy))
    repeats = 1 if method == "importance" else settings.repeats
    effort = effort_of(pace_of(candidate, learner, evidence, method), rows, begun, opening, repeats)
    return replace(
        plan,
        guarantee=plan.guarantee.with_flaw(flaw) if flaw else plan.guarantee,
        effort=effort,
        episodes=episodes,
        forecast=forecast,
        bound=bound,
        updates=learner.updates,
        learns_within=learns_within(learner, evidence),
    )


def reach_probabilities(episodes: int, log_bound: float, count: int) -> np.ndarray:
    """φᵢ, the chance that PERS with one M accepts at least i of the episodes, for i from 1."""
    replayed = episodes - sets_one_aside(log_bound)
    return bdtrc(np.arange(count), replayed, min(1.0, math.exp(-log_bound)))


def sets_one_aside(log_bound: float) -> bool:
    """Unbiased PERS measures returns from that of an episode which it does not replay. Measured
    from 0, their noise would grow with any constant added to the rewards."""
    return log_bound > 0


def _unbiased_reach(episodes: int, log_bound: float, wanted: int | None) -> int:
    """Fixed before any row is seen: as far as half of the replays get, or as far as is asked
    while one in a hundred does."""
    chances = reach_probabilities(episodes, log_bound, min(wanted or episodes, episodes))
    return int(max((chances >= (0.01 if wanted else 0.5)).sum(), chances[0] >= 0.01))


def bound_text(log_bound: float) -> str:
    return rounded(math.exp(log_bound)) if log_bound < 20 else f"10^{log_bound / math.log(10):.0f}"
