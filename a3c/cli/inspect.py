"""`a3c inspect`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import a3c
from a3c.cli.log_options import Column, Missing, parse_pairs
from a3c.cli.options import Json
from a3c.cli.output import show
from a3c.cli.text import printable

if TYPE_CHECKING:
    from a3c.api.inspect import BehaviourSummary, Coverage, Inspection, Spread

_SHOWN_LABELS = 8
_LOGGED = {
    "whole distribution": "every action's probability is logged",
    "chosen action": "the chosen action's probability is logged",
    "nothing": "not logged",
}


def inspect(
    log: str, /, *, column: Column = (), missing: Missing = (), as_json: Json = False
) -> None:
    """Describe a log and what it can support.

    Parameters
    ----------
    log
        A log, a run that recorded, a Minari data set, or CSV, TSV, Parquet or JSON Lines: a file,
        a folder or a URI.
    """
    columns, fillers = parse_pairs(column), parse_pairs(missing)
    inspection = a3c.inspect(log, columns, fillers)
    lines = (printable(f"{name:<15}{text}".rstrip()) for name, text in _lines(inspection))
    show(inspection, as_json, "\n".join(lines))


def _lines(found: Inspection) -> Iterator[tuple[str, str]]:
    from a3c.offline.results import rounded

    yield "Log", found.log + (f" ({found.environment})" if found.environment else "")
    ends = "no end flags" if found.terminated is None else f"{found.terminated:,} terminated"
    yield "Episodes", f"{found.episodes:,} ({ends}), with {found.steps:,} steps"
    yield "Lengths", _spread(found.lengths)
    yield "Costs" if found.costs else "Returns", _spread(found.returns)
    yield "Observations", _coverage(found.states)
    yield "Actions", _coverage(found.actions)
    if found.masked_rows:
        yield "", f"not all are available on {found.masked_rows:,} rows"
    if found.states.possible and found.actions.possible:
        pairs = found.states.possible * found.actions.possible
        yield "Pairs", f"{found.pairs_seen:,} of {pairs:,} pairs of a state and an action seen"
    yield from _behaviour(found.behaviour)
    for name, cells in found.filled.items():
        yield "Filled", f"{cells:,} empty cells of '{name}'"
    for note in found.notes:
        yield "Note", note
    if not found.methods:
        return
    yield "", ""
    yield "Method", f"{'Guarantee':<16}{'Episodes':>9}  (for a learner that acts uniformly)"
    for method in found.methods:
        episodes = "-" if method.episodes is None else rounded(method.episodes)
        guarantee = method.guarantee if method.applies else "does not apply"
        yield method.method, f"{guarantee:<16}{episodes:>9}  {method.reason}"


def _spread(spread: Spread) -> str:
    if spread.least == spread.greatest:
        return f"always {spread.least:.6g}"
    return (
        f"mean {spread.mean:.6g}, median {spread.median:.6g}, "
        f"from {spread.least:.6g} to {spread.greatest:.6g}"
    )


def _coverage(coverage: Coverage) -> str:
    if coverage.rows is None:
        return coverage.space
    seen = f"{coverage.seen:,} of {coverage.possible:,} seen"
    if len(coverage.rows) > _SHOWN_LABELS:
        return f"{seen}, on {coverage.fewest_rows:,} to {max(coverage.rows.values()):,} rows each"
    return f"{seen}: " + ", ".join(
        f"{name} ({rows:,} row{'s' * (rows > 1)})" for name, rows in coverage.rows.items()
    )


def _behaviour(behaviour: BehaviourSummary) -> Iterator[tuple[str, str]]:
    facts = [_LOGGED[behaviour.logged]]
    if behaviour.policy != "unknown":
        facts.append(f"the policy was {behaviour.policy}")
    if behaviour.floor:
        facts.append(f"never below {behaviour.floor:.4g}")
    yield "Behaviour", "; ".join(facts)
    if behaviour.chosen_probability:
        yield "", f"chosen action's: {_spread(behaviour.chosen_probability)}"
        verdict = {True: "Yes. ", False: "NO. ", None: ""}[behaviour.agreement.agrees]
        yield "Agreement", verdict + behaviour.agreement.detail
