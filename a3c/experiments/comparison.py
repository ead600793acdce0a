"""From named sets of runs to their statistics."""

from collections.abc import Mapping, Sequence

import numpy as np

from a3c.experiments.history import History, read_history
from a3c.experiments.results import Comparison, Curve, Estimate, Group, store
from a3c.experiments.setups import environment_of
from a3c.experiments.statistics import bootstrap_interval, interquartile_mean
from a3c.storage import Location
from a3c.training.run_folder import RunFolder

RESULT_FILE, PLOT_FILE = "comparison.json", "curves.png"
_POINTS = 100
_ENOUGH_RUNS = 10


def compare_runs(named: Mapping[str, Sequence[RunFolder]], out: Location) -> Comparison | None:
    """Stores the result and its plot in `out`. None if no group has a return."""
    from a3c.experiments.plots import curves_plot

    groups, notes = [], []
    for name, runs in named.items():
        histories = {run: read_history(run) for run in runs}
        usable = {run: history for run, history in histories.items() if len(history.steps)}
        lacking = [run for run in runs if run not in usable]
        notes += [
            f"{run.location} is left out: its first episodes have not ended." for run in lacking
        ]
        # A run that is far behind the others lacks a return for being young, which biases nothing.
        least = min((history.last_step for history in usable.values()), default=np.inf)
        if any(histories[run].last_step >= least / 2 for run in lacking):
            notes.append(f"So is the rest of {name}, whose runs are those with shorter episodes.")
        elif usable:
            groups.append(_group(name, usable))
        if len({run.settings.run.seed for run in usable}) < len(usable):
            notes.append(f"{name} has runs with the same seed, so its intervals may be too narrow.")
    if not groups:
        return None
    if any(1 < len(group.runs) < _ENOUGH_RUNS for group in groups):
        notes.append(f"With fewer than {_ENOUGH_RUNS} runs, intervals tend to be too narrow.")
    groups.sort(key=_standing)
    comparison = Comparison(groups, notes, str(out / PLOT_FILE))
    (out / PLOT_FILE).write(curves_plot(groups))
    store(comparison, out / RESULT_FILE)
    return comparison


def _group(name: str, histories: Mapping[RunFolder, History]) -> Group:
    runs, curves = list(histories), list(histories.values())
    aimed = any(run.settings.run.target_return is not None for run in runs)
    finals = [float(curve.returns[-1]) for curve in curves]
    return Group(
        name=name,
        environment=" and ".join(dict.fromkeys(map(environment_of, runs))),
        runs=[str(run.location) for run in runs],
        final_returns=finals,
        final_return=_estimate(finals),
        steps=_estimate([curve.steps[-1] for curve in curves]),
        seconds=_estimate([curve.seconds[-1] for curve in curves]),
        reached_target=sum(curve.reached_target for curve in curves) if aimed else None,
        by_steps=joint_curve(curves, "steps"),
        by_seconds=joint_curve(curves, "seconds"),
    )


def joint_curve(histories: Sequence[History], axis: str) -> Curve:
    """From where every run has a return. One that ends before the others keeps its last."""
    places = [getattr(history, axis) for history in histories]
    at = np.unique(np.linspace(max(x[0] for x in places), max(x[-1] for x in places), _POINTS))
    returns = [np.interp(at, x, one.returns) for x, one in zip(places, histories, strict=True)]
    low, high = bootstrap_interval(returns).tolist() if len(returns) > 1 else (None, None)
    return Curve(at.tolist(), interquartile_mean(returns).tolist(), low, high)


def _estimate(values: Sequence[float]) -> Estimate:
    low, high = bootstrap_interval(values).tolist() if len(values) > 1 else (None, None)
    return Estimate(float(interquartile_mean(values)), low, high)


def _standing(group: Group) -> tuple[str, bool, float]:
    """Runs that stop at a target all end with that return, so there the fewest steps are best."""
    solved = group.reached_target == len(group.runs)
    return group.environment, not solved, group.steps.iqm if solved else -group.final_return.iqm
