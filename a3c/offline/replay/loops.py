"""The replay loops. Each is written once, and runs compiled or as Python (see `jit`).

They drive an agent (see `compiled_agents` and `python_agents`), and tell it where it is by a state
number and a place: the row whose observation it sees or, as ~row, the row whose next observation
it sees.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from a3c.offline.jit import jitable, prefetch
from a3c.offline.learners.greedy import choose
from a3c.offline.logged.queues import Queues
from a3c.offline.logged.rows import GOES_ON, TERMINATED, Rows
from a3c.offline.planning.bounds import ROUNDING

QUEUE, PSRS, MODEL = range(3)
# How a replay ended, if not on the empty queue of that number.
ENOUGH_EPISODES, LOG_RAN_OUT, BOUND_BROKEN = -1, -2, -3
# Rows are shuffled this many at a time, just ahead of their use: a replay that stops early then
# pays only for what it used, and the rows arrive from memory side by side.
BATCH = 32


class Run(NamedTuple):
    returns: np.ndarray  # filled with each accepted episode's; its length limits the replay
    horizon: int
    discount: float
    # Above 1, a queue that runs out is shuffled and used again. Halves and the model need that.
    passes: int


class Cursors(NamedTuple):
    """For each queue: the next row, the end of its shuffled part, and its finished passes."""

    order: np.ndarray
    edges: np.ndarray
    heads: np.ndarray
    shuffled: np.ndarray
    passes: np.ndarray


@jitable
def refill(cursors: Cursors, queue: int, columns: Any, run: Run, rng: Any) -> bool:
    """Shuffles the queue's next rows into place, by Fisher and Yates. False if it has run out."""
    order, head, end = cursors.order, cursors.heads[queue], cursors.edges[queue + 1]
    if head == end:
        cursors.passes[queue] += 1
        head = cursors.edges[queue]
        if head == end or cursors.passes[queue] >= run.passes:
            return False
        cursors.heads[queue] = head
    last = min(head + BATCH, end)
    for position in range(head, last):
        other = position + int(rng.random() * (end - position))
        order[position], order[other] = order[other], order[position]
    prefetch(columns, order, head, last)
    cursors.shuffled[queue] = last
    return True


class Sampler(NamedTuple):
    """How the queue loop picks a row."""

    method: int
    floor: np.ndarray  # [states, actions] of μ
    # log μ of each row's action; empty where `floor` is μ itself.
    log_probabilities: np.ndarray
    mean_reward: float  # of the log, for the model


