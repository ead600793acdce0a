import json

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
