"""`a3c.sweep`."""

import os
import shlex
import time
from collections.abc import Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

from a3c import user_code
from a3c.api.order import Order
from a3c.api.outputs import new_folder
from a3c.errors import A3CError, InputError, Interrupted
from a3c.experiments.results import store
from a3c.runtime.session import head_start
from a3c.settings.files import read_settings, reference_in, settings_text
from a3c.settings.presets import for_algorithm
from a3c.settings.sweep import SweepSettings
from a3c.settings.training import overlay
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.api.side_by_side import Experiment, StatusCallback
    from a3c.api.trial import Outcome

RESULT_FILE, WINNER_FILE = "sweep.json", "best.yaml"


@dataclass(frozen=True)
class TrialResult:
    name: str
    values: dict[str, Any]  # of the settings that were searched
    status: Literal["finished", "stopped", "failed"]
    runs: list[str]
    reached_target: int = 0  # how many of its runs did
    # Interquartile means over its runs. There is no score unless each has a return.
    score: float | None = None
    steps: float | None = None
    seconds: float | None = None
    error: str | None = None


@dataclass(frozen=True)
class SweepResult:
    folder: str
    settings_file: str  # the winner's, for `train`
    needs_trust: bool  # whether training from that file imports the user's algorithm
    best: TrialResult
    trials: list[TrialResult]  # best first


def sweep(
    file: str | os.PathLike[str] | Mapping[str, Any],
    *,
    trials: int | None = None,
    seeds: int | None = None,
    workers: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    address: str | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    callback: "StatusCallback | None" = None,
) -> SweepResult:
    """Search settings, and keep the runs and the winner's settings file in the folder `out`.

    `file` is a sweep's YAML file, or its contents as a mapping. The options replace its values.
    `callback` gets the status of all trials, and ends the sweep by returning True.
    If `out` holds this sweep already, it goes on from where it was.
    """
    user_code.require_main_guard()
    options = {"trials": trials, "seeds": seeds, "workers": workers, "seed": seed}
    budget = {"steps": steps, "seconds": seconds}
    given = {key: value for key, value in (options | budget).items() if value is not None}
    stated = file if isinstance(file, Mapping) else _read(Location.of(file), trust_code)
    plan, shared = SweepSettings.split(overlay(overlay({}, stated), {**(settings or {}), **given}))
    if (target := shared.pop("target", None)) is None:
        raise InputError("A sweep needs 'target:', which is whatever `a3c train` takes.")

    def order(values: Mapping[str, Any]) -> Order:
        fixed = for_algorithm(shared, values.get("algo"))
        return Order.of(target, overlay(fixed, values), trust_code=trust_code)

    drawn = plan.draw(str(shared.get("seed", 0)), lambda values: _typed(order(values), values))
    orders = [order(values) for values in drawn]
    if not all(one.settings.run.steps or one.settings.run.seconds for one in orders):
        raise InputError("A sweep needs a budget for each run. Give it 'steps:' or 'seconds:'.")
    name = "sweep" if isinstance(file, Mapping) else file
    folder = Location.of(out) if out else new_folder("runs", name)

    # Bad settings are refused above, before the slower imports.
    with head_start(None, address, trials=True):
        experiment = _run(plan, drawn, orders, folder, address, callback)
    result = _publish(experiment, drawn)
    if experiment.interrupted():
        best = f"The best trial so far is in {result.settings_file}. " if result else ""
        raise Interrupted(f"{best}To go on, repeat this with --out {shlex.quote(str(folder))}")
    experiment.require_an_outcome()
    if result is None:
        raise A3CError(f"No trial in {folder} finished its episodes. Give each a larger budget.")
    return result


def _read(file: Location, trust_code: bool) -> dict[str, Any]:
    """A user's algorithm is found, and needs trust, as in any settings file."""

    def found(algo: Any) -> Any:
        return reference_in(file, algo, trust_code) if user_code.is_reference(str(algo)) else algo

    values = read_settings(file)
    match values:
        case {"algo": algo}:
            values["algo"] = found(algo)
        case {"search": {"algo": [*algos]}}:
            values["search"]["algo"] = [found(algo) for algo in algos]
    return values


