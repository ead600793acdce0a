"""Intervals and verdicts on logs that hold little: rare rewards, few users, thin weights."""

import numpy as np
import pytest

from a3c.errors import InputError
from a3c.offline.job.points import span_means
from a3c.offline.report.ranking import rank
from tests.offline.learners import Fixed
from tests.offline.logs import replay, table_log


def interval(outcome):
    return np.ravel(outcome.samples.average(outcome.samples.ends[-1]).interval())


@pytest.mark.parametrize("method", ["importance", "psrs"])
def test_a_policy_whose_rows_held_no_click_is_not_known_to_earn_none(method):
    # Every action is as good. One action's 200 rows hold no click on a seventh of the logs.
    learners, covered, winners = (
        [{"algo": Fixed, "policy": np.eye(10)[0].tolist()}, "uniform"],
        [],
        [],
    )
    for seed in range(60):
        rng = np.random.default_rng(seed)
        log = table_log(rng.integers(10, size=2000), rng.random(2000) < 0.01, 0.1)
        outcomes = replay(log, learners, method, repeats=10, episodes=150, seed=seed)
        low, high = interval(outcomes[0])
        covered.append(low < 0.01 < high)
        winners.append(rank(outcomes).winner is not None)
    assert np.mean(covered) >= 0.95
    assert np.mean(winners) <= 0.05


def test_an_interval_over_three_users_is_as_wide_as_students():
    levels = np.array([1.0, 2.0, 3.0])
    log = table_log([0, 1] * 150, levels.repeat(100), 0.5, length=100)
    (outcome,) = replay(log, ["uniform"], "importance", window=1)
    assert interval(outcome) == pytest.approx(2 + np.array([-1, 1]) * 4.303 / np.sqrt(3), abs=1e-3)


@pytest.mark.parametrize("method", ["importance", "pers"])
def test_one_logged_episode_gives_no_interval(method):
    log = table_log([0, 1] * 50, np.arange(100), 0.5, length=100)
    with pytest.raises(InputError, match="an interval needs several"):
        replay(log, ["uniform"], method, window=1)


def test_no_winner_is_named_over_a_policy_whose_likely_episodes_the_log_lacks():
    # The keen policy earns 36, but no log of this size holds an episode like its own.
    actions = np.random.default_rng(0).integers(2, size=20_000)
    log = table_log(actions, actions, 0.5, length=40)
    keen, even = replay(log, [{"algo": Fixed, "policy": [0.1, 0.9]}, "uniform"], "importance")
    assert interval(keen)[1] < 36
    assert rank([keen, even]).winner is None
    assert "too few effective episodes for Fixed" in rank([keen, even]).verdict


def test_halves_in_blocks_give_the_interval_of_a_long_curve():
    rewards = np.random.default_rng(0).normal(size=3000)
    (outcome,) = replay(table_log([0, 1] * 1500, rewards, 0.5), ["behaviour"], "pers", repeats=100)
    assert outcome.samples.halves.shape[-1] < 600
    assert np.ptp(interval(outcome)) == pytest.approx(2 * 1.96 / np.sqrt(3000), rel=0.5)


def test_a_span_weighs_each_point_by_its_episodes_and_skips_what_ran_out():
    values, ends = np.array([[1.0, 2.0, 4.0], [1.0, 2.0, np.nan]]), np.array([1, 2, 5])
    found = span_means(values, ends, np.array([[1, 2], [5, 2]]))
    assert found.tolist() == [[3, 2], [1.5, 2]]
