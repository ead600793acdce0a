import json
import subprocess
import sys

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.episodes.reader import read_log
from tests.environments import Masked, Signal


def test_a_uniform_log_has_exactly_the_episodes_asked_for(run_cli, tmp_path):
    command = ("collect", "SixArms-v0", "--set", "env.horizon=3", "--episodes", 2001, "--seed", 0)
    status, out, _ = run_cli(*command, "--out", tmp_path, "--json")
    assert (status, json.loads(out)) == (0, {"log": str(tmp_path), "episodes": 2001, "steps": 6003})
    log = read_log(tmp_path)
    np.testing.assert_allclose(log.log_probabilities, -np.log(6))
    np.testing.assert_allclose(np.bincount(log.actions) / log.steps, 1 / 6, atol=0.02)
    assert (log.header.behaviour, log.header.min_probability) == ("fixed", pytest.approx(1 / 6))
    assert run_cli(*command, "--out", tmp_path)[0] == 2


def test_an_argument_that_the_vector_version_lacks_reaches_single_copies(tmp_path):
    limited = {"env": {"max_episode_steps": 3}}
    assert a3c.collect("SixArms-v0", episodes=5, out=tmp_path, settings=limited).steps == 15


@pytest.mark.parametrize(
    ("target", "env", "probability"),
    [
        (Masked, {"given_by": "info"}, 1 / 2),
        (Signal, {"acts": "multi-discrete", "seen": "nested"}, 1 / 6),
        (Signal, {"acts": "box", "seen": "channels-last"}, 1 / 40),
        (Signal, {"acts": "integer-box"}, 1 / 9),
    ],
)
def test_uniform_probabilities_fit_the_action_space(tmp_path, target, env, probability):
    a3c.collect(target, episodes=20, out=tmp_path, settings={"env": env})
    np.testing.assert_allclose(np.exp(read_log(tmp_path).log_probabilities), probability)


def test_a_trained_policy_can_be_the_behaviour(tmp_path):
    floored = {"min_probability": 0.1}
    a3c.train(Signal, workers=0, seed=0, steps=15_000, out=tmp_path / "run", settings=floored)
    a3c.collect(Signal, policy=tmp_path / "run", episodes=500, seed=0, out=tmp_path / "log")
    log = read_log(tmp_path / "log")
    assert log.rewards.mean() == pytest.approx(0.9, abs=0.03)
    assert log.distributions.min() >= log.header.min_probability == 0.1


class Catalogue(gym.Env):
    observation_space, action_space = gym.spaces.Discrete(2), gym.spaces.Discrete(500)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return int(self.np_random.integers(2)), {}

    def step(self, action):
        return 0, float(action % 2), True, False, {}


def test_a_uniform_log_of_many_actions_loses_nothing_without_its_distributions(
    tmp_path, monkeypatch
):
    def judged(log):
        a3c.collect(Catalogue, episodes=300, seed=0, out=log)
        found = a3c.inspect(log)
        return found.behaviour.logged, [
            (one.method, one.guarantee, round(one.episodes or 0), one.reason)
            for one in found.methods
        ]

    logged, methods = judged(tmp_path / "short")
    assert (logged, methods[1]) == ("chosen action", ("psrs", "exact", 300, ""))
    monkeypatch.setattr("a3c.training.fixed_log._MOST_LISTED_ACTIONS", 500)
    assert judged(tmp_path / "whole") == ("whole distribution", methods)


class Endless(Catalogue):
    action_space = gym.spaces.Discrete(2)

    def step(self, action):
        return 0, 0.0, False, False, {}


def test_an_endless_episode_gives_progress_and_then_advice_that_works(tmp_path, monkeypatch):
    monkeypatch.setattr("a3c.training.fixed_log.MAX_EPISODE_STEPS", 100)
    reports = []
    with pytest.raises(a3c.InputError, match=r"not ended in 100 steps.*env\.max_episode_steps=N"):
        a3c.collect(Endless, episodes=2, out=tmp_path, callback=lambda *seen: reports.append(seen))
    assert reports == [(0, 32), (0, 64), (0, 96), (0, 128)]
    limited = {"env": {"max_episode_steps": 150}}
    assert a3c.collect(Endless, episodes=2, out=tmp_path, settings=limited).steps == 300


def test_bad_options_are_refused_before_the_slow_imports():
    script = (
        "import sys; from a3c.cli import main; "
        "assert main(['collect', 'CartPole-v1', '--episodes', '0']) == 2; "
        "assert not {'gymnasium', 'pyarrow'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
