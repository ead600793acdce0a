"""PSRL: before each episode, draw a model from the posterior and act as is best in it."""

from typing import NamedTuple

import numpy as np

from a3c.errors import InputError
from a3c.offline.jit import jitable
from a3c.offline.learners import reward_level
from a3c.offline.learners.greedy import epsilon_greedy, note_offer
from a3c.offline.learners.reward_level import COUNT, MEAN, note_length, note_reward, zero_matters
from a3c.offline.logged.interface import Step
from a3c.settings.learners import PosteriorSamplingSettings

MAX_MODEL_CELLS = 10_000_000
_NEGLIGIBLE = 1e-6
# The last row holds the prior's spread and mean, the extreme rewards, and their `reward_level`.
SIZE, ZERO, LOWEST, HIGHEST, LEVEL = range(5)


@jitable
class PosteriorSampling(NamedTuple):
    """A Dirichlet posterior over each step's outcomes, and a Gaussian one over its mean reward.

    A state's row holds, for each action: a count for each next state, a count of terminations,
    and the sum of rewards. The flags of `note_offer` follow. If it `centres`, rewards are
    measured from their mean. The largest one seen sets the prior's spread.
    """

    table: np.ndarray
    policy: np.ndarray
    # [states, actions, states + 1] the drawn chances of `successors`, and last the drawn reward
    model: np.ndarray
    successors: np.ndarray  # like `model`; the last entry says how many there are
    masses: np.ndarray  # [states + 1], all zero between draws
    q: np.ndarray
    values: np.ndarray
    rng: np.random.Generator
    gamma: float
    planning_steps: int
    exploration: float
    centres: bool
    reward_scale: float

    def begin_episode(self) -> None:
        states, actions = self.q.shape
        for state in range(states):
            self.values[state] = 0
            for action in range(actions):
                self.draw(state, action)
        for _ in range(self.planning_steps):
            for state in range(states):
                for action in range(actions):
                    drawn, successors = self.model[state, action], self.successors[state, action]
                    future = 0.0
                    for place in range(successors[-1]):
                        future += drawn[place] * self.values[successors[place]]
                    self.q[state, action] = drawn[-1] + self.gamma * future
            for state in range(states):
                self.values[state] = -np.inf
                for action in range(actions):
                    if not self.table[state, actions * (states + 2) + action]:
                        self.values[state] = max(self.values[state], self.q[state, action])

    def draw(self, state: int, action: int) -> None:
        states = len(self.values)
        counts = self.table[state, action * (states + 2) : (action + 1) * (states + 2)]
        drawn, successors = self.model[state, action], self.successors[state, action]
        visits, total, found = 1.0, self.scatter_prior(), 0
        for outcome in range(states + 1):
            mass = self.masses[outcome]
            if counts[outcome]:
                seen = self.rng.standard_gamma(counts[outcome])
                mass, total, visits = mass + seen, total + seen, visits + counts[outcome]
            if mass:
                self.masses[outcome] = 0
                if outcome < states:
                    drawn[found], successors[found] = mass, outcome
                    found += 1
        for place in range(found):
            drawn[place] /= total
        successors[-1] = found
        spread = self.exploration * (self.table[-1, SIZE] or 1.0) / np.sqrt(visits)
        paid = counts[-1] - self.table[-1, ZERO] * (visits - 1)
        drawn[-1] = paid / visits + spread * self.rng.standard_normal()

    def scatter_prior(self) -> float:
        """Gives each of the n outcomes a Gamma(1/n) mass, and returns their sum.

        By stick-breaking (Sethuraman, 1994), which takes about 15 draws for any n.
        """
        left = total = self.rng.standard_exponential()
        while left > 0:
            # A draw's whole part picks the outcome, and its fraction is a uniform of its own.
            point = self.rng.random() * len(self.masses)
            outcome = int(point)
            piece = left * (point - outcome) if left > _NEGLIGIBLE * total else left
            self.masses[outcome] += piece
            left -= piece
        return total

    def choose_policy(self, observation: int, available: np.ndarray | None) -> None:
        epsilon_greedy(self.q[observation], 0.0, available, self.policy)

    def observe(self, step: Step) -> None:
        states = len(self.values)
        note_offer(self.table[step.observation, len(self.policy) * (states + 2) :], step.available)
        first = step.action * (states + 2)
        outcome = states if step.terminated else step.next_observation
        self.table[step.observation, first + outcome] += 1
        self.table[step.observation, first + states + 1] += step.reward
        last = self.table[-1]
        if not self.centres:
            last[SIZE] = max(last[SIZE], abs(step.reward))
            return
        seen = last[LEVEL:]
        last[LOWEST] = min(last[LOWEST], step.reward) if seen[COUNT] else step.reward
        last[HIGHEST] = max(last[HIGHEST], step.reward) if seen[COUNT] else step.reward
        note_reward(seen, step.reward)
        note_length(seen, step)
        last[ZERO] = 0.0 if zero_matters(seen) else seen[MEAN]
        last[SIZE] = max(self.reward_scale, last[HIGHEST] - last[ZERO], last[ZERO] - last[LOWEST])


def posterior_sampling(
    states: int, actions: int, settings: PosteriorSamplingSettings, rng: np.random.Generator
) -> PosteriorSampling:
    if states * states * actions > MAX_MODEL_CELLS:
        raise InputError(
            f"psrl keeps a model of states² × actions numbers, at most {MAX_MODEL_CELLS:,}, and "
            f"this log has {states:,} states. Use q-learning, or fewer states."
        )
    shared = LEVEL + reward_level.WIDTH if settings.standardise else 0
    table = np.zeros((states + 1, max(actions * (states + 3) + 1, shared)))
    table[-1, SIZE] = settings.reward_scale
    return PosteriorSampling(
        table,
        np.empty(actions),
        np.zeros((states, actions, states + 1)),
        np.zeros((states, actions, states + 1), np.int32),
        np.zeros(states + 1),
        np.zeros((states, actions)),
        np.zeros(states),
        rng,
        settings.gamma,
        settings.planning_steps,
        settings.exploration,
        settings.standardise,
        settings.reward_scale,
    )
