import math
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces
from scipy import stats

from a3c.algorithms.a3c import A3C
from a3c.offline.compiler import _dispatcher
from a3c.offline.jit import compiled, source_digest
from a3c.offline.learners.candidates import make_candidates
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.learners.conduct import near_policy
from a3c.offline.logged.interface import Interface, Step
from a3c.offline.replay import replayer as replays
from a3c.offline.replay.loops import replay_queues
from a3c.offline.replay.python_agents import BlockAgent, PythonAgent
from tests.offline.learners import Faulty, Witness
from tests.offline.logs import accepted, mean_return, problem_log, replay, replayer, table_log

RIVER = "RiverSwim-v0"
TWO_BY_TWO = Interface(spaces.Discrete(2), spaces.Discrete(2))


def built(learner, interface=TWO_BY_TWO, **settings):
    (candidate,) = make_candidates([learner], settings, False)
    return build_learner(candidate, interface, np.random.default_rng(0))


def masked(log):
    """The second action is on offer only on some rows."""
    offered = np.random.default_rng(0).random(log.steps) < 0.7
    table = table_log(
        log.actions * offered, log.rewards, np.where(offered, 0.5, 1), log.observations
    )
    available = np.column_stack([np.ones(log.steps, bool), offered])
    return replace(table, available=available)


def contextual(log):
    features = np.random.default_rng(0).normal(size=(log.steps, 40))
    features[::2, 3:] = 0
    return masked(replace(log, observations=features, rewards=features[:, 0] * log.actions))


@pytest.mark.parametrize(
    ("learner", "method", "change"),
    [("q-learning", m, replace) for m in ("queue", "psrs", "pers", "model")]
    + [(name, "pers", replace) for name in ("sarsa", "psrl", "thompson", "ucb")]
    + [("thompson", "pers", masked), ("uniform", "psrs", masked), ("linucb", "pers", contextual)],
)
def test_compiled_and_python_replays_are_the_same(learner, method, change, monkeypatch):
    log = change(problem_log(RIVER, 3, 400))
    fast, small = (replayer(log, learner, method, repeats=n) for n in (200, 1))
    found = [fast.run(0, 100), small.run(0, 100)]
    assert (bool(fast._compiled_loop), bool(small._compiled_loop)) == (True, False)
    monkeypatch.setattr(replays, "is_compilable", lambda *_: False)
    slow = replayer(log, learner, method).run(0, 100)
    assert slow.accepted > 20
    for other in found:
        assert np.array_equal(other.returns, slow.returns)
        assert other[1:] == slow[1:]


def test_the_compiled_cache_is_named_after_every_source_file(tmp_path):
    (tmp_path / "learners").mkdir()
    digests = set()
    for text in ("rate = 1", "rate = 2"):
        (tmp_path / "learners" / "one.py").write_text(text)
        digests.add(source_digest(tmp_path))
    assert len(digests) == 2
    cache = _dispatcher(replay_queues, (), False)._cache._cache_file._index_name
    assert source_digest(Path(replays.__file__).parents[1]) in cache


@pytest.mark.parametrize(("name", "value"), [("q-learning", 0.5 * (1 + 0.9 * 2)), ("sarsa", 0.5)])
def test_temporal_difference_targets(name, value):
    learner = built(name, learning_rate=0.5, gamma=0.9)
    learner.observe(Step(1, 1, 4.0, 0, True, False))
    learner.observe(Step(0, 0, 1.0, 1, False, False))
    learner.observe(Step(1, 0, 0.0, 0, True, False))
    assert learner.learner.core.table[:2, :2] == pytest.approx(np.array([[value, 0], [0, 2]]))
    assert learner.probabilities(1) == pytest.approx([0.05, 0.95])


def test_a_time_limit_bootstraps_and_a_termination_does_not():
    learner = built("q-learning", learning_rate=1, gamma=0.5, initial_value=10)
    learner.observe(Step(0, 0, 1.0, 1, False, True))
    learner.observe(Step(0, 1, 1.0, 1, True, False))
    assert learner.learner.core.table[0, :2].tolist() == [6, 1]


@pytest.mark.parametrize("scale", [1, 1000])
@pytest.mark.parametrize("name", ["epsilon-greedy", "ucb", "thompson", "linucb"])
def test_bandit_learners_find_each_states_best_arm_in_any_unit(name, scale):
    rng = np.random.default_rng(0)
    states, actions = rng.integers(2, size=(2, 1500))
    rewards = scale * (rng.random(1500) < np.where(states == actions, 0.7, 0.3))
    (outcome,) = replay(table_log(actions, rewards, 0.5, states), [name], "pers", repeats=4)
    assert mean_return(outcome) > 0.62 * scale


