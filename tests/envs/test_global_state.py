"""Environments that use the global generators, or change torch's global settings."""

import random

import gymnasium as gym
import numpy as np
import pytest
import torch

import a3c
from a3c.envs.generators import independent_copy
from a3c.episodes.reader import read_log


def draw():
    return random.random() + np.random.rand() + torch.rand(1).item()  # noqa: NPY002


class Noise(gym.Env):
    observation_space = gym.spaces.Box(0, 1, (1,))
    action_space = gym.spaces.Discrete(2)

    def __init__(self):
        self.bias = draw()

    def reset(self, *, seed=None, options=None):
        return np.float32([0]), {}

    def step(self, action):
        return np.float32([0]), self.bias + draw(), True, False, {}


def trained(out, seed, **options):
    return a3c.train(Noise, workers=0, seed=seed, steps=2000, out=out, **options)


def test_a_seed_reaches_the_global_generators_and_the_callers_are_put_back(tmp_path):
    def results(name, seed, **options):
        run = trained(tmp_path / name, seed, **options)
        log = a3c.collect(Noise, episodes=8, seed=seed, out=tmp_path / f"{name}-log").log
        played = a3c.play(run.run, env=Noise, seed=seed)
        return run.mean_return, played.mean_return, read_log(log).rewards.sum()

    def own_draws(work):
        random.seed(1), np.random.seed(1), torch.manual_seed(1)  # noqa: NPY002
        return work(), draw()

    first, after = own_draws(lambda: results("first", 0))
    assert after == own_draws(lambda: None)[1]
    # Neither a callback's draws nor evaluations between the updates change the run's.
    busy = {"callback": lambda _: draw() < 0, "settings": {"checkpoint_seconds": 0.001}}
    assert results("again", 0, **busy) == first
    assert not set(results("other", 1)) & set(first)


def test_copies_of_an_instance_do_not_share_its_generators():
    original = [np.random.default_rng(), np.random.RandomState(), random.Random()]
    draws = [one.random() for _ in range(2) for one in independent_copy(original)]
    assert len(set(draws)) == 6


def settings_now():
    return torch.get_default_dtype(), torch.is_grad_enabled(), torch.get_num_threads()


class Precise(Noise):
    def __init__(self):
        torch.set_default_dtype(torch.float64)
        torch.set_grad_enabled(False)
        torch.set_num_threads(3)

    def step(self, action):
        kept = settings_now() == (torch.float64, False, 3)
        return np.float32([0]), float(kept and action), True, False, {}


@pytest.fixture
def torch_put_back():
    dtype, gradients, threads = settings_now()
    yield
    torch.set_default_dtype(dtype), torch.set_grad_enabled(gradients)
    torch.set_num_threads(threads)


@pytest.mark.usefixtures("torch_put_back")
@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_a_simulator_keeps_its_torch_settings_and_is_learned(tmp_path, algo):
    options = {"workers": 0, "seed": 0, "steps": 40_000, "target_return": 0.9}
    assert a3c.train(Precise, algo=algo, out=tmp_path / "run", **options).reached_target
    run = tmp_path / "run"
    assert a3c.play(run, env=Precise, greedy=True).mean_return == 1
    assert a3c.load_policy(run).act(np.float32([0]), greedy=True) == 1
    log = a3c.collect(Precise, policy=run, episodes=40, seed=0, out=tmp_path / "log").log
    assert read_log(log).rewards.mean() > 0.7
    assert settings_now() == (torch.float64, False, 3)
