"""Training does not depend on the unit or the offset of observations and rewards."""

import tempfile
from typing import ClassVar

import gymnasium as gym
import numpy as np
import pytest
import torch
from hypothesis import example, given, settings
from hypothesis import strategies as st

import a3c
from a3c.algorithms.experience import Experience
from a3c.algorithms.rewards import RewardNormaliser, RewardScale
from a3c.algorithms.rollout import Rollout
from a3c.errors import InputError
from a3c.maths.moments import moments_of
from a3c.networks.normalisers import ImageNormaliser
from a3c.settings.algorithms import with_defaults
from a3c.settings.travel import Traits


class Cued(gym.Env):
    """Pays `bonus` more for the action that the cue shows."""

    observation_space = gym.spaces.Box(-np.inf, np.inf, (1,), np.float64)

    def __init__(self, origin=0.0, unit=1.0, wage=0.0, bonus=1.0, ends="terminated", box=False):
        self.action_space = gym.spaces.Box(-1, 1, (1,)) if box else gym.spaces.Discrete(2)
        self._origin, self._unit, self._wage, self._bonus = origin, unit, wage, bonus
        self._ends = ends

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._steps = 0
        return self._show(), {}

    def step(self, action):
        reward = self._wage + self._bonus * ((np.sum(action) > 0) == self._cue)
        self._steps += 1
        over = self._steps == 3
        ends = (over and self._ends == kind for kind in ("terminated", "truncated"))
        return self._show(), reward, *ends, {}

    def _show(self):
        self._cue = self.np_random.integers(2)
        return np.array([self._origin + self._unit * self._cue])


def share_right(algo, steps, **env):
    with tempfile.TemporaryDirectory() as folder:
        values = {"env": env, "environments": 4}
        options = {"workers": 0, "seed": 0, "steps": steps, "settings": values}
        result = a3c.train(Cued, algo=algo, out=f"{folder}/run", **options)
    return (result.mean_return / 3 - env["wage"]) / env["bonus"]


units = st.integers(-15, 15).map(lambda power: 10.0**power)
offsets = st.sampled_from([0, 30, -1e4, 1e8])


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@example(unit=60.0, origin=3e7, bonus=1.0, wage=1e4, ends="terminated")
@given(units, offsets, units, offsets, st.sampled_from(["terminated", "truncated"]))
def test_a3c_learns_in_any_units(unit, origin, bonus, wage, ends):
    env = {"unit": unit, "origin": origin * unit, "bonus": bonus, "wage": wage * bonus}
    assert share_right("a3c", 5000, ends=ends, **env) > 0.9


@pytest.mark.parametrize(
    ("algo", "steps", "box"),
    [
        ("ppo", 12_000, False),
        ("reinforce", 3000, False),
        ("acer", 6000, False),
        ("off-pac", 16_000, False),
        ("sac", 2500, True),
        ("d4pg", 2500, True),
    ],
)
def test_other_families_learn_far_from_zero(algo, steps, box):
    env = {"origin": 1.0, "unit": 1e-9, "wage": -5e-8, "bonus": 1e-12, "box": box}
    assert share_right(algo, steps, **env) > 0.85


def test_an_image_of_floats_is_normalised_alike_in_any_units():
    frames = np.random.default_rng(0).random((16, 40, 40, 1))

    def normalised(values):
        normaliser = ImageNormaliser(gym.spaces.Box(-np.inf, np.inf, (40, 40, 1), np.float64))
        normaliser.load(moments_of(values))
        return normaliser(torch.from_numpy(values))

    torch.testing.assert_close(normalised(1e-9 * frames + 0.1), normalised(frames))


def rollout_of(rewards, terminated):
    no = np.zeros(rewards.shape, bool)
    return Rollout([], None, no, no, no, no, rewards, terminated, no, no, ~no)


def test_a_constant_is_kept_once_it_rewards_a_longer_life():
    terminated = np.zeros((6, 2), bool)
    terminated[2, 0] = terminated[5, 1] = True
    normaliser = RewardNormaliser(with_defaults("a3c", {}, Traits(), {}))
    learned, _ = normaliser.apply(rollout_of(np.ones((6, 2)), terminated), {})
    assert learned.has_signal
    assert learned.rewards[terminated].max() < 0 < learned.rewards[~terminated].min()


@pytest.mark.parametrize("lengths", [(200, 200), (200, 190)])
def test_d4pgs_atoms_hold_a_rare_return(lengths):
    terminated = np.arange(200)[:, None] == np.array(lengths) - 1
    chosen = with_defaults("d4pg", {}, Traits(continuous=True), {})
    _, known = RewardNormaliser(chosen).apply(rollout_of(1.0 * terminated, terminated), {})
    last = RewardScale.of(known, chosen).apply(np.ones(1), np.ones(1, bool))
    assert 3 < last[0] <= chosen.value_limit * (1 + 1e-9)


def test_an_algorithm_that_reuses_experience_gets_rewards_normalised_once(tmp_path):
    seen = []

    class Replaying:
        defaults: ClassVar = {
            "payload": "experience",
            "replay_size": 1000,
            "learning_starts": 0,
            "updates_per_step": 0.1,
            "minibatch": 64,
            "priority_exponent": 0.0,
            "importance_exponent": 0.0,
            "keeps_policies": False,
        }

        def __init__(self, replica, settings, rng):
            self._experience = Experience(replica, settings, rng, {})
            self.replay = self._experience.buffer

        def learn(self, rollout):
            self._experience.add(rollout)
            replayed = next(self._experience.transitions(1, 1)).returns.numpy()
            seen.append([np.ptp(replayed), np.ptp(rollout.rewards[rollout.valid])])
            yield from ()

    env = {"env": {"bonus": 1000.0, "ends": "truncated"}}
    a3c.train(Cued, algo=Replaying, workers=0, seed=0, steps=600, out=tmp_path, settings=env)
    np.testing.assert_allclose(*np.transpose(seen), rtol=1e-5)


def test_a_rollout_that_cannot_fit_is_refused_before_anything_is_written(tmp_path):
    with pytest.raises(InputError, match="Lower `rollout`"):
        a3c.train(Cued, workers=0, out=tmp_path / "run", settings={"rollout": 10**8})
    assert not (tmp_path / "run").exists()
