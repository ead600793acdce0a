"""What a table's columns mean."""

import uuid

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

from a3c.episodes.log import Feature
from a3c.episodes.reader import read_log
from a3c.episodes.writer import write_log
from a3c.errors import InputError


def table(**columns):
    rows = len(next(iter(columns.values())))
    return pd.DataFrame({"action": np.arange(rows) % 2, "reward": 0.0} | columns)


def whole(log):
    return log.distributions[log.distribution_of_row]


def trial(chance_of_one):
    actions = (np.random.default_rng(0).random(len(chance_of_one)) < chance_of_one).astype(int)
    chosen = np.where(actions, chance_of_one, 1 - chance_of_one)
    return table(action=actions, one=chance_of_one, zero=1 - chance_of_one, chosen=chosen)


@pytest.mark.parametrize(
    ("cells", "space", "labels", "values"),
    [
        ([3, 1, 2], spaces.Discrete(3, start=1), None, [3, 1, 2]),
        (["-1.0", "0", "1"], spaces.Discrete(3, start=-1), None, [-1, 0, 1]),
        ([100, 20, 3], spaces.Discrete(3), ("3", "20", "100"), [2, 1, 0]),
        (["none", "NA", "b"], spaces.Discrete(3), ("NA", "b", "none"), [2, 0, 1]),
        (["TRUE", "false", "True"], spaces.Discrete(2), None, [1, 0, 1]),
        ([2**60 + 1, 2**60], spaces.Discrete(2), (str(2**60), str(2**60 + 1)), [1, 0]),
    ],
)
def test_states_and_actions_are_numbered_alike(cells, space, labels, values):
    log = read_log(table(observation=cells, action=cells))
    assert log.header.observation_space == log.header.action_space == space
    assert log.features[0].labels == log.action_labels == labels
    assert log.observations.tolist() == log.actions.tolist() == values


def test_joined_observations_keep_numbers_and_spread_text():
    frame = table(age=[30, 41], town=["b", "a"], at_1=[0.5, 1.5], at_2=[[1, 2], [3, 4]])
    log = read_log(frame, {"observation": "age, Town,at_*"})
    assert log.observations.tolist() == [[30, 0, 1, 0.5, 1, 2], [41, 1, 0, 1.5, 3, 4]]
    assert log.features[:2] == (Feature("age"), Feature("town", ("a", "b")))


def test_nested_objects_are_columns_of_their_own():
    log = read_log(
        table(
            observation=[{"x": 0.5, "y": 1}, {"x": 2, "y": 3}],
            action=["b", "a"],
            probability=[{"a": 0.25, "b": 0.75}] * 2,
        )
    )
    assert log.observations.tolist() == [[0.5, 1], [2, 3]]
    assert whole(log).tolist() == [[0.25, 0.75]] * 2


def test_real_actions_are_continuous_unless_they_are_a_few_doses():
    log = read_log(table(action=[0.1, -0.7, 0.4, 0.2], probability=[2.5, 0.1, 1, 1]))
    assert log.header.action_space == spaces.Box(np.float32(-0.7), np.float32(0.4), (1,))
    assert log.log_probabilities[0] == np.log(2.5)
    assert read_log(table(action=[0.5, 1.5] * 2)).action_labels == ("0.5", "1.5")


def test_interleaved_episodes_are_ordered_by_time_and_are_not_taken_to_end():
    times = pd.to_datetime(["2024-03-02", "2024-03-01", "2024-03-01", "2024-02-01", "2024-03-09"])
    frame = table(user=[10, 9, 10, 10, 9], when=times, observation=0, reward=[5, 1, 4, 3, 2])
    log = read_log(frame, {"episode": "user", "step": "when"})
    assert (log.starts.tolist(), log.rewards.tolist()) == ([0, 2, 5], [1, 2, 3, 4, 5])
    assert log.terminated is log.final_observations is log.log_probabilities is None


def test_two_columns_can_name_an_episode_and_gaps_are_reported():
    frame = table(user=[1, 1, 1, 1, 2], day=[1, 1, 1, 2, 1], step=[0, 1, 3, 0, 0], observation=0)
    log = read_log(frame, {"episode": "user,day"})
    assert log.starts.tolist() == [0, 3, 4, 5]
    assert "1 gaps, the first before the table, row 3" in " ".join(log.notes)


def test_uuids_name_episodes_and_bins_name_states():
    users = [uuid.UUID(int=2**128 - number) for number in (1, 2, 1)]
    log = read_log(table(episode=users, observation=pd.cut([1, 7, 2], [0, 5, 10])))
    assert (log.starts.tolist(), log.observations.tolist()) == ([0, 1, 3], [1, 0, 0])
    assert log.features[0].labels == ("(0, 5]", "(5, 10]")


def test_without_episodes_each_row_is_one():
    log = read_log(table(reward=[1, 0, 1]))
    assert (log.episodes, log.terminated.all()) == (3, True)
    assert "each row is an episode" in log.notes[0]
    assert read_log(table(done=[1, 1])).episodes == 2


