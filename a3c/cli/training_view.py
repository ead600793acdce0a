"""The live progress line of `train` and `resume`, and their summary."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta
from typing import TYPE_CHECKING

from a3c.cli.output import as_argument, process_seconds, progress_line, show

if TYPE_CHECKING:
    from a3c.api.launch import TrainResult
    from a3c.training.loop import Callback
    from a3c.training.store import Progress

_NO_EPISODE = "If episodes never end, give them a time limit: --set env.max_episode_steps=N"


def watch(training: Callable[[Callback], TrainResult], as_json: bool) -> None:
    with progress_line() as line:
        result = training(
            lambda now: line.show(_describe(now), now.seconds if now.new_steps else None)
        )
    result = replace(result, total_seconds=process_seconds())
    show(result, as_json, _summary(result))


def _describe(progress: Progress) -> str:
    if not progress.new_steps:
        return "Starting the workers…"
    left = progress.seconds_left
    return (
        f"{progress.steps:,} steps   {progress.steps_per_second:,.0f} steps/s   "
        f"return {_number(progress.mean_return)}   "
        + (f"no gain since step {progress.plateau.since:,}   " if progress.plateau else "")
        + (f"at most {timedelta(seconds=math.ceil(left))} left" if math.isfinite(left) else "")
    )


def _summary(result: TrainResult) -> str:
    run = as_argument(result.run)
    trust = " --trust-code" if result.needs_trust else ""
    next_steps = f"  a3c play {run}{trust}\n  a3c resume {run} --seconds 60{trust}\n"
    if result.learner:
        next_steps = f"  a3c.load_learner({result.learner!r}{', trust_code=True' * bool(trust)})\n"
    if not result.episodes:
        next_steps = f"{_NO_EPISODE}\n\n{next_steps}"
    if result.advice:
        next_steps = f"{result.advice}\n\n{next_steps}"
    return (
        f"{'Reached the target' if result.reached_target else 'Done'}: "
        f"mean return {_number(result.mean_return)} after {result.steps:,} steps, "
        f"{result.updates:,} updates and {result.episodes:,} episodes.\n"
        f"Trained for {result.train_seconds:.1f} s at {result.steps_per_second:,.0f} steps/s; "
        f"{result.total_seconds:.1f} s in all.\n\n"
        f"{next_steps}  tensorboard --logdir {run}"
    )


def _number(value: float | None) -> str:
    if value is None:
        return "(the first episodes have not all ended)"
    return f"{value:,.{1 if abs(value) >= 10 else 3}f}"
