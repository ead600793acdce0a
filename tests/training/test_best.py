"""The default policy is the best one for the task as it now is, however the run ended."""

import os
import signal
from contextlib import suppress
from pathlib import Path

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.errors import Interrupted
from a3c.training import keeper
from a3c.training.run_folder import RunFolder

SETTINGS = {"hidden": 8, "learning_rate": 0.02, "decay_steps": None, "environments": 16}
SETTINGS |= {"optimiser": "adam"}
RUINOUS = {"entropy_weight": 1e6, "momentum": 0.5}


class Lever(gym.Env):
    """The file `prizes` says what each of two actions pays."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, prizes):
        self._prizes = [float(prize) for prize in Path(prizes).read_text().split()]

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        return 0, self._prizes[action], True, False, {}


class Crash(Exception):
    pass


@pytest.fixture
def run(tmp_path):
    (tmp_path / "prizes").write_text("0 10")
    return tmp_path / "run"


def begin(run, steps, **settings):
    settings = SETTINGS | {"env.prizes": str(run.parent / "prizes")} | settings
    return a3c.train(Lever, workers=0, seed=0, steps=steps, out=run, settings=settings)


def go_on(run, ending, monkeypatch, **settings):
    """For some 10,000 steps, and then to that ending."""
    until = RunFolder.open(run).latest().tally.steps + 10_000

    def end(progress):
        if progress.steps < until:
            return False
        if ending == "crash":
            raise Crash
        if ending == "ctrl-c":
            os.kill(os.getpid(), signal.SIGINT)
        if ending == "failed evaluation":
            (run.parent / "prizes").write_text("unreadable")
        return True

    if ending == "kill":
        # Between the last checkpoint and its evaluation.
        monkeypatch.setattr(keeper.Keeper, "save_last", killed_after_saving)
    with suppress(Crash, Interrupted):
        a3c.resume(run, steps=10**9, env=Lever, settings=settings, callback=end)
    monkeypatch.undo()


def killed_after_saving(self, give_up):
    self.save()
    self._run.outbox.drain()


def share_of_action_1(run):
    policy = a3c.load_policy(run, seed=0)
    return np.mean([policy.act(0) for _ in range(200)])


ENDINGS = ["budget", "ctrl-c", "crash", "kill", "failed evaluation"]


@pytest.mark.parametrize("eval_episodes", [20, 0])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_better_last_checkpoint_is_the_default(run, ending, eval_episodes, monkeypatch):
    begin(run, 1)
    assert share_of_action_1(run) < 0.8
    go_on(run, ending, monkeypatch, eval_episodes=eval_episodes)
    assert share_of_action_1(run) > 0.95


@pytest.mark.parametrize("ending", ENDINGS)
def test_a_worse_last_checkpoint_is_not(run, ending, monkeypatch):
    first = begin(run, 3000)
    go_on(run, ending, monkeypatch, **RUINOUS)
    folder = RunFolder.open(run)
    assert folder.checkpoint("best").tally.steps == first.steps < folder.latest().tally.steps


def test_ctrl_c_has_the_last_checkpoint_evaluated(run, monkeypatch):
    begin(run, 1)
    go_on(run, "ctrl-c", monkeypatch)
    assert RunFolder.open(run).best().score > 9


def test_the_next_call_compares_what_a_killed_one_could_not(run, monkeypatch):
    begin(run, 1)
    go_on(run, "kill", monkeypatch)
    good = RunFolder.open(run).latest().tally.steps
    go_on(run, "budget", monkeypatch, **RUINOUS)
    assert RunFolder.open(run).best().tally.steps == good


def test_a_score_is_taken_again_even_if_no_code_or_setting_has_changed(run, monkeypatch):
    begin(run, 300)
    go_on(run, "budget", monkeypatch, learning_rate=1e-4)
    assert RunFolder.open(run).best().score > 1
    (run.parent / "prizes").write_text("5 0")
    go_on(run, "budget", monkeypatch, learning_rate=0.02)
    assert share_of_action_1(run) < 0.2


@pytest.mark.parametrize("ending", ["crash", "kill"])
def test_returns_on_the_old_task_do_not_outrank_the_new_one(run, ending, monkeypatch):
    begin(run, 300)
    reversed_prizes = run.parent / "reversed"
    reversed_prizes.write_text("5 0")
    go_on(run, ending, monkeypatch, **{"env.prizes": str(reversed_prizes)})
    assert share_of_action_1(run) < 0.2
