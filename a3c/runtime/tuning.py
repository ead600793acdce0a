"""Trials side by side on Ray Tune, which stops the worse ones early.

A trial is asked to end, never killed, so that it can save its work and hand in a result.
"""

import logging
import math
import os
import queue
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from types import SimpleNamespace
from typing import Any, Protocol
from unittest.mock import patch

import ray
from ray import tune
from ray.tune.execution.class_cache import _ActorClassCache
from ray.tune.execution.tune_controller import TuneController
from ray.tune.schedulers import ASHAScheduler

from a3c.errors import A3CError
from a3c.experiments.scoring import Check
from a3c.runtime.driver import gpu_share
from a3c.runtime.session import cpu_count
from a3c.runtime.shipment import Shipment
from a3c.training.failures import cause_of

logger = logging.getLogger(__name__)

_HEARTBEAT_SECONDS = 1.0
_PATIENCE_SECONDS = 30.0


class Listener(Protocol):
    def progressed(self, name: str, progress: Any) -> None: ...

    def ended(self, name: str, outcome: Any) -> None:
        """`outcome` is what the trial returned, or an A3CError."""

    def has_had_enough(self) -> bool: ...


def resources_for(trials: int, workers: int, on_gpu: bool) -> tune.PlacementGroupFactory:
    """What each trial needs. With no workers, it trains in its own process."""
    if workers:
        # All at once, so that no two trials each hold half of what they need.
        return tune.PlacementGroupFactory([{}] + [{"CPU": 1.0}] * workers)
    share = gpu_share("cuda", min(trials, cpu_count())) if on_gpu else 0
    return tune.PlacementGroupFactory([{"CPU": 1, "GPU": share}])


def run_trials(
    trials: Mapping[str, Shipment],
    resources: tune.PlacementGroupFactory,
    halving: Halving | None,
    listener: Listener,
) -> None:
    """Each trial is a function of `tell(progress, check)`, which returns True when it must end."""
    with _contained_tune() as scratch, suppress(_Over):
        tune.run(
            _TrialActor,
            # All alike, until the relay gives each its work as it starts.
            num_samples=len(trials),
            resources_per_trial=resources,
            scheduler=halving,
            callbacks=[_Relay(trials, listener)],
            # On a cluster, a new process would spend seconds on importing torch.
            reuse_actors=True,
            storage_path=scratch,
            verbose=0,
        )


@contextmanager
def _contained_tune() -> Iterator[str]:
    """Tune without its files, messages, signal handlers and runtime environments."""
    with ExitStack() as undo:
        for stand_in in (
            patch.dict(os.environ, TUNE_DISABLE_AUTO_CALLBACK_LOGGERS="1", RAY_AIR_NEW_OUTPUT="0"),
            # Its snapshots are pickles.
            patch.object(TuneController, "checkpoint", lambda *_, **__: None),
            # The private Ray has no runtime environments, and Tune's would carry AWS keys.
            patch.object(_ActorClassCache, "get", lambda *_: _RemoteTrialActor),
            patch("ray.tune.tune._setup_signal_catching", threading.Event),
        ):
            undo.enter_context(stand_in)
        tunes_logger = logging.getLogger("ray.tune")
        undo.callback(tunes_logger.setLevel, tunes_logger.level)
        tunes_logger.setLevel(logging.CRITICAL)
        yield undo.enter_context(tempfile.TemporaryDirectory(prefix="a3c-tune-"))


class _TrialActor(tune.Trainable):
    """Runs one trial after another on a thread, and hands Tune its reports."""

    def setup(self, config: dict) -> None:
        self._reports: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
        self._ending, self._judged = threading.Event(), threading.Event()
        self._awaits_verdict = False

    def reset_config(self, new_config: dict) -> bool:
        self.setup(new_config)
        return True

    def begin(self, trial: Shipment) -> None:
        threading.Thread(target=self._work, args=(trial,), daemon=True).start()

    def end(self) -> None:
        self._ending.set()

    def step(self) -> dict[str, Any]:
        # Tune asks again only once it has judged the last report.
        if self._awaits_verdict:
            self._judged.set()
        report: dict[str, Any] = {}
        with suppress(queue.Empty):
            report = self._reports.get(timeout=_HEARTBEAT_SECONDS)
        self._awaits_verdict = "score" in report
        return {"spent": 0.0, "score": math.nan} | report

    def _setup_logdir(self) -> None:
        """Tune's would leave the working folder, from which an environment may read."""

    def _work(self, trial: Shipment) -> None:
        try:
            outcome = trial.unpack()(self._tell)
        except A3CError as error:
            outcome = error
        except BaseException as error:
            outcome = A3CError(cause_of(error))
        self._reports.put({"outcome": outcome, "done": True})

    def _tell(self, progress: Any, check: Check | None) -> bool:
        if check:
            self._judged.clear()
            self._reports.put({"spent": check[0], "score": check[1]})
            self._judged.wait()
        elif self._reports.empty():
            self._reports.put({"progress": progress})
        return self._ending.is_set()


