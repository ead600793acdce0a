"""Gymnasium's rules, as far as training relies on them. Each slip is refused by name."""

from collections.abc import Callable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium import spaces
from gymnasium.wrappers import NormalizeObservation, NormalizeReward

from a3c import user_code
from a3c.envs.masks import MASK_KEY, MaskSource, flat_mask
from a3c.envs.spaces import leaves, pick, width
from a3c.errors import InputError, suggest


def check_call(name: str, maker: Callable, arguments: Mapping[str, Any], advice: str) -> None:
    """`advice` says how to give an argument that is missing."""
    signature = user_code.signature(maker)
    for key in arguments:
        if not takes(maker, key):
            hint = suggest(key, signature.parameters) if signature.parameters else "Leave it out."
            raise InputError(f"{name} takes no argument '{key}'. {hint}")
    try:
        signature.bind(**arguments)
    except TypeError as error:
        raise InputError(f"{name}: {error}. {advice}") from None


def takes(maker: Callable, argument: str) -> bool:
    parameters = user_code.signature(maker).parameters
    return argument in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def check_made(name: str, environment: gym.Env) -> None:
    for space in ("observation_space", "action_space"):
        if not hasattr(environment, space):
            raise InputError(f"{name}: set self.{space} in __init__, from gymnasium.spaces.")
    while isinstance(environment, gym.Wrapper):
        normalises = isinstance(environment, NormalizeObservation | NormalizeReward)
        if normalises and environment.update_running_mean:  # type: ignore[attr-defined]
            raise InputError(
                f"{name}: leave out {type(environment).__name__}, whose statistics would differ "
                "between copies and be lost with the run. a3c normalises by itself."
            )
        environment = environment.env


def checked_reset(name: str, environment: gym.Env) -> tuple[Any, dict[str, Any]]:
    try:
        user_code.signature(environment.unwrapped.reset).bind(seed=0, options=None)
    except TypeError:
        raise InputError(f"{name}: write reset(self, *, seed=None, options=None).") from None
    result: Any = environment.reset(seed=0)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict | None)):
        raise InputError(f"{name}: reset must return (observation, info).")
    _check_observation(name, environment.observation_space, result[0])
    return result[0], result[1] or {}


def check_step(name: str, environment: gym.Env, result: Any) -> None:
    if not (isinstance(result, tuple) and len(result) == 5):
        raise InputError(
            f"{name}: step must return (observation, reward, terminated, truncated, info)."
        )
    _check_observation(name, environment.observation_space, result[0])
    _, reward, _, _, info = result
    try:
        float(reward.item() if isinstance(reward, np.ndarray) else reward)
    except TypeError, ValueError:
        raise InputError(f"{name}: the reward must be one number, not {reward!r}.") from None
    if info and not isinstance(info, Mapping):
        raise InputError(f"{name}: info must be a dict, not {info!r}.")


def checked_mask(
    name: str, environment: gym.Env, masks: MaskSource, observation: Any, info: dict[str, Any]
) -> np.ndarray:
    if masks != "method":
        given = (observation if masks == "observation" else info or {}).get(MASK_KEY)
    elif callable(method := environment.get_wrapper_attr("action_masks")):
        given = method()
    else:
        raise InputError(f"{name}: action_masks must be a method that returns the mask.")
    mask, entries = flat_mask([0] if given is None else given), width(environment.action_space)
    if len(mask) != entries or not mask.any():
        raise InputError(
            f"{name}: in every state, a mask needs {entries} entries and must allow some action. "
            f"It gave {given!r}."
        )
    return mask


def _check_observation(name: str, space: gym.Space, observation: Any) -> None:
    for path, leaf in leaves(space):
        try:
            value = np.asarray(pick(observation, path))
        except KeyError, IndexError, TypeError, ValueError:
            raise InputError(f"{name}: the observation is not laid out like {space}.") from None
        if value.shape != leaf.shape:
            fault = f"has the shape {value.shape}"
        elif not np.can_cast(value.dtype, np.dtype(leaf.dtype), "same_kind"):
            fault = f"is of type {value.dtype}"
        elif not isinstance(leaf, spaces.Box) and not leaf.contains(value.astype(leaf.dtype)):
            fault = f"is {value}"
        else:
            continue
        raise InputError(f"{name}: an observation {fault}, which does not fit its space, {leaf}.")
