from collections import Counter

import gymnasium as gym
import numpy as np
import pytest

from a3c.algorithms.a3c import A3C
from a3c.settings.algorithms.a3c import A3CSettings
from a3c.training.cohorts import EpisodeTracker
from a3c.training.job import random_streams
from a3c.training.push import Packer

COUNTER = "tests.environments:Counter"


def episodes_of(rollout, tracker):
    cohorts = tracker.add(rollout.rewards, rollout.ended, rollout.valid)
    return [episode for cohort in cohorts.values() for episode in cohort]


@pytest.mark.parametrize("length", [7, "episode"])
def test_no_step_joins_two_episodes_and_resets_count_for_nothing(collector_of, length):
    collector, _ = collector_of(COUNTER, ends="terminated")
    tracker, ended, counted = EpisodeTracker(3), [], []
    for _ in range(10):
        collected = collector.collect(length)
        rollout = collected.rollout
        counts = rollout.observations[0][..., 0]
        assert np.all((counts[1:] - counts[:-1])[rollout.valid] == 1)
        assert collected.steps == rollout.valid.sum()
        last = rollout.terminated & rollout.valid
        assert collected.episodes == last.sum()
        assert length != "episode" or collected.episodes == 3
        ended += counts[1:][last].tolist()
        counted += episodes_of(rollout, tracker)
    assert all(episode.total == episode.length for episode in counted)
    assert not Counter(episode.length for episode in counted) - Counter(ended)
    assert len(counted) > len(ended) - 6


def test_returns_equal_those_of_a_single_environment(collector_of):
    collector, _ = collector_of("Taxi-v4", copies=2, max_episode_steps=15)
    collected = collector.collect(60)
    rollout, expected = collected.rollout, []
    for copy in range(2):
        single, total = gym.make("Taxi-v4", max_episode_steps=15), 0
        single.reset(seed=random_streams(0)[0] + copy)
        for action in rollout.actions[:, copy][rollout.valid[:, copy]]:
            _, reward, terminated, truncated, _ = single.step(action)
            total += reward
            if terminated or truncated:
                expected.append(total)
                single.reset()
                total = 0
    assert sorted(one.total for one in episodes_of(rollout, EpisodeTracker(2))) == sorted(expected)
    assert len(expected) >= 6


def test_every_environment_has_its_own_stream_and_a_seed_repeats_them(collector_of):
    def starts(*key):
        collector, _ = collector_of("Pendulum-v1", key=key)
        return {tuple(row) for row in collector.collect(1).rollout.observations[0][0]}

    assert starts(5, 0, 1) == starts(5, 0, 1)
    assert len(starts(5, 0, 1) | starts(5, 0, 2) | starts(5, 100, 1) | starts(6, 0, 1)) == 12


def test_the_environment_gets_bounded_actions_and_the_gradient_sampled_ones(collector_of):
    wide = A3CSettings(initial_deviation=3)
    collector, _ = collector_of("tests.environments:Signal", settings=wide, acts="box")
    actions = collector.collect(20).rollout.actions
    assert actions.min() < 100
    assert actions.max() > 140


@pytest.mark.parametrize(("ends", "target"), [("terminated", 1.0), ("truncated", 1.0 + 0.9 * 5)])
def test_only_a_time_limit_bootstraps(collector_of, ends, target):
    settings = A3CSettings(gamma=0.9, gae_lambda=0, normalise_returns=False)
    collector, replica = collector_of(COUNTER, settings=settings, ends=ends)
    replica.network.value_head.weight.data.zero_()
    replica.network.value_head.bias.data.fill_(5.0)
    rollout = collector.collect(30).rollout
    ended = (rollout.terminated | rollout.truncated)[rollout.valid]
    expected = np.where(ended, target - 5, 1.0 + 0.9 * 5 - 5) ** 2
    payloads, _ = Packer(replica, settings, A3C(replica, settings, None)).pack(rollout)
    metrics = next(payloads).metrics
    assert ended.any()
    assert metrics["value_loss"] == pytest.approx(expected.mean(), rel=1e-5)


def test_atari_scores_are_raw_and_for_whole_games(collector_of):
    tiny = A3CSettings(hidden=8)
    collector, _ = collector_of(
        "ALE/SpaceInvaders-v5", 1, settings=tiny, img_height=42, img_width=42
    )
    collected = collector.collect("episode")
    rollout = collected.rollout
    assert rollout.life_lost.sum() == 3
    assert rollout.terminated.sum() == 1
    assert rollout.rewards.max() >= 5
    assert [one.total for one in episodes_of(rollout, EpisodeTracker(1))] == [rollout.rewards.sum()]
