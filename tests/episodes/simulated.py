"""A vector environment's steps, beside the episodes that a recorder must make of them."""

from dataclasses import dataclass, field

import numpy as np
from gymnasium import spaces
from gymnasium.vector.utils import concatenate, create_empty_array

from a3c.envs.spaces import leaves, pick
from a3c.episodes.log import Header
from a3c.episodes.steps import Steps

TABULAR = Header(spaces.Discrete(5, start=3), spaces.Discrete(3, start=-1), "fixed", 1 / 3)


@dataclass
class Episode:
    number: int  # in the order of starts; every reward of the episode is this number
    began: int
    observations: list
    actions: list = field(default_factory=list)
    terminated: bool = False


class Simulation:
    def __init__(self, header, environments=4, end_chance=0.2, successor=None):
        self.header, self.finished, self._started = header, [], 0
        self._rng = np.random.default_rng(0)
        self._end_chance, self._clock = end_chance, 0
        self._successor = successor or (lambda _: header.observation_space.sample())
        header.observation_space.seed(0)
        header.action_space.seed(0)
        self._observations = [header.observation_space.sample() for _ in range(environments)]
        self._running = [None] * environments
        self._resetting = [False] * environments

    def steps(self, length):
        seen, records = [list(self._observations)], []
        for _ in range(length):
            records.append([self._step(index) for index in range(len(self._running))])
            seen.append(list(self._observations))
            self._clock += 1
        actions, rewards, terminated, truncated, valid = (
            np.array([[record[item] for record in row] for row in records]) for item in range(5)
        )
        space, choices = self.header.observation_space, getattr(self.header.action_space, "n", 2)
        width = int(np.sum(choices))
        batches = [concatenate(space, row, create_empty_array(space, len(row))) for row in seen]
        return Steps(
            [np.stack([pick(batch, path) for batch in batches]) for path, _ in leaves(space)],
            actions,
            rewards.astype(float),
            terminated,
            truncated,
            valid,
            np.full(valid.shape, -np.log(width)),
            np.full((*valid.shape, width), 1 / width),
            None,
            weight_version=7,
        )

    @property
    def fair(self):
        """The episodes that began on an earlier step than every one that is still running."""
        running = [
            one for one, ended in zip(self._running, self._resetting, strict=True) if not ended
        ]
        cutoff = min((one.began for one in running if one), default=self._clock)
        return [episode for episode in self.finished if episode.began < cutoff]

    def _step(self, index):
        action = self.header.action_space.sample()
        if self._resetting[index]:
            self._resetting[index], self._running[index] = False, None
            self._observations[index] = self.header.observation_space.sample()
            return action, -1, False, False, False
        if self._running[index] is None:
            self._running[index] = Episode(self._started, self._clock, [self._observations[index]])
            self._started += 1
        episode = self._running[index]
        self._observations[index] = self._successor(self._observations[index])
        episode.observations.append(self._observations[index])
        episode.actions.append(action)
        ends = self._resetting[index] = self._rng.random() < self._end_chance
        episode.terminated = ends and self._rng.random() < 0.5
        if ends:
            self.finished.append(episode)
        return action, episode.number, episode.terminated, ends and not episode.terminated, True


def assert_holds(log, episodes):
    """The log has exactly these episodes, in any order."""
    expected = {episode.number: episode for episode in episodes}
    assert sorted(log.rewards[log.starts[:-1]]) == sorted(expected)
    for index, (first, stop) in enumerate(zip(log.starts, log.starts[1:], strict=False)):
        episode = expected[log.rewards[first]]
        assert set(log.rewards[first:stop]) == {episode.number}
        np.testing.assert_equal(
            [*log.observations[first:stop], log.final_observations[index]], episode.observations
        )
        np.testing.assert_equal(list(log.actions[first:stop]), episode.actions)
        assert log.terminated[index] == episode.terminated
