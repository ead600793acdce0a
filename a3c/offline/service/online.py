"""The online run that a replay stands for: one learner, one environment, one episode at a time."""

import math
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from gymnasium import Env, spaces

from a3c.envs.conformance import checked_mask
from a3c.envs.masks import MASK_KEY, mask_source
from a3c.envs.spaces import within_bounds
from a3c.errors import A3CError
from a3c.offline.learners.catalogue import Learner
from a3c.offline.learners.conduct import kept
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
    action_masks: bool = True,
    as_user: Callable[[], AbstractContextManager[None]] = nullcontext,
) -> Iterator[tuple[float, bool]]:
    """Learns without end. Gives each step's reward, and whether it ended an episode."""
    space, name = env.action_space, env.spec.id if env.spec else type(env.unwrapped).__name__
    obeys, source = action_masks and not isinstance(space, spaces.Box), mask_source(env, {})
    with as_user():
        observation, info = env.reset(seed=int(rng.integers(2**31)))
    clock = 0
    learner.begin_episode()
    while True:
        observation, mask = kept(observation), None
        if obeys and (source or (info and info.get(MASK_KEY) is not None)):
            with as_user():
                mask = checked_mask(name, env, source or "info", observation, info)
        action = sample_action(learner, interface, observation, mask, rng)
        bounded = within_bounds(space, action) if isinstance(space, spaces.Box) else action
        with as_user():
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
            with as_user():
                (observation, info), clock = env.reset(), 0
