"""A trained policy, acting on one observation at a time, with no Ray and no environment."""

from typing import Any

import numpy as np
from gymnasium import spaces

from a3c import user_code
from a3c.envs.masks import MASK_KEY, flat_mask
from a3c.envs.problem import Problem
from a3c.envs.spaces import pick, width, within_bounds
from a3c.envs.torch_settings import standard_torch
from a3c.errors import InputError
from a3c.networks.inputs import Inputs
from a3c.networks.replica import Replica
from a3c.networks.weights import require_same_layout
from a3c.training.run_folder import RunFolder, Which


class Policy:
    def __init__(self, replica: Replica, seed: int | None = None) -> None:
        self._network = replica.network
        self._problem = replica.network.problem
        self.observation_space = self._problem.observation_space
        self.action_space = self._problem.action_space
        self._rng = np.random.default_rng(seed)
        self.reset()

    def reset(self) -> None:
        """Forget the episode so far. A recurrent policy needs this as each episode begins."""
        self._memory = self._network.empty_memory(1)

    def act(self, observation: Any, *, greedy: bool = False, mask: Any = None) -> Any:
        """An action for the environment: drawn as in training, or the likeliest if `greedy`."""
        if mask is None and self._problem.masks in ("info", "method"):
            given_by = (
                "env.action_masks()" if self._problem.masks == "method" else f"info['{MASK_KEY}']"
            )
            raise InputError(f"This policy learned with action masks. Pass mask={given_by}.")
        inputs = single_inputs(self._problem, observation, mask)
        # Threads that wait for a busy core make one image take a hundred times as long.
        with standard_torch():
            policy, self._memory = self._network.policy(inputs, self._memory)
        distribution = self._network.distribution
        actions = distribution.mode(policy) if greedy else distribution.sample(policy, self._rng)
        action = within_bounds(self.action_space, actions)[0]
        return int(action) if isinstance(self.action_space, spaces.Discrete) else action


def trained_replica(run: RunFolder, which: Which, trust_code: bool, **modules: Any) -> Replica:
    """`modules` stand in for the run's `encoder` and `policy`."""
    settings = run.settings.algorithm
    code = {getattr(settings, key): module for key, module in modules.items() if module}
    run.require_trust([name for name in settings.code if name not in code], trust_code)
    checkpoint = run.checkpoint(which)
    code = user_code.gather(settings.code, code)
    with standard_torch():
        replica = Replica(run.problem, settings, run.settings.run.seed or 0, code=code)
    require_same_layout(checkpoint.layout, replica.layout, str(run.location))
    replica.load(checkpoint.weights)
    return replica


def single_inputs(problem: Problem, observation: Any, mask: Any, first: bool = False) -> Inputs:
    """One observation from a caller, checked, as a batch of one."""
    try:
        parts = [
            _checked(leaf, np.asarray(pick(observation, path))) for path, leaf in problem.leaves
        ]
    except (KeyError, IndexError, TypeError, ValueError) as error:
        raise InputError(
            f"The observation is not one of {problem.observation_space}: {error}."
        ) from None
    if mask is None and problem.masks == "observation":
        mask = observation[MASK_KEY]
    available = None if mask is None else flat_mask(mask)[None]
    if available is not None and not (
        available.size == width(problem.action_space) and available.any()
    ):
        raise InputError(
            f"A mask needs {width(problem.action_space)} entries, and must allow some action."
        )
    return Inputs(parts, available, np.array([first]))


def _checked(space: spaces.Space, value: np.ndarray) -> np.ndarray:
    if value.shape != space.shape:
        raise ValueError(f"its shape is {value.shape}, not {space.shape}")
    if value.dtype.kind not in "biu" and not np.isfinite(value).all():
        raise ValueError("it holds NaN or infinity")
    typed = value.astype(space.dtype, order="C")
    if typed.dtype.kind != "f" and typed.dtype != value.dtype and (typed != value).any():
        raise ValueError(f"it holds values that are not {space.dtype}")
    if isinstance(space, spaces.Discrete):
        inside = 0 <= typed.item() - space.start < space.n
    else:
        inside = isinstance(space, spaces.Box) or space.contains(typed)
    if not inside:
        raise ValueError(f"{value} is out of range")
    return typed[None]
