"""Action masks: where an environment gives them, and their one flat form."""

from typing import Any, Literal

import gymnasium as gym
import numpy as np
from gymnasium import spaces

from a3c.envs.spaces import choices
from a3c.errors import InputError

MASK_KEY = "action_mask"
# info["action_mask"], env.action_masks() or the observation's key.
MaskSource = Literal["info", "method", "observation"]


def mask_source(environment: gym.Env, info: dict[str, Any]) -> MaskSource | None:
    space = environment.observation_space
    if isinstance(space, spaces.Dict) and MASK_KEY in space.spaces:
        return "observation"
    if environment.has_wrapper_attr("action_masks"):
        return "method"
    return "info" if MASK_KEY in info else None


def flat_mask(mask: Any) -> np.ndarray:
    """One entry an option. Gymnasium writes a MultiDiscrete's mask as one array a component."""
    return as_flags(np.concatenate(mask, axis=None) if np.ndim(mask[0]) else mask)


def as_flags(mask: Any) -> np.ndarray:
    """A copy as booleans. Any other number could mean either, so it is refused."""
    values = np.array(mask)
    if values.dtype == bool:
        return values
    flags = values == 1
    if np.count_nonzero(flags) != np.count_nonzero(values):
        raise InputError(
            "An action mask holds 1 or True for each action that is allowed, and 0 or False for "
            f"the others, but this one holds {values[~flags & (values != 0)][0]}. For a mask "
            "that is added to logits, give `mask == 0`."
        )
    return flags


def first_allowed(space: gym.Space, mask: np.ndarray) -> Any:
    sizes, starts = choices(space)
    action = np.array([part.argmax() for part in np.split(mask, np.cumsum(sizes)[:-1])]) + starts
    return action.astype(space.dtype).reshape(space.shape or ())[()]
