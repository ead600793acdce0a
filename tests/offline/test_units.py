"""No built-in learner depends on the zero or the unit of its rewards or features."""

import functools

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from gymnasium.wrappers import TransformReward
from hypothesis import example, given, settings
from hypothesis import strategies as st

from a3c.offline.learners.candidates import make_candidates
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.logged.interface import Interface
from a3c.offline.service.online import online_steps
from a3c.settings.learners import LEARNER_SETTINGS

LEARNERS = [name for name in LEARNER_SETTINGS if name not in ("uniform", "behaviour")]
# A unit, and a zero in that unit.
UNITS = st.tuples(st.integers(-12, 12).map(lambda power: 10.0**power), st.floats(-1e6, 1e6))
seeded = settings(derandomize=True, database=None, deadline=None, max_examples=2)


class Cues(gymnasium.Env):
    """The action that matches the cue pays 1 more, under noise. `rewards` are in plain units."""

    action_space = spaces.Discrete(2)

    def __init__(self, steps=1, terminates=True, reward=(1, 0), features=None):
        self.steps, self.terminates, self.reward, self.features = (
            steps,
            terminates,
            reward,
            features,
        )
        vectors = spaces.Box(-np.inf, np.inf, (3,), np.float64)
        self.observation_space = vectors if features else spaces.Discrete(2 * steps)
        self.hits = []

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.clock = 0
        return self._see(), {}

    def step(self, action):
        self.hits.append(action == self.cue)
        unit, zero = self.reward
        reward = unit * (zero + self.hits[-1] + self.np_random.normal(0, 0.7))
        self.clock += 1
        ended = self.clock == self.steps
        return self._see(), reward, ended and self.terminates, ended and not self.terminates, {}

    def _see(self):
        signal, noise, rare = self.np_random.normal(size=3)
        self.cue = int(signal > 0)
        if not self.features:
            return 2 * (self.clock % self.steps) + self.cue
        units, zeros = np.transpose(self.features)
        return units * (zeros + np.array([signal, noise, rare > 2.3]))


def run(name, env, steps, seed=0):
    interface, rng = Interface(env.observation_space, env.action_space), np.random.default_rng(seed)
    learner = build_learner(*make_candidates([name], {}, False), interface, rng)
    played = online_steps(learner, interface, env, rng)
    return [next(played) for _ in range(steps)]


def hits(name, seed=0, **task):
    run(name, env := Cues(**task), 400, seed)
    return env.hits


plain_hits = functools.cache(hits)


@pytest.mark.parametrize(("steps", "terminates"), [(1, True), (2, True), (2, False)])
@pytest.mark.parametrize("name", LEARNERS)
@seeded
@given(reward=UNITS)
@example(reward=(1, 5))
@example(reward=(1e-12, -1e4))
def test_a_learner_chooses_alike_in_any_unit_of_reward(name, steps, terminates, reward):
    plain = plain_hits(name, steps=steps, terminates=terminates)
    assert np.mean(plain[200:]) > 0.7
    assert hits(name, steps=steps, terminates=terminates, reward=reward) == plain


@seeded
@given(reward=UNITS, features=st.lists(UNITS, min_size=3, max_size=3))
@example(reward=(1, 5), features=[(60, 1.7e9 / 60), (1e-12, 0), (1e12, -5)])
def test_linucb_chooses_alike_in_any_units_of_features(reward, features):
    for seed in range(3):
        plain = hits("linucb", seed, features=[(1, 0)] * 3)
        assert np.mean(plain[200:]) > 0.85
        assert hits("linucb", seed, reward=reward, features=features) == plain


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("name", ["q-learning", "sarsa"])
def test_a_cost_for_each_step_still_hurries_a_learner_to_the_end(name, unit):
    env = TransformReward(gymnasium.make("CliffWalking-v1"), lambda reward: unit * reward)
    assert sum(ended for _, ended in run(name, env, 6000)) > 25
