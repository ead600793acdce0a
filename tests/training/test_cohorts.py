"""The running mean does not favour short episodes."""

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.training.cohorts import CohortQueue, Episode, EpisodeTracker


class ShortOrLong(gym.Env):
    """Costs 1 a step for 3 or 150 steps, by the toss of a coin."""

    observation_space = gym.spaces.Discrete(1)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self._left = self.np_random.choice([3, 150])
        return 0, {}

    def step(self, action):
        self._left -= 1
        return 0, -1.0, self._left == 0, False, {}


def timeline(rng, steps, copies, lengths):
    """Rewards, ends and valid steps, with a row for each reset, and the episodes as they began."""
    rewards, ended = rng.random((steps, copies)), np.zeros((steps, copies), bool)
    valid, episodes = np.ones_like(ended), []
    for copy in range(copies):
        start = 0
        while (end := start + rng.choice(lengths)) < steps:
            ended[end - 1, copy], valid[end, copy] = True, False
            episodes.append((start, copy, rewards[start:end, copy].sum(), end - start))
            start = end + 1
    return (rewards, ended, valid), sorted(episodes)


@pytest.mark.parametrize("rollout", [1, 4, 25])
def test_episodes_are_counted_whole_and_by_their_first_rollout(rollout):
    columns, episodes = timeline(np.random.default_rng(rollout), 300, 3, [1, 2, 7, 40])
    tracker, cohorts = EpisodeTracker(3), {}
    for start in range(0, 300, rollout):
        cohorts |= tracker.add(*(column[start : start + rollout] for column in columns))
    for number in range(250 // rollout):
        expected = [one[2:] for one in episodes if one[0] // rollout == number]
        np.testing.assert_allclose(sorted(cohorts[number]), sorted(expected))


@pytest.mark.parametrize(("workers", "copies"), [(1, 200), (200, 1), (12, 16)])
def test_the_mean_is_fair_from_its_first_full_window(workers, copies):
    rng, queue, counted = np.random.default_rng(0), CohortQueue(), []
    team = [
        (EpisodeTracker(copies), timeline(rng, 320, copies, [3, 150])[0]) for _ in range(workers)
    ]
    for worker in range(workers):
        queue.join(worker)
    for start in range(0, 304, 16):
        for worker, (tracker, columns) in enumerate(team):
            cohorts = tracker.add(*(column[start : start + 16] for column in columns))
            counted += queue.add(worker, cohorts)
            if len(counted) >= 100:
                assert np.mean([one.length for one in counted[-100:]]) == pytest.approx(76, abs=25)
    assert len(counted) > 300


def test_a_lost_worker_holds_back_no_other():
    queue = CohortQueue()
    queue.join(1)
    queue.join(2)
    assert queue.add(2, {0: [Episode(5, 5)]}) == []
    queue.keep({2})
    assert queue.add(2, {1: [Episode(6, 6)]}) == [(5, 5), (6, 6)]


def test_an_episode_that_never_ends_counts_once_as_it_stands(monkeypatch):
    monkeypatch.setattr("a3c.training.cohorts.MAX_EPISODE_STEPS", 20)
    tracker, ones = EpisodeTracker(1), np.ones((10, 1))
    counted = [tracker.add(ones, ones == 0, ones == 1) for _ in range(4)]
    assert counted == [{}, {0: [(20, 20)], 1: []}, {2: []}, {3: []}]


def test_a_target_that_only_short_episodes_meet_is_not_reached(tmp_path):
    options = {"steps": 40_000, "target_return": -20, "settings": {"environments": 128}}
    result = a3c.train(ShortOrLong, workers=0, seed=0, out=tmp_path, **options)
    assert not result.reached_target
    assert result.mean_return == pytest.approx(-76.5, abs=25)
