"""The live progress line of `train` and `resume`, and their summary."""

import math
import os
import shlex
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from a3c.cli.output import chatter_to_stderr, show

if TYPE_CHECKING:
    from a3c.api.launch import TrainResult
    from a3c.training.loop import Callback
    from a3c.training.store import Progress

# Between lines, where standard error is a file and a line cannot be redrawn.
_LOG_SECONDS = 10.0
# Until now the process has done nothing but compute, so its CPU time is its age.
_PROCESS_STARTED = time.monotonic() - time.process_time()


def watch(training: "Callable[[Callback], TrainResult]", as_json: bool) -> None:
    line = _ProgressLine()
    with chatter_to_stderr():
        try:
            result = training(line.update)
        finally:
            line.clear()
    result = replace(result, total_seconds=time.monotonic() - _PROCESS_STARTED)
    show(result, as_json, _summary(result))


class _ProgressLine:
    def __init__(self) -> None:
        self._live = sys.stderr.isatty()
        self._next_line = 0.0

    def update(self, progress: "Progress") -> None:
        if self._live:
            text = _describe(progress)[: os.get_terminal_size(2).columns - 1]
            # With the cursor at the start, any message replaces the line rather than trails it.
            print(f"\x1b[K{text}\r", end="", file=sys.stderr, flush=True)
        elif progress.new_steps and progress.seconds >= self._next_line:
            print(_describe(progress), file=sys.stderr, flush=True)
            self._next_line = progress.seconds + _LOG_SECONDS

    def clear(self) -> None:
        if self._live:
            print("\x1b[K", end="", file=sys.stderr, flush=True)


def _describe(progress: "Progress") -> str:
    if not progress.new_steps:
        return "Starting the workers…"
    left = progress.seconds_left
    return (
        f"{progress.steps:,} steps   {progress.steps_per_second:,.0f} steps/s   "
        f"return {_number(progress.mean_return)}   "
        + (f"at most {timedelta(seconds=math.ceil(left))} left" if math.isfinite(left) else "")
    )


def _summary(result: "TrainResult") -> str:
    local = "://" not in result.run and result.run.startswith(os.getcwd() + os.sep)
    run = shlex.quote(os.path.relpath(result.run) if local else result.run)
    trust = " --trust-code" if result.needs_trust else ""
    next_steps = f"  a3c play {run}{trust}\n  a3c resume {run} --seconds 60{trust}\n"
    if result.learner:
        next_steps = f"  a3c.load_learner({result.learner!r}{', trust_code=True' * bool(trust)})\n"
    return (
        f"{'Reached the target' if result.reached_target else 'Done'}: "
        f"mean return {_number(result.mean_return)} after {result.steps:,} steps, "
        f"{result.updates:,} updates and {result.episodes:,} episodes.\n"
        f"Trained for {result.train_seconds:.1f} s at {result.steps_per_second:,.0f} steps/s; "
        f"{result.total_seconds:.1f} s in all.\n\n"
        f"{next_steps}  tensorboard --logdir {run}"
    )


def _number(value: float | None) -> str:
    return (
        "(no episode has ended)" if value is None else f"{value:,.{1 if abs(value) >= 10 else 3}f}"
    )