def _typed(order: Order, searched: Mapping[str, Any]) -> dict[str, Any]:
    """The searched values as their settings' types. For the user's own, the default tells."""
    values, settings = order.stated(), order.settings
    values |= {f"env.{name}": value for name, value in values.get("env", {}).items()}
    defaults: dict[str, Any] = {}
    if searched.keys() & (settings.algorithm.model_extra or {}).keys():
        defaults |= getattr(user_code.find(settings.run.algo, order.objects), "defaults", {})
    if any(key.startswith("env.") for key in searched):
        from a3c.envs.source import find_environment

        source = find_environment(settings.environment, order.objects)
        defaults |= {f"env.{name}": value for name, value in source.defaults.items()}
    for key in searched.keys() & defaults.keys():
        kind, value = type(defaults[key]), values[key]
        if {kind, type(value)} == {int, float} and kind(value) == value:
            values[key] = kind(value)
    return values


def _run(
    plan: SweepSettings,
    drawn: list[dict[str, Any]],
    orders: list[Order],
    folder: Location,
    address: str | None,
    callback: StatusCallback | None,
) -> Experiment:
    from a3c.api.side_by_side import Experiment
    from a3c.api.sweep_folder import SweepFolder
    from a3c.api.trial import Trial

    first = orders[0].settings.run.seed or 0
    first_check = plan.first_check if plan.early_stopping else None
    trials = []
    for number, order in enumerate(orders, 1):
        name = f"trial-{number:0{len(str(len(orders)))}}"
        folders = {n: folder / name / f"seed-{n}" for n in range(first, first + plan.seeds)}
        trials.append(Trial(name, order.packed(), folders, plan.score, first_check))
    experiment, stored = Experiment(trials, folder, callback), SweepFolder(folder, trials)
    next_publication = 0.0

    def keep(name: str) -> None:
        nonlocal next_publication
        outcome = experiment.outcomes.get(name)
        # A trial that failed, or that stopped because the whole sweep did, gets another chance.
        if outcome and not (outcome.stopped and experiment.has_had_enough()):
            stored.keep(name, outcome)
        # It takes longer with every trial, and the others wait meanwhile.
        if (now := time.monotonic()) >= next_publication:
            _publish(experiment, drawn)
            next_publication = now + 10 * (time.monotonic() - now)

    experiment.outcomes, experiment.after_each = stored.outcomes(), keep
    experiment.run_on_ray(address, share_cpus=False, writing=stored.writing())
    return experiment


def _publish(experiment: Experiment, drawn: list[dict[str, Any]]) -> SweepResult | None:
    """As trials end too, so that a sweep which is killed still leaves its winner so far."""
    results, orders = [], {trial.name: trial.order for trial in experiment.trials}
    for name, values in zip(orders, drawn, strict=True):
        if error := experiment.failures.get(name):
            results.append(TrialResult(name, values, "failed", [], error=str(error)))
        elif outcome := experiment.outcomes.get(name):
            results.append(_summary(name, values, outcome))
    results.sort(key=lambda result: standing(result, orders[result.name].settings.run.seconds))
    if not results or results[0].score is None:
        return None
    folder, winner = experiment.folder, orders[results[0].name].stated()
    # As it was tried, with one worker unless it had more; but free to use Ray and any seed.
    winner["workers"] = winner.get("workers") or 1
    winner.pop("seed", None)
    (folder / WINNER_FILE).write(settings_text(winner))
    own = user_code.is_reference(winner.get("algo", ""))
    result = SweepResult(str(folder), str(folder / WINNER_FILE), own, results[0], results)
    store(result, folder / RESULT_FILE)
    return result


def _summary(name: str, values: dict[str, Any], outcome: Outcome) -> TrialResult:
    from a3c.experiments.statistics import interquartile_mean, mean_if_whole

    runs = outcome.runs
    return TrialResult(
        name,
        values,
        "stopped" if outcome.stopped else "finished",
        [result.run for result in runs],
        reached_target=sum(result.reached_target for result in runs),
        score=mean_if_whole(outcome.scores),
        steps=float(interquartile_mean([result.steps for result in runs])),
        seconds=float(interquartile_mean([result.train_seconds for result in runs])),
    )


def standing(trial: TrialResult, seconds_budget: float | None) -> tuple[Any, ...]:
    """Lower is better. Runs that stop at a target all end with that return, so speed decides."""
    spent = trial.seconds if seconds_budget else trial.steps
    return (
        trial.score is None,
        trial.status != "finished",
        -trial.reached_target,
        spent if trial.reached_target else -(trial.score or 0.0),
    )
