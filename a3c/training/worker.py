"""One worker: collect, make the payload, push it, take fresh weights."""

import math
import time
import uuid
from typing import TYPE_CHECKING, Any, Protocol

from a3c.algorithms.rollout import Rollout, side_by_side
from a3c.envs.vector import Environments
from a3c.networks.weights import Layout, Weights
from a3c.training.cohorts import EpisodeTracker
from a3c.training.collector import Actor, Collector
from a3c.training.job import Job, random_streams
from a3c.training.push import Packer, Push
from a3c.training.uniform import UniformActor

if TYPE_CHECKING:
    from a3c.episodes.recorder import Recorder

# Where another policy collects, the learned one plays this share as many steps.
_PLAYED_SHARE = 0.25


class Store(Protocol):
    """The parameter store itself, or a line to the actor that holds it."""

    def join(self, layout: Layout, initial: Weights) -> Weights | None: ...

    def push(self, push: Push) -> Weights | None: ...

    def keep_going(self) -> bool:
        """Asked within a rollout. It is the worker's sign of life too."""


class Worker:
    def __init__(self, job: Job, store: Store, stream: tuple[int, int]) -> None:
        """No two workers of a call have the same `stream`."""
        self._store, self._key = store, (job.seed, *stream, job.call)
        settings = job.settings.algorithm
        travel = settings.travel
        self._scenarios = travel.scenarios
        self._replica = job.replica(training=True, only_acts=travel.payload == "experience")
        own = job.algorithm(self._replica, *stream) if travel.payload == "gradients" else None
        self._packer = Packer(self._replica, settings, own)
        self._recorder = _recorder(job)
        self._environments: list[Environments] = []
        network, self._acts = self._replica.network, travel.actor == "policy"
        actor = network if self._acts else UniformActor(job.problem)
        self._collector = self._new_collector(job, actor)
        # Targets, comparisons and sweeps are about the policy, so it plays even if another acts.
        on_the_side = not self._acts and job.settings.run.eval_episodes
        self._player = self._new_collector(job, network, 0, 1) if on_the_side else None
        self._tracker = EpisodeTracker(job.copies)
        # A lengthened rollout ends with its episodes, so that the next holds whole ones.
        stretches = settings.max_stretch > 1 and settings.rollout != "episode"
        self._least_steps = float(settings.rollout) if stretches else math.inf
        self._rounds = 0
        self._waiting = 0.0
        # Before joining, since that starts the run's clock.
        self._collector.prepare()
        self._weights = store.join(self._replica.layout, self._replica.weights())

    def work(self) -> bool:
        """Make one push. False once the run is over."""
        if self._weights is None:
            return False
        started = time.perf_counter()
        self._replica.load(self._weights)
        trials = None
        if self._scenarios and (trials := self._play_trials(self._weights)) is None:
            return False
        length, keep_going = self._packer.rollout_length, self._store.keep_going
        counted = keep_going
        if self._recorder and length == "episode":
            counted = self._recorder.counting(keep_going)
        played = collected = self._collector.collect(length, counted, self._least_steps)
        if self._player:
            shorter = length if length == "episode" else math.ceil(length * _PLAYED_SHARE)
            played = self._player.collect(shorter, keep_going)
        if collected is None or played is None:
            return False
        acted = time.perf_counter()
        version = self._replica.version
        if self._recorder:
            self._recorder.add(self._collector.steps_to_record(collected.rollout, version))
        cohorts, own = None, played.rollout
        if self._acts or self._player:
            cohorts = self._tracker.add(own.rewards, own.ended, own.valid)
        recorded = time.perf_counter()
        seconds = {
            "environment": collected.environment_seconds,
            "acting": acted - started - collected.environment_seconds,
            "recording": recorded - acted,
        }
        steps = collected.steps + (int(trials.valid.sum()) if trials else 0)
        payloads, statistics = self._packer.pack(collected.rollout, trials, self._weights.progress)
        report = (statistics, version, steps, collected.episodes, cohorts)
        for payload in payloads:
            learned = time.perf_counter()
            seconds |= {"gradient": learned - recorded, "waiting": self._waiting}
            self._weights = self._store.push(Push(payload, *report, seconds))
            recorded = time.perf_counter()
            self._waiting = recorded - learned
            if self._weights is None:
                return False
            # The normalisers stay as they were when the policy acted, until the next rollout.
            self._replica.move(self._weights.parameters)
            report, seconds = ({}, self._weights.version, 0, 0, None), {}
        return True

    def close(self) -> None:
        if self._recorder:
            self._recorder.close()
        for environments in self._environments:
            environments.close()

    def _new_collector(self, job: Job, actor: Actor, *stream: int) -> Collector:
        environments = Environments(job.source, job.problem, job.copies, self._store.keep_going)
        self._environments.append(environments)
        return Collector(environments, actor, *random_streams(*self._key, *stream))

    def _play_trials(self, weights: Weights) -> Rollout | None:
        """Their episodes are alike by design, so they are neither reported nor recorded."""
        algorithm: Any = self._packer.algorithm
        played = []
        for parameters in algorithm.trials():
            self._replica.move(parameters)
            # The run's seed alone, so that all workers have the same scenarios.
            self._collector.reseed(*random_streams(self._key[0], 0, 0, 1))
            collected = self._collector.collect("episode", self._store.keep_going)
            if collected is None:
                return None
            played.append(side_by_side([collected.rollout]))
        self._replica.load(weights)
        self._rounds += 1
        self._collector.reseed(*random_streams(*self._key, self._rounds))
        return side_by_side(played)


def _recorder(job: Job) -> Recorder | None:
    if job.log is None:
        return None
    # Imported here to spare other runs pyarrow's start-up.
    from a3c.episodes.recorder import Recorder

    return Recorder(job.log, job.header, f"{time.time_ns() // 10**6:x}{uuid.uuid4().hex[:6]}")
