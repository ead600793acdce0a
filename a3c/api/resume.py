"""`a3c.resume`."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from a3c import user_code
from a3c.api.launch import Call, TrainResult, launch
from a3c.api.targets import Request
from a3c.api.task_change import Change, change_between
from a3c.api.train import resolve
from a3c.envs.probe import Probe, probe
from a3c.envs.source import find_environment
from a3c.errors import InputError, suggest
from a3c.runtime.session import head_start
from a3c.settings.network import NetworkSettings
from a3c.settings.training import TrainingSettings, overlay
from a3c.training.checkpoint import Checkpoint, DamagedCheckpoint, Tally
from a3c.training.claim import claimed
from a3c.training.job import Job
from a3c.training.loop import Callback
from a3c.training.run_folder import Place, RunFolder
from a3c.training.sizing import SIZE_KEYS
from a3c.training.task_code import code_digest

logger = logging.getLogger(__name__)

# The stored weights and optimiser mean nothing under other values of these.
_FIXED = ({*NetworkSettings.model_fields} - {"precision"}) | {"algo", "seed", "action_masks"}


def resume(
    run: Place,
    *,
    steps: int | None = None,
    seconds: float | None = None,
    target_return: float | None = None,
    workers: int | None = None,
    address: str | None = None,
    settings: Mapping[str, Any] | None = None,
    env: Any = None,
    trust_code: bool = False,
    callback: Callback | None = None,
) -> TrainResult:
    """Go on with a run from its latest checkpoint.

    `steps` is the run's new total, and `seconds` the time for this call. `env` supplies an
    environment that cannot be imported by name, such as one from a notebook.
    """
    call = Call(time.monotonic(), address, callback)
    user_code.require_main_guard()
    folder = RunFolder.open(run)
    request = Request.for_run(folder, env)
    changes = request.of_settings(
        settings, steps=steps, seconds=seconds, target_return=target_return, workers=workers
    )
    objects, stored = dict(request.given), folder.settings.values()
    for key in ("encoder", "policy", "algo"):
        # Code with no name is passed again, and need not come by the number that it had.
        if str(changes.get(key)) in objects and "<" in str(stored[key]):
            objects[stored[key]] = objects[changes.pop(key)]
    return resume_run(folder, changes, objects, trust_code, call)


def resume_run(
    folder: RunFolder,
    changes: dict[str, Any],
    objects: user_code.Code,
    trust_code: bool,
    call: Call,
) -> TrainResult:
    folder.location.check_writable()
    with claimed(folder.location):
        if (start := folder.latest()) is None:
            logger.warning(
                "%s has no checkpoint, so it starts from the beginning.", folder.location
            )
        before = folder.settings
        settings = _changed(folder, start.tally if start else Tally(), changes, call.address)
        folder.settings = settings
        with head_start(settings.run.workers, call.address):
            folder.require_trust([one for one in settings.code if one not in objects], trust_code)
            source = find_environment(settings.environment, objects)
            probed = probe(source, settings.environment.action_masks)
            if probed.problem != folder.problem:
                raise InputError(
                    f"The environment's spaces or masks are not those that {folder.location} began "
                    f"with. Start a new run, with `a3c train … --from {folder.location}`."
                )
            code = user_code.gather(settings.learning_code, objects)
            folder.sized &= not changes.keys() & SIZE_KEYS
            if folder.sized:
                settings = folder.settings = _resized(settings, probed, code)
            job = Job(settings, folder.problem, source, code, call=folder.calls)
            digest = code_digest(settings.environment) or folder.code_digest
            change = change_between(before, settings, folder.code_digest not in (None, digest))
            folder.code_digest = digest
            writing = _updated(folder, before, start, change)
            return launch(job, folder.with_rows(start and change.of(start)), folder, writing, call)


def _changed(
    folder: RunFolder, tally: Tally, changes: dict[str, Any], address: str | None
) -> TrainingSettings:
    stored = folder.settings.values()
    kept = _budget_left(folder, tally, changes)
    if address and stored["workers"] == 0:
        kept["workers"] = None
    resolved = TrainingSettings.parse(overlay(stored | kept, changes))
    if resolved.environment.environments is None:
        raise InputError("environments must stay a number within a run.")
    traits = folder.problem.traits(resolved.environment.environments)
    if reason := resolved.algorithm.refusal(traits):
        raise InputError(f"{resolved.run.algo} {reason}")
    for key, value in resolved.values().items():
        if key not in stored and resolved.run.algo == stored["algo"]:
            raise InputError(f"There is no setting '{key}'. {suggest(key, stored)}")
        if key in _FIXED | resolved.algorithm.fixed_keys and value != stored.get(key):
            raise InputError(
                f"{key} cannot change within a run. Start a new one, with "
                f"`a3c train … --from {folder.location}` if the network is the same."
            )
    return resolved


def _resized(settings: TrainingSettings, probed: Probe, code: user_code.Code) -> TrainingSettings:
    """Rollouts that were made small for a small budget grow with it."""
    values = settings.values()
    free = {key: value for key, value in values.items() if key not in SIZE_KEYS}
    fresh = resolve(free, probed, code).values()
    if _batch(fresh) <= _batch(values):
        return settings
    return TrainingSettings.parse(values | {key: fresh[key] for key in SIZE_KEYS})


def _batch(values: dict[str, Any]) -> int:
    return values["environments"] * (1 if values["rollout"] == "episode" else values["rollout"])


@contextmanager
def _updated(
    folder: RunFolder, before: TrainingSettings, start: Checkpoint | None, change: Change
) -> Iterator[None]:
    steps = start.tally.steps if start else 0
    if start and (loss := _loss(folder, start, change)):
        logger.warning("%s The run as it was is kept in %s.", loss, folder.set_aside())
    folder.compared = min(folder.compared, steps)
    if start and change.returns:
        best = None
        with suppress(DamagedCheckpoint):
            best = folder.best()
        # A score on the old task must not outrank checkpoints of the new one.
        folder.save_best(change.of(folder.with_uncompared(best) or start))
        # Else a run that is killed early would go back to the old task's steps and returns.
        folder.save_latest(change.of(start))
        folder.outbox.drain()
        folder.compared = steps
    folder.store_settings()
    folder.count_call(before)
    yield


def _loss(folder: RunFolder, start: Checkpoint, change: Change) -> str | None:
    """Why going on will give up something that is stored, if it will."""
    if change.returns:
        emptied = ", so the replay buffer starts empty" if start.replay and change.steps else ""
        return f"The task has changed{emptied}."
    if folder.has_checkpoints_after(start.tally.steps):
        return f"The run goes back to step {start.tally.steps:,}."
    held = start.replay.end - start.replay.oldest if start.replay else 0
    if held > getattr(folder.settings.algorithm, "replay_size", held):
        return f"The replay buffer no longer has room for its {held:,} rows."
    return None


def _budget_left(folder: RunFolder, tally: Tally, changes: dict[str, Any]) -> dict[str, Any]:
    """The stored ways of stopping that still apply. Refuses a run with nothing left to do."""
    run = folder.settings.run
    spent, reached = tally.has_spent(run), tally.has_reached(run)
    new_budget = bool({"steps", "seconds"} & changes.keys())
    more = "To go on, give a larger --steps (the run's total) or --seconds."
    total = changes.get("steps")
    if (isinstance(total, int | float) and total <= tally.steps) or (spent and not new_budget):
        raise InputError(f"{folder.location} has already taken {tally.steps:,} steps. {more}")
    if reached and not new_budget and "target_return" not in changes:
        raise InputError(f"{folder.location} has already reached its target return. {more}")
    return {
        "steps": None if spent else run.steps,
        "seconds": None if new_budget else run.seconds,
        "target_return": None if reached else run.target_return,
    }
