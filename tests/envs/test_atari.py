"""What ale-py's vector environment lacks: the console's memory, modes and difficulties."""

from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.envs.source import find_environment
from a3c.settings.environment import EnvironmentSettings


def source_of(target, **env):
    return find_environment(EnvironmentSettings.parse({"target": target, "env": env}), {})


@pytest.mark.parametrize("registered", [True, False])
def test_memory_mode_and_difficulty_hold(registered):
    chosen = {"obs_type": "ram", "mode": 4, "difficulty": 1, "repeat_action_probability": 0.0}
    if registered:
        gym.register("MyBreakout-v0", "ale_py.env:AtariEnv", kwargs={"game": "breakout", **chosen})
    source = source_of("MyBreakout-v0") if registered else source_of("ALE/Breakout-v5", **chosen)
    source.arguments.update(noop_max=0, use_fire_reset=False)
    with closing(source.make_vector(1)) as ours, gym.make("ALE/Breakout-v5", **chosen) as theirs:
        ours.reset(seed=0), theirs.reset(seed=0)
        for action in np.random.default_rng(0).integers(4, size=50):
            np.testing.assert_array_equal(ours.step(action[None])[0][0], theirs.step(action)[0])


def test_a_mode_keeps_the_protocol(tmp_path):
    usual, other = source_of("ALE/Pong-v5"), source_of("ALE/Pong-v5", mode=1)
    with closing(usual.make_vector(1)) as first, closing(other.make_vector(1)) as second:
        assert first.observation_space == second.observation_space
        assert first.action_space == second.action_space
    settings = {"env": {"mode": 1, "max_episode_steps": 9}, "environments": 1, "eval_episodes": 0}
    run = a3c.train("ALE/Pong-v5", workers=0, steps=20, out=tmp_path / "run", settings=settings).run
    assert a3c.play(run, video=tmp_path / "game.gif").lengths == [9]


def test_a_mode_that_the_game_lacks_is_refused(tmp_path):
    with pytest.raises(a3c.InputError, match="mode"):
        a3c.train("ALE/Pong-v5", workers=0, out=tmp_path, settings={"env.mode": 77})
