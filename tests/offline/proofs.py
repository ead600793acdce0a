"""Experiments that set replay against online runs: small in the tests, large in the benchmark."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from a3c.episodes.log import Log
from a3c.offline.job.intervals import Basis, Samples
from a3c.offline.learners.candidates import make_candidates
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.logged.interface import Interface
from a3c.offline.report.ranking import rank
from a3c.offline.results import Ranking
from a3c.offline.service.online import online_steps
from tests.offline.logs import online_returns, problem_log, replay, replayer
from tests.offline.trial import FLOOR, Trial, trial_log

# A gap of this many 95% margins is about three standard errors.
AGREES = 1.5
# The textbook learner, so that the published proofs do not move with our defaults.
Q_LEARNING = {"algo": "q-learning", "initial_value": 0}


def online_samples(returns: np.ndarray) -> Samples:
    """Online runs have no log, so there is no gap between its halves."""
    halves = np.broadcast_to(returns.mean(axis=0), (100, 2, 2, returns.shape[1]))
    ends = np.arange(1, returns.shape[1] + 1)
    basis = Basis(10**9, np.inf, returns.min(), returns.max())
    return Samples(returns, ends, halves, ends, basis)


def largest_gap(replayed: Samples, online: Samples) -> float:
    """Over all stretches of the curves, in 95% margins of the difference."""
    assert np.array_equal(replayed.ends, online.ends), "the replay ran out"
    one, other = replayed.stretches()[1], online.stretches()[1]
    return float(np.max(np.abs(one.mean - other.mean) / np.hypot(one.margin(), other.margin())))


def rise(online: Samples) -> float:
    """From the first stretch to the last, in typical widths of an interval."""
    curve = online.stretches()[1]
    return float((curve.mean[-1] - curve.mean[0]) / np.median(2 * curve.margin()))


@dataclass(frozen=True)
class Coverage:
    reached: np.ndarray  # how many logs' curves got to each episode number
    covered: np.ndarray  # the share of their intervals that hold the truth
    width: np.ndarray  # against 2 × 1.96 × the root mean square error of their means


def coverage(
    logs: Callable[[int], Log], count: int, learner: Any, method: str, truth: dict[int, float]
) -> Coverage:
    found = np.full((3, count, len(truth)), np.nan)
    for seed in range(count):
        (outcome,) = replay(logs(seed), [learner], method, episodes=max(truth), seed=seed)
        if samples := outcome.samples:
            curve = samples.curve()
            places = [episode - 1 for episode in truth if episode <= len(curve.mean)]
            found[:, seed, : len(places)] = np.array([curve.mean, *curve.interval()])[:, places]
    (means, lows, highs), values = found, np.array(list(truth.values()))
    reached = (~np.isnan(means)).sum(axis=0)
    needed = 2 * 1.96 * np.sqrt(np.nanmean((means - values) ** 2, axis=0))
    covered = ((lows <= values) & (values <= highs)).sum(axis=0) / reached
    return Coverage(reached, covered, np.nanmean(highs - lows, axis=0) / needed)


@functools.cache
def online_truth(name: str, horizon: int, runs: int, *episodes: int) -> dict[int, float]:
    means = online_returns(name, horizon, Q_LEARNING, runs, max(episodes)).mean(axis=0)
    return {episode: float(means[episode - 1]) for episode in episodes}


def short_log_estimates(logs: int, repeats: int, episodes: int) -> dict[str, np.ndarray]:
    """[logs, episodes] of Q-learning on 24 episodes of RiverSwim, of which PERS accepts three.

    Plain averaging takes each episode's mean over the repeats that got that far.
    """
    found = {"unbiased": np.zeros((logs, episodes)), "plain": np.full((logs, episodes), np.nan)}
    for seed in range(logs):
        log = problem_log("RiverSwim-v0", 3, 24, seed)
        plain, unbiased = (
            replayer(log, Q_LEARNING, m, seed=seed, episodes=episodes)
            for m in ("pers", "pers-unbiased")
        )
        sums, counts = np.zeros((2, episodes))
        for repeat in range(repeats):
            found["unbiased"][seed] += unbiased.run(repeat, episodes).returns / repeats
            returns = plain.run(repeat, episodes).returns
            sums[: len(returns)] += returns
            counts[: len(returns)] += 1
        np.divide(sums, counts, out=found["plain"][seed], where=counts > 0)
    return found


def trial_ranking(learners: Sequence[Any], users: int, decisions: int, seed: int) -> Ranking:
    options = {"window": 1, "min_probability": FLOOR, "episodes": decisions, "repeats": 8}
    outcomes = replay(trial_log(users, seed), list(learners), None, seed=seed, **options)
    return rank(outcomes)


def trial_online(learners: Sequence[Any], decisions: int, runs: int) -> dict[str, np.ndarray]:
    """Each run's mean reward of a decision."""
    env = Trial()
    interface, means = Interface(env.observation_space, env.action_space), {}
    for candidate in make_candidates(learners, {}, False):
        rewards = []
        for rng in np.random.default_rng(2**40).spawn(runs):
            steps = online_steps(build_learner(candidate, interface, rng), interface, env, rng, 1)
            rewards.append([next(steps)[0] for _ in range(decisions)])
        means[candidate.name] = np.mean(rewards, axis=1)
    return means
