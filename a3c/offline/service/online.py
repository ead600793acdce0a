"""The online run that a replay stands for: one learner, one environment, one episode at a time."""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from a3c.envs.spaces import within_bounds
from a3c.errors import A3CError
from a3c.offline.learners.catalogue import Learner
from a3c.offline.learners.greedy import choose
from a3c.offline.logged.interface import Interface, Step


def sample_action(
    learner: Learner,
    interface: Interface,
    observation: Any,
    available: np.ndarray | None,
    rng: np.random.Generator,
) -> Any:
    """As a log holds it: a Box's is neither rounded nor within the bounds."""
    if interface.actions:
        policy = learner.probabilities(observation, available)
        return interface.first_action + choose(policy, rng.random())
    space = interface.action_space
    is_rounded = isinstance(space, spaces.Box) and space.dtype.kind != "f"
    drawn = learner.draw_action(observation, rng, available).reshape(space.shape or ())
    return drawn.astype(np.float32 if is_rounded else space.dtype)


def online_steps(
    learner: Learner,
    interface: Interface,
    env: Env,
    rng: np.random.Generator,
    window: int | None = None,
) -> Iterator[tuple[float, bool]]:
    """Learns without end. Gives each step's reward, and whether it ended an episode."""
    space = env.action_space
    observation, info = env.reset(seed=int(rng.integers(2**31)))
    clock = 0
    learner.begin_episode()
    while True:
        mask = np.asarray(info["action_mask"], bool) if "action_mask" in info else None
        action = sample_action(learner, interface, observation, mask, rng)
        bounded = within_bounds(space, action) if isinstance(space, spaces.Box) else action
        following, given, terminated, truncated, info = env.step(bounded)
        reward, clock = float(given), clock + 1
        if not math.isfinite(reward):
            raise A3CError(f"The environment gave the reward {reward} at step {clock}.")
        ended = bool(terminated or truncated)
        terminal = bool(terminated or (window and (ended or clock % window == 0)))
        learner.observe(
            Step(observation, action, reward, following, terminal, ended and not terminal, mask)
        )
        if ended or terminal:
            learner.begin_episode()
        yield reward, ended
        observation = following
        if ended:
            (observation, info), clock = env.reset(), 0
