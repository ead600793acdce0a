"""`a3c.train_seeds`."""

import inspect
import os
import shlex
import time
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from a3c import user_code
from a3c.api.order import Order
from a3c.api.outputs import new_folder
from a3c.api.train import train
from a3c.errors import A3CError, InputError, Interrupted
from a3c.experiments.results import Comparison
from a3c.runtime.session import head_start
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.api.launch import TrainResult
    from a3c.api.side_by_side import Experiment, StatusCallback

MAX_SEEDS = 10_000


@dataclass(frozen=True)
class SeedsResult:
    run: str  # the folder that holds the runs
    runs: list["TrainResult"]
    comparison: Comparison | None  # None if the runs have no return yet
    mean_return: float | None  # the interquartile mean of the runs', if each has one
    reached_target: bool  # in every run
    # Sums over the runs.
    steps: int
    updates: int
    episodes: int
    train_seconds: float
    steps_per_second: float  # of one run
    total_seconds: float


def train_seeds(
    target: Any,
    seeds: int,
    *,
    out: str | os.PathLike[str] | None = None,
    address: str | None = None,
    callback: "StatusCallback | None" = None,
    **options: Any,
) -> SeedsResult:
    """`train` with `seeds` seeds side by side, counted from `seed`, each in a folder in `out`.

    `options` are the rest of `train`'s. `workers` and the budget are each run's, and by default the
    runs share the CPUs evenly.
    `callback` gets the status of all runs, and ends them by returning True.
    """
    called_at = time.monotonic()
    user_code.require_main_guard()
    if not (isinstance(seeds, int) and 1 <= seeds <= MAX_SEEDS):
        raise InputError(f"seeds cannot be {seeds!r}: give a count from 1 to {MAX_SEEDS:,}.")
    # A misspelt option is a TypeError, as it is in `train`.
    inspect.signature(train).bind(target, **options)
    order = Order.of(target, **options)
    run = order.settings.run
    if run.workers == 0 and address:
        raise InputError("--workers 0 runs without Ray, so it cannot use --address.")
    folder = Location.of(out) if out else new_folder("runs", target)

    # Bad settings are refused above, before these slower imports.
    with head_start(run.workers, address, trials=True):
        from a3c.api.side_by_side import Experiment
        from a3c.api.trial import Trial
        from a3c.training.run_folder import require_unused

        require_unused(folder)
        order, numbers = order.packed(), range(run.seed or 0, (run.seed or 0) + seeds)
        trials = [Trial(f"seed-{n}", order, {n: folder / f"seed-{n}"}) for n in numbers]
        experiment = Experiment(trials, folder, callback)
        if run.workers == 0:
            experiment.run_here()
        else:
            experiment.run_on_ray(address, share_cpus=True)
    return _result(experiment, called_at)


def _result(experiment: Experiment, called_at: float) -> SeedsResult:
    from a3c.experiments.comparison import compare_runs
    from a3c.experiments.statistics import mean_if_whole
    from a3c.training.run_folder import RunFolder

    folder, outcomes = experiment.folder, experiment.outcomes
    if experiment.interrupted():
        trust = " --trust-code" * bool(experiment.trials[0].order.settings.code)
        saved = f"Saved {len(outcomes)} runs of {len(experiment.trials)}. To go on with one:"
        command = f"a3c resume {shlex.quote(str(folder))}/seed-N{trust}"
        raise Interrupted(f"{saved} {command}" if outcomes else "")
    experiment.require_an_outcome()
    if failed := experiment.failures:
        raise A3CError(
            f"{', '.join(failed)} failed. The other runs are in {folder}. The first cause:\n"
            f"{next(iter(failed.values()))}"
        )
    runs = [outcomes[trial.name].runs[0] for trial in experiment.trials if trial.name in outcomes]
    opened = [RunFolder.open(result.run) for result in runs]
    steps, seconds = sum(run.steps for run in runs), sum(run.train_seconds for run in runs)
    return SeedsResult(
        run=str(folder),
        runs=runs,
        comparison=compare_runs({os.path.basename(opened[0].settings.run.algo): opened}, folder),
        mean_return=mean_if_whole([result.mean_return for result in runs]),
        reached_target=all(run.reached_target for run in runs),
        steps=steps,
        updates=sum(run.updates for run in runs),
        episodes=sum(run.episodes for run in runs),
        train_seconds=seconds,
        steps_per_second=steps / seconds if seconds else 0.0,
        total_seconds=time.monotonic() - called_at,
    )
