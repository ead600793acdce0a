"""Replays in rounds, until the ranking rests on the log and not on the repeats or on a guess."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from a3c.offline.job.outcomes import Outcome
from a3c.offline.planning.plans import Plan
from a3c.offline.report.comparison import Comparison
from a3c.offline.report.ranking import rank
from a3c.offline.results import Ranking

Round = Callable[[Sequence[Plan]], list[Outcome]]


def hold_contest(
    plans: Sequence[Plan], play: Round, say: Callable[[str], None]
) -> tuple[list[Outcome], Ranking]:
    outcomes = _with_enough_repeats(play(plans), play, say)
    comparison, if_ended = Comparison.soundest(outcomes), None
    if comparison and comparison.winner:
        entrants = list(comparison.entrants.values())
        guessing = [one.plan for one in entrants if one.plan.guesses_terminals]
        if guessing:
            say(f"Replaying {_names(guessing)} again, with each episode's last row as terminal.")
            again = play([replace(plan, ends_at_last_row=True) for plan in guessing])
            both = _with_enough_repeats(_replaced(entrants, again), play, say)
            if_ended = Comparison.under(comparison.method, both)
    return outcomes, rank(outcomes, if_ended)


def _with_enough_repeats(
    outcomes: list[Outcome], play: Round, say: Callable[[str], None]
) -> list[Outcome]:
    while comparison := Comparison.soundest(outcomes):
        noisy = comparison.noisy()
        plans = [
            replace(one.plan, effort=more)
            for name, one in comparison.entrants.items()
            if name in noisy and (more := one.plan.effort.raised(len(one.ends())))
        ]
        if not plans:
            break
        wanted = (f"{plan.effort.repeats:,} for {plan.candidate.name}" for plan in plans)
        say(f"More repeats could change the verdict: going on to {', '.join(wanted)}.")
        outcomes = _replaced(outcomes, play(plans))
    return outcomes


def _replaced(outcomes: Sequence[Outcome], newer: Sequence[Outcome]) -> list[Outcome]:
    both = *outcomes, *newer
    return [*{(one.plan.candidate.name, one.plan.method): one for one in both}.values()]


def _names(plans: Sequence[Plan]) -> str:
    return ", ".join(plan.candidate.name for plan in plans)
