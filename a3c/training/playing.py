"""Whole episodes of a fixed policy, for scores."""

import math
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field

import numpy as np

from a3c.envs.source import EnvironmentSource
from a3c.envs.vector import Environments
from a3c.networks.inputs import Inputs
from a3c.networks.policy_value import PolicyValueNetwork
from a3c.networks.replica import one_thread
from a3c.networks.weights import Weights
from a3c.settings.play import PlaySettings
from a3c.training.job import Job, random_streams

# For an environment with no time limit of its own. Atari's is 30 minutes of play.
DEFAULT_STEP_LIMIT = 27_000
# A slow simulator is evaluated on fewer episodes, rather than for minutes.
_EVALUATION_SECONDS = 15.0


@dataclass
class Scores:
    returns: list[float] = field(default_factory=list)
    lengths: list[int] = field(default_factory=list)
    # Episodes that the step limit ended.
    unfinished: int = 0


def step_limit(match: PlaySettings, source: EnvironmentSource) -> int:
    return match.max_steps or source.time_limit or DEFAULT_STEP_LIMIT


def play_match(
    network: PolicyValueNetwork,
    source: EnvironmentSource,
    copies: int,
    match: PlaySettings,
    seconds: float = math.inf,
    watch: Callable[[], None] = lambda: None,
) -> Scores:
    rounds = -(-match.episodes // copies)
    count = -(-match.episodes // rounds)
    with closing(Environments(source, network.problem, count)) as environments:
        return play_on(environments, network, match, step_limit(match, source), watch, seconds)


def play_on(
    environments: Environments,
    network: PolicyValueNetwork,
    match: PlaySettings,
    limit: int,
    watch: Callable[[], None] = lambda: None,
    seconds: float = math.inf,
) -> Scores:
    """Play in rounds of one episode a copy. Taking the first to end would favour short ones.

    A round that is not over after `seconds` is left out, unless it is the first. To count it would
    favour long episodes, since those are the likeliest to be going on at any moment.
    """
    deadline = time.monotonic() + seconds
    seed, rng = random_streams(match.seed)
    scores, count, distribution = Scores(), environments.count, network.distribution

    def late() -> bool:
        return bool(scores.returns) and time.monotonic() >= deadline

    while len(scores.returns) < match.episodes and not late():
        environments.reset(None if scores.returns else seed)
        watch()
        wanted = min(count, match.episodes - len(scores.returns))
        playing = np.arange(count) < wanted
        returns, lengths = np.zeros(count), np.zeros(count, np.int64)
        memory, first = network.empty_memory(count), np.zeros(count, bool)
        environments.rest(~playing)
        with one_thread():
            while playing.any() and lengths.max() < limit:
                inputs = Inputs(environments.observations, environments.available, first)
                policy, memory = network.policy(inputs, memory)
                outcome = environments.step(
                    distribution.mode(policy) if match.greedy else distribution.sample(policy, rng)
                )
                watch()
                if late():
                    return scores
                returns += outcome.rewards * playing
                lengths += playing
                if (ended := playing & (outcome.terminated | outcome.truncated)).any():
                    playing &= ~ended
                    environments.rest(~playing)
        scores.returns += returns[:wanted].tolist()
        scores.lengths += lengths[:wanted].tolist()
        scores.unfinished += int(playing.sum())
    return scores


def evaluation(job: Job, weights: Weights, give_up: Callable[[], bool]) -> Scores:
    """On the run's own fixed episodes, so that checkpoints are compared fairly."""

    def watch() -> None:
        if give_up():
            raise InterruptedError

    replica = job.replica(training=False)
    replica.load(weights)
    match = PlaySettings(episodes=job.settings.run.eval_episodes, seed=job.seed)
    return play_match(replica.network, job.source, job.copies, match, _EVALUATION_SECONDS, watch)


def evaluate_weights(
    job: Job, weights: Weights, give_up: Callable[[], bool] = lambda: False
) -> float:
    return float(np.mean(evaluation(job, weights, give_up).returns))
