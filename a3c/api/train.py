"""`a3c.train`."""

import os
import secrets
import time
from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from a3c import user_code
from a3c.api.order import Order
from a3c.api.outputs import new_folder
from a3c.api.train_candidate import train_candidate
from a3c.errors import InputError
from a3c.runtime.session import head_start
from a3c.settings.algorithms import with_defaults
from a3c.settings.training import TrainingSettings, algorithms_share
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.api.launch import Call, TrainResult
    from a3c.envs.probe import Probe
    from a3c.training.loop import Callback


def train(
    target: Any,
    *,
    algo: str | type | None = None,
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
    environment's class or a function that makes one. `algo` is a name, `file.py:Name` or a class.
    `settings` are the command's `--set`.
    `callback` gets the progress a few times a second, and ends the run by returning True.
    """
    began_at = time.monotonic()
    user_code.require_main_guard()
    order = Order.of(
        target,
        settings,
        from_run,
        trust_code,
        algo=algo,
        workers=workers,
        steps=steps,
        seconds=seconds,
        target_return=target_return,
        seed=seed,
        record=record,
        device=device,
    )
    location = Location.of(out) if out else new_folder("runs", target)
    if order.is_candidate:
        if address or from_run:
            raise InputError("This learner runs in one process. Leave out --address and --from.")
        values, objects = order.values, order.objects
        return train_candidate(values, order.file, objects, location, trust_code, callback)
    # Bad settings are refused here, before any slow import.
    with head_start(order.settings.run.workers, address):
        from a3c.api.launch import Call

        return start_run(order, location, Call(began_at, address, callback))


def start_run(order: Order, location: Location, call: Call) -> TrainResult:
    from a3c.api.launch import launch
    from a3c.api.parent_run import start_from, with_network_of
    from a3c.envs.probe import probe
    from a3c.envs.source import find_environment
    from a3c.training.job import Job
    from a3c.training.run_folder import RunFolder, require_unused
    from a3c.training.sizing import SIZE_KEYS

    require_unused(location)
    parent = RunFolder.open(order.parent) if order.parent else None
    values = with_network_of(parent, order) if parent else order.training_values
    source = find_environment(order.settings.environment, order.objects)
    probed = probe(source, order.settings.environment.action_masks)
    settings = resolve(values, probed, order.objects)
    code = user_code.gather(settings.learning_code, order.objects)
    job = Job(settings, probed.problem, source, code)
    start = start_from(parent, job) if parent else None
    folder = RunFolder(location, settings, probed.problem)
    folder.sized = not values.keys() & SIZE_KEYS
    if parent:
        folder.began["from"] = str(parent.location)
    return launch(job, start, folder, folder.created(start), call)


def resolve(values: dict[str, Any], probed: Probe, code: user_code.Code) -> TrainingSettings:
    """Fill in the defaults that depend on the environment."""
    from a3c.training.sizing import rollout_size

    given = TrainingSettings.parse(values)
    copies, batch = rollout_size(given, probed)
    traits = replace(probed.problem.traits(copies), batch_steps=batch)
    steps = given.run.steps
    if steps is None and given.run.seconds is None:
        steps = 10_000_000 if traits.images else 2_000_000
    seed = secrets.randbelow(2**31) if given.run.seed is None else given.run.seed
    filled = {"environments": copies, "steps": steps, "seed": seed}
    if traits.atari:
        values = {"return_window": 20, "eval_episodes": 10} | values
    algorithm = with_defaults(given.run.algo, algorithms_share(values), traits, code)
    if "decay_steps" not in algorithm.model_fields_set:
        algorithm = algorithm.model_copy(update={"decay_steps": "budget"})
    probed.problem.require_fit(algorithm)
    return replace(TrainingSettings.parse(values | filled), algorithm=algorithm)
