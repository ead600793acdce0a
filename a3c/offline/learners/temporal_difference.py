"""Q-learning and SARSA, both ε-greedy."""

from typing import NamedTuple

import numpy as np

from a3c.offline.jit import jitable
from a3c.offline.learners import reward_level
from a3c.offline.learners.greedy import epsilon_greedy, note_offer
from a3c.offline.learners.reward_level import (
    COUNT,
    MEAN,
    SQUARES,
    note_length,
    note_reward,
    spread_of,
    zero_matters,
)
from a3c.offline.logged.interface import Step
from a3c.settings.learners import TemporalDifferenceSettings

# The last row holds SARSA's previous step, whose target waits for the next action. Then come the
# reward that counts as zero, and the `reward_level` that sets it.
WAITING, STATE, ACTION, REWARD, ZERO, LEVEL = range(6)
# Standard deviations from the mean reward up to that zero. At the mean itself, rare penalties
# would make the usual reward look better than anything that is untried.
OPTIMISM = 0.25
# After this many steps the zero stays, unless all rewards were alike. That keeps a step cheap.
SETTLED_STEPS = 1000


@jitable
class TemporalDifference(NamedTuple):
    """A state's row holds Q, the flags of `note_offer`, and if it `centres`, the discounted steps
    that each Q counts: the Q of a reward that is always 1. Q less `zero` times those steps is the
    Q of rewards measured from that zero, so the zero can move without any relearning."""

    table: np.ndarray
    policy: np.ndarray
    on_policy: bool
    centres: bool
    learning_rate: float
    epsilon: float
    gamma: float

    def begin_episode(self) -> None:
        pass

    def choose_policy(self, observation: int, available: np.ndarray | None) -> None:
        for action in range(len(self.policy)):
            self.policy[action] = self.value(observation, action)
        epsilon_greedy(self.policy, self.epsilon, available, self.policy)

    def observe(self, step: Step) -> None:
        note_offer(self.table[step.observation, len(self.policy) :], step.available)
        last = self.table[-1]
        if self.centres:
            seen = last[LEVEL:]
            is_settled = seen[COUNT] >= SETTLED_STEPS and seen[SQUARES] > 0
            note_length(seen, step)
            if zero_matters(seen):
                last[ZERO] = 0.0
            elif not is_settled:
                note_reward(seen, step.reward)
                last[ZERO] = seen[MEAN] + OPTIMISM * spread_of(seen)
        if last[WAITING]:
            ahead = self.entry(step.observation, step.action)
            self.move(int(last[STATE]), int(last[ACTION]), last[REWARD], ahead)
            last[WAITING] = 0
        if step.terminated:
            self.move(step.observation, step.action, step.reward, (0.0, 0.0))
        elif self.on_policy and not step.truncated:
            last[WAITING], last[REWARD] = 1, step.reward
            last[STATE], last[ACTION] = step.observation, step.action
        else:
            ahead = self.state_entry(step.next_observation)
            self.move(step.observation, step.action, step.reward, ahead)

    def entry(self, state: int, action: int) -> tuple[float, float]:
        """Q, and the steps that it counts."""
        steps = self.table[state, 2 * len(self.policy) + 1 + action] if self.centres else 0.0
        return self.table[state, action], steps

    def value(self, state: int, action: int) -> float:
        q, steps = self.entry(state, action)
        return q - self.table[-1, ZERO] * steps if self.centres else q

    def move(self, state: int, action: int, reward: float, ahead: tuple[float, float]) -> None:
        q, steps = self.entry(state, action)
        self.table[state, action] = q + self.learning_rate * (reward + self.gamma * ahead[0] - q)
        if self.centres:
            steps += self.learning_rate * (1 + self.gamma * ahead[1] - steps)
            self.table[state, 2 * len(self.policy) + 1 + action] = steps

    def state_entry(self, state: int) -> tuple[float, float]:
        """At a time limit there is no next action, so SARSA takes its policy's expectation."""
        best, greedy, all_q, all_steps, offered = -np.inf, 0, 0.0, 0.0, 0
        for action in range(len(self.policy)):
            # An action that is never on offer keeps its first value, which would beat any cost.
            if not self.table[state, len(self.policy) + action]:
                value = self.value(state, action)
                if value > best:
                    best, greedy = value, action
                if self.on_policy:
                    q, steps = self.entry(state, action)
                    all_q, all_steps, offered = all_q + q, all_steps + steps, offered + 1
        q, steps = self.entry(state, greedy)
        if self.on_policy:
            q += self.epsilon * (all_q / offered - q)
            steps += self.epsilon * (all_steps / offered - steps)
        return q, steps


def temporal_difference(
    states: int, actions: int, settings: TemporalDifferenceSettings, on_policy: bool
) -> TemporalDifference:
    centres = settings.initial_value is None
    width = max(3 * actions + 1, LEVEL + reward_level.WIDTH) if centres else max(2 * actions + 1, 4)
    table = np.zeros((states + 1, width))
    table[:-1, :actions] = settings.initial_value or 0.0
    rate, epsilon, gamma = settings.learning_rate, settings.epsilon, settings.gamma
    return TemporalDifference(table, np.empty(actions), on_policy, centres, rate, epsilon, gamma)
