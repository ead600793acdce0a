import json
import shutil
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from a3c.episodes import limits, writer
from a3c.episodes.reader import read_log
from a3c.episodes.writer import write_log
from a3c.errors import InputError

# Written by the first release. Never write it again: it stands for the logs that users keep.
VERSION_1 = Path(__file__).with_name("version-1")
BOX = {"type": "Box", "shape": [1], "dtype": "float32", "low": -1, "high": 1}
PAIRS = {"type": "MultiDiscrete", "n": [2, 3], "start": [0, 0]}
ROWS = {
    "step": [0, 1, 0],
    "observation": [0, 1, 0],
    "action": [1, 0, 1],
    "reward": [0.0, 1.0, 0.5],
    "terminated": [False, True, False],
    "truncated": [False, False, True],
    "final_observation": [None, 2, 1],
    "distribution": [[0.25, 0.75]] * 3,
}


def written_by_hand(folder, stated=None, **changes):
    header = {
        "version": 1,
        "observation_space": {"type": "Discrete", "n": 3, "start": 0},
        "action_space": {"type": "Discrete", "n": 2, "start": 0},
    }
    (folder / "a3c-log.json").write_text(json.dumps(header | (stated or {})))
    pq.write_table(pa.table(ROWS | changes), folder / "part-0.parquet")
    return folder


def test_a_version_1_log_still_opens():
    log = read_log(VERSION_1)
    assert log.starts.tolist() == [0, 2, 3]
    assert [seen["speed"].tolist() for seen in log.observations] == [[0, 1], [2, 3], [4, 5]]
    assert [seen["screen"][:, 0, 0].tolist() for seen in log.observations] == [
        [1, 2],
        [2, 3],
        [7, 8],
    ]
    assert [seen["screen"][:, 0, 0].tolist() for seen in log.final_observations] == [[3, 4], [8, 9]]
    assert log.actions.tolist() == [1, 2, 1]
    assert log.rewards.tolist() == [0.5, -1, 2]
    assert log.terminated.tolist() == [True, False]
    np.testing.assert_allclose(np.exp(log.log_probabilities), [0.25, 0.75, 0.25])
    assert (log.header.behaviour, log.header.min_probability) == ("fixed", 0.25)


def test_its_probabilities_can_be_switched_off():
    log = read_log(VERSION_1, {"probability": ""})
    assert log.log_probabilities is log.distributions is log.header.min_probability is None


def test_others_can_write_the_format_with_plain_pyarrow(tmp_path):
    log = read_log(written_by_hand(tmp_path))
    assert log.starts.tolist() == [0, 2, 3]
    assert log.final_observations.tolist() == [2, 1]
    np.testing.assert_allclose(np.exp(log.log_probabilities), [0.75, 0.25, 0.75])
    assert read_log(tmp_path / "part-0.parquet").steps == 3


@pytest.mark.parametrize(
    ("changes", "place"),
    [
        ({"step": [0, 2, 0]}, "row 2, column 'step'"),
        ({"action": [1, 2, 1]}, "row 2, column 'action'"),
        ({"observation": [0, 1, -1]}, "row 3, column 'observation'"),
        ({"final_observation": [None, 2, 3]}, "row 3, column 'final_observation'"),
        ({"reward": [0.0, None, 1.0]}, "row 2, column 'reward'"),
        ({"reward": [0.0, 1.0, np.nan]}, "row 3, column 'reward'"),
        ({"truncated": [False] * 3}, "row 3, column 'terminated'"),
        ({"distribution": [[0.25, 0.75], [0.5, 0.75], [1, 0]]}, "row 2, column 'distribution'"),
        ({"log_probability": np.log([0.75, 0.25, 0.25])}, "row 3, column 'distribution'"),
        ({"available": [[True]] * 3}, "column 'available' must hold 2"),
        ({"available": [[False, True]] * 3}, "row 2, column 'available'"),
    ],
)
def test_a_part_that_breaks_the_format_is_refused_by_row(tmp_path, changes, place):
    with pytest.raises(InputError, match=rf"part-0\.parquet is damaged \({place}"):
        read_log(written_by_hand(tmp_path, **changes))


@pytest.mark.parametrize(
    ("space", "changes", "place"),
    [
        (BOX, {"distribution": [[0.5, 1, 1]] * 3}, "column 'distribution' must hold 2"),
        (BOX, {"distribution": [[0.5, 1], [0.5, 0], [0, 1]]}, "row 2, column 'distribution'"),
        (PAIRS, {"action": [[0, 2], [2, 0], [1, 1]]}, "row 2, column 'action'"),
    ],
)
def test_other_kinds_of_action_are_checked_too(tmp_path, space, changes, place):
    with pytest.raises(InputError, match=place):
        read_log(written_by_hand(tmp_path, {"action_space": space}, **changes))


@pytest.mark.parametrize(
    "stated",
    [
        {"min_probability": -0.5},
        {"action_labels": ["only"]},
        {"features": [{"column": "mood", "labels": ["low", "high"]}]},
    ],
)
def test_a_header_that_contradicts_itself_is_refused(tmp_path, stated):
    with pytest.raises(InputError, match=r"a3c-log\.json is damaged"):
        read_log(written_by_hand(tmp_path, stated))


def test_a_folder_of_logs_is_not_read_as_tables(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "march")
    with pytest.raises(InputError, match=r"folder of logs.*march"):
        read_log(tmp_path)


def test_wide_distributions_count_towards_the_size_of_a_part(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "_PART_BYTES", 100_000)
    rows = {"action": range(100), "reward": [0] * 100, "probability": [[0.001] * 1000] * 100}
    write_log(tmp_path, read_log(pa.table(rows)))
    assert len(list(tmp_path.glob("*.parquet"))) >= 8


def test_cut_and_altered_parts_are_refused(tmp_path):
    rewards = np.random.default_rng(0).random(5000)
    write_log(tmp_path, read_log(pa.table({"action": [0, 1] * 2500, "reward": rewards})))
    part = next(tmp_path.glob("*.parquet"))
    whole = part.read_bytes()
    altered = whole.replace(rewards[-9].tobytes(), np.float64(0.5).tobytes())
    for damaged in (whole[:-20], altered, b""):
        part.write_bytes(damaged)
        with pytest.raises(InputError, match=f"{part.name} is damaged"):
            read_log(tmp_path)


def test_a_later_version_or_a_damaged_header_is_refused(tmp_path):
    with pytest.raises(InputError, match="Upgrade a3c"):
        read_log(written_by_hand(tmp_path, {"version": 2}))
    (tmp_path / "a3c-log.json").write_text('{"version": 1')
    with pytest.raises(InputError, match=r"a3c-log\.json is damaged"):
        read_log(tmp_path)


def test_a_run_is_read_by_its_log_and_an_unfinished_write_is_not(tmp_path):
    shutil.copytree(VERSION_1, tmp_path / "episodes")
    (tmp_path / "episodes" / ".1f.partial").write_bytes(b"PAR1")
    assert read_log(tmp_path).episodes == 2


def test_labels_survive_and_nothing_is_overwritten(tmp_path):
    log = read_log(pa.table({"observation": ["b", "a"], "action": ["x", "y"], "reward": [1, 2]}))
    write_log(tmp_path, log)
    again = read_log(tmp_path)
    assert (again.features, again.action_labels) == (log.features, ("x", "y"))
    with pytest.raises(InputError, match="in use"):
        write_log(tmp_path, log)


def test_too_many_rows_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "MAX_STEPS", 2)
    with pytest.raises(InputError, match="more than 2 rows"):
        read_log(written_by_hand(tmp_path))
