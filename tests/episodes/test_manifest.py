"""A log of ours is a fair sample however its writers stopped, and is read whole or refused."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from gymnasium import spaces

from a3c.episodes import recorder
from a3c.episodes.log import Header
from a3c.episodes.reader import read_log
from a3c.episodes.recorder import Recorder, create_log
from a3c.episodes.steps import Steps
from a3c.errors import InputError
from a3c.storage import Location
from tests.episodes.simulated import TABULAR, Simulation, assert_holds
from tests.episodes.test_recorder import record

# Three parts of two episodes, from release 0.1.0, which wrote no manifest.
RELEASED = Path(__file__).with_name("version-1-parts")
HEADER = Header(spaces.Discrete(1), spaces.Discrete(1))


def steps_of(lengths, rows):
    """`lengths[copy]` are that copy's episodes, each followed by a reset."""
    ended = np.zeros((rows + 1, len(lengths)), bool)
    for copy, ends in enumerate(np.cumsum(np.add(lengths, 1), axis=1) - 2):
        ended[ends[ends < rows] + 1, copy] = True
    zeros = np.zeros((rows + 1, len(lengths)))
    valid, nothing = ~ended[:-1], zeros[1:]
    return Steps([zeros], nothing, nothing, ended[1:], nothing > 0, valid, nothing, None, None, 0)


def new_writer(folder, name):
    create_log(Location.of(folder), HEADER)
    return Recorder(Location.of(folder), HEADER, name)


def write(folder, name, lengths, rows):
    writer = new_writer(folder, name)
    writer.add(steps_of(lengths, rows))
    writer.close()


@pytest.mark.parametrize(("writers", "copies"), [(1, 200), (200, 1)])
def test_short_episodes_are_not_favoured(tmp_path, writers, copies):
    rng = np.random.default_rng(0)
    for name in range(writers):
        write(tmp_path, f"w{name}", rng.choice([2, 200], (copies, 50)), rng.integers(250, 350))
    log = read_log(tmp_path)
    assert np.diff(log.starts).mean() == pytest.approx(101, abs=12)
    assert log.steps / (log.episodes + log.left_out) < 75
    assert f"{log.left_out} more episodes are stored" in log.notes[0]


def test_a_writer_that_stopped_early_takes_only_its_own_last_steps_from_the_log(tmp_path):
    write(tmp_path, "early", [[2, 2, 50]], 11)
    write(tmp_path, "late", [[2] * 100], 300)
    log = read_log(tmp_path)
    # The early one stopped 5 steps into an episode. The late one began one in its last 5.
    assert (log.episodes, log.left_out) == (101, 1)


def test_a_writer_that_has_ended_no_episode_counts_even_if_it_is_killed(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "PART_SECONDS", 0)
    write(tmp_path, "lucky", [[2, 2, 2]], 9)
    killed = new_writer(tmp_path, "unlucky")
    killed.add(steps_of([[200]], 9))
    killed._outbox.drain()
    with pytest.raises(InputError, match=r"no fair sample.*the 3 that did end"):
        read_log(tmp_path)
    assert read_log(tmp_path / "part-lucky-000000.parquet").episodes == 3


def test_a_rollout_of_whole_episodes_counts_though_it_is_never_added(tmp_path):
    write(tmp_path, "lucky", [[2, 2, 2]], 9)
    writer = new_writer(tmp_path, "unlucky")
    keep_going = writer.counting(lambda: True)
    assert all(keep_going() for _ in range(5))
    writer.close()
    log = read_log(tmp_path)
    assert (log.episodes, log.left_out) == (2, 1)


def test_a_kill_between_a_part_and_its_manifest_leaves_the_earlier_sample(tmp_path):
    simulation = Simulation(TABULAR)
    writer = record(tmp_path, simulation)
    manifest = tmp_path / "part-w.manifest"
    before, fair = manifest.read_bytes(), simulation.fair
    writer.add(simulation.steps(20))
    writer.flush()
    manifest.write_bytes(before)
    assert_holds(read_log(tmp_path), fair)

    manifest.write_bytes(before[:-3])
    with pytest.raises(InputError, match=r"part-w\.manifest is damaged"):
        read_log(tmp_path)
    manifest.unlink()
    with pytest.raises(InputError, match=r"manifest of .* is missing"):
        read_log(tmp_path)


@pytest.mark.parametrize("number", range(3))
def test_a_deleted_part_is_refused_until_it_is_marked_as_lost(tmp_path, number):
    writer = new_writer(tmp_path, "w")
    for _ in range(3):
        writer.add(steps_of([[2]], 3))
        writer.flush()
    part = tmp_path / f"part-w-00000{number}.parquet"
    part.unlink()
    with pytest.raises(InputError, match=f"{part.name} is missing"):
        read_log(tmp_path)
    Path(f"{part}.lost").touch()
    log = read_log(tmp_path)
    assert (log.episodes, part.name in log.notes[0]) == (2, True)


def test_a_released_log_opens_whole_goes_on_and_shows_a_gap(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    assert read_log(tmp_path).rewards.tolist() == [0, 1, 2, 3, 4, 5]
    simulation = Simulation(TABULAR)
    record(tmp_path, simulation)
    assert read_log(tmp_path).episodes == 6 + len(simulation.fair)
    (tmp_path / "part-collect-000001.parquet").unlink()
    with pytest.raises(InputError, match=r"part-collect-000001\.parquet is missing"):
        read_log(tmp_path)


def test_a_flipped_bit_in_a_released_part_does_not_hide_a_column(tmp_path):
    shutil.copytree(RELEASED, tmp_path, dirs_exist_ok=True)
    part = tmp_path / "part-collect-000000.parquet"
    part.write_bytes(part.read_bytes().replace(b"terminated", b"uerminated", 1))
    with pytest.raises(InputError, match="no column 'terminated'"):
        read_log(part)


def test_a_flipped_bit_is_refused_wherever_it_is(tmp_path):
    write(tmp_path, "w", [[2, 2]], 6)
    part = tmp_path / "part-w-000000.parquet"
    whole = part.read_bytes()
    for place in range(0, len(whole), 23):
        part.write_bytes(whole[:place] + bytes([whole[place] ^ 1]) + whole[place + 1 :])
        with pytest.raises(InputError, match=f"{part.name} is damaged"):
            read_log(tmp_path)
