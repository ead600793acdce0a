"""Which candidate does best while it learns, and whether the log can tell: the verdict."""

from collections import defaultdict
from collections.abc import Sequence

from a3c.offline.job.intervals import FEW
from a3c.offline.job.outcomes import Outcome
from a3c.offline.report.comparison import Comparison
from a3c.offline.report.summary import shown, wording_of
from a3c.offline.results import Ranking, Standing, Wording, number


def rank(outcomes: Sequence[Outcome], if_ended: Comparison | None = None) -> Ranking:
    """`if_ended` is the comparison with last rows as terminal, where the log has no end flags."""
    comparison = Comparison.soundest(outcomes)
    if comparison is None:
        return Ranking(None, 0, [], None, "No winner: no learner has a curve.")
    method, words = comparison.method, wording_of(outcomes[0].evidence)
    standings = [_standing(comparison, name, words) for name in comparison.averages]
    span = "" if method == "importance" else f" {words.span(comparison.episodes)}"
    best, winner = standings[0], None
    figure = f"{words.verb} {number(best.mean_return, best.high - best.low)} {words.each}{span}"
    if not comparison.leads:
        verdict = f"{best.learner} {figure}; there is no rival to rank."
    elif doubt := (
        _uneven_weights(comparison)
        or _too_close(comparison, span)
        or _other_reading(comparison, if_ended)
    ):
        verdict = f"No winner: {doubt}"
    else:
        winner, second = best.learner, standings[1]
        lead = number(abs(best.mean_return - second.mean_return))
        better = "less" if words.costs else "more"
        verdict = f"{winner} wins: it {figure}, {lead} {better} than {second.learner}."
        if if_ended:
            verdict += " It also wins if each episode's last row is terminal."
    absent = [o.plan.candidate.name for o in outcomes if o.plan.method == method and not o.samples]
    if absent:
        verdict += f" Left out, for want of a curve: {', '.join(absent)}."
    if frozen := comparison.untrained:
        verdict += f" Valued by the first policy, without any learning: {', '.join(frozen)}."
    if comparison.level != "exact":
        verdict += f" This comparison is {comparison.level}: see what it assumes."
    return Ranking(method, comparison.episodes, standings, winner, verdict)


def _standing(comparison: Comparison, name: str, words: Wording) -> Standing:
    own, lead = shown(comparison.averages[name], words), comparison.leads.get(name)
    figures = own.mean, *own.interval(), *(lead.interval() if lead else ([0.0], [0.0]))
    return Standing(name, *(float(figure[0]) for figure in figures))


def _uneven_weights(comparison: Comparison) -> str | None:
    """The episodes that would carry most of the weight may be missing from the log."""
    if comparison.method != "importance":
        return None
    entrants = comparison.entrants.items()
    if thin := [name for name, one in entrants if one.samples and one.samples.basis.episodes < FEW]:
        return f"the weights leave too few effective episodes for {', '.join(thin)}."
    if uneven := [name for name, one in entrants if one.has_uneven_weights]:
        return f"the weights do not average 1 for {', '.join(uneven)}."
    return None


def _too_close(comparison: Comparison, span: str) -> str | None:
    leader, rivals = comparison.leader, defaultdict(list)
    is_given = comparison.entrants[leader].plan.effort.is_given
    for name in comparison.close_rivals():
        limit = comparison.limit(name)
        rivals["repeats" if is_given and limit == "likeness" else limit].append(name)
    reasons = []
    if names := rivals["log"]:
        reasons.append(f"the log cannot separate {leader} from {', '.join(names)}{span}")
    if (names := rivals["likeness"]) and not reasons:
        most = number(max(comparison.leads[name].interval()[1][0] for name in names))
        reasons.append(f"{leader} leads {', '.join(names)} by at most {most}{span}, if at all")
    if (names := rivals["repeats"]) and (is_given or not reasons):
        advice = "Leave out --repeats, or raise it" if is_given else "--repeats N sets their number"
        reasons.append(
            f"there were too few repeats to separate {leader} from {', '.join(names)}{span}. "
            f"{advice}"
        )
    return f"{', and '.join(reasons)}." if reasons else None


def _other_reading(comparison: Comparison, if_ended: Comparison | None) -> str | None:
    if if_ended is None:
        return None
    is_whole = if_ended.entrants.keys() == comparison.entrants.keys()
    other = if_ended.winner if is_whole else None
    if other == comparison.winner:
        return None
    return (
        f"the log does not say how episodes end. {comparison.leader} is ahead if they are cut off "
        f"at their last row, and {f'{other} is' if other else 'none is clearly ahead'} if they "
        "terminate there. Say which with --column terminated=NAME."
    )
