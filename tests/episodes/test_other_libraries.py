"""Minari data sets, made by Minari, and RLlib's files."""

import base64
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from gymnasium import spaces
from minari.data_collector import EpisodeBuffer
from minari.dataset.minari_storage import MinariStorage

import a3c
from a3c.episodes.reader import read_log
from a3c.errors import InputError

# Written by RLlib 2.61: two samples of five steps of CartPole, with a time limit of four.
# "advised" has the options that our refusal gives, "repeated" lacks output_max_rows_per_file,
# "packed" lacks output_compress_columns, and "serialised" lacks output_write_episodes too.
RLLIB = Path(__file__).with_name("rllib")
BATCH = {
    "eps_id": [77, 77, 5],
    "t": [0, 1, 0],
    "obs": [[0.5, 0.0], [1.5, 0.0], [2.5, 0.0]],
    "new_obs": [[1.5, 0.0], [9.0, 0.0], [8.0, 0.0]],
    "actions": [0, 1, 1],
    "rewards": [1.0, 2.0, 3.0],
    "terminateds": [False, True, False],
    "truncateds": [False, False, True],
    "action_prob": [0.25, 0.5, 0.75],
    "action_logp": np.log([0.25, 0.5, 0.75]).tolist(),
}


def rllib_file(folder, layout, batch):
    if layout == "rows":
        pd.DataFrame(batch).to_parquet(folder / "run.parquet")
    else:
        line = {"type": "MultiAgentBatch", "count": 3, "policy_batches": {"default_policy": batch}}
        line = line if layout == "policies" else {"type": "SampleBatch", **batch}
        (folder / "output.json").write_text(json.dumps(line) + "\n")
    return folder


@pytest.mark.parametrize("layout", ["rows", "batch", "policies"])
def test_rllib_files_need_no_column_names(tmp_path, layout):
    log = read_log(rllib_file(tmp_path, layout, BATCH))
    assert log.rewards.tolist() == [3, 1, 2]
    assert log.observations[:, 0].tolist() == [2.5, 0.5, 1.5]
    assert log.final_observations[:, 0].tolist() == [8, 9]
    assert log.terminated.tolist() == [False, True]
    np.testing.assert_allclose(np.exp(log.log_probabilities), [0.75, 0.25, 0.5])

    with pytest.raises(InputError, match=r"action_logp'.*disagrees"):
        read_log(rllib_file(tmp_path, layout, BATCH | {"action_prob": [0.25, 0.5, 0.5]}))
    packed = base64.b64encode(pa.compress(b"a pickle", "lz4", asbytes=True)).decode()
    with pytest.raises(InputError, match=r"packed pickles.*output_compress_columns=\[\]"):
        read_log(rllib_file(tmp_path, layout, BATCH | {"obs": packed}))


def test_rllibs_own_files_are_read_if_they_are_exported_as_advised():
    log = read_log(RLLIB / "advised")
    episodes = [actions.tolist() for actions in np.split(log.actions, log.starts[1:-1])]
    assert sorted(episodes) == [[0, 0], [0, 1, 0, 0], [0, 1, 1, 1]]
    assert read_log(RLLIB / "advised", {"probability": ""}).log_probabilities is None
    for other in ("repeated", "packed", "serialised"):
        with pytest.raises(InputError, match=r"max_rows_per_file=100_000.*remaining_data=True"):
            read_log(RLLIB / other)


def minari_set(folder, data_format):
    space = spaces.Dict({"place": spaces.Box(0, 9, (1,)), "room": spaces.Discrete(4)})
    storage = MinariStorage.new(folder / "data", space, spaces.Discrete(2), data_format=data_format)
    storage.update_episodes(
        EpisodeBuffer(
            observations={
                "place": np.arange(length + 1, dtype=np.float32)[:, None],
                "room": np.arange(length + 1),
            },
            actions=np.ones(length, int),
            rewards=[float(length)] * length,
            terminations=[False] * (length - 1) + [length == 2],
            truncations=[False] * (length - 1) + [length != 2],
        )
        for length in (2, 3)
    )
    return folder


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_minari_episodes_have_one_more_observation_than_actions(tmp_path, data_format):
    for place in (minari_set(tmp_path, data_format), tmp_path / "data"):
        log = read_log(place)
        assert (log.starts.tolist(), log.rewards.tolist()) == ([0, 2, 5], [2, 2, 3, 3, 3])
        assert [seen["room"] for seen in log.observations] == [0, 1, 0, 1, 2]
        assert [seen["place"][0] for seen in log.final_observations] == [2, 3]
        assert (log.terminated.tolist(), log.log_probabilities) == ([True, False], None)


def minari_rooms(folder, data_format="hdf5", **more):
    """`more` gives further parts, each as a space and its values in an episode."""
    parts = {"door": (spaces.Discrete(2), np.array([0, 0, 1]))}
    parts |= {"room": (spaces.Discrete(9, start=1), np.array([7, 3, 3])), **more}
    space = spaces.Dict({name: part for name, (part, _) in parts.items()})
    storage = MinariStorage.new(folder / "data", space, spaces.Discrete(2), data_format=data_format)
    storage.update_episodes(
        EpisodeBuffer(
            observations={name: values for name, (_, values) in parts.items()},
            actions=np.array([number % 2, number // 2 % 2]),
            rewards=[0.0, 1.0],
            terminations=[False, True],
            truncations=[False, False],
        )
        for number in range(8)
    )
    return folder


def test_minari_parts_that_are_all_discrete_are_counted_as_states(tmp_path):
    log = read_log(minari_rooms(tmp_path))
    assert log.features[0].labels == ("0,3", "0,7", "1,3")
    assert (log.observations[:2].tolist(), log.final_observations[0]) == ([1, 0], 2)
    found = a3c.inspect(tmp_path)
    assert found.states.rows == {"0,3": 8, "0,7": 8}
    assert all(method.applies for method in found.methods)


@pytest.mark.parametrize("data_format", ["hdf5", "arrow"])
def test_a_minari_text_part_is_named_and_can_be_left_out(tmp_path, data_format):
    minari_rooms(tmp_path, data_format, mission=(spaces.Text(9), ["go"] * 3))
    with pytest.raises(InputError, match=r"'mission'.*Text.*--column observation=door,room$"):
        read_log(tmp_path)
    assert read_log(tmp_path, {"observation": "door,room"}).header.observation_space.n == 3
    assert read_log(tmp_path, {"observation": "room"}).observations[:2].tolist() == [7, 3]
    assert read_log(tmp_path, {"observation": ""}).header.observation_space.n == 1
    with pytest.raises(InputError, match="Did you mean 'room'"):
        read_log(tmp_path, {"observation": "rooms"})


def test_minari_parts_that_are_named_are_joined_in_one_array(tmp_path):
    log = read_log(minari_set(tmp_path, "hdf5"), {"observation": "room,place"})
    assert log.final_observations.tolist() == [[2, 2], [3, 3]]
    assert log.observations[0] in log.header.observation_space


def test_minari_is_not_allowed_to_run_an_environment_to_find_its_spaces(tmp_path):
    file = minari_set(tmp_path, "hdf5") / "data" / "metadata.json"
    metadata = json.loads(file.read_text())
    del metadata["action_space"]
    file.write_text(json.dumps(metadata))
    with pytest.raises(InputError, match="does not state its spaces"):
        read_log(tmp_path)
