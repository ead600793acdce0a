from contextlib import closing

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.envs.classic_control.cartpole import CartPoleEnv, CartPoleVectorEnv

import a3c
from a3c.envs.masks import flat_mask
from a3c.envs.probe import probe
from a3c.envs.problem import Problem
from a3c.envs.source import EnvironmentSource
from a3c.envs.vector import Environments
from a3c.episodes.format import read_description
from a3c.errors import EnvironmentFault
from a3c.storage import Location
from tests.environments import MaskedInParts


class OffByOne(gym.Env):
    observation_space = spaces.MultiDiscrete([3, 2], start=[1, 0])
    action_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.position = 1
        return np.array([1, 0]), {}

    def step(self, action):
        self.position += action
        return np.array([self.position, 0]), 0.0, False, False, {}


def test_a_discrete_observation_out_of_its_range_is_a_fault():
    problem = Problem(OffByOne.observation_space, OffByOne.action_space)
    with closing(Environments(EnvironmentSource("walk", OffByOne, {}), problem, 2)) as copies:
        copies.reset(0)
        copies.step(np.array([0, 1]))
        copies.step(np.array([0, 1]))
        with pytest.raises(EnvironmentFault, match=r"copy 1.*\[4 0\].*step 3"):
            copies.step(np.array([0, 1]))


def test_each_copy_keeps_its_own_mask_of_several_parts():
    source = EnvironmentSource("parts", MaskedInParts, {})
    with closing(Environments(source, probe(source).problem, 6)) as copies:
        copies.reset(0)
        alone = [MaskedInParts().reset(seed=seed)[0]["action_mask"] for seed in range(6)]
        np.testing.assert_array_equal(copies.available, [np.concatenate(mask) for mask in alone])


@pytest.mark.parametrize(
    "mask", [[1, 0, 0, 1], np.int8([[1, 0], [0, 1]]), (np.array([1]), [False, False, True])]
)
def test_every_way_of_writing_a_mask_is_flattened(mask):
    assert flat_mask(mask).tolist() == [True, False, False, True]


def test_a_mask_that_turns_additive_later_is_refused_in_training_and_in_act(tmp_path):
    class Late(OffByOne):
        observation_space = spaces.Dict(action_mask=spaces.Box(-np.inf, 1, (2,)))

        def __init__(self, patience):
            self.left = patience

        def reset(self, *, seed=None, options=None):
            self.left -= 1
            return {"action_mask": np.float32([1, 1] if self.left > 0 else [-1e9, 0])}, {}

        def step(self, action):
            return {"action_mask": np.float32([1, 1])}, 0.0, True, False, {}

    def train(patience):
        out, settings = tmp_path / str(patience), {"env": {"patience": patience}}
        return a3c.train(Late, workers=0, steps=200, out=out, settings=settings)

    with pytest.raises(a3c.InputError, match="1 or True"):
        train(3)
    policy = a3c.load_policy(train(1000).run)
    with pytest.raises(a3c.InputError, match="holds -inf"):
        policy.act({"action_mask": np.float32([1, 1])}, mask=[-np.inf, 0])


def test_a_mask_method_holds_where_the_id_has_a_vector_version(tmp_path):
    class OnlyLeft(CartPoleEnv):
        def action_masks(self):
            return [True, False]

        def step(self, action):
            assert action == 0
            return super().step(action)

    gym.register("OnlyLeft-v0", OnlyLeft, vector_entry_point=CartPoleVectorEnv)
    assert a3c.train("OnlyLeft-v0", workers=0, steps=500, out=tmp_path).mean_return < 12


@pytest.mark.parametrize("nothing", [None, "None"])
def test_a_time_limit_of_none_is_the_ids_own(tmp_path, nothing):
    settings = {"env.max_episode_steps": nothing, "eval_episodes": 0}
    a3c.train("CartPole-v1", workers=0, steps=500, record=True, out=tmp_path, settings=settings)
    assert read_description(Location.of(tmp_path / "episodes")).header.horizon == 500
