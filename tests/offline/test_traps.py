"""The ways in which a replay can be silently wrong."""

import itertools
import math
from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from a3c.envs.tabular import PROBLEMS
from a3c.episodes.log import Header, Log
from a3c.errors import InputError
from a3c.offline.job.points import curve_points
from a3c.offline.learners.conduct import near_gaussian
from a3c.offline.logged.evidence import prepare
from a3c.offline.logged.successors import any_successors, problem_successors
from a3c.offline.planning.bounds import Bound, log_bound_of
from a3c.offline.planning.guarantees import guarantee
from a3c.offline.report.ranking import rank
from a3c.offline.report.summary import forecast_sentence, summarise_log, wording_of
from a3c.settings.evaluation import LogSettings
from tests.offline.learners import Aiming, Fixed, Witness
from tests.offline.logs import (
    accepted,
    greedy_bandit_log,
    mean_return,
    problem_log,
    replay,
    replayer,
    table_log,
)
from tests.offline.trial import trial_log

RIVER = "RiverSwim-v0"
rng = np.random.default_rng


def witnessed(log, method, settings=None, **options):
    """The learner of the first replay on the whole log, and that replay's outcome."""
    Witness.made.clear()
    (outcome,) = replay(log, [Witness], method, settings, repeats=1, **options)
    assert outcome.failure is None
    return Witness.made[2], outcome


def test_the_bound_ignores_the_start_state():
    # State 1 pays, and only there does π differ from μ: its own M would halve its share.
    states, actions = rng(0).integers(2, size=(2, 6000))
    log = table_log(actions, states, 0.5, states)
    (outcome,) = replay(log, [Fixed], "pers", {"policy": [[0.5, 0.5], [1, 0]]}, repeats=4)
    assert mean_return(outcome) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("declared", [True, False])
def test_the_exact_bound_is_the_largest_ratio_of_any_possible_episode(declared):
    problem, horizon = PROBLEMS[RIVER], 3
    policy, floor = rng(1).dirichlet([1, 1], size=(2, 6))
    ratios, largest = policy / floor, 0
    for path in itertools.product(itertools.product(range(6), range(2)), repeat=horizon):
        moves = [problem.transitions[s, a, t] for (s, a), (t, _) in itertools.pairwise(path)]
        if not declared or (problem.start[path[0][0]] and all(moves)):
            largest = max(largest, math.prod(ratios[step] for step in path))
    successors = problem_successors(problem) if declared else any_successors(6, 2)
    found = log_bound_of(policy, Bound(0, True, floor, successors, horizon), np.empty((2, 6)))
    assert found == pytest.approx(math.log(largest))


def test_successors_seen_in_a_log_do_not_tighten_the_bound_but_declared_ones_do(tmp_path):
    log = table_log([0, 1, 1, 0] * 25, [0] * 100, 0.5, [0, 1] * 50, length=2)
    policy = {"policy": [[0.5, 0.5], [1, 0]]}
    (outcome,) = replay(log, [Fixed], "pers", policy, repeats=1)
    assert outcome.plan.bound.log_bound == pytest.approx(math.log(4))
    file = tmp_path / "moves.yaml"
    file.write_text("starts: [0]\nsuccessors: {0: {0: [1], 1: [1]}}")
    (outcome,) = replay(log, [Fixed], "pers", policy, repeats=1, successors=str(file))
    assert outcome.plan.bound.log_bound == pytest.approx(math.log(2))
    file.write_text("successors: {0: {0: [0]}}")
    with pytest.raises(InputError, match="leads from '0' to '1'"):
        replay(log, [Fixed], "pers", policy, successors=str(file))


def test_a_ratio_above_the_bound_is_an_error():
    (outcome,) = replay(problem_log(RIVER, 3, 200), [Fixed], "pers", {"policy": [1, 0]}, bound=7.9)
    assert "ratio 8," in outcome.failure.cause


@pytest.mark.parametrize("method", ["psrs", "pers", "importance"])
def test_zero_over_zero_is_zero_and_lack_of_support_is_named(method):
    behaviour = np.full((6, 2), 0.5)
    behaviour[0] = 1, 0
    log = problem_log(RIVER, 3, 600, policy=behaviour)
    (same,) = replay(log, [Fixed], method, {"policy": behaviour.tolist()}, repeats=2)
    assert mean_return(same) == pytest.approx(PROBLEMS[RIVER].value(3, behaviour), abs=0.6)
    _, bolder = replay(log, ["behaviour", "uniform"], method, repeats=2)
    assert "action '1' in state '0'" in bolder.failure.cause