def test_linucb_is_ridge_regression_on_what_its_first_steps_standardise():
    rng = np.random.default_rng(0)
    learner = built("linucb", Interface(spaces.Box(-99, 99, (2,)), spaces.Discrete(2)), ridge=2)
    # The scales are two standard deviations of the first, and the gap of the second.
    symmetric = rng.normal(0, 9, (50, 1)) * [1, -1]
    observations = np.column_stack([40 + symmetric.ravel(), 3 * (rng.random(100) < 0.1)])
    rewards = rng.normal(7, size=100)
    for observation, reward in zip(observations, rewards, strict=True):
        learner.observe(Step(observation, 1, reward, observation, True, False))
    z = (observations - observations[:64].mean(0)) / [2 * observations[:64, 0].std(), 3]
    x, level, core = np.column_stack([np.ones(100), z]), rewards[:64].mean(), learner.learner.core
    exact = level + x @ np.linalg.solve(x.T @ x + 2 * np.eye(3), x.T @ (rewards - level))
    fitted = [core.origin[-1] + core.weights[1] @ core.features(one) for one in observations]
    assert fitted == pytest.approx(exact)


def test_linucb_can_be_ridge_regression_on_the_numbers_as_they_are():
    rng = np.random.default_rng(0)
    interface = Interface(spaces.Box(-9, 9, (3,)), spaces.Discrete(2))
    learner = built("linucb", interface, ridge=2, standardise=False)
    observations, rewards = rng.normal(size=(20, 3)), rng.normal(size=20)
    for observation, reward in zip(observations, rewards, strict=True):
        learner.observe(Step(observation, 1, reward, observation, True, False))
    x = np.column_stack([np.ones(20), observations])
    exact = np.linalg.solve(x.T @ x + 2 * np.eye(4), x.T @ rewards)
    assert learner.learner.core.weights[1] == pytest.approx(exact)


def test_linucbs_bonus_is_exact_for_rows_of_mostly_zeros():
    rng = np.random.default_rng(0)
    learner = built(
        "linucb", Interface(spaces.Box(-9, 9, (60,)), spaces.Discrete(2)), standardise=False
    )
    x = rng.normal(size=(40, 61)) * (rng.random((40, 61)) < 0.1)
    x[:, 0] = 1
    for row in x:
        learner.observe(Step(row[1:], 1, 0.0, row[1:], True, False))
    exact = [x[0] @ x[0], x[0] @ np.linalg.solve(x.T @ x + np.eye(61), x[0])]
    assert learner.learner.core.leverage(x[0]) == pytest.approx(exact)


def test_psrl_draws_transitions_from_the_dirichlet_posterior():
    learner = built("psrl", Interface(spaces.Discrete(3), spaces.Discrete(1)))
    for there, terminated in [(1, False), (1, False), (2, True)]:
        learner.observe(Step(0, 0, 0.0, there, terminated, False))
    core, chances = learner.learner.core, np.zeros((4000, 3))
    for row in chances:
        core.draw(0, 0)
        found = core.successors[0, 0, -1]
        row[core.successors[0, 0, :found]] = core.model[0, 0, :found]
    for sample, count in zip(chances.T, (0.25, 2.25, 0.25), strict=True):
        assert stats.kstest(sample, stats.beta(count, 4 - count).cdf).statistic < 0.04


def test_delayed_updates_arrive_together():
    learner = built("q-learning", update_every=3, initial_value=0)
    for _ in range(3):
        assert learner.probabilities(0) == [0.5, 0.5]
        learner.observe(Step(0, 1, 1.0, 0, False, False))
        learner.observe(Step(0, 1, 1.0, 0, False, True))
    assert learner.probabilities(0) == pytest.approx([0.05, 0.95])
    assert (learner.updates, learner.waiting) == ("episode", [])


def test_a_held_policy_stays_within_its_ratio_and_goes_as_far_as_it_may():
    for wanted, reference in np.random.default_rng(0).dirichlet([0.5] * 4, (100, 2)):
        held = np.array(near_policy(wanted, reference, 1.5))
        strayed = np.abs(np.log(held / reference)).max()
        assert held.sum() == pytest.approx(1)
        assert strayed == pytest.approx(
            min(math.log(1.5), np.abs(np.log(wanted / reference)).max())
        )
    assert near_policy([0, 0, 1], [0.5, 0.5, 0], 2) == [0.5, 0.5, 0]


