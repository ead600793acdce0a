"""No score or ranking favours short episodes."""

from contextlib import closing
from unittest.mock import patch

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.envs.probe import probe
from a3c.envs.source import EnvironmentSource
from a3c.envs.vector import Environments
from a3c.experiments.statistics import mean_if_whole
from a3c.networks.replica import Replica
from a3c.settings.algorithms.a3c import A3CSettings
from a3c.settings.play import PlaySettings
from a3c.training import playing
from tests.experiments.test_compare import make_run


class Wait(gym.Env):
    """Pays 1 a step. Whatever is done, an episode's length is one of `lengths`, at random."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def __init__(self, lengths):
        self._lengths = lengths

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._left = self.np_random.choice(self._lengths)
        return 0, {}

    def step(self, action):
        self._left -= 1
        return 0, 1.0, bool(self._left == 0), False, {}


def test_an_evaluation_that_runs_out_of_time_is_still_fair():
    source = EnvironmentSource("wait", Wait, {"lengths": [1, 19]})
    problem = probe(source).problem
    network, means, clock = Replica(problem, A3CSettings(hidden=2), 0).network, [], [0]

    def tick():
        clock[0] += 1

    with (
        closing(Environments(source, problem, 1)) as environments,
        patch.object(playing, "time") as time,
    ):
        time.monotonic = lambda: clock[0]
        for seed in range(500):
            match = PlaySettings(episodes=20, seed=seed)
            means.append(
                np.mean(playing.play_on(environments, network, match, 99, tick, 12).returns)
            )
    # To count the episode that the deadline falls in would give 14.
    assert np.mean(means) == pytest.approx(10, abs=1.2)


@pytest.mark.usefixtures("ray_cluster")
def test_a_trial_whose_episodes_outlast_its_budget_can_win(tmp_path):
    search = {"env.lengths": [[2], [100]]}
    file = {"target": Wait, "steps": 200, "environments": 4, "search": search}
    result = a3c.sweep(file, out=tmp_path / "sweep")
    assert [trial.score for trial in result.trials] == [100, 2]
    groups = a3c.compare(result.folder, out=tmp_path / "out").groups
    assert [group.final_return.iqm for group in groups] == [100, 2]


def test_seeds_that_end_within_their_long_episodes_count_those_too(tmp_path):
    settings = {"env.lengths": [2, 200], "environments": 16}
    result = a3c.train_seeds(Wait, 4, workers=0, steps=500, out=tmp_path, settings=settings)
    assert result.mean_return == pytest.approx(101, abs=35)
    assert result.comparison.groups[0].final_return.iqm == pytest.approx(result.mean_return)


def test_seeds_with_a_return_do_not_stand_for_those_without(tmp_path):
    assert (mean_if_whole([2, None]), mean_if_whole([2, 4])) == (None, 3)
    make_run(tmp_path / "runs/short", [-2, -2], seed=0)
    make_run(tmp_path / "runs/long", [None, None], seed=1)
    make_run(tmp_path / "runs/other", [-50, -50], gamma=0.5)
    comparison = a3c.compare(tmp_path / "runs", out=tmp_path / "out")
    assert [group.name for group in comparison.groups] == ["a3c gamma=0.5"]
    assert "shorter episodes" in comparison.notes[1]
