"""`a3c train` for learners that run in one process meets an environment as any run does."""

import random

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import a3c
from tests.environments import Counter, Masked, MaskedInParts
from tests.offline.learners import Fixed

HELD_NETWORK = {"algo": "a3c", "hidden": [4], "update_every": 5}


class Barring(gym.Env):
    """Pays 1 for an action that its method allows."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def __init__(self, barred=False):
        self._barred = barred

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._allowed = self.np_random.integers(2)
        return 0, {}

    def step(self, action):
        return 0, float(action == self._allowed), True, False, {}

    def action_masks(self):
        return np.where(np.arange(2) == self._allowed, not self._barred, self._barred)


class Lucky(Counter):
    def step(self, action):
        return np.zeros(1, np.float32), random.random() + np.random.rand(), True, False, {}  # noqa: NPY002


class Reusing(Counter):
    def reset(self, *, seed=None, options=None):
        self._seen = np.zeros(1, np.float32)
        return self._seen, {}

    def step(self, action):
        self._seen += 1
        return self._seen, 0.0, False, False, {}


class Watching(Fixed):
    def __init__(self, observation_space, action_space, rng):
        super().__init__(observation_space, action_space, rng)
        self.seen = []

    def observe(self, step):
        self.seen.append((step.observation[0], step.next_observation[0]))


class InDoubles(Lucky):
    def __init__(self):
        import torch

        torch.set_default_dtype(torch.float64)


def train(target, out, learner, **settings):
    return a3c.train(target, steps=100, seed=0, out=out, settings=learner | settings)


@pytest.mark.parametrize(
    "learner", [{"algo": "q-learning"}, {"algo": "psrl", "max_ratio": 2}, HELD_NETWORK]
)
def test_the_mask_of_a_method_is_obeyed(tmp_path, learner):
    assert train(Barring, tmp_path, learner).mean_return == 1


def test_masks_can_be_ignored_and_an_additive_one_is_refused(tmp_path):
    learner = {"algo": "q-learning"}
    assert train(Barring, tmp_path / "ignored", learner, action_masks=False).mean_return < 0.7
    with pytest.raises(a3c.InputError, match="holds -1000"):
        train(Barring, tmp_path / "additive", learner, env={"barred": -1000})


@pytest.mark.parametrize("learner", [{"algo": "uniform"}, HELD_NETWORK])
@pytest.mark.parametrize("given_by", ["info", "observation", "parts"])
def test_other_masks_are_obeyed_in_training_and_in_service(tmp_path, given_by, learner):
    # These environments fail on an action that is barred.
    target, env = (MaskedInParts, {}) if given_by == "parts" else (Masked, {"given_by": given_by})
    deployed, env = (
        a3c.load_learner(train(target, tmp_path, learner, env=env).learner),
        target(**env),
    )
    for seed in range(20):
        observation, info = env.reset(seed=seed)
        env.step(deployed.act(observation, info.get("action_mask")))


def test_the_seed_reaches_the_global_generators_which_are_put_back(tmp_path):
    before = random.getstate()
    one, other = (train(Lucky, tmp_path / out, {"algo": "ucb"}).mean_return for out in "ab")
    assert one == other
    assert random.getstate() == before


def test_a_step_keeps_the_observation_that_the_environment_overwrites(tmp_path):
    result = train(Reusing, tmp_path, {"algo": Watching})
    seen = a3c.load_learner(result.learner, trust_code=True).learner.learner.seen
    assert seen[:2] == [(0, 1), (1, 2)]


def test_a_network_learns_beside_a_simulator_in_doubles(tmp_path):
    import torch

    try:
        assert train(InDoubles, tmp_path, HELD_NETWORK).steps == 100
    finally:
        torch.set_default_dtype(torch.float32)
