"""A finished evaluation in the terminal."""

import shlex

import numpy as np
from rich import box
from rich.table import Table

from a3c.cli.evaluate_progress import plain_console
from a3c.cli.text import printable
from a3c.offline.results import Evaluation, Result, Wording, number, rounded, with_interval

BARS = "▁▂▃▄▅▆▇█"


def print_evaluation(evaluation: Evaluation) -> None:
    console, log = plain_console(), evaluation.log

    def say(text: str = "", style: str = "") -> None:
        console.print(printable(text), style=style)

    say(f"{log.source}: {log.episodes:,} episodes, {log.steps:,} steps, horizon {log.horizon}")
    for column, cells in log.filled.items():
        say(f"{cells:,} empty cells of '{column}' were filled.")
    for note in (*log.notes, *log.warnings):
        say(note)
    console.print(_table(evaluation.results, log.wording), soft_wrap=False)
    for line in dict.fromkeys(line for result in evaluation.results for line in _remarks(result)):
        say(line)
    ranking = evaluation.ranking
    if len(ranking.standings) > 1:
        span = "" if ranking.method == "importance" else f", {log.wording.span(ranking.episodes)}"
        say()
        say(f"Ranking by {ranking.method}{span}:")
        for place, one in enumerate(ranking.standings, 1):
            say(f"  {place}. {one.learner}: {with_interval(one.mean_return, one.low, one.high)}")
    say()
    say(ranking.verdict, "bold")
    for candidate in evaluation.candidates:
        if candidate.learner == ranking.winner and candidate.file:
            say(f"Settings: {candidate.file}")
    say(f"Report: {evaluation.report}")
    say(f"Curves: tensorboard --logdir {shlex.quote(evaluation.tensorboard)}")


def _table(results: list[Result], words: Wording) -> Table:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for title in ("learner", "method", "guarantee"):
        table.add_column(title, overflow="fold")
    for title in (f"{words.unit}s", f"mean {words.figure} (95%)", "curve"):
        table.add_column(title, justify="right")
    curves = [_sketch(result) for result in results]
    heights = np.concatenate(curves)
    # One lucky episode must not flatten every curve.
    scale = np.quantile(heights, [0.05, 0.95]) if len(heights) else np.zeros(2)
    for result, curve in zip(results, curves, strict=True):
        table.add_row(
            printable(result.learner),
            result.method,
            "failed" if result.error else result.guarantee,
            rounded(result.accepted_episodes),
            with_interval(result.mean_return, result.low, result.high),
            "".join(BARS[round(level)] for level in np.interp(curve, scale, [0, len(BARS) - 1])),
        )
    return table


def _sketch(result: Result) -> np.ndarray:
    means = np.array([point.mean for point in result.stretches])
    return np.array([part.mean() for part in np.array_split(means, 10) if len(part)])


def _remarks(result: Result) -> list[str]:
    name = f"{result.learner}, {result.method}"
    if result.error:
        return [f"{name} failed: {result.error}"]
    if result.estimates:
        figures = (f"{key.replace('_', ' ')} {number(x)}" for key, x in result.estimates.items())
        usage = ", ".join(figures)
    else:
        ending, times = next(iter(result.endings.items()))
        usage = f"used {result.log_used:.0%} of the log; {ending} in {times} of {result.repeats}"
        usage += f"; {result.bound}" if result.bound else ""
    assumptions = [f"{result.method}: {text}" for text in result.assumptions]
    return [f"{name}: {usage}.", *(f"{name}: {text}" for text in result.warnings), *assumptions]
