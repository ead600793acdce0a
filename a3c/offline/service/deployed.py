"""A candidate in service: the learner that was replayed, behind the log's own labels."""

import math
import os
from collections import deque
from collections.abc import Mapping
from typing import Any, SupportsFloat

import numpy as np
from gymnasium import Space, spaces

from a3c.envs.masks import MASK_KEY, flat_mask
from a3c.errors import InputError
from a3c.offline.learners.candidates import Candidate
from a3c.offline.learners.catalogue import bare_part, build_learner
from a3c.offline.learners.conduct import Conducted
from a3c.offline.logged.interface import Step
from a3c.offline.service.deployment import Deployment, file_values
from a3c.offline.service.draws import Draws
from a3c.offline.service.labels import encode_action, encode_available, encode_observation
from a3c.offline.service.online import sample_action
from a3c.offline.service.saved_state import dump_state, is_saved_state
from a3c.storage import Location


class DeployedLearner:
    """Show it each episode's steps in order, one episode after another."""

    def __init__(self, candidate: Candidate, deployment: Deployment, seed: int | None) -> None:
        self._candidate, self._deployment = candidate, deployment
        self._interface, self._rng = deployment.interface, np.random.default_rng(seed)
        self.learner = build_learner(candidate, self._interface, self._rng)
        self.learner.begin_episode()
        self._clock, self._awaits_step = 0, False
        self._outcome = "cost" if deployment.costs else "reward"
        self._fields = [self._outcome if key == "reward" else key for key in Step._fields]
        seen, acts = self._interface.observation_space, self._interface.action_space
        self._draws = Draws(seen, acts) if isinstance(acts, spaces.Box) else None

    @property
    def actions(self) -> list[Any]:
        """The log's actions, in the order of `probabilities`."""
        first, count = self._interface.first_action, self._interface.actions
        return list(self._interface.action_labels or range(first, first + count))

    def probabilities(self, observation: Any = None, available: Any = None) -> Any:
        """A dict by label if the log's actions have labels, and otherwise an array."""
        interface = self._interface
        if not interface.actions:
            raise InputError("These actions are not one discrete choice. Use act(observation).")
        policy = self.learner.probabilities(*self._situation(observation, available))
        labels = interface.action_labels
        return dict(zip(labels, policy, strict=True)) if labels else np.array(policy)

    def act(self, observation: Any = None, available: Any = None) -> Any:
        """An action drawn from the policy."""
        interface = self._interface
        seen, mask = self._situation(observation, available)
        if self._awaits_step and self._deployment.horizon == 1:
            # Another episode, though the last one's reward has yet to come. It gets its own draw.
            self.learner.begin_episode()
        self._awaits_step = True
        action = sample_action(self.learner, interface, seen, mask, self._rng)
        if self._draws:
            return self._draws.allowed(seen, action)
        return self.actions[action - interface.first_action] if interface.actions else action

    def observe(self, step: Any = None, **fields: Any) -> None:
        """Takes an object, a mapping or keywords with the fields of a `Step`.

        If the log held costs, `cost` takes the place of `reward`.
        """
        if isinstance(step, Mapping):
            fields = {**step, **fields}
        elif step is not None:
            fields = {
                key: getattr(step, key) for key in self._fields if hasattr(step, key)
            } | fields
        shown = self._encoded(fields)
        if self._draws:
            shown = shown._replace(action=self._draws.behind(shown.observation, shown.action))
        self._learn(shown)

    def _situation(self, observation: Any, available: Any) -> tuple[Any, np.ndarray | None]:
        interface, space = self._interface, self._interface.observation_space
        if available is None and not self._draws and isinstance(space, spaces.Dict):
            available = flat_mask(observation[MASK_KEY]) if MASK_KEY in space.spaces else None
        return encode_observation(observation, interface), encode_available(available, interface)

    def _encoded(self, fields: Mapping[str, Any]) -> Step:
        interface, window = self._interface, self._deployment.window
        for key in fields.keys() - self._fields:
            raise InputError(f"A step has no '{key}'. Its fields are {', '.join(self._fields)}.")
        reward: Any = fields.get(self._outcome)
        is_number = isinstance(reward, SupportsFloat) and np.size(reward) == 1  # type: ignore[arg-type]
        if fields.get("action") is None or not (is_number and math.isfinite(reward)):
            raise InputError(
                f"A step needs an action, and a {self._outcome} that is a finite number."
            )
        truncated = bool(fields.get("truncated"))
        terminated = bool(fields.get("terminated", self._deployment.horizon == 1 and not truncated))
        if window and (truncated or self._clock + 1 == window):
            terminated, truncated = True, False
        here, there = fields.get("observation"), fields.get("next_observation")
        if there is None and not (terminated or truncated):
            raise InputError("A step needs next_observation, unless it is terminated or truncated.")
        seen, mask = self._situation(here, fields.get("available"))
        return Step(
            seen,
            encode_action(fields["action"], interface),
            -float(reward) if self._deployment.costs else float(reward),
            encode_observation(here if there is None else there, interface),
            terminated,
            truncated,
            mask,
        )

    def _learn(self, step: Step) -> None:
        self.learner.observe(step)
        self._clock, self._awaits_step = self._clock + 1, False
        if step.terminated or step.truncated:
            self._clock = 0
            self.learner.begin_episode()

    def save(self, file: str | os.PathLike[str] | Location) -> None:
        """Writes one file that `load_learner` reads. It replaces only an earlier save."""
        place = Location.of(file)
        if not place.is_empty() and not (place.as_file() and is_saved_state(place.read())):
            raise InputError(f"{place} exists and is not a saved learner. Choose another name.")
        held = self.learner if isinstance(self.learner, Conducted) else None
        state = {
            "settings": file_values(self._candidate, self._deployment),
            "learner": _state_of(bare_part(self.learner)),
            "waiting": (held.waiting, held.waiting_episodes) if held else None,
            "reference": held.follower.learner.state() if held and held.follower else None,
            "draws": list(self._draws.awaited) if self._draws else [],
            "clock": self._clock,
            "rng": self._rng.bit_generator.state,
        }
        place.write(dump_state(state))

    def restore(self, state: Mapping[str, Any]) -> None:
        _set_state(bare_part(self.learner), state["learner"])
        if isinstance(self.learner, Conducted):
            steps, self.learner.waiting_episodes = state["waiting"]
            self.learner.waiting = [Step(*step) for step in steps]
            if self.learner.follower and state.get("reference"):
                self.learner.follower.learner.load_state(state["reference"])
        if self._draws:
            self._draws.awaited.extend(state.get("draws", ()))
        self._clock, self._rng.bit_generator.state = state["clock"], state["rng"]


def _state_of(learner: Any) -> Any:
    if hasattr(learner, "load_state"):
        return learner.state()
    rebuilt = np.random.Generator | Space
    return {key: value for key, value in vars(learner).items() if not isinstance(value, rebuilt)}


def _set_state(learner: Any, state: Any) -> None:
    if hasattr(learner, "load_state"):
        learner.load_state(state)
        return
    for key, value in state.items():
        fresh = getattr(learner, key, None)
        # Filling these keeps a defaultdict's factory and a deque's length.
        if isinstance(fresh, dict) and isinstance(value, dict):
            fresh.clear()
            fresh.update(value)
        elif isinstance(fresh, deque) and isinstance(value, deque):
            fresh.clear()
            fresh.extend(value)
        else:
            setattr(learner, key, value)
