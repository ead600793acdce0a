"""Replay against the same learners run online."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

from tests.offline import proofs
from tests.offline.learners import Fixed, WinStay
from tests.offline.logs import (
    accepted,
    learning_log,
    mean_return,
    online_returns,
    problem_log,
    replay,
    replayer,
    table_log,
)

RIVER, SIX_ARMS, HIDDEN = "RiverSwim-v0", "SixArms-v0", "HiddenState-v0"


@pytest.mark.parametrize(
    ("name", "logged", "learner", "runs", "methods"),
    [
        (RIVER, 5_000, "q-learning", 300, ["queue", "psrs", "pers", "pers-unbiased"]),
        (SIX_ARMS, 50_000, "q-learning", 300, ["psrs", "pers"]),
        (RIVER, 5_000, {"algo": "psrl", "planning_steps": 3}, 120, ["psrs", "pers"]),
        (
            SIX_ARMS,
            50_000,
            {"algo": "psrl", "planning_steps": 3, "exploration": 0.2},
            60,
            ["psrs", "pers"],
        ),
        (RIVER, 5_000, WinStay, 100, ["psrs", "pers"]),
        (RIVER, 5_000, {"algo": "a3c", "learning_rate": 0.01}, 24, ["psrs", "pers"]),
    ],
)
def test_replayed_curves_agree_with_online_ones(name, logged, learner, runs, methods):
    log, options = problem_log(name, 3, logged), {"episodes": 30, "repeats": runs}
    online = proofs.online_samples(online_returns(name, 3, learner, runs, 30))
    assert proofs.rise(online) > 2
    for method in methods:
        (outcome,) = replay(log, [learner], method, **options)
        assert proofs.largest_gap(outcome.samples, online) < proofs.AGREES, method
    (accepts_everything,) = replay(log, ["behaviour"], "pers", episodes=30)
    assert proofs.largest_gap(accepts_everything.samples, online) > 2 * proofs.AGREES


def test_unbiased_pers_is_right_on_logs_so_short_that_plain_averaging_is_not():
    truth = online_returns(RIVER, 3, proofs.Q_LEARNING, 3000, 5)[:, -1].mean()
    found = {name: values[:, -1] for name, values in proofs.short_log_estimates(600, 20, 5).items()}
    errors = {
        name: (np.nanmean(values) - truth) / stats.sem(values, nan_policy="omit")
        for name, values in found.items()
    }
    assert abs(errors["unbiased"]) < 3
    assert errors["plain"] < -3


def test_unbiased_pers_makes_up_exactly_for_the_replays_that_fall_short():
    log = table_log([0, 1] * 4, range(8), 0.5)
    unbiased = replayer(log, "uniform", "pers-unbiased", bound=2, episodes=6)
    replays = [unbiased.run(repeat, 6) for repeat in range(3000)]
    assert np.mean([one.accepted < 6 for one in replays]) > 0.8
    returns = np.array([one.returns for one in replays])
    assert (abs(returns.mean(axis=0) - 3.5) < 3 * stats.sem(returns)).all()
    (outcome,) = replay(log, ["uniform"], "pers-unbiased", bound=2)
    # Of the seven that are not set aside.
    assert accepted(outcome) == pytest.approx(3.5, abs=0.3)
    assert len(outcome.samples.ends) in (3, 4)


@pytest.mark.parametrize(
    "logs",
    [
        partial(problem_log, RIVER, 3, 150),
        partial(problem_log, RIVER, 3, 5000),
        partial(learning_log, RIVER, 3, 800, epsilon=0.5, batch=40),
    ],
    ids=["small", "large", "learned"],
)
def test_intervals_cover_the_online_truth_and_are_not_too_wide(logs):
    truth = proofs.online_truth(RIVER, 3, 6000, 2, 4, 8)
    found = proofs.coverage(logs, 30, proofs.Q_LEARNING, "psrs", truth)
    assert found.reached.min() >= 28
    assert found.covered.min() >= 0.9
    assert found.width.max() <= 2


def test_intervals_of_a_short_average_cover_the_truth_when_rewards_are_rare():
    # The log's noise is about five times the shuffle's here: the hardest case for the halves.
    covered = []
    for seed in range(60):
        clicks = np.random.default_rng(seed).random(2000) < 0.02
        log = table_log(np.arange(2000) % 2, clicks, 0.5)
        (outcome,) = replay(log, ["uniform"], "pers", episodes=200, repeats=50, seed=seed)
        low, high = outcome.samples.average(200).interval()
        covered.append(low[0] < 0.02 < high[0])
    assert np.mean(covered) >= 0.9


def test_on_a_trial_the_learner_that_is_best_online_wins():
    learners = ["linucb", "thompson", "uniform"]
    online = proofs.trial_online(learners, 1000, 10)
    assert online["linucb"].mean() > max(online["thompson"].mean(), online["uniform"].mean()) + 0.1
    assert proofs.trial_ranking(learners, 2000, 1000, seed=0).winner == "linucb"


def test_no_winner_is_named_between_equals():
    twins = [{"algo": "q-learning", "name": name} for name in "ab"]
    winners = []
    for seed in range(20):
        outcomes = replay(problem_log(RIVER, 3, 300, seed), twins, "psrs", repeats=40, seed=seed)
        winners.append(proofs.rank(outcomes).winner)
    assert winners.count(None) >= 18


def test_hidden_state_misleads_the_fitted_model_but_not_pers():
    # Always taking the coin earns 1. The model's door pays whatever the log's doors paid.
    log, coin = problem_log(HIDDEN, 2, 4000), {"policy": [1, 0]}
    model, pers = (replay(log, [Fixed], m, coin, repeats=2)[0] for m in ("model", None))
    assert pers.plan.method == "pers"
    assert mean_return(pers) == 1
    assert mean_return(model) == pytest.approx(3, abs=0.2)


def test_psrs_outlasts_queue_near_the_behaviour_policy_and_pers_accepts_everything():
    log = problem_log(SIX_ARMS, 3, 500)
    queue, psrs, pers = (replay(log, ["uniform"], m)[0] for m in ("queue", "psrs", "pers"))
    assert accepted(queue) * 1.3 < accepted(psrs) < accepted(pers) == 500
    tilted = np.tile([0.7, 0.3], (6, 1))
    log = problem_log(RIVER, 8, 300, policy=tilted)
    assert accepted(replay(log, [Fixed], "pers", {"policy": [0.7, 0.3]}, repeats=2)[0]) == 300
