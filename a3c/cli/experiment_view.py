"""The status line and the tables of `train --seeds`, `compare` and `sweep`."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from a3c.cli.output import ProgressLine, as_argument, progress_line
from a3c.cli.text import printable
from a3c.offline.results import number
from a3c.user_code import last_words

if TYPE_CHECKING:
    from a3c.api.side_by_side import Status, StatusCallback
    from a3c.api.sweep import SweepResult
    from a3c.api.train_seeds import SeedsResult
    from a3c.experiments.results import Comparison, Estimate

_SHOWN_TRIALS = 20


@contextmanager
def status_line(things: str) -> Iterator[StatusCallback]:
    started = time.monotonic()

    def update(line: ProgressLine, status: Status) -> None:
        running = (
            f"{name}: {progress.steps:,} steps, return {number(progress.mean_return)}"
            for name, progress in sorted(status.running.items())
        )
        text = "   ".join((f"{status.ended} of {status.total} {things} done", *running))
        line.show(text, time.monotonic() - started)

    with progress_line() as line:
        yield lambda status: update(line, status)


def seeds_text(result: SeedsResult) -> str:
    rows = [
        [
            run.run.rpartition("/")[2],
            number(run.mean_return),
            f"{run.steps:,}",
            number(run.train_seconds),
            "reached" * run.reached_target,
        ]
        for run in result.runs
    ]
    parts = [_table(["run", "return", "steps", "seconds", "target"], rows)]
    if result.comparison:
        parts.append(comparison_text(result.comparison))
    first, folder = result.runs[0], as_argument(result.run)
    return "\n\n".join(parts) + (
        f"\n{result.total_seconds:.1f} s in all.\n\n"
        f"  a3c play {as_argument(first.run)}{' --trust-code' * first.needs_trust}\n"
        f"  a3c compare {folder} OTHER\n"
        f"  tensorboard --logdir {folder}"
    )


def comparison_text(comparison: Comparison) -> str:
    rows = [
        [
            group.name,
            str(len(group.runs)),
            _interval(group.final_return, number),
            _interval(group.steps, "{:,.0f}".format, slack=0.01),
            _interval(group.seconds, number, slack=0.01),
            "" if group.reached_target is None else f"{group.reached_target} of {len(group.runs)}",
        ]
        for group in comparison.groups
    ]
    table = _table(["set-up", "runs", "final return", "steps", "seconds", "reached target"], rows)
    several = any(len(group.runs) > 1 for group in comparison.groups)
    key = ["Interquartile means over runs, with 95% bootstrap intervals."] * several
    notes = map(printable, [*key, *comparison.notes, f"Curves: {as_argument(comparison.plot)}"])
    return f"{table}\n\n" + "\n".join(notes)


def sweep_text(result: SweepResult) -> str:
    from a3c.experiments.setups import assignments

    rows = [
        [
            trial.name,
            trial.status,
            number(trial.score),
            number(trial.steps),
            number(trial.seconds),
            f"{trial.reached_target} of {len(trial.runs)}" * bool(trial.reached_target),
            *(assignments({key: x}).removeprefix(f"{key}=") for key, x in trial.values.items()),
        ]
        for trial in result.trials[:_SHOWN_TRIALS]
    ]
    titles = ["trial", "status", "score", "steps", "seconds", "reached target", *result.best.values]
    lines = [_table(titles, rows), ""]
    if len(rows) < len(result.trials):
        lines.append(f"These are the best {len(rows)} of {len(result.trials)}; see sweep.json.")
    for trial in result.trials:
        if trial.error:
            lines.append(printable(f"{trial.name} failed: {last_words(trial.error)}"))
    lines.append(printable(f"Best: {result.best.name}, with {assignments(result.best.values)}"))
    trust = " --trust-code" * result.needs_trust
    return "\n".join(lines) + (
        f"\n\n  a3c train {as_argument(result.settings_file)}{trust}\n"
        f"  a3c compare {as_argument(result.folder)}"
    )


def _interval(estimate: Estimate, text: Callable[[float], str], slack: float = 0) -> str:
    """Without an interval that is within `slack` of the value, as that of a spent budget is."""
    low, high = estimate.low, estimate.high
    if low is None or high is None or high - low <= slack * estimate.iqm:
        return text(estimate.iqm)
    return f"{text(estimate.iqm)} ({text(low)} to {text(high)})"


def _table(titles: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Without the columns that are empty."""
    from rich import box
    from rich.console import Console
    from rich.table import Table

    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 1000
    used = [column for column in range(len(titles)) if any(row[column] for row in rows)]
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for column in used:
        title = printable(titles[column])
        table.add_column(title, justify="right" if column else "left", overflow="fold")
    for row in rows:
        table.add_row(*(printable(row[column]) for column in used))
    with console.capture() as captured:
        console.print(table)
    return captured.get().rstrip()
