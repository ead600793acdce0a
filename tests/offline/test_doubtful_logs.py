"""Logs whose probabilities, ends or offers would mislead a replay that took them on trust."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces

from a3c.episodes.agreement import check_agreement
from a3c.episodes.log import Header
from a3c.errors import InputError
from a3c.offline.logged.evidence import prepare
from a3c.offline.planning.guarantees import guarantee, obstacle
from a3c.offline.report.ranking import rank
from a3c.offline.report.summary import summarise
from tests.offline.learners import Aiming
from tests.offline.logs import mean_return, problem_log, replay, table_log
from tests.offline.policies import HONEST, SPOILED, alarms

rng = np.random.default_rng


@pytest.mark.parametrize("method", [None, "psrs", "pers", "pers-unbiased", "importance"])
def test_probabilities_that_the_actions_belie_are_not_used(method):
    actions = rng(0).choice(3, 900, p=[0.8, 0.1, 0.1])
    log = table_log(actions, actions == 0, 1 / 3)
    with pytest.raises(InputError, match=r"not used.*'0' was not taken as often.*estimated"):
        replay(log, ["uniform"], method)


def test_queue_does_without_untrue_probabilities_and_writes_them_into_no_candidate():
    actions = rng(0).choice(3, 900, p=[0.8, 0.1, 0.1])
    log = table_log(actions, actions == 0, 1 / 3)
    same, other = replay(log, ["behaviour", "uniform"], "queue", repeats=20)
    assert (same.plan.guarantee.level, other.plan.guarantee.level) == ("exact", "conditional")
    assert mean_return(other) == pytest.approx(1 / 3, abs=0.03)
    assert same.plan.candidate.conduct.reference is None


@pytest.mark.parametrize("kind", HONEST)
def test_true_probabilities_raise_no_alarm(kind):
    shapes = (300, 2), (300, 5), (3000, 10)
    assert not any(alarms(HONEST[kind], *shape, logs=4, seed=1) for shape in shapes)


@pytest.mark.parametrize("kind", SPOILED)
def test_spoiled_probabilities_raise_the_alarm(kind):
    assert alarms(SPOILED[kind], 6000, 5, logs=10, seed=1) >= 9


def test_a_stated_floor_shows_an_action_to_be_missing_even_from_a_sharp_policy():
    best, other = rng(0).integers(3, size=(2, 9000))
    other = np.where((other == 2) & (best != 2), best, other)
    actions = np.where(rng(1).random(9000) < 0.15, other, best)
    log = table_log(actions, actions, np.where(actions == best, 0.9, 0.05))
    log = replace(log, header=replace(log.header, min_probability=0.05))
    assert "of action '2' account" in prepare(log).behaviour.disagreement


def test_a_long_log_that_shows_its_rounding_is_approximate_and_not_refused():
    actions = (np.arange(600_000) % 3 == 0) * 1
    log = table_log(actions, actions, np.where(actions, 0.33, 0.67))
    assert guarantee(prepare(log), "pers").level == "approximate"
    assert obstacle(prepare(log), "pers") is None


def test_rows_on_which_only_one_action_was_possible_are_a_flaw():
    actions, certain = rng(0).integers(2, size=(2, 900))
    (outcome,) = replay(
        table_log(actions, actions, np.where(certain, 1, 0.5)), ["uniform"], "importance"
    )
    assert outcome.plan.guarantee.level == "approximate"


@pytest.mark.parametrize(("count", "written"), [(3, 0.33), (6, 0.17), (8, 0.12), (7, 0.143)])
def test_a_uniform_policy_that_is_rounded_is_taken_whole(count, written):
    log = table_log(rng(0).integers(count, size=5000), np.ones(5000), written, length=5)
    (outcome,) = replay(log, ["uniform"], "importance", min_probability=written)
    assert (mean_return(outcome), outcome.plan.guarantee.level) == (pytest.approx(5), "exact")


@pytest.mark.parametrize(("count", "written"), [(21, 0.05), (13, 0.08), (60, 0.017)])
def test_a_chance_that_fits_one_action_fewer_is_not_taken_for_uniform(count, written):
    log = table_log(np.arange(2100) % count, np.zeros(2100), written)
    assert not prepare(log).behaviour.follows_state


@pytest.mark.parametrize("order", [1, -1])
def test_a_rounded_choice_among_those_on_offer_is_seen_wherever_it_begins(order):
    counts = np.repeat([2, 3], 1500)[::order]
    log = table_log(rng(0).integers(counts), np.zeros(3000), (1 / counts).round(2))
    evidence = prepare(replace(log, available=np.arange(3) < counts[:, None]))
    np.testing.assert_allclose(evidence.behaviour.log_probabilities, -np.log(counts))


@pytest.mark.parametrize(("count", "spelling"), [(3, ".3g"), (6, ".3f"), (34, ".4f")])
def test_epsilon_greedy_to_a_few_digits_is_a_known_policy(count, spelling):
    states, other = rng(0).integers(2, size=20_000), rng(1).integers(count, size=20_000)
    actions = np.where(rng(2).random(20_000) < 0.1, other, states)
    usual, rare = (float(format(p + 0.1 / count, spelling)) for p in (0.9, 0))
    log = table_log(actions, states, np.where(actions == states, usual, rare), states)
    assert prepare(log).behaviour.follows_state


def test_one_unlikely_row_does_not_hide_that_an_action_was_missing():
    offered = np.where(rng(0).random(20_000) < 0.5, 2, 3)
    actions, chances = rng(1).integers(offered), 1 / offered
    chances[np.argmin(actions)] = 2e-4
    assert "of action '2' account" in check_agreement(table_log(actions, actions, chances)).detail


def test_probabilities_that_are_all_a_little_too_high_add_up():
    actions = rng(0).integers(100, size=3000)
    assert "of the rows and actions" in check_agreement(table_log(actions, actions, 0.015)).detail


def test_probabilities_that_are_rounded_too_far_are_in_doubt():
    actions = rng(0).choice(3, 900, p=[28 / 30, 1 / 30, 1 / 30])

    def doubt(decimals):
        written = (np.where(actions, 1, 28) / 30).round(decimals)
        return prepare(table_log(actions, actions, written)).behaviour.rounding

    assert "add up to 0.99" in doubt(2)
    assert doubt(3) is None


def test_a_rare_action_that_one_state_never_drew_keeps_its_chance():
    states, rare = np.repeat([0, 1], [2000, 50]), np.arange(2050) % 100 == 99
    log = table_log(states ^ rare, rare, np.where(rare, 0.01, 0.99), states)
    np.testing.assert_allclose(prepare(log).behaviour.floor, [[0.99, 0.01], [0.01, 0.99]])


def test_errors_in_opposite_directions_do_not_cancel():
    states = np.arange(1000) % 2
    actions = (rng(0).random(1000) < np.where(states, 0.8, 0.2)) * 1
    log = table_log(actions, actions, 0.5, states)
    assert check_agreement(log).agrees
    assert "has probability 0.5 in state" in prepare(log).behaviour.disagreement


@pytest.mark.parametrize(("count", "epsilon"), [(20, 0.05), (50, 0.1)])
def test_exploration_that_missed_some_actions_is_no_disagreement(count, epsilon):
    for draws in rng(0).spawn(30):
        best, other = draws.integers(count, size=(2, 2000))
        actions = np.where(draws.random(2000) < epsilon, other, best)
        chances = epsilon / count + (1 - epsilon) * (actions == best)
        assert check_agreement(table_log(actions, actions, chances)).agrees


@pytest.mark.parametrize("method", ["queue", "psrs"])
def test_a_behaviour_policy_that_goes_by_the_step_earns_its_own_mean(method):
    # It mostly takes action 1 until the last step, and only then cashes in with action 0.
    chances = np.tile([0.9, 0.9, 0.9, 0.1], 1000)
    actions = (rng(0).random(4000) < chances) * 1
    states = np.roll(actions, 1) * (np.arange(4000) % 4 > 0)
    log = table_log(
        actions, states * (1 - actions), np.where(actions, chances, 1 - chances), states, 4
    )
    log = replace(log, terminated=np.zeros(1000, bool), final_observations=actions[3::4].copy())
    (outcome,) = replay(log, ["behaviour"], method, repeats=2)
    assert mean_return(outcome) == pytest.approx(log.rewards.sum() / 1000)
    (longer,) = replay(log, ["behaviour"], method, repeats=2, horizon=5)
    assert longer.plan.guarantee.level == "approximate"


def test_a_gaussian_that_leaves_the_logged_actions_is_not_called_exact():
    doses, box = rng(0).uniform(-1, 1, (2000, 1)), spaces.Box(-1, 1, (1,), np.float64)
    log = table_log(np.zeros(2000, int), doses[:, 0], 0.5)
    log = replace(log, header=Header(log.header.observation_space, box), actions=doses)

    def level(deviation, method):
        (outcome,) = replay(log, [Aiming], method, {"deviation": deviation}, bound=9, repeats=1)
        return outcome.plan.guarantee.level

    assert (level(0.2, None), level(1, "pers")) == ("conditional", "approximate")
    with pytest.raises(InputError, match="beyond all that the log holds"):
        level(1, None)
    assert replay(log, ["uniform"], None, repeats=1)[0].plan.guarantee.level == "exact"
    with pytest.raises(InputError, match="two lists of 1"):
        replay(log, ["a3c"], "pers", {"max_ratio": 2, "reference": {"gaussian": [[0], [-1]]}})


def partly_deterministic():
    """State 1 always gets action 0."""
    states, actions = rng(0).integers(2, size=(2, 900))
    return table_log(actions * (1 - states), states, np.where(states, 1, 0.5), states)


def test_an_action_that_some_states_never_get_is_no_disagreement():
    (outcome,) = replay(partly_deterministic(), ["thompson"], None, {"max_ratio": 1.5}, repeats=2)
    assert outcome.plan.guarantee.level == "exact"


def test_a_floor_that_the_chosen_action_leaves_no_room_for_is_refused():
    with pytest.raises(InputError, match=r"0\.2, does not hold.*had probability 1,"):
        replay(partly_deterministic(), ["uniform"], None, min_probability=0.2)


def test_a_learner_that_looks_ahead_is_only_conditional_where_the_log_has_no_ends():
    log = table_log(rng(0).integers(2, size=600), rng(1).random(600), 0.5, length=2)

    def levels(log):
        outcomes = replay(log, ["uniform", "ucb", "q-learning"], None, repeats=2, episodes=3)
        return [outcome.plan.guarantee.level for outcome in outcomes]

    assert levels(log) == ["exact", "exact", "conditional"]
    assert levels(replace(log, final_observations=np.zeros(300, int)))[2] == "conditional"
    assert levels(replace(log, terminated=np.ones(300, bool))) == ["exact"] * 3


@pytest.mark.parametrize("method", ["queue", "model"])
def test_the_behaviour_policy_earns_the_logs_own_mean_whatever_was_on_offer(method):
    offered, sent = rng(0).random((2, 4000)) < 0.5
    log = table_log((sent & offered) * 1, sent & offered, None)
    log = replace(log, available=np.column_stack([np.ones(4000, bool), offered]))
    (outcome,) = replay(log, ["behaviour"], method, repeats=4)
    assert mean_return(outcome) == pytest.approx(log.rewards.mean(), abs=0.02)


def test_importance_sampling_names_no_winner_for_weights_that_fall_short():
    # Uniform is the worse, but a log without its costliest episodes makes it look cheap.
    fooled = 0
    for seed in range(20):
        actions = (rng(seed).random(2500) < 0.02) * 1
        log = table_log(actions, -10 - 2 * actions, np.where(actions, 0.02, 0.98), length=5)
        outcomes = replay(log, ["behaviour", "uniform"], "importance")
        ranking = rank(outcomes)
        assert ranking.winner != "uniform"
        if "do not average 1" in ranking.verdict:
            fooled += 1
            assert "The weights average 0." in " ".join(summarise(outcomes[1]).warnings)
    assert fooled


@pytest.mark.parametrize("rounded", [0.33, 0.333, 0.3333])
def test_rounded_probabilities_do_not_make_a_policy_beat_itself(rounded):
    log = table_log(rng(0).integers(3, size=5000), rng(1).normal(10, size=5000), rounded, length=5)
    assert rank(replay(log, ["behaviour", "uniform"], "importance")).winner is None


@pytest.mark.parametrize("learner", ["q-learning", "psrl"])
@pytest.mark.parametrize("repeats", [1, 50], ids=["Python", "compiled"])
def test_an_action_that_is_never_on_offer_lends_a_state_no_value(learner, repeats):
    # Action 0 costs 2. Action 1 costs nothing, and leads to state 1, whose only action costs 10.
    defers = rng(0).integers(2, size=400)
    states, actions = np.c_[0 * defers, 2 - defers].ravel(), np.c_[defers, 0 * defers].ravel()
    rewards = np.c_[2 * defers - 2, -10 * defers].ravel()
    log = table_log(actions, rewards, np.where(states, 1, 0.5), states, length=2)
    available = np.c_[states >= 0, states == 0]
    log = replace(log, available=available, terminated=np.ones(400, bool))
    (outcome,) = replay(log, [learner], "psrs", repeats=repeats)
    assert outcome.samples.stretches()[1].mean[-3:].mean() > -4


def test_a_replay_that_runs_past_where_the_log_was_cut_off_says_so():
    log = problem_log("RiverSwim-v0", 3, 300)
    assert not summarise(*replay(log, ["uniform"], "psrs", repeats=2)).warnings
    (warning,) = summarise(*replay(log, ["uniform"], "psrs", repeats=2, horizon=5)).warnings
    assert "runs on to 5 steps" in warning
