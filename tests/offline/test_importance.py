from dataclasses import replace

import numpy as np
import pytest

from a3c.envs.tabular import PROBLEMS
from a3c.errors import InputError
from tests.offline.learners import Fixed
from tests.offline.logs import problem_log, replay, table_log

RIVER = "RiverSwim-v0"
POLICY = np.random.default_rng(0).dirichlet([4, 2], 6)


def valued(log, **options):
    (outcome,) = replay(log, [Fixed], "importance", {"policy": POLICY.tolist()}, **options)
    return outcome


def test_estimates_equal_naive_sums_on_episodes_of_different_lengths():
    log = problem_log(RIVER, 1, 300)
    starts = np.unique([0, 300, *np.random.default_rng(0).integers(300, size=100)])
    rewards = np.random.default_rng(1).random(300)
    log = replace(log, starts=starts, rewards=rewards, final_observations=None, terminated=None)
    weights, returns, per_decision = [], [], []
    for rows in np.split(np.arange(300), starts[1:-1]):
        running = np.cumprod(POLICY[log.observations[rows], log.actions[rows]] / 0.5)
        discounted = 0.9 ** np.arange(len(rows)) * rewards[rows]
        weights.append(running[-1])
        returns.append(discounted.sum())
        per_decision.append(running @ discounted)
    found = valued(log, discount=0.9).whole[0].estimates
    assert found["ordinary"] == pytest.approx(np.dot(weights, returns) / len(weights))
    assert found["weighted"] == pytest.approx(np.dot(weights, returns) / sum(weights))
    assert found["per_decision"] == pytest.approx(np.mean(per_decision))
    assert found["effective_sample_size"] == pytest.approx(
        sum(weights) ** 2 / np.dot(weights, weights)
    )


def test_estimates_are_unbiased_and_doubly_robust_varies_least():
    exact = PROBLEMS[RIVER].value(3, POLICY)
    found = [valued(problem_log(RIVER, 3, 200, seed)).whole[0].estimates for seed in range(200)]
    spreads = {}
    for name in ("ordinary", "per_decision", "doubly_robust"):
        values = np.array([estimates[name] for estimates in found])
        spreads[name] = values.std()
        assert abs(values.mean() - exact) < 3 * values.std() / np.sqrt(200)
    assert spreads["doubly_robust"] < 0.7 * min(spreads["ordinary"], spreads["per_decision"])


def test_the_interval_is_the_usual_one_for_a_weighted_mean():
    rng = np.random.default_rng(0)
    actions, rewards = rng.integers(2, size=1000), rng.random(1000)
    weights = POLICY[0, actions] / POLICY[0, actions].mean()
    terms = weights * (rewards - np.average(rewards, weights=weights))
    low, high = valued(table_log(actions, rewards, 0.5)).samples.curve().interval()
    assert (high - low)[0] / 2 == pytest.approx(1.96 * terms.std(ddof=1) / np.sqrt(1000), rel=0.01)


def test_a_learner_that_learns_is_refused():
    with pytest.raises(InputError, match="values fixed policies"):
        replay(problem_log(RIVER, 3, 10), ["q-learning"], "importance")