def replay_queues(
    agent: Any, rows: Rows, queues: Queues, sampler: Sampler, cursors: Cursors, run: Run, rng: Any
) -> tuple[int, int, int]:
    """Queue, PSRS and the fitted model. Gives the episodes, the rows used, and the ending."""
    method, floor, log_probabilities, mean_reward = sampler
    order, edges, heads, shuffled, _ = cursors
    _, states, actions, rewards, next_states, endings = rows
    horizon, discount = run.horizon, run.discount
    by_step, next_keys = queues.by_step, queues.next_keys
    columns, start_columns = (actions, rewards, next_states, endings), (states,)
    start_queue, used, by_row = len(heads) - 1, 0, len(log_probabilities) > 0

    for episode in range(len(run.returns)):
        if heads[start_queue] == shuffled[start_queue] and not refill(
            cursors, start_queue, start_columns, run, rng
        ):
            return episode, used, start_queue
        place = order[heads[start_queue]]
        heads[start_queue] += 1
        state, key = states[place], queues.keys[place]
        total, weight = 0.0, 1.0
        agent.begin_episode()
        for clock in range(1, horizon + 1):
            agent.decide(state, place)
            policy = agent.policy
            queue, bound, action = key, 0.0, 0
            if method == PSRS:
                for action in range(len(policy)):
                    if policy[action] > bound * floor[state, action]:
                        bound = policy[action] / floor[state, action]
            else:
                action = choose(policy, rng.random())
                queue = key * len(policy) + action
            if method == MODEL:
                size = edges[queue + 1] - edges[queue]
                if size == 0:
                    # The model knows nothing of this action: it is average, and changes nothing.
                    is_last = clock == horizon
                    agent.learn(state, action, mean_reward, state, False, is_last, place, place)
                    total += weight * mean_reward
                    weight *= discount
                    continue
                row = order[edges[queue] + int(rng.random() * size)]
            else:
                while True:
                    if heads[queue] == shuffled[queue] and not refill(
                        cursors, queue, columns, run, rng
                    ):
                        return episode, used, queue
                    row = order[heads[queue]]
                    heads[queue] += 1
                    used += 1
                    if method == QUEUE:
                        break
                    action = actions[row]
                    usual = math.exp(log_probabilities[row]) if by_row else floor[state, action]
                    if rng.random() * bound * usual < policy[action]:
                        break
            reward, next_state, ending = rewards[row], next_states[row], endings[row]
            terminated = ending == TERMINATED
            # A logged time limit belongs to the logged episode, unless the queue is of that step.
            truncated = not terminated and (clock == horizon or (by_step and ending != GOES_ON))
            agent.learn(state, action, reward, next_state, terminated, truncated, place, ~row)
            total += weight * reward
            if terminated or truncated:
                break
            weight *= discount
            state, key, place = next_state, next_keys[row] if by_step else next_state, ~row
        run.returns[episode] = total
    return len(run.returns), used, ENOUGH_EPISODES


@jitable
def show(agent: Any, rows: Rows, row: int, is_last: bool) -> None:
    terminated = rows.endings[row] == TERMINATED
    state, action, next_state = rows.states[row], rows.actions[row], rows.next_states[row]
    truncated = is_last and not terminated
    agent.learn(state, action, rows.rewards[row], next_state, terminated, truncated, row, ~row)


def replay_episodes(
    agent: Any, rows: Rows, log_probabilities: np.ndarray, cursors: Cursors, run: Run, rng: Any
) -> tuple[int, int, int, float]:
    """PERS. Gives the episodes, the rows used, the ending, and log M (or the log w above it)."""
    order, _, heads, shuffled, _ = cursors
    starts, states, actions, rewards, _, _ = rows
    horizon, learns_within, used, log_bound = run.horizon, agent.learns_within, 0, 0.0
    columns = (starts,)

    for episode in range(len(run.returns)):
        # A policy drawn for this episode is kept however many logged ones are rejected.
        agent.begin_episode()
        log_bound = agent.find_bound()
        while True:
            if heads[0] == shuffled[0] and not refill(cursors, 0, columns, run, rng):
                return episode, used, LOG_RAN_OUT, log_bound
            logged = order[heads[0]]
            heads[0] += 1
            first = shown = starts[logged]
            last = min(starts[logged + 1], first + horizon)
            used += last - first
            log_ratio = 0.0
            for row in range(first, last):
                # A step is shown only once the next one's probability depends on it.
                if learns_within and row > first:
                    if shown == first:
                        agent.remember(states, first, last)
                    show(agent, rows, shown, False)
                    shown += 1
                own = agent.log_probability(states[row], actions[row], row)
                log_ratio += own - log_probabilities[row]
                if own == -math.inf:
                    break
            if log_ratio > log_bound + ROUNDING * (last - first):
                return episode, used, BOUND_BROKEN, log_ratio
            if rng.random() < math.exp(log_ratio - log_bound):
                break
            if shown > first:
                agent.roll_back(states, first, last)
        total, weight = 0.0, 1.0
        for row in range(first, last):
            if row >= shown:
                show(agent, rows, row, row == last - 1)
            total += weight * rewards[row]
            weight *= run.discount
        run.returns[episode] = total
    return len(run.returns), used, ENOUGH_EPISODES, log_bound
