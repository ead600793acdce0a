import shutil
from functools import partial

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.settings.files import read_settings, settings_text
from a3c.storage import Location
from a3c.training.run_folder import RunFolder

PAYING = """
from tests.environments import Signal

def make(scale={scale}):
    return Signal(scale=scale)
"""


def written(folder, scale):
    folder.mkdir()
    (folder / "env.py").write_text(PAYING.format(scale=scale))
    return f"{folder}/env.py:make"


@pytest.fixture
def first(tmp_path):
    options = {"algo": "acer", "workers": 0, "steps": 1500, "seed": 0, "out": tmp_path / "run"}
    return a3c.train(written(tmp_path / "old", 1), **options)


def resumed(first, **settings):
    return a3c.resume(first.run, steps=first.steps + 500, settings=settings, trust_code=True)


def rewards_kept(run):
    columns = RunFolder.open(run).resumable().replay.columns
    return columns["rewards"][columns["valid"]]


def stored_in(run):
    return {
        file.relative_to(run): file.read_bytes()
        for pattern in ("checkpoints/*", "replay/*", "settings.yaml")
        for file in run.glob(pattern)
    }


@pytest.mark.parametrize("by", ["argument", "file", "edit"])
def test_another_task_forgets_the_old_ones_steps_returns_and_score(first, tmp_path, by):
    changes = {"argument": {"env.scale": -1}, "file": {"target": written(tmp_path / "new", -1)}}
    if by == "edit":
        shutil.copy(tmp_path / "new/env.py", tmp_path / "old/env.py")
    changes, before = changes.get(by, {}), stored_in(tmp_path / "run")
    second = resumed(first, target_return=0.5, return_window=20, **changes)
    assert (second.reached_target, second.mean_return < 0) == (False, True)
    assert len(rewards_kept(first.run)) == second.steps - first.steps
    assert rewards_kept(first.run).max() == 0
    assert RunFolder.open(first.run).best().score < 0
    assert stored_in(tmp_path / "run/earlier/call-1") == before

    # As if it had been killed before its first checkpoint.
    (tmp_path / f"run/checkpoints/{second.steps:015}.safetensors").unlink()
    start = RunFolder.open(first.run).resumable()
    assert (start.replay.columns, start.tally.recent_returns, start.carried["steps"]) == ({}, [], 0)


def test_a_file_that_has_moved_is_the_same_task(first, tmp_path):
    moved = (tmp_path / "old").rename(tmp_path / "new")
    second = resumed(first, target=f"{moved}/env.py:make")
    assert len(rewards_kept(first.run)) == second.steps


def test_a_comment_is_no_change_of_task(first, tmp_path, caplog):
    (tmp_path / "old/env.py").write_text("# Pays for the bit.\n" + PAYING.format(scale=1))
    second = resumed(first)
    assert len(rewards_kept(first.run)) == second.steps
    assert not (tmp_path / "run/earlier").exists()
    assert not caplog.text


def test_another_time_limit_keeps_the_steps_and_not_the_returns(tmp_path):
    settings = {"env.max_episode_steps": 10, "environments": 1}
    first = a3c.train(
        "Pendulum-v1", algo="sac", workers=0, steps=200, seed=0, out=tmp_path, settings=settings
    )
    before, rewards = stored_in(tmp_path), rewards_kept(tmp_path)
    second = resumed(first, **{"env.max_episode_steps": 20})
    assert len(rewards_kept(tmp_path)) == second.steps
    np.testing.assert_array_equal(rewards_kept(tmp_path)[: first.steps], rewards)
    assert set(RunFolder.open(tmp_path).latest().tally.recent_lengths) == {20}
    assert stored_in(tmp_path / "earlier/call-1") == before


def test_a_smaller_buffer_leaves_a_run_that_has_the_whole_one(first, tmp_path, caplog):
    resumed(first, replay_size=100)
    earlier = tmp_path / "run/earlier/call-1"
    assert len(rewards_kept(first.run)) < 100
    assert str(earlier) in caplog.text
    again = a3c.resume(earlier, steps=first.steps + 500, trust_code=True)
    assert len(rewards_kept(earlier)) == again.steps


def test_what_a_run_steps_back_from_is_kept(first, tmp_path):
    second = resumed(first)
    (tmp_path / f"run/checkpoints/{second.steps:015}.safetensors").write_bytes(b"torn")
    before = stored_in(tmp_path / "run")
    a3c.resume(first.run, steps=first.steps + 1, trust_code=True)
    assert stored_in(tmp_path / "run/earlier/call-2") == before


def test_a_wrapper_with_no_name_that_is_passed_again_is_the_same_task(tmp_path):
    settings = {"wrappers": [partial(gym.wrappers.TimeLimit, max_episode_steps=50)]}
    first = a3c.train(
        "cartpole", algo="acer", workers=0, steps=500, out=tmp_path, settings=settings
    )
    second = resumed(first, **settings)
    assert len(rewards_kept(tmp_path)) == second.steps


def test_a_secret_that_a_run_holds_is_neither_copied_nor_a_change_of_task(tmp_path, monkeypatch):
    def make(token):
        return gym.make("CartPole-v1")

    monkeypatch.setenv("SIMULATOR", "hunter2")
    passed = {"env.token": {"from_env": "SIMULATOR"}}
    first = a3c.train(make, algo="acer", workers=0, steps=500, out=tmp_path, settings=passed)
    file = Location.of(tmp_path / "settings.yaml")
    file.write(settings_text(read_settings(file) | {"env": {"token": "hunter2"}}))
    limit = {"env.max_episode_steps": 50}
    second = a3c.resume(tmp_path, steps=first.steps + 1, env=make, settings=passed | limit)
    assert len(rewards_kept(tmp_path)) == second.steps
    assert (tmp_path / "earlier").exists()
    assert not any(b"hunter2" in one.read_bytes() for one in tmp_path.rglob("*.*"))
