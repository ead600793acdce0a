import pickle
import tracemalloc
from dataclasses import replace

import numpy as np
import pyarrow.parquet as pq
import pytest
from gymnasium import spaces

from a3c.episodes import frames, recorder
from a3c.episodes.log import Header
from a3c.episodes.reader import open_log, read_log
from a3c.episodes.recorder import Recorder, create_log
from a3c.episodes.writer import write_log
from a3c.errors import InputError
from a3c.storage import Location
from tests.episodes.simulated import TABULAR, Simulation, assert_holds

IMAGE = spaces.Box(0, 255, (4, 32, 32), np.uint8)
NESTED = spaces.Dict(
    {
        "camera": IMAGE,
        "pair": spaces.Tuple([spaces.Discrete(3), spaces.Box(-1, 1, (2, 3), np.float64)]),
        "switches": spaces.MultiBinary(3),
    }
)
HEADERS = {
    "tabular": TABULAR,
    "continuous": Header(spaces.Box(-1, 1, (3,)), spaces.Box(-2, 2, (1,))),
    "scalars": Header(spaces.Box(-1, 1, ()), spaces.MultiBinary(2)),
    "flags": Header(spaces.Box(0, 1, (3,), np.bool_), spaces.MultiDiscrete([2, 3])),
    "image": Header(IMAGE, spaces.Discrete(2)),
    "nested": Header(NESTED, spaces.Discrete(2)),
}


def record(folder, simulation, batches=12, limit=None):
    log = Location.of(folder)
    create_log(log, simulation.header)
    writer = Recorder(log, simulation.header, "w", limit)
    for _ in range(batches):
        writer.add(simulation.steps(5))
    writer.close()
    return writer


def slide(stack):
    newest = np.random.default_rng(stack[-1, 0]).integers(256, size=stack.shape[1:], dtype=np.uint8)
    return np.concatenate([stack[1:], newest[None]])


@pytest.mark.parametrize("kind", HEADERS)
def test_episodes_come_back_whole(tmp_path, monkeypatch, kind):
    monkeypatch.setattr(recorder, "PART_BYTES", 5000)
    simulation = Simulation(HEADERS[kind])
    writer = record(tmp_path / "log", simulation)
    log = read_log(tmp_path / "log")

    assert len(list((tmp_path / "log").glob("*.parquet"))) > 3
    assert writer.episodes == log.episodes + log.left_out == len(simulation.finished)
    assert writer.steps == sum(len(episode.actions) for episode in simulation.finished)
    assert log.header == HEADERS[kind]
    assert len(log.distributions) == 1
    assert_holds(log, simulation.fair)
    write_log(tmp_path / "copy", log)
    assert_holds(read_log(tmp_path / "copy"), simulation.fair)


def test_a_limit_keeps_the_episodes_that_start_first(tmp_path):
    simulation = Simulation(TABULAR, environments=8)
    assert record(tmp_path, simulation, limit=10).full

    first_to_start = [episode for episode in simulation.finished if episode.number < 10]
    assert max(episode.number for episode in simulation.finished[:10]) >= 10
    assert_holds(read_log(tmp_path), first_to_start)


def test_rows_hold_the_distribution_the_mask_and_the_weight_version(tmp_path):
    steps = Simulation(TABULAR, environments=1, end_chance=1).steps(4)
    offered = np.arange(3) != (steps.actions[..., None] + 2) % 3
    steps = replace(
        steps,
        available=offered,
        distributions=offered / 2,
        log_probabilities=np.full((4, 1), np.log(0.5)),
    )
    create_log(Location.of(tmp_path), TABULAR)
    writer = Recorder(Location.of(tmp_path), TABULAR, "w")
    writer.add(steps)
    expected = offered[steps.valid]
    offered[:] = False  # callers reuse their arrays
    writer.close()

    log = read_log(tmp_path)
    np.testing.assert_equal(log.available, expected)
    np.testing.assert_equal(log.distributions[log.distribution_of_row], expected / 2)
    assert pq.read_table(next(tmp_path.glob("*.parquet")))["weight_version"].to_pylist() == [7, 7]


def test_stacked_frames_are_stored_once_and_streamed(tmp_path, monkeypatch):
    monkeypatch.setattr(frames, "_GROUP_BYTES", 64 * 4096)
    simulation = Simulation(HEADERS["image"], end_chance=0.01, successor=slide)
    record(tmp_path, simulation, batches=100)

    tracemalloc.start()
    log = read_log(tmp_path)
    total = sum(int(log.observations[row].sum()) for row in range(log.steps))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    cells = pq.read_table(list(tmp_path.glob("*.parquet")))["observation"].to_pylist()
    assert sum(map(len, cells)) < 1.2 * len(cells) * 32 * 32
    assert total > 0
    assert peak < log.steps * 4096 / 4
    assert_holds(log, simulation.fair)


def test_an_opened_log_does_not_grow(tmp_path):
    simulation = Simulation(TABULAR)
    writer = record(tmp_path, simulation)
    before, source = simulation.fair, open_log(tmp_path)
    writer.add(simulation.steps(20))
    writer.flush()

    assert_holds(pickle.loads(pickle.dumps(source)).read(), before)
    assert_holds(read_log(tmp_path), simulation.fair)
    assert open_log(tmp_path).fingerprint != source.fingerprint


def test_a_resumed_log_claims_only_what_holds_for_all_of_it(tmp_path):
    record(tmp_path, Simulation(TABULAR))
    create_log(Location.of(tmp_path), replace(TABULAR, behaviour="changing", min_probability=None))
    create_log(Location.of(tmp_path), TABULAR)

    header = read_log(tmp_path).header
    assert (header.behaviour, header.min_probability) == ("changing", None)
    with pytest.raises(InputError, match="other spaces"):
        create_log(Location.of(tmp_path), HEADERS["image"])


def test_an_endless_episode_is_refused_before_it_fills_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "PART_BYTES", 1)
    monkeypatch.setattr(recorder, "MAX_UNFINISHED_BYTES", 5000)
    with pytest.raises(InputError, match="time limit"):
        record(tmp_path, Simulation(TABULAR, end_chance=0))
