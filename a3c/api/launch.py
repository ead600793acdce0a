"""What `train` and `resume` share: choosing a driver, and running it to a result."""

import logging
import shlex
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass, replace
from typing import Self

from a3c.algorithms.replay_columns import memory_bytes, require_room
from a3c.envs.generators import borrowed_globals
from a3c.envs.torch_settings import standard_torch
from a3c.errors import InputError, Interrupted
from a3c.networks.weights import require_same_layout
from a3c.runtime.project import warn_if_temporary
from a3c.runtime.session import connect, cpu_count, uses_cluster
from a3c.runtime.shipment import Shipment
from a3c.runtime.template import can_fork
from a3c.settings.algorithms.experience import ExperienceSettings
from a3c.storage import Location
from a3c.training.buffer import require_rollout_fits
from a3c.training.checkpoint import Checkpoint
from a3c.training.driver import Driver
from a3c.training.failures import fatal
from a3c.training.job import Job
from a3c.training.loop import Callback, run_to_end
from a3c.training.progress import Progress
from a3c.training.run_folder import RunFolder
from a3c.training.signals import deferred_signals

logger = logging.getLogger(__name__)

_WORKER_BYTES = 250e6


@dataclass(frozen=True)
class TrainResult:
    run: str
    steps: int
    updates: int
    episodes: int
    mean_return: float | None  # of the last episodes; None until the first ones have all ended
    reached_target: bool
    # These three are of this call alone.
    train_seconds: float
    total_seconds: float
    steps_per_second: float
    # Whether opening the run imports the user's code.
    needs_trust: bool
    # What `load_learner` reads, where an evaluation's candidate ran and left no checkpoints.
    learner: str | None = None
    # What to try, if the run has learned nothing or has stopped improving.
    advice: str | None = None

    @classmethod
    def of(cls, run: Location, progress: Progress, began_at: float, needs_trust: bool) -> Self:
        return cls(
            run=str(run),
            steps=progress.steps,
            updates=progress.updates,
            episodes=progress.episodes,
            mean_return=progress.mean_return,
            reached_target=progress.reached_target,
            train_seconds=progress.seconds,
            total_seconds=time.monotonic() - began_at,
            steps_per_second=progress.steps_per_second,
            needs_trust=needs_trust,
            advice=progress.plateau.advice if progress.plateau else None,
        )


@dataclass(frozen=True)
class Call:
    """What belongs to one call of `train` or `resume`, and is not stored with the run."""

    began_at: float
    address: str | None
    callback: Callback | None


def launch(
    job: Job,
    start: Checkpoint | None,
    folder: RunFolder,
    writing: AbstractContextManager[object],
    call: Call,
) -> TrainResult:
    """`writing` makes or changes the folder. It comes last, so that a refusal leaves nothing."""
    run = job.settings.run
    plays = job.settings.algorithm.travel.actor == "policy" or run.eval_episodes
    if run.target_return is not None and not plays:
        raise InputError(
            f"With eval_episodes=0 the policy of {run.algo} never plays, so it cannot reach a "
            "target_return. Leave out one of the two."
        )
    if run.record:
        job = replace(job, log=folder.log)
    if isinstance(job.settings.algorithm, ExperienceSettings):
        require_room(job.problem, job.settings.algorithm)
    if (length := job.settings.algorithm.rollout) != "episode":
        require_rollout_fits(job.problem, job.copies, length)
    if job.settings.learning_code:
        _try_out_own_code(job, start)
    with _driver(job, start, call.address) as driver, writing, deferred_signals() as interrupted:
        warn_if_temporary(folder.location)
        if job.log:
            from a3c.episodes.recorder import create_log

            create_log(job.log, job.header)
        first_step = start.tally.steps if start else 0
        try:
            progress = run_to_end(driver, folder, first_step, call.callback, interrupted)
        except KeyboardInterrupt:
            raise Interrupted(_how_to_resume(folder)) from None
        if interrupted():
            raise Interrupted(f"Saved at step {progress.steps:,}. {_how_to_resume(folder)}")
    return TrainResult.of(folder.location, progress, call.began_at, bool(job.settings.code))


@contextmanager
def _driver(job: Job, start: Checkpoint | None, address: str | None) -> Iterator[Driver]:
    run = job.settings.run
    if run.workers == 0 or not (run.workers or can_fork() or uses_cluster(address)):
        if address:
            raise InputError("--workers 0 runs without Ray, so it cannot use --address.")
        _require_device(run.device)
        from a3c.training.local import LocalDriver

        yield LocalDriver(job, start)
        return
    if _gpu_number(run.device):
        raise InputError(
            f"On Ray a process sees only its own GPU, so it cannot use {run.device}. "
            "Use --device cuda, and choose GPUs with CUDA_VISIBLE_DEVICES."
        )
    if not uses_cluster(address):
        _require_device(run.device)
        _require_memory(run.workers or 0)
    # Only users' own code has anything to print.
    own_code = job.source.runs_users_code or bool(job.settings.code)
    with connect(address, run.workers or cpu_count(), show_output=own_code, own_code=own_code):
        from a3c.runtime.driver import RayDriver
        from a3c.runtime.loan import lend

        with (
            lend([job.log] if job.log else []) as loan,
            closing(RayDriver(Shipment(job, loan), job.settings)) as driver,
        ):
            driver.open(start)
            yield driver


def _try_out_own_code(job: Job, start: Checkpoint | None) -> None:
    """Workers start once the folder is written, which is too late for them to refuse anything."""
    sends_gradients = job.settings.algorithm.travel.payload == "gradients"
    with borrowed_globals(), standard_torch():
        replica = job.replica(training=False)
        if start:
            require_same_layout(start.layout, replica.layout, "The checkpoint")
        if sends_gradients and job.settings.run.device == "cpu":
            with fatal("The algorithm"):
                job.algorithm(replica)


def _how_to_resume(folder: RunFolder) -> str:
    trust = " --trust-code" if folder.settings.code else ""
    return f"To go on: a3c resume {shlex.quote(str(folder.location))}{trust}"


def _require_device(device: str) -> None:
    if device != "cpu":
        import torch

        if not torch.cuda.is_available():
            raise InputError(
                f"--device {device} needs a GPU and a CUDA build of torch, and torch "
                f"{torch.__version__} finds no GPU. Use --device cpu."
            )
        if _gpu_number(device) >= (count := torch.cuda.device_count()):
            raise InputError(f"There is no {device}: the last GPU here is cuda:{count - 1}.")


def _gpu_number(device: str) -> int:
    return int(device.partition(":")[2] or 0)


def _require_memory(workers: int) -> None:
    if workers <= cpu_count() or not can_fork():
        return
    if workers > (fitting := int(memory_bytes() / _WORKER_BYTES)):
        raise InputError(
            f"{workers} workers need about {workers * _WORKER_BYTES / 1e9:.0f} GB, and this "
            f"machine has room for {fitting} at most. Lower --workers, or join a cluster with "
            "--address."
        )
    logger.warning("%d workers will share this machine's %d CPUs.", workers, cpu_count())
