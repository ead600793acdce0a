"""A short trial of one copy of an environment, before any worker starts."""

import math
import sys
import time
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from a3c.envs.conformance import check_call, check_made, check_step, checked_mask, checked_reset
from a3c.envs.generators import borrowed_globals, seed_globals
from a3c.envs.masks import MASK_KEY, MaskSource, first_allowed, mask_source
from a3c.envs.problem import Problem
from a3c.envs.source import EnvironmentSource
from a3c.envs.torch_settings import as_user
from a3c.errors import A3CError, InputError
from a3c.user_code import own_traceback

_TRIAL_STEPS = 16
_TRIAL_SECONDS = 0.1
# What all of a worker's copies together may take, so that updates keep coming.
_STEP_BUDGET_SECONDS = 0.025
_START_BUDGET_SECONDS = 30.0
_USUAL_COPIES = 16
_VECTORISED_COPIES = 64


@dataclass(frozen=True)
class Probe:
    problem: Problem
    # Copies for one worker: the usual number, and as many of those as the measured time allows.
    usual_copies: int
    affordable_copies: int
    step_seconds: float = 0.0  # of one copy; 0 where the copies step as one


def probe(source: EnvironmentSource, action_masks: bool = True) -> Probe:
    try:
        with borrowed_globals(), as_user():
            seed_globals(0)
            return _probe_atari(source) if source.atari else _probe(source, action_masks)
    except A3CError:
        raise
    except (Exception, SystemExit) as error:
        raise A3CError(f"{source.name} failed in a trial run:\n{own_traceback(error)}") from None


def _probe_atari(source: EnvironmentSource) -> Probe:
    with closing(source.make_vector(1)) as game:
        problem = Problem(game.single_observation_space, game.single_action_space, atari=True)
    return Probe(problem, _USUAL_COPIES, _USUAL_COPIES)


def _probe(source: EnvironmentSource, action_masks: bool) -> Probe:
    _check_arguments(source)
    started, modules = time.perf_counter(), len(sys.modules)
    with closing(source.make()) as environment:
        check_made(source.name, environment)
        problem = Problem(environment.observation_space, environment.action_space)
        first = checked_reset(source.name, environment)
        start_seconds, imported = time.perf_counter() - started, len(sys.modules) > modules
        maskable = action_masks and not isinstance(problem.action_space, spaces.Box)
        if maskable:
            problem = replace(problem, masks=mask_source(environment, first[1]))
        step_seconds = _time_a_step(source.name, environment, first, problem.masks, maskable)
    if source.is_vectorised(problem.masks):
        return Probe(problem, _VECTORISED_COPIES, _VECTORISED_COPIES)
    if imported and _USUAL_COPIES * start_seconds > _START_BUDGET_SECONDS:
        # Only the first copy pays for the imports.
        started = time.perf_counter()
        with closing(source.make()) as environment:
            checked_reset(source.name, environment)
            start_seconds = time.perf_counter() - started
    affordable = min(_STEP_BUDGET_SECONDS / step_seconds, _START_BUDGET_SECONDS / start_seconds)
    # A power of two, so that the noise of one timing rarely changes the answer.
    copies = min(_USUAL_COPIES, 2 ** int(math.log2(max(1, affordable))))
    return Probe(problem, _USUAL_COPIES, copies, step_seconds)


def _check_arguments(source: EnvironmentSource) -> None:
    registered = source.maker.kwargs if isinstance(source.maker, EnvSpec) else {}
    arguments = registered | source.arguments
    arguments.pop("max_episode_steps", None)
    check_call(source.name, source.creator, arguments, "Give it with --set env.NAME=VALUE.")
    for wrapper in source.wrappers:
        name = getattr(wrapper.func, "__name__", "A wrapper")
        advice = f"Write {{{name}: {{NAME: VALUE}}}}."
        check_call(name, partial(wrapper.func, None), wrapper.keywords, advice)


def _time_a_step(
    name: str,
    environment: gym.Env,
    first: tuple[Any, Any],
    masks: MaskSource | None,
    maskable: bool,
) -> float:
    observation, info = first
    environment.action_space.seed(0)
    times: list[float] = []
    ended = False
    while not ended and len(times) < _TRIAL_STEPS and sum(times) < _TRIAL_SECONDS:
        if masks:
            mask = checked_mask(name, environment, masks, observation, info)
            action = first_allowed(environment.action_space, mask)
        else:
            action = environment.action_space.sample()
        started = time.perf_counter()
        result = environment.step(action)
        times.append(time.perf_counter() - started)
        check_step(name, environment, result)
        observation, _, terminated, truncated, info = result
        if maskable and not masks and MASK_KEY in (info or {}):
            raise InputError(f"{name}: step gives info['{MASK_KEY}'], so reset must give it too.")
        ended = terminated or truncated
    return max(float(np.median(times)), 1e-9)