def test_start_states_have_their_own_queue_and_an_unleft_state_ends_the_replay():
    learner, _ = witnessed(problem_log(RIVER, 4, 300), "psrs")
    assert {step.observation for step in learner.steps[::4]} == {1, 2}
    short = problem_log("SixArms-v0", 1, 100)
    (outcome,) = replay(short, ["uniform"], "psrs", horizon=2, repeats=2)
    assert outcome.whole[0].endings[0] in {f"state '{room}' ran out" for room in range(1, 7)}


def test_repeats_and_queues_are_shuffled_independently_and_by_the_seed():
    # Both actions' queues hold the rewards 0…49 in the same order.
    log = table_log([0] * 50 + [1] * 50, [*range(50)] * 2, 0.5)
    learner, _ = witnessed(log, "queue")
    first, second = ([step.reward for step in learner.steps if step.action == a] for a in (0, 1))
    assert len(set(first)) == len(first)
    assert first[:10] != second[:10]
    one, again, other = (replay(log, ["uniform"], "queue", seed=s)[0].samples for s in (1, 1, 2))
    assert np.array_equal(one.whole, again.whole, equal_nan=True)
    assert not np.array_equal(one.whole[:, :20], other.whole[:, :20])
    assert len(np.unique(one.whole[:, :20], axis=0)) == len(one.whole)


@pytest.mark.parametrize("method", ["queue", "psrs"])
def test_queues_keep_their_own_clock_and_drop_an_unfinished_episode(method):
    learner, outcome = witnessed(problem_log(RIVER, 5, 300), method, horizon=3)
    assert [step.truncated for step in learner.steps] == [
        n % 3 == 2 for n in range(len(learner.steps))
    ]
    assert accepted(outcome) == len(learner.steps) // 3
    for step, following in itertools.pairwise(learner.steps):
        assert step.truncated or step.next_observation == following.observation


@pytest.mark.parametrize("method", ["queue", "psrs"])
def test_last_rows_of_a_log_without_end_flags_are_neither_terminal_nor_lost(method):
    log = table_log(rng(0).integers(2, size=900), [0, 0, 1] * 300, 0.5, length=3)
    learner, outcome = witnessed(log, method)
    assert not any(step.terminated for step in learner.steps)
    assert set(outcome.samples.whole.ravel()) == {1}
    with pytest.raises(InputError, match="stop before --horizon 4"):
        replay(log, ["uniform"], method, horizon=4)


@pytest.mark.parametrize("updates", ["step", "episode"])
def test_a_learner_keeps_only_accepted_episodes_and_its_drawn_policy(updates):
    settings = {"policy": [0.8, 0.2], "updates": updates}
    learner, outcome = witnessed(problem_log(RIVER, 3, 400), "pers", settings)
    assert 20 < accepted(outcome) < 150
    assert len(learner.steps) == 3 * accepted(outcome)
    assert learner.begun == accepted(outcome) + 1


def test_a_copied_learner_is_rolled_back_but_its_random_numbers_are_not():
    draws, counts = [], []

    class Gambler:
        def __init__(self, observation_space, action_space, rng):
            self.rng, self.own, self.count = rng, rng.spawn(1)[0], 0

        def probabilities(self, observation):
            return [0.5, 0.5]

        def observe(self, step):
            draws.extend([self.rng.random(), self.own.random()])
            self.count += 1
            if step.truncated:
                counts.append(self.count)

    replay(problem_log(RIVER, 3, 200), [Gambler], "pers", repeats=1)
    assert len(set(draws)) == len(draws) > 800
    assert counts[:4] == [3, 6, 9, 12]


def test_a_curve_ends_where_one_repeat_in_twenty_has_run_out():
    values = np.where(np.arange(200) < np.arange(101, 201)[:, None], 1.0, np.nan)
    assert curve_points(values) == 105


