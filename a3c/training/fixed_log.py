"""Logs episodes under a fixed policy, in this process."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace

from gymnasium import spaces

from a3c.envs.probe import probe
from a3c.envs.problem import Problem
from a3c.envs.source import EnvironmentSource
from a3c.envs.torch_settings import standard_torch
from a3c.envs.vector import Environments
from a3c.episodes.format import HEADER_FILE
from a3c.episodes.manifest import manifest_name
from a3c.episodes.recorder import Recorder, create_log
from a3c.errors import InputError, Interrupted
from a3c.settings.environment import EnvironmentSettings
from a3c.settings.play import PlaySettings
from a3c.storage import Location
from a3c.training.collector import MAX_EPISODE_STEPS, Actor, Collector
from a3c.training.job import log_header, random_streams
from a3c.training.run_folder import Place, RunFolder
from a3c.training.signals import deferred_signals
from a3c.training.uniform import UniformActor

_WRITER = "collect"
_ROLLOUT_STEPS = 32
_VECTORISED_COPIES = 1024
_MOST_LISTED_ACTIONS = 100


def log_episodes(
    log: Location,
    source: EnvironmentSource,
    settings: EnvironmentSettings,
    options: PlaySettings,
    run: Place | None,
    trust_code: bool,
    progress: Callable[[int, int], None] | None,
) -> Recorder:
    """Under the best policy of a `run`, or else the uniform one."""
    probed = probe(source, settings.action_masks)
    problem = probed.problem
    actor, floor, version = _uniform(problem) if run is None else _best(run, problem, trust_code)
    if source.is_vectorised(problem.masks):
        usual = min(_VECTORISED_COPIES, options.episodes)
    else:
        # Many more episodes than copies, so that few steps are spent on episodes past the last.
        usual = max(1, min(probed.usual_copies, options.episodes // 4))
    header = log_header(problem, source, "fixed", floor)
    create_log(log, header)
    recorder = Recorder(log, header, _WRITER, limit=options.episodes)
    with (
        standard_torch(),
        _removed_if_empty(log, recorder),
        closing(Environments(source, problem, settings.environments or usual)) as environments,
        closing(recorder),
        deferred_signals() as interrupted,
    ):
        collector = Collector(environments, actor, *random_streams(options.seed))
        taken = 0
        while not recorder.full:
            collected = collector.collect(_ROLLOUT_STEPS, lambda: not interrupted())
            if collected is None:
                raise Interrupted(f"Stopped. {log} holds {recorder.episodes:,} whole episodes.")
            steps = collector.steps_to_record(collected.rollout, version)
            if run is None and _has_many_actions(problem):
                # A probability of 1/n says it all, where n of them a row would fill the memory.
                steps = replace(steps, distributions=None)
            recorder.add(steps)
            taken += collected.steps
            if progress:
                progress(recorder.episodes, taken)
            if source.time_limit is None and recorder.running >= MAX_EPISODE_STEPS:
                raise InputError(
                    f"An episode has not ended in {MAX_EPISODE_STEPS:,} steps, and a log holds "
                    "whole episodes. Give it a time limit: --set env.max_episode_steps=N."
                )
    return recorder


@contextmanager
def _removed_if_empty(log: Location, recorder: Recorder) -> Iterator[None]:
    """So that the corrected command can use the same folder."""
    try:
        yield
    finally:
        if not recorder.episodes:
            (log / manifest_name(_WRITER)).delete()
            (log / HEADER_FILE).delete()


def _has_many_actions(problem: Problem) -> bool:
    """And all of them always on offer."""
    space = problem.action_space
    many = isinstance(space, spaces.Discrete) and int(space.n) > _MOST_LISTED_ACTIONS
    return many and not problem.masks


def _uniform(problem: Problem) -> tuple[Actor, float, int]:
    """The policy, the floor under its probabilities, and the version of its weights."""
    uniform = UniformActor(problem)
    return uniform, uniform.distribution.floor, 0


def _best(place: Place, problem: Problem, trust_code: bool) -> tuple[Actor, float, int]:
    run = RunFolder.open(place)
    run.problem.require_same_spaces(problem, str(run.location))

    # Only a trained policy needs torch.
    from a3c.training.policy import trained_replica

    run.problem = problem
    with standard_torch():
        replica = trained_replica(run, "best", trust_code)
    return replica.network, run.settings.algorithm.min_probability, replica.version
