"""What a learner must know of its environment."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from a3c.envs.masks import MASK_KEY, MaskSource
from a3c.envs.space_json import space_from_json, space_to_json
from a3c.envs.spaces import LEAF_SPACES, Path, bounded, choices, is_image, leaves, width
from a3c.errors import InputError
from a3c.settings.network import NetworkSettings
from a3c.settings.travel import Traits

MAX_WIDTH = 100_000
MAX_PIXELS = 50_000_000


@dataclass(frozen=True)
class Problem:
    observation_space: Space
    action_space: Space
    masks: MaskSource | None = None
    atari: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.action_space, LEAF_SPACES):
            raise InputError(
                f"The action space {self.action_space} is not supported. Use Discrete, "
                "MultiDiscrete, MultiBinary or Box, with an ActionWrapper if need be."
            )
        parts = [space for _, space in self.leaves]
        pixels = sum(width(part) for part in parts if is_image(part))
        numbers = sum(width(part) for part in parts if not is_image(part))
        if pixels + numbers == 0:
            raise InputError(f"The observation space {self.observation_space} is empty.")
        for what, size, limit in (
            ("An observation has {} inputs", numbers, MAX_WIDTH),
            ("An observation has {} pixel values", pixels, MAX_PIXELS),
            ("The policy needs {} outputs", width(self.action_space), MAX_WIDTH),
        ):
            if size > limit:
                raise InputError(f"{what.format(f'{size:,}')}, and the limit is {limit:,}.")

    @cached_property
    def leaves(self) -> list[tuple[Path, Space]]:
        """Of the observation."""
        return leaves(self.observation_space)

    @cached_property
    def mask_leaves(self) -> list[int]:
        """The positions of those that, side by side, are the action mask."""
        return [n for n, (path, _) in enumerate(self.leaves) if path[:1] == (MASK_KEY,)]

    def traits(self, environments: int) -> Traits:
        actions, parts = self.action_space, [part for _, part in self.leaves]
        return Traits(
            images=any(map(is_image, parts)),
            continuous=isinstance(actions, spaces.Box),
            bounded=not isinstance(actions, spaces.Box) or bool(bounded(actions).all()),
            one_choice=isinstance(actions, spaces.Discrete),
            atari=self.atari,
            environments=environments,
            observation_bytes=sum(np.empty(part.shape or (), part.dtype).nbytes for part in parts),
        )

    def require_fit(self, network: NetworkSettings) -> None:
        """Refuse a network that cannot be built for these spaces."""
        parts = [space for _, space in self.leaves]
        if network.policy == "tabular":
            if any(isinstance(part, spaces.Box) for part in parts):
                raise InputError("policy=tabular needs discrete observations. Use policy=linear.")
            if math.prod(size for part in parts for size in choices(part)[0].tolist()) > MAX_WIDTH:
                raise InputError(f"A table holds at most {MAX_WIDTH:,} states. Use policy=linear.")
        if network.policy == "linear" and any(map(is_image, parts)):
            raise InputError("Images need convolutions, so not policy=linear. Use policy=neural.")
        if _too_fine(self.action_space):
            raise InputError(
                f"Actions are drawn in float32, which is too coarse for {self.action_space}. Let "
                "the environment take actions from -1 to 1, and scale them itself."
            )
        if not network.min_probability:
            return
        if isinstance(self.action_space, spaces.Box):
            raise InputError("min_probability is for discrete actions, and these are continuous.")
        most = choices(self.action_space)[0].max()
        if network.min_probability * most > 0.999:
            raise InputError(f"With {most} actions, min_probability must be under 1/{most}.")

    def require_same_spaces(self, other: Problem, holder: str) -> None:
        """Refuse to use a network that was made for this problem on the `other`."""
        for role in ("observation_space", "action_space"):
            mine, theirs = getattr(self, role), getattr(other, role)
            if _outline(mine) != _outline(theirs):
                raise InputError(
                    f"{holder} was trained with the {role.replace('_', ' ')} {mine}, but this "
                    f"environment has {theirs}. Use the environment that it was trained on."
                )

    def to_json(self) -> dict[str, Any]:
        return {
            "observation_space": space_to_json(self.observation_space),
            "action_space": space_to_json(self.action_space),
            "masks": self.masks,
            "atari": self.atari,
        }

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            space_from_json(stored["observation_space"]),
            space_from_json(stored["action_space"]),
            stored["masks"],
            stored["atari"],
        )


def _too_fine(space: Space) -> bool:
    """Whether fewer than a thousand float32 values lie between two of its float64 bounds."""
    if not (isinstance(space, spaces.Box) and space.dtype == np.float64):
        return False
    ranged = bounded(space) & (space.low < space.high)
    low, high = space.low[ranged], space.high[ranged]
    return bool((high - low < 1000 * np.spacing(np.float32(np.maximum(-low, high)))).any())


def _outline(space: Space) -> list[Any]:
    """What a network's shape depends on. Bounds and number types may differ."""
    return [
        (path, leaf.shape, isinstance(leaf, spaces.Box) or np.array(choices(leaf)).tolist())
        for path, leaf in leaves(space)
    ]
