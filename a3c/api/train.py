"""`a3c.train`."""

import os
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from a3c import user_code
from a3c.api.outputs import new_folder
from a3c.api.targets import Request
from a3c.api.train_candidate import is_candidate, train_candidate
from a3c.errors import InputError
from a3c.settings.network import NetworkSettings
from a3c.settings.presets import is_preset, is_settings_file
from a3c.settings.training import TrainingSettings, overlay
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.api.launch import TrainResult
    from a3c.envs.probe import Probe
    from a3c.training.checkpoint import Checkpoint
    from a3c.training.job import Job
    from a3c.training.loop import Callback
    from a3c.training.run_folder import RunFolder


def train(
    target: Any,
    *,
    algo: str | None = None,
    workers: int | None = None,
    steps: int | None = None,
    seconds: float | None = None,
    target_return: float | None = None,
    seed: int | None = None,
    out: str | os.PathLike[str] | None = None,
    address: str | None = None,
    record: bool | None = None,
    device: str | None = None,
    from_run: str | os.PathLike[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
    callback: "Callback | None" = None,
) -> "TrainResult":
    """Train an agent, and keep the run in the folder `out`.

    `target` is a preset, a YAML file, a Gymnasium id, `file.py:Name`, `module:Name`, an
    environment's class or a function that makes one. `settings` are the command's `--set`.
    `callback` gets the progress a few times a second, and ends the run by returning True.
    """
    called_at = time.monotonic()
    user_code.require_main_guard()
    request = Request()
    base = request.of_target(target)
    changes = request.of_settings(
        settings,
        algo=algo,
        workers=workers,
        steps=steps,
        seconds=seconds,
        target_return=target_return,
        seed=seed,
        record=record,
        device=device,
    )
    if isinstance(target, str) and is_preset(target) and {"steps", "seconds"} & changes.keys():
        # The user's budget replaces the preset's ways of stopping.
        base = {key: base[key] for key in base.keys() - {"steps", "target_return"}}
    values = overlay(base, changes)
    location = Location.of(out) if out else new_folder("runs", target)
    if isinstance(target, str | os.PathLike) and is_settings_file(os.fspath(target)):
        _require_trust_in_a_runs_file(Location.of(target), base, trust_code)
    if is_candidate(values):
        if address or from_run:
            raise InputError("This learner runs in one process. Leave out --address and --from.")
        file = Location.of(target) if "algo" in base else None
        return train_candidate(values, file, request.objects, location, trust_code, callback)
    values.pop("deployment", None)
    checked = TrainingSettings.parse(values)

    # Bad settings are refused above, before these slower imports.
    from a3c.api.launch import Launch
    from a3c.envs.probe import probe
    from a3c.envs.source import find_environment
    from a3c.training.job import Job
    from a3c.training.run_folder import RunFolder, require_unused

    require_unused(location)
    parent = RunFolder.open(from_run) if from_run else None
    if parent:
        values = _with_network_of(parent, values, changes, trust_code)
    source = find_environment(checked.environment, request.objects)
    probed = probe(source, checked.environment.action_masks)
    resolved = _resolve(values, probed)
    job = Job(resolved, probed.problem, source, request.encoder(resolved.algorithm.encoder))
    start = _start_from(parent, job) if parent else None
    if job.encoder:
        job.replica(training=False)
    launch = Launch(job, start, address, callback, called_at)
    return launch.run(RunFolder.created(location, resolved, probed.problem))


def _require_trust_in_a_runs_file(file: Location, values: dict[str, Any], trusted: bool) -> None:
    if (file.parent / "run.json").exists():
        user_code.require_trust(TrainingSettings.parse(values).code, trusted, str(file))


def _resolve(values: dict[str, Any], probed: "Probe") -> TrainingSettings:
    """Fill in the defaults that depend on the environment."""
    given = TrainingSettings.parse(values)
    # A timing must not decide anything in a run that has to be reproducible.
    measured = probed.usual_copies if given.run.workers == 0 else probed.affordable_copies
    copies = given.environment.environments or measured
    traits = probed.problem.traits(copies)
    defaults = given.algorithm.defaults(traits)
    if traits.atari:
        defaults |= {"return_window": 20, "eval_episodes": 10}
    steps = given.run.steps
    if steps is None and given.run.seconds is None:
        steps = 10_000_000 if traits.images else 2_000_000
    seed = secrets.randbelow(2**31) if given.run.seed is None else given.run.seed
    filled = {"environments": copies, "steps": steps, "seed": seed}
    resolved = TrainingSettings.parse(defaults | {"decay_steps": steps} | values | filled)
    probed.problem.require_room_for(resolved.algorithm.min_probability)
    return resolved


def _with_network_of(
    parent: "RunFolder", values: dict[str, Any], changes: dict[str, Any], trust_code: bool
) -> dict[str, Any]:
    """The parent's network replaces that of a preset or file."""
    stored = parent.settings.algorithm
    if stored.encoder and "encoder" not in changes:
        parent.require_trust([stored.encoder], trust_code)
    network = stored.model_dump(include=set(NetworkSettings.model_fields))
    # Any other difference shows in the shapes of the weights.
    for key in {"activation", "normalise_observations"} & changes.keys():
        if changes[key] != network[key]:
            raise InputError(f"{parent.location} was trained with {key}={network[key]}. Keep that.")
    return values | {key: changes.get(key, value) for key, value in network.items()}


def _start_from(parent: "RunFolder", job: "Job") -> "Checkpoint":
    """The parent's best weights and normalisers, with a fresh optimiser and counters."""
    from a3c.networks.weights import require_same_layout
    from a3c.training.checkpoint import Checkpoint, Tally

    parent.problem.require_same_spaces(job.problem, str(parent.location))
    best = parent.checkpoint("best")
    require_same_layout(best.layout, job.replica(training=False).layout, str(parent.location))
    return Checkpoint(best.layout, replace(best.weights, version=0), best.optimiser * 0, Tally())
