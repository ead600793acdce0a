"""Which methods fit a log, and what each one's result rests on."""

from dataclasses import dataclass
from typing import Literal

from gymnasium.spaces import Dict, Tuple

from a3c.offline.logged.evidence import Evidence
from a3c.settings.evaluation import Method

Level = Literal["exact", "conditional", "approximate"]
QUEUE_METHODS = ("queue", "psrs", "model")
NO_FLOOR = (
    "No floor on the behaviour policy's probabilities is known, so the smallest logged one "
    "stands in for it (state one with --min-probability)."
)
GUESSED_ENDS = (
    "It assumes that episodes are cut off at their last observation, and the learner values that "
    "as if they went on. If they really end there, add --column terminated=NAME; if not, "
    "give truncated and next_observation columns."
)
FULL_SUPPORT = "It assumes that the behaviour policy could take any action, anywhere."


@dataclass(frozen=True)
class Guarantee:
    """Exact: the learner meets what it would have met online. Conditional: that holds under an
    assumption that the log cannot prove. Approximate: it is not expected to hold exactly."""

    level: Level
    reasons: tuple[str, ...]

    def __str__(self) -> str:
        return " ".join([f"{self.level.capitalize()}.", *self.reasons])

    def with_flaw(self, reason: str) -> Guarantee:
        return Guarantee("approximate", (*self.reasons, reason))


def unusable_probabilities(evidence: Evidence) -> str | None:
    if not (evidence.behaviour and evidence.behaviour.disagreement):
        return None
    way_out = "Correct them."
    if evidence.interface.actions:
        way_out = (
            "Correct them, or name what was on offer with --column available=NAME. To leave them "
            "out and use a policy estimated from the actions, write: --column probability="
        )
    return (
        "The logged probabilities disagree with the actions, so they are not used. "
        f"{evidence.behaviour.disagreement} {way_out}"
    )


def obstacle(evidence: Evidence, method: Method) -> str | None:
    """Why the method cannot run on this log at all."""
    interface = evidence.interface
    if method in QUEUE_METHODS and not interface.actions:
        return "It needs discrete actions. Use --method pers."
    if method in QUEUE_METHODS and not interface.has_states:
        return (
            "It needs discrete states. Use --method pers, or approximate the states with "
            "--abstraction bins:N, clusters:N or file.py:function."
        )
    if method not in ("queue", "model") and evidence.behaviour is None:
        way_out = "If a table has them, name their column with --column probability=NAME."
        if interface.actions and isinstance(interface.observation_space, Dict | Tuple):
            way_out += " In a Minari data set, join the parts with --column observation=A,B."
        return (
            "It needs the behaviour policy's probabilities, which cannot be estimated for this "
            f"log. {way_out}"
        )
    if method not in ("queue", "model") and (fault := unusable_probabilities(evidence)):
        return fault
    if evidence.log.episodes < 2:
        return (
            "It has one episode, and an interval needs several. If its rows are independent "
            "decisions, leave out the episode column."
        )
    if evidence.falls_short and not (method in QUEUE_METHODS and evidence.ends_are_known):
        return f"Logged episodes stop before --horizon {evidence.horizon}. Give a shorter one."
    return None


def guarantee(
    evidence: Evidence,
    method: Method,
    needs_floor: bool = True,
    looks_ahead: bool = False,
    keeps_to_behaviour: bool = False,
) -> Guarantee:
    """`needs_floor` is false where the bound on π/μ comes from somewhere else. `looks_ahead` is
    for a learner that may learn from what follows a step, and `keeps_to_behaviour` for one that
    takes only actions that μ does."""
    assumed: list[str] = []
    flaws: list[str] = []
    behaviour = evidence.behaviour
    has_floor = behaviour is None or behaviour.floor_in_seen_states
    shows_no_support = not has_floor and evidence.log.distributions is None
    if window := evidence.settings.window:
        flaws.append(
            f"Episodes are cut into pieces of {window}: effects beyond a piece are ignored, and "
            "pieces start where the behaviour policy led. Intervals are over whole episodes."
        )
    if method in QUEUE_METHODS:
        if evidence.interface.abstraction:
            flaws.append("Binned or clustered observations are not Markov states.")
        elif not evidence.is_markov:
            assumed.append("It assumes that the logged state holds all that matters (Markov).")
    if method == "model":
        flaws.append("The learner runs in a model fitted to the log, and inherits its errors.")
    elif method == "queue":
        if behaviour and behaviour.changing:
            flaws.append("The behaviour policy changed, so the queues' lengths follow the rewards.")
        elif not behaviour or behaviour.estimate or behaviour.disagreement:
            assumed.append("It assumes a fixed behaviour policy that saw only the logged state.")
    elif behaviour and behaviour.estimate:
        flaws.append(f"It rests on an estimate of the behaviour policy, by {behaviour.estimate}.")
    elif behaviour and behaviour.rounding:
        flaws.append(f"The logged probabilities are in doubt. {behaviour.rounding}")
    elif evidence.certain_rows and not keeps_to_behaviour:
        flaws.append(
            f"On {evidence.certain_rows:,} of its rows the chosen action had probability 1, so "
            "the log cannot say what the others would have done there."
        )
    elif behaviour and method == "importance":
        if shows_no_support:
            assumed.append(FULL_SUPPORT)
    elif evidence.hides_support and not keeps_to_behaviour:
        assumed.append(FULL_SUPPORT)
    elif behaviour and needs_floor:
        known = behaviour.floor_in_seen_states if method == "psrs" else behaviour.floor_everywhere
        if not known:
            flaws.append(NO_FLOOR)
    elif shows_no_support and evidence.interface.actions and not keeps_to_behaviour:
        assumed.append(FULL_SUPPORT)
    if looks_ahead and method != "importance" and evidence.guesses_ends:
        assumed.append(GUESSED_ENDS)
    level: Level = "approximate" if flaws else "conditional" if assumed else "exact"
    return Guarantee(level, (*flaws, *assumed))