def test_intervals_hold_the_logs_noise_however_many_the_repeats():
    rewards = rng(0).normal(size=100)
    (outcome,) = replay(table_log(np.arange(100) % 2, rewards, 0.5), ["behaviour"], "pers")
    # Every shuffle has the same mean, so the shuffle alone would give no width.
    low, high = outcome.samples.average(100).interval()
    assert 0.6 < (high - low)[0] / (2 * 1.96 * rewards.std() / 10) < 1.7


def test_a_log_that_is_too_small_for_its_rare_rewards_says_so():
    def warnings(log):
        return " ".join(summarise_log(prepare(log), 1).warnings)

    assert "too small" in warnings(table_log([0, 1] * 500, np.arange(1000) < 3, 0.5))
    assert "never paid 10000" in warnings(problem_log(RIVER, 5, 50))
    assert not warnings(table_log([0, 1] * 500, np.arange(1000) < 300, 0.5))


def test_a_behaviour_policy_that_learned_biases_queue_but_not_one_bound_for_the_log():
    means = {"queue": [], "psrs": [], "pers": []}
    for seed in range(500):
        log = greedy_bandit_log(30, seed)
        for method, found in means.items():
            found.append(replay_once(log, method, seed))
    means = {method: np.nanmean(found) for method, found in means.items()}
    assert means["queue"] < 0.46
    assert means["psrs"] == pytest.approx(0.5, abs=0.035)
    assert means["pers"] == pytest.approx(0.5, abs=0.035)


def replay_once(log, method, seed):
    returns = replayer(log, Fixed, method, {"policy": [1, 0]}, seed=seed).run(0, 30).returns
    return returns.mean() if len(returns) else np.nan


def test_a_changing_policy_needs_a_floor_that_every_row_keeps():
    log = greedy_bandit_log(200, 0)
    bare = replace(log, header=replace(log.header, min_probability=None))
    assert guarantee(prepare(log), "pers").level == "exact"
    assert guarantee(prepare(log), "queue").level == "approximate"
    assert guarantee(prepare(bare), "pers").level == "approximate"
    with pytest.raises(InputError, match="No floor"):
        replay(bare, ["uniform"], None)
    with pytest.raises(InputError, match=r"0\.3, does not hold: at step 1 of episode"):
        prepare(bare, LogSettings(min_probability=0.3))
    (same,) = replay(bare, ["behaviour"], None, repeats=2)
    assert (same.plan.guarantee.level, accepted(same)) == ("exact", 200)


@pytest.mark.parametrize("vectors", [False, True])
def test_an_unknown_behaviour_policy_is_estimated_and_marked(vectors):
    states = rng(0).integers(2, size=6000)
    actions = (rng(1).random(6000) < np.where(states, 0.8, 0.2)).astype(int)
    log = table_log(actions, states * actions, None, states[:, None] * 1.0 if vectors else states)
    (outcome,) = replay(log, ["uniform"], "pers", repeats=10)
    assert mean_return(outcome) == pytest.approx(0.25, abs=0.03)
    assert "estimate of the behaviour policy" in str(outcome.plan.guarantee)
    if vectors:
        with pytest.raises(InputError, match="No exact method"):
            replay(log, ["uniform"], None)
    else:
        assert replay(log, ["uniform"], None, repeats=2)[0].plan.method == "queue"


def test_a_ratio_of_gaussians_needs_a_bound():
    actions, box = rng(0).normal(size=(3000, 1)), spaces.Box(-9, 9, (1,), np.float64)
    header, draws = Header(box, box, "fixed"), actions[:, 0]
    densities = -(draws**2 + math.log(math.tau)) / 2
    behaviour = densities, np.array([[0.0, 1.0]]), np.zeros(3000, np.int32)
    log = Log("", header, np.arange(3001), actions * 0, actions, draws, None, None, *behaviour)
    with pytest.raises(InputError, match="no bound in general"):
        replay(log, [Aiming], "pers")
    (narrow,) = replay(log, [Aiming], "pers", {"mean": 0.5, "deviation": 0.5}, bound=2.4, repeats=1)
    assert mean_return(narrow) == pytest.approx(0.5, abs=0.05)
    (wide,) = replay(log, [Aiming], "pers", {"deviation": 2}, bound=2.4, repeats=1)
    assert "bound is wrong" in wide.failure.cause
    (held,) = replay(log, [Aiming], "pers", {"mean": 5, "max_ratio": 2}, repeats=1, episodes=500)
    assert 0.4 < mean_return(held) < 0.7


