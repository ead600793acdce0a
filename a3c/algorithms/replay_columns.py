"""What a row of the replay buffer holds, and whether this machine has room for them all."""

import math
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from gymnasium import spaces

from a3c.envs.problem import Problem
from a3c.envs.spaces import leaves, width
from a3c.errors import InputError
from a3c.settings.algorithms.experience import ExperienceSettings

Columns = dict[str, tuple[tuple[int, ...], Any]]

# A container's limit, under cgroup versions 2 and 1.
_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")
# A resumed run holds the stored rows and the buffer at once.
_MEMORY_SHARE = 0.4
_TREE_BYTES = 32


def columns_of(problem: Problem, settings: ExperienceSettings) -> Columns:
    """The shape and type of each."""
    actions = problem.action_space
    columns: Columns = {
        f"observation.{position}": (leaf.shape or (), leaf.dtype)
        for position, (_, leaf) in enumerate(leaves(problem.observation_space))
    }
    columns |= {
        "actions": (actions.shape or (), np.float32 if isinstance(actions, spaces.Box) else int),
        "rewards": ((), np.float64),
        **dict.fromkeys(("terminated", "truncated", "valid"), ((), bool)),
    }
    if problem.masks:
        columns["available"] = ((width(actions),), bool)
    if settings.keeps_policies:
        columns["policies"] = ((1, width(actions)), np.float32)
    return columns


def require_room(problem: Problem, settings: ExperienceSettings) -> None:
    row = _TREE_BYTES * bool(settings.priority_exponent) + sum(
        math.prod(shape) * np.dtype(kind).itemsize
        for shape, kind in columns_of(problem, settings).values()
    )
    memory = memory_bytes()
    if settings.replay_size > (fitting := int(_MEMORY_SHARE * memory / row)):
        raise InputError(
            f"A replay buffer of {settings.replay_size:,} rows needs "
            f"{settings.replay_size * row / 1e9:,.1f} GB, and may take {_MEMORY_SHARE:.0%} of this "
            f"machine's memory of {memory / 1e9:.1f} GB. Lower replay_size to {fitting} or less."
        )


def memory_bytes() -> int:
    memory = psutil.virtual_memory().total
    for file in _LIMITS:
        with suppress(OSError, ValueError):
            memory = min(memory, int(Path(file).read_text()))
    return memory