def test_max_ratio_keeps_pers_usable_on_long_episodes():
    log = problem_log(RIVER, 20, 1000, policy=np.tile([0.7, 0.3], (6, 1)))
    held, free = replay(
        log, [{"algo": "q-learning", "max_ratio": 1.1}, "q-learning"], "pers", repeats=1
    )
    assert held.plan.bound.log_bound == pytest.approx(20 * math.log(1.1))
    assert held.plan.candidate.conduct.reference == {"probabilities": [0.7, 0.3]}
    assert accepted(held) > 100
    assert accepted(free) == 0


def test_a3c_spends_no_gradient_on_a_rejected_episode(monkeypatch):
    gradients, update = [], A3C.learn
    monkeypatch.setattr(A3C, "learn", lambda *given: gradients.append(1) or update(*given))
    replayed = replayer(problem_log(RIVER, 3, 300), "a3c", "pers", {"learning_rate": 0.05})
    outcome = replayed.run(0, 300)
    assert outcome.rows_used == 900
    assert len(gradients) == outcome.accepted < 100


@pytest.mark.parametrize("method", ["queue", "psrs", "pers"])
def test_unavailable_actions_are_never_chosen(method):
    rng = np.random.default_rng(0)
    offered = rng.random(2000) < 0.5
    actions = rng.integers(2, size=2000) * offered
    log = table_log(actions, actions, np.where(offered, 0.5, 1), length=2)
    log = replace(log, available=np.column_stack([np.ones(2000, bool), offered]))
    Witness.made.clear()
    keen, greedy = replay(log, [Witness, "q-learning"], method, {"policy": [0, 1]}, repeats=2)
    assert all(step.action == step.available[1] for step in Witness.made[-1].steps)
    assert mean_return(keen) == pytest.approx(1, abs=0.12)
    assert mean_return(greedy) == pytest.approx(0.95, abs=0.12)


def test_probabilities_that_go_bad_later_are_caught_too():
    class Souring(Witness):
        def probabilities(self, observation):
            return [0.5, np.nan if len(self.steps) > 9 and observation == 4 else 0.5]

    (outcome,) = replay(problem_log(RIVER, 3, 50), [Souring], "pers")
    assert "for the observation 4 it gave [0.5, nan]" in outcome.failure.cause


@pytest.mark.parametrize("fault", ["nan", "sum", "negative", "short", "raise"])
def test_a_faulty_learner_fails_alone_with_its_cause(fault):
    faulty, sound = replay(problem_log(RIVER, 3, 50), [Faulty, "uniform"], "pers", {"fault": fault})
    cause = "ZeroDivisionError: no luck" if fault == "raise" else "must return 2 numbers"
    assert cause in faulty.failure.cause
    assert accepted(sound) == 50


def test_thompson_keeps_its_draw_within_an_episode_and_draws_only_where_it_goes():
    learner = built("thompson", Interface(spaces.Discrete(50), spaces.Discrete(4)))
    chosen = []
    for _ in range(400):
        learner.begin_episode()
        first, _, again = (learner.probabilities(state) for state in (3, 4, 3))
        assert first == again
        chosen.append(first)
    assert np.mean(chosen, axis=0) == pytest.approx([0.25] * 4, abs=0.07)
    assert np.flatnonzero(learner.learner.core.noise.any(axis=1)).tolist() == [3, 4]


def test_the_policy_is_not_asked_for_in_far_more_states_than_there_are_rows_to_save():
    def bound(states, **options):
        actions = np.arange(1000) // states % 2
        log = table_log(actions, np.ones(1000), 0.5, np.arange(1000) % states)
        return replay(log, ["q-learning"], "pers", repeats=1, episodes=2, **options)[0].plan.bound

    assert bound(10).follows_policy
    assert not bound(500).follows_policy
    assert bound(500, bound="ratio").follows_policy


def test_a_network_asked_about_many_rows_at_once_replays_the_same(monkeypatch):
    log = replace(contextual(problem_log(RIVER, 3, 100)), starts=np.arange(0, 301, 2))
    together = replayer(log, "a3c", "pers", {"learning_rate": 0.05})
    found = together.run(0, 100)
    assert isinstance(together._agent, BlockAgent)
    monkeypatch.setattr(replays, "BlockAgent", PythonAgent)
    singly = replayer(log, "a3c", "pers", {"learning_rate": 0.05}).run(0, 100)
    assert singly.accepted > 20
    assert np.array_equal(found.returns, singly.returns)


@pytest.mark.parametrize("failing", ["_CacheLocator.ensure_cache_path", "IndexDataCacheFile.save"])
def test_code_is_compiled_where_its_cache_cannot_be_written(failing, monkeypatch):
    def refuse(*_):
        raise OSError("read-only, or full")

    def doubled(number):
        return 2 * number

    monkeypatch.setattr(f"numba.core.caching.{failing}", refuse)
    assert compiled(doubled, 1)(21) == 42