@pytest.mark.parametrize(
    ("flags", "terminated"),
    [
        ({"terminated": [0, 1, 0, 1, 0]}, [True, True, False]),
        ({"Done": [0, 1, 0, 1, 0]}, [True, True, False]),
        ({"terminal": [0, 1, 0, 0, 0], "timeout": [0, 0, 0, 1, 0]}, [True, False, False]),
        ({"done": [0, 1, 0, 1, 0], "truncated": [0, 0, 0, 1, 0]}, [True, False, False]),
        ({"done": [0, 1, 0, 1, 0], "terminated": [0, 1, 0, 0, 0]}, [True, False, False]),
        ({"timeouts": [0, 1, 0, 1, 1]}, None),
    ],
)
def test_end_flags_divide_a_log_with_or_without_an_episode_column(flags, terminated):
    for more in ({}, {"step": [0, 1, 0, 1, 0]}, {"episode": [1, 1, 2, 2, 3]}):
        log = read_log(table(observation=[0] * 5, **flags, **more))
        assert log.starts.tolist() == [0, 2, 4, 5]
        assert (log.terminated if terminated is None else log.terminated.tolist()) == terminated


@pytest.mark.parametrize(
    ("frame", "role"),
    [
        (table(timeout=[30, 60]), "truncated"),
        (table(timeout=[0, 0], observation=0), "truncated"),
        (table(done=[0, 1]), "terminated"),
    ],
)
def test_a_column_that_only_has_an_end_flags_name_can_be_switched_off(frame, role):
    with pytest.raises(InputError, match=f"--column {role}="):
        read_log(frame)
    assert read_log(frame, {role: ""}).episodes == 2


def test_a_feature_that_varies_little_for_its_size_keeps_its_values():
    frame = table(time=[1.7e9, 1.7e9 + 60.5], tiny=[1e-50, 2e-50], year=[2023, 2024], size=[0.1, 2])
    for names in ("time", "tiny", "size,time"):
        log = read_log(frame, {"observation": names})
        assert log.observations[:, -1].tolist() == frame[names.split(",")[-1]].tolist()
        assert log.observations[0] in log.header.observation_space
    assert read_log(frame, {"observation": "year,size"}).observations.dtype == np.float32


def test_next_observations_end_episodes_and_must_follow_on():
    frame = table(
        episode=[1, 1, 2, 3],
        observation=["a", "b", "a", "b"],
        next_observation=["b", "goal", "b", None],
        terminated=[0, 1, 0, 1],
    )
    log = read_log(frame)
    assert log.features[0].labels == ("a", "b", "goal")
    assert log.final_observations[:2].tolist() == [2, 1]
    with pytest.raises(InputError, match=r"row 4, column 'next_observation': the cell is empty"):
        read_log(frame.assign(terminated=0))
    with pytest.raises(InputError, match=r"row 1, column 'next_observation'.*row 2"):
        read_log(frame.assign(next_observation="a"))
    assert read_log(frame, {"next_observation": ""}).final_observations is None


def test_costs_are_negative_rewards_and_are_shown_as_costs(tmp_path, run_cli):
    frame = pd.DataFrame({"action": [0, 1], "Cost": [0, 3], "delay": [2, 4]})
    log = read_log(frame)
    assert (log.rewards.tolist(), log.header.costs) == ([0, -3], True)
    write_log(tmp_path, log)
    assert "Costs          mean 1.5, median 1.5, from 0 to 3" in run_cli("inspect", tmp_path)[1]

    both = frame.assign(reward=7)
    assert (read_log(both).rewards.tolist(), read_log(both).header.costs) == ([7, 7], False)
    assert read_log(both, {"cost": "delay"}).rewards.tolist() == [-2, -4]
    with pytest.raises(InputError, match="only one of"):
        read_log(both, {"cost": "delay", "reward": "reward"})
    with pytest.raises(InputError, match="cost=NAME if lower is"):
        read_log(frame.drop(columns="Cost"))


def test_missing_fills_and_counts():
    frame = table(pay=[1, None, np.nan], observation=["a", None, " "])
    log = read_log(frame, {"reward": "pay"}, {"Pay": "-1", "observation": "unknown"})
    assert (log.rewards.tolist(), log.features[0].labels) == ([1, -1, -1], ("a", "unknown"))
    assert log.filled == {"pay": 2, "observation": 2}
    with pytest.raises(InputError, match="needs a number"):
        read_log(frame, {"reward": "pay"}, {"pay": "low"})
    with pytest.raises(InputError, match="Did you mean 'pay'"):
        read_log(frame, {"reward": "pay"}, {"pai": "0"})


def test_whole_distributions_may_name_actions_that_were_never_taken():
    frame = table(action=["b", "a"], pa=[0.5, 0.2], pb=[0.25, 0.7], pc=[0.25, 0.1])
    expected = [[0.5, 0.25, 0.25], [0.2, 0.7, 0.1]]
    log = read_log(frame, {"probability:A": "pa", "probability:c": "pc"})
    assert log.action_labels == ("a", "b", "c")
    np.testing.assert_allclose(whole(log), expected)
    np.testing.assert_allclose(np.exp(log.log_probabilities), [0.25, 0.2])
    np.testing.assert_allclose(whole(read_log(table(probability=expected))), expected)
    with pytest.raises(InputError, match=r"row 1.*add up to 0\.75"):
        read_log(frame, {"probability:a": "pa", "probability:b": "pb"})


