"""Tables that are spread over folders: partitions, and Delta Lake."""

import shutil

import pyarrow as pa
import pyarrow.dataset as ds
import pytest
from deltalake import DeltaTable, write_deltalake

from a3c.episodes.reader import open_log, read_log
from a3c.errors import InputError

ODD = pa.table({"action": ["a b", None, "50%", "c/d"], "reward": [1.0, 2, 3, 4], "x": [0] * 4})
STEPS = pa.table(
    {"episode": [1] * 3, "time": [0, 1, 2], "observation": [0] * 3}
    | {"action": [1, 0, 1], "reward": [1, 2, 3], "done": [0, 0, 1]}
)


def partition(table, folder, by, kind="parquet"):
    if kind == "delta":
        write_deltalake(folder, table, partition_by=[by])
    else:
        ds.write_dataset(table, folder, format=kind, partitioning=[by], partitioning_flavor="hive")
    return folder


@pytest.mark.parametrize("kind", ["parquet", "csv", "delta"])
def test_the_names_of_folders_are_decoded(tmp_path, kind):
    log = partition(ODD, tmp_path / "step=9" / "log", "action", kind)
    with pytest.raises(InputError, match="column 'action': the cell is empty"):
        read_log(log)
    read = read_log(log, missing={"action": "none"})
    found = {r: read.action_labels[a] for r, a in zip(read.rewards, read.actions, strict=True)}
    assert found == {1: "a b", 2: "none", 3: "50%", 4: "c/d"}


def test_json_has_partitions_too_and_folders_above_the_log_are_none(tmp_path):
    log = tmp_path / "timeout=30" / "log"
    (log / "action=a%20b").mkdir(parents=True)
    (log / "action=a%20b" / "0.json").write_text('{"reward": 2}')
    assert read_log(log).action_labels == ("a b",)


@pytest.mark.parametrize("kind", ["parquet", "delta"])
def test_partitions_that_scatter_an_episode_need_a_step_column(tmp_path, kind):
    partition(STEPS, tmp_path, "action", kind)
    with pytest.raises(InputError, match="--column step=NAME"):
        read_log(tmp_path)
    with pytest.raises(InputError, match="do not keep the order"):
        read_log(tmp_path, {"episode": ""})
    assert read_log(tmp_path, {"step": "time"}).rewards.tolist() == [1, 2, 3]


def test_a_delta_table_is_read_as_it_stands(tmp_path):
    def write(rewards, mode):
        write_deltalake(log, pa.table({"action": [0, 1], "reward": rewards}), mode=mode)

    log = tmp_path / "log"
    write([-1, -2], "error")
    before = open_log(log)
    write([1, 2], "overwrite")
    DeltaTable(log).delete("reward = 1")
    DeltaTable(log).create_checkpoint()
    write([3, 4], "append")
    assert read_log(log).rewards.tolist() == [2, 3, 4]
    assert before.read().rewards.tolist() == [-1, -2]
    assert before.fingerprint != open_log(log).fingerprint

    with pytest.raises(InputError, match="log is a Delta Lake table"):
        read_log(tmp_path)
    for file in log.glob("*.parquet"):
        file.unlink()
    with pytest.raises(InputError, match="lacks its file"):
        read_log(log)


def test_what_may_hide_deleted_rows_is_refused(tmp_path):
    vectors = {"delta.enableDeletionVectors": "true"}
    write_deltalake(tmp_path, STEPS, partition_by=["episode"], configuration=vectors)
    with pytest.raises(InputError, match="deletion vectors"):
        read_log(tmp_path)
    with pytest.raises(InputError, match="Give that folder itself"):
        read_log(tmp_path / "episode=1")
    shutil.move(tmp_path / "_delta_log", tmp_path / ".hoodie")
    with pytest.raises(InputError, match="Hudi"):
        read_log(tmp_path)
