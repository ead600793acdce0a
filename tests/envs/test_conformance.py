import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import spaces

import a3c
from tests.environments import Counter, Signal


class Untidy(gym.Env):
    """A bandit with every harmless slip: it never seeds itself, and scribbles on its action."""

    observation_space = spaces.Box(0, 1, (2,))
    action_space = spaces.MultiDiscrete([3])

    def reset(self, *, seed=None, options=None):
        return [0.0, 0.0], None

    def step(self, action):
        reward = np.array([(action[0] == 2) + self.np_random.normal() / 10], np.float32)
        action[0] = 2 - action[0]
        info = {"winner": [None, 1, "goal", np.ones(3), {}][self.np_random.integers(5)]}
        return [0.0, 0.0], reward, True, False, info


def test_an_untidy_environment_learns_and_repeats(tmp_path):
    first, second = (
        a3c.train(Untidy, workers=0, seed=0, steps=12_000, out=tmp_path / name) for name in "ab"
    )
    assert first.mean_return == second.mean_return > 0.85


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"reset": lambda self: (np.zeros(1), {})}, "seed=None, options=None"),
        ({"reset": lambda self, **_: np.zeros(1)}, r"\(observation, info\)"),
        ({"step": lambda self, _: (np.zeros(1), 0, False, {})}, "terminated, truncated"),
        ({"step": lambda self, _: (np.zeros(2), 0, False, False, {})}, r"shape \(2,\)"),
        ({"step": lambda self, _: (np.zeros(1), [0, 1], False, False, {})}, "one number"),
        ({"step": lambda self, _: (np.zeros(1), [0], False, False, {})}, "one number"),
        ({"step": lambda self, _: (np.zeros(1), 0, False, False, [1])}, "info must be a dict"),
        ({"step": lambda self, _: (np.zeros(1), 0, 0, 0, {"action_mask": [1, 0]})}, "reset must"),
        ({"action_masks": lambda self: [True]}, "needs 2 entries"),
        ({"action_masks": lambda self: [0, 0]}, "must allow some"),
        ({"action_masks": lambda self: [-np.inf, 0.0]}, "holds -inf"),
        ({"action_masks": lambda self: [0, 2]}, "holds 2"),
        ({"reset": lambda self, **_: (np.zeros(1), {"action_mask": [-1e9, 0]})}, "mask == 0"),
        ({"action_masks": [1, 1]}, "must be a method"),
        ({"observation_space": spaces.Box(0, 9, (1,), np.int32)}, "type float32"),
        ({"observation_space": spaces.Discrete(2), "reset": lambda self, **_: (2, {})}, "is 2"),
    ],
)
def test_slips_that_cannot_be_smoothed_over_are_named(tmp_path, members, message):
    with pytest.raises(a3c.InputError, match=message):
        a3c.train(type("Slip", (Counter,), members), out=tmp_path)


def test_an_environment_without_spaces_is_named(tmp_path):
    with pytest.raises(a3c.InputError, match=r"set self\.observation_space"):
        a3c.train(gym.Env, out=tmp_path)


@pytest.mark.parametrize("wrapper", ["NormalizeObservation", "NormalizeReward"])
def test_a_wrapper_whose_statistics_would_be_lost_is_refused(tmp_path, wrapper):
    settings = {"wrappers": [wrapper, "RecordEpisodeStatistics"]}
    with pytest.raises(a3c.InputError, match=f"leave out {wrapper}"):
        a3c.train(Counter, out=tmp_path, settings=settings)


def test_an_error_is_shown_from_the_users_own_line(tmp_path):
    (tmp_path / "broken.py").write_text("def make():\n    return 1 / 0\n")
    with pytest.raises(a3c.A3CError, match=r'last\):\n  File ".*broken.py", line 2'):
        a3c.train(f"{tmp_path}/broken.py:make", out=tmp_path / "run")


def test_numpy_arguments_are_stored_as_plain_numbers(tmp_path):
    settings = {"env": {"max_episode_steps": np.int64(3), "pause": np.float32(0)}}
    assert (
        a3c.train(Counter, workers=0, steps=999, out=tmp_path, settings=settings).mean_return == 3
    )


def test_a_users_convolutions_keep_their_memory_layout(tmp_path):
    class Flattened(torch.nn.Conv2d):
        def forward(self, images):
            return super().forward(images).view(len(images), -1)

    settings = {"env": {"seen": "channels-first"}, "encoder": lambda _: Flattened(3, 4, 8, 8)}
    assert (
        a3c.train(
            Signal, workers=0, seed=0, steps=12_000, out=tmp_path, settings=settings
        ).mean_return
        > 3
    )