@pytest.mark.parametrize(
    "chance_of_one",
    [np.full(400, 0.3), np.linspace(0.1, 0.9, 600), np.tile([0, 0.5, 0.5], 100)],
    ids=["constant", "varying", "unavailable"],
)
def test_a_column_that_fits_another_reading_is_refused_by_that_reading(chance_of_one):
    frame = trial(chance_of_one)
    roles = {"chosen": "probability", "zero": "probability:0", "one": "probability:1"}
    for column, role in roles.items():
        log = read_log(frame, {role: column})
        np.testing.assert_allclose(np.exp(log.log_probabilities), frame.chosen)
    with pytest.raises(InputError, match=r"does as P\(action = 1\).*--column probability:1=one"):
        read_log(frame, {"probability": "one"})
    with pytest.raises(InputError, match=r"--column probability(:0)?=chosen"):
        read_log(frame, {"probability:1": "chosen"})
    with pytest.raises(InputError, match=r"--column probability(:0)?=zero"):
        read_log(frame, {"probability:1": "zero"})


def test_a_probability_and_its_logarithm_must_agree():
    frame = table(probability=[0.5, 0.5], log_probability=np.log([0.5, 0.4]))
    with pytest.raises(InputError, match=r"row 2, column 'log_probability'.*disagrees"):
        read_log(frame)


@pytest.mark.parametrize(
    "columns",
    [
        {"available": [True, False, True]},
        {"available:send": ["yes", "no", "yes"]},
        {"available": ["send|wait", "wait", "wait, send"]},
        {"available": [["send", "wait"], ["wait"], ["wait", "send"]]},
        {"available": [[1, 1], [0, 1], [1, 1]]},
        {"available": ["[1, 1]", "[0, 1]", "[1, 1]"]},
        {"available": ["[ True  True]", "[False  True]", "[True, True]"]},
        {"available": ["[1. 1.]", "[0.0, 1.0]", "[1. 1.]"]},
    ],
)
def test_every_form_of_availability(columns):
    frame = table(action=["send", "wait", "wait"], p=0.4, **columns)
    log = read_log(frame, {"probability:send": "p"})
    assert log.available.tolist() == [[True, True], [False, True], [True, True]]
    assert whole(log).tolist() == [[0.4, 0.6], [0, 1], [0.4, 0.6]]


def test_a_probability_of_zero_can_mark_who_was_unavailable():
    frame = table(action=[1, 0, 0], p=[0.6, 0, 0.6])
    log = read_log(frame, {"probability:1": "p", "available:1": "p"})
    assert log.available[:, 1].tolist() == [True, False, True]
    with pytest.raises(InputError, match=r"row 2, column 'action'.*not available"):
        read_log(frame.assign(action=[0, 1, 0]), {"available:1": "p"})


@pytest.mark.parametrize(
    ("frame", "columns", "message"),
    [
        (table(reward=[0]), {"rewrad": "x"}, "Did you mean 'reward'"),
        (table(reward=[0]), {"observation": "state"}, "no column 'state'.*columns: action, reward"),
        (table(observation=["0.5", "1.5", "oops"]), {}, "row 3.*text in a column of numbers"),
        (table(observation=[[1, 2], [3]]), {}, "row 2.*not as long"),
        (table(observation=[[[[[[1]]]]]]), {}, "nested at most 4"),
        (table(a=[f"u{i}" for i in range(2001)], b=0), {"observation": "a,b"}, "2,001 different"),
        (table(action=[0, 1, 2], p=0.3), {"probability:1": "p"}, "no probability for the actions"),
        (table(action=[0, 1], p=[0.5, 0]), {"probability:1": "p"}, "row 2.*probability 0"),
        (table(available=[[[1]], [[1]]]), {}, "one flag for each"),
        (table(done=[0, 0, 1], step=[0, 0, 1], observation=0), {}, "row 2.*episode=NAME"),
        (table(mask=[0, -1e9]), {"available:1": "mask"}, "row 2, column 'mask'.*below 0"),
        (table(available=["0|1", "1|x"]), {}, "'x' is no action"),
        (table(action=[0.5, 1e300]), {}, "row 2, column 'action'.*too large"),
        (table(observation=[0.5, -1e300]), {}, "row 2, column 'observation'.*too large"),
        (table(episode=[b"\xff"], observation=0), {}, "column 'episode'.*type binary"),
        (table(step=[b"\xff"], episode=1, observation=0), {}, "column 'step'.*type binary"),
        ([1, 2], {}, "not list"),
    ],
)
def test_refusals(frame, columns, message):
    with pytest.raises(InputError, match=message):
        read_log(frame, columns)
