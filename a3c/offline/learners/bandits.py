"""Learners of the immediate reward, with one bandit for each state."""

from typing import Any, NamedTuple

import numpy as np

from a3c.offline.jit import jitable
from a3c.offline.learners.greedy import epsilon_greedy
from a3c.offline.learners.reward_level import MEAN, note_reward, spread_of
from a3c.offline.logged.interface import Step

RULES = "epsilon-greedy", "ucb", "thompson"
EPSILON_GREEDY, UCB, THOMPSON = range(3)


@jitable
class Bandit(NamedTuple):
    """A state's row holds each action's mean reward, then each action's count. The last row holds
    the moments of all rewards.

    Uncertainty is measured in the standard deviation of all rewards so far, so that the same
    settings suit clicks and money.
    """

    table: np.ndarray
    policy: np.ndarray
    scores: np.ndarray
    noise: np.ndarray  # [states, actions] Thompson's draws
    drawn_in: np.ndarray  # the episode in which each state's were drawn, and last this episode
    rng: np.random.Generator
    rule: int
    exploration: float  # ε, for ε-greedy

    def begin_episode(self) -> None:
        self.drawn_in[-1] += 1

    def choose_policy(self, observation: int, available: np.ndarray | None) -> None:
        row, pooled, actions = self.table[observation], self.table[-1], len(self.policy)
        if self.rule == EPSILON_GREEDY:
            epsilon_greedy(row, self.exploration, available, self.policy)
            return
        if self.rule == THOMPSON and self.drawn_in[observation] != self.drawn_in[-1]:
            # Only on a visit, since an episode meets few of the states.
            self.drawn_in[observation] = self.drawn_in[-1]
            for action in range(actions):
                self.noise[observation, action] = self.rng.standard_normal()
        spread = self.exploration * spread_of(pooled)
        confidence = 2 * np.log(sum(row[actions : 2 * actions]) + 1)
        for action in range(actions):
            mean, count = row[action], row[actions + action]
            if self.rule == THOMPSON:
                # The prior counts as one reward at the overall mean.
                posterior = (mean * count + pooled[MEAN]) / (count + 1)
                error = spread * self.noise[observation, action] / np.sqrt(count + 1)
                self.scores[action] = posterior + error
            else:
                bonus = spread * np.sqrt(confidence / count) if count else np.inf
                self.scores[action] = mean + bonus
        epsilon_greedy(self.scores, 0.0, available, self.policy)

    def observe(self, step: Step) -> None:
        row, actions = self.table[step.observation], len(self.policy)
        row[actions + step.action] += 1
        count = row[actions + step.action]
        mean = row[step.action] if count > 1 else 0.0
        row[step.action] = mean + (step.reward - mean) / count
        note_reward(self.table[-1], step.reward)


def bandit(states: int, actions: int, rule: int, settings: Any, rng: np.random.Generator) -> Bandit:
    table = np.zeros((states + 1, max(2 * actions, 3)))
    exploration = settings.epsilon if rule == EPSILON_GREEDY else settings.exploration
    if rule == EPSILON_GREEDY:
        table[:-1, :actions] = np.inf if settings.initial_value is None else settings.initial_value
    noise, drawn_in = np.zeros((states, actions)), np.zeros(states + 1, np.int64)
    policy, scores = np.empty(actions), np.empty(actions)
    return Bandit(table, policy, scores, noise, drawn_in, rng, rule, exploration)