_RemoteTrialActor = ray.remote(_TrialActor)


class Halving(ASHAScheduler):
    """At each check, ends a trial that is below the median of those that came there before."""

    def __init__(self, first_check: float, earlier: Mapping[str, Sequence[Check]]) -> None:
        """`earlier` has the checks of trials that ended in another call."""
        super().__init__(
            time_attr="spent",
            metric="score",
            mode="max",
            max_t=2,
            grace_period=first_check,  # type: ignore[arg-type]
            reduction_factor=2,
            stop_last_trials=False,
        )
        for name, checks in earlier.items():
            trial: Any = SimpleNamespace(trial_id=name)
            self.on_trial_add(None, trial)  # type: ignore[arg-type]
            for spent, score in checks:
                super().on_trial_result(None, trial, {"spent": spent, "score": score})  # type: ignore[arg-type]

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict) -> str:
        if super().on_trial_result(tune_controller, trial, result) == self.STOP:
            _actor_of(trial).end.remote()
        return self.CONTINUE


class _Over(Exception):
    """Leaves Tune's loop, with any trials that it has yet to start."""


class _Relay(tune.Callback):
    """Hands out the trials, and brings their reports to the listener."""

    def __init__(self, trials: Mapping[str, Shipment], listener: Listener) -> None:
        self._trials, self._listener = trials, listener
        unassigned = iter(trials)
        self._names: dict[str, str] = defaultdict(lambda: next(unassigned))  # by Tune's id
        self._running: dict[str, Any] = {}
        self._news: list[tuple[Callable[[str, Any], None], str, Any]] = []
        self._left, self._halted = len(trials), False
        self._warn_at = time.monotonic() + _PATIENCE_SECONDS

    def on_trial_start(self, iteration: int, trials: list, trial: Any, **_: Any) -> None:
        self._warn_at = math.inf
        if not self._halted:
            name = self._names[trial.trial_id]
            self._running[name] = _actor_of(trial)
            self._running[name].begin.remote(self._trials[name])

    def on_trial_result(
        self, iteration: int, trials: list, trial: Any, result: dict, **_: Any
    ) -> None:
        # Taken out, since Tune keeps every trial's last result.
        if "outcome" in result:
            self._end(trial, result.pop("outcome"))
        elif "progress" in result:
            news = (self._listener.progressed, self._names[trial.trial_id], result.pop("progress"))
            self._news.append(news)

    def on_trial_error(self, iteration: int, trials: list, trial: Any, **_: Any) -> None:
        self._end(trial, A3CError("Its process crashed or was killed, or its machine was lost."))

    def on_step_end(self, iteration: int, trials: list, **_: Any) -> None:
        # Only from here does an exception of the listener's reach the caller as it is.
        while self._news:
            hear, name, content = self._news.pop(0)
            hear(name, content)
        if not self._halted and self._listener.has_had_enough():
            self._halted = True
            for actor in self._running.values():
                actor.end.remote()
        if not self._left or (self._halted and not self._running):
            raise _Over
        if time.monotonic() > self._warn_at:
            self._warn_at += 4 * _PATIENCE_SECONDS
            logger.warning(
                "No run has found enough free CPUs yet. The cluster has %d.", cpu_count()
            )

    def _end(self, trial: Any, outcome: Any) -> None:
        self._left -= 1
        self._running.pop(self._names[trial.trial_id], None)
        self._news.append((self._listener.ended, self._names[trial.trial_id], outcome))


def _actor_of(trial: Any) -> Any:
    return trial.temporary_state.ray_actor
