"""`a3c.resume`."""

import time
from collections.abc import Mapping
from typing import Any

import numpy as np

from a3c.api.launch import Launch, TrainResult
from a3c.api.targets import Request
from a3c.envs.probe import probe
from a3c.errors import InputError
from a3c.settings.network import NetworkSettings
from a3c.settings.training import TrainingSettings, overlay
from a3c.training.checkpoint import Tally
from a3c.training.job import Job
from a3c.training.loop import Callback
from a3c.training.run_folder import Place, RunFolder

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
    called_at = time.monotonic()
    folder = RunFolder.open(run)
    request = Request()
    changes = request.of_settings(
        settings, steps=steps, seconds=seconds, target_return=target_return, workers=workers
    )
    start = folder.latest()
    stored = folder.settings.values()
    kept = _budget_left(folder, start.tally if start else Tally(), changes)
    if address and stored["workers"] == 0:
        kept["workers"] = None
    resolved = TrainingSettings.parse(overlay(stored | kept, changes))
    for key, value in resolved.values().items():
        if key in _FIXED and value != stored[key]:
            raise InputError(
                f"{key} cannot change within a run. Start a new one, with "
                f"`a3c train … --from {folder.location}` if the network is the same."
            )
    folder.settings = resolved
    source = request.environment_of(folder, env, trust_code)
    probed = probe(source, resolved.environment.action_masks)
    folder.problem.require_same_spaces(probed.problem, str(folder.location))
    job = Job(resolved, probed.problem, source, request.encoder(resolved.algorithm.encoder))
    if job.encoder and start:
        job.replica(training=False).require_layout(start.layout, str(folder.location))
    folder.location.check_writable()

    def with_new_settings() -> RunFolder:
        folder.store_settings(resolved)
        return folder

    return Launch(job, start, address, callback, called_at).run(with_new_settings)


def _budget_left(folder: RunFolder, tally: Tally, changes: dict[str, Any]) -> dict[str, Any]:
    """The stored ways of stopping that still apply. Refuses a run with nothing left to do."""
    run = folder.settings.run
    spent = run.steps is not None and tally.steps >= run.steps
    reached = (
        run.target_return is not None
        and len(tally.recent_returns) >= run.return_window
        and np.mean(tally.recent_returns) >= run.target_return
    )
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