def test_a_held_gaussian_never_exceeds_its_ratio():
    points = np.linspace(-30, 30, 2001)
    for mean, log_deviation in rng(0).normal(0, 2, (50, 2)):
        wanted = np.array([mean]), np.exp([log_deviation])
        m, s = near_gaussian(wanted, (np.zeros(1), np.ones(1)), 1.5)
        assert (
            np.max(points**2 / 2 - ((points - m) / s) ** 2 / 2 - np.log(s)) <= math.log(1.5) + 1e-9
        )


def test_long_horizons_do_not_overflow_and_are_foretold():
    log = problem_log("SixArms-v0", 1000, 5)
    hopeless, same = replay(log, ["q-learning", "uniform"], "pers", repeats=2)
    assert "M = 10^778" in forecast_sentence(hopeless.plan, wording_of(hopeless.evidence))
    assert "--window" in forecast_sentence(hopeless.plan, wording_of(hopeless.evidence))
    assert (accepted(hopeless), accepted(same)) == (0, 5)
    with pytest.raises(InputError, match="hardly a replay accepts"):
        replay(log, ["q-learning"], "pers-unbiased")


@pytest.mark.parametrize("abstraction", ["bins:2", "clusters:4", "numpy:sign", np.signbit])
def test_abstracted_states_are_marked_and_learners_still_see_the_observations(abstraction):
    log = trial_log(600, 0)
    with pytest.raises(InputError, match="--abstraction"):
        replay(log, ["uniform"], "psrs")
    learner, outcome = witnessed(log, "psrs", abstraction=abstraction, min_probability=0.2)
    assert "not Markov" in str(outcome.plan.guarantee)
    assert np.isin(learner.steps[5].observation, log.observations).all()


def test_a_learner_sees_the_logs_own_numbers():
    log = problem_log(RIVER, 3, 100)
    header = Header(spaces.Discrete(6, start=10), spaces.Discrete(2, start=-1), "fixed")
    moved = {
        "observations": log.observations + 10,
        "final_observations": log.final_observations + 10,
    }
    learner, _ = witnessed(replace(log, header=header, actions=log.actions - 1, **moved), "pers")
    shown = sorted((s.observation - 10, s.action + 1, s.reward) for s in learner.steps)
    assert shown == sorted(zip(log.observations, log.actions, log.rewards, strict=True))
    assert sorted(s.next_observation - 10 for s in learner.steps[2::3]) == sorted(
        log.final_observations
    )


def test_long_trials_are_refused_with_choices_and_windows_take_intervals_over_users():
    # Each user pays the same at all ten decisions, so 2,000 pieces hold only 200 facts.
    levels = rng(0).normal(size=200)
    log = table_log(rng(1).integers(2, size=2000), levels.repeat(10), 0.5, length=10)
    with pytest.raises(InputError, match=r"(?s)about 0\.2 of 200.*--window.*psrs.*--min-prob"):
        replay(log, ["q-learning"], None)
    (outcome,) = replay(log, ["uniform"], "pers", window=1)
    assert "effects beyond a piece are ignored" in str(outcome.plan.guarantee)
    low, high = outcome.samples.average(2000).interval()
    assert (high - low)[0] > 0.6 * 2 * 1.96 * levels.std() / math.sqrt(200)


def test_candidates_are_ranked_over_the_same_first_episodes():
    # The slow learner is given longer, so the mean of its own curve is the higher one.
    learners = [{"algo": "q-learning", "name": "slow", "update_every": 40}, "q-learning"]
    outcomes = [
        replay(problem_log(RIVER, 3, 3000), [learner], "psrs", episodes=episodes, repeats=20)[0]
        for learner, episodes in zip(learners, (600, 12), strict=True)
    ]
    assert mean_return(outcomes[0]) > mean_return(outcomes[1])
    ranking = rank(outcomes)
    assert (ranking.episodes, ranking.winner) == (12, "q-learning")


def test_the_model_outlasts_the_logs_start_states():
    (outcome,) = replay(problem_log(RIVER, 3, 20), ["uniform"], "model", episodes=100, repeats=2)
    assert accepted(outcome) == 100
