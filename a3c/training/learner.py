"""A training algorithm fed one step at a time, as a replay or a deployed service feeds it.

It is a run with one environment in one process: the same algorithm, buffer and store.
"""

import copy
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from a3c.algorithms import make_algorithm
from a3c.envs.problem import Problem
from a3c.envs.spaces import assemble, leaves, pick
from a3c.envs.vector import Outcome
from a3c.errors import InputError
from a3c.networks.inputs import Inputs
from a3c.networks.replica import Replica, one_thread
from a3c.networks.weights import Weights, require_same_layout
from a3c.settings.algorithms import with_defaults
from a3c.settings.run import RunSettings
from a3c.storage import Location
from a3c.training.buffer import RolloutBuffer
from a3c.training.checkpoint import Checkpoint, decode, encode
from a3c.training.policy import single_inputs
from a3c.training.run_folder import RunFolder
from a3c.training.store import ParameterStore, Push

# Policies are remembered for this many discrete observations, until the next update.
_REMEMBERED = 10_000


class AlgorithmLearner:
    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        rng: np.random.Generator,
        algorithm: str = "a3c",
        **settings: Any,
    ) -> None:
        self.observation_space, self.action_space = observation_space, action_space
        masks = None if isinstance(action_space, spaces.Box) else "info"
        self._problem = Problem(observation_space, action_space, masks)  # type: ignore[arg-type]
        self._settings = with_defaults(algorithm, settings, self._problem.traits(environments=1))
        self._problem.require_room_for(self._settings.min_probability)
        self._length = self._settings.travel.rollout
        self._learning = True
        self.updates = (
            "episode" if self._length == "episode" and not self._settings.lstm else "step"
        )
        self._replica = Replica(self._problem, self._settings, int(rng.integers(2**63)))
        self._algorithm = make_algorithm(algorithm, self._replica, self._settings)
        self._store = ParameterStore(RunSettings(), self._settings)  # type: ignore[call-arg]
        self._known: dict[Any, np.ndarray] = {}
        self._take(self._store.join(self._replica.layout, self._replica.weights()))
        self._buffer = RolloutBuffer(self._problem, copies=1)
        # Steps since the last update. They cost nothing until it is due, so a rollback wastes none.
        self._pending: list[Any] = []
        self._memory = self._memory_before = self._replica.network.empty_memory(1)
        self._saved: Checkpoint | None = None

    @classmethod
    def from_run(
        cls,
        run: str | Location,
        rng: np.random.Generator,
        learning: bool,
        trust_code: bool = False,
        **settings: Any,
    ) -> Self:
        """The run's best policy: held fixed, or learning on with its optimiser and normalisers."""
        folder = RunFolder.open(run)
        stored = folder.settings.algorithm
        folder.require_trust([stored.encoder] if stored.encoder else [], trust_code)
        problem = folder.problem
        learner = cls(
            problem.observation_space,
            problem.action_space,
            rng,
            folder.settings.run.algo,
            **(stored.model_dump() | settings),
        )
        learner._start_from(folder.checkpoint("best"), str(folder.location))
        learner._learning = learning
        if not learning and not stored.lstm:
            learner.updates = "episode"
        return learner

    def probabilities(self, observation: Any, available: Any = None) -> np.ndarray:
        if not isinstance(self.action_space, spaces.Discrete):
            raise InputError(f"Actions in {self.action_space} have no list of probabilities.")
        return self._described(observation, available)[0]

    def gaussian(self, observation: Any) -> tuple[np.ndarray, np.ndarray]:
        means, deviations = np.split(self._described(observation, None)[0], 2)
        return means, deviations

    def log_density(self, observation: Any, action: Any) -> float:
        described = self._described(observation, None)
        distribution = self._replica.network.distribution
        return float(distribution.log_likelihood(described, np.asarray(action)[None])[0])

    def begin_episode(self) -> None:
        if self._settings.lstm:
            self._memory = self._replica.network.empty_memory(1)

    def observe(self, step: Any) -> None:
        ended = step.terminated or step.truncated
        if self._settings.lstm:
            network = self._replica.network
            _, memory = network.policy(self._inputs(step.observation), self._memory)
            self._memory = network.empty_memory(1) if ended else memory
        if not self._learning:
            return
        self._pending.append(_Kept(step))
        if len(self._pending) == self._length or (ended and self._length == "episode"):
            self._update()

    def snapshot(self) -> Any:
        self._saved = self._saved or self._store.checkpoint()
        carried = dict(self._algorithm.carried)
        return self._saved, carried, list(self._pending), self._memory, self._memory_before

    def restore(self, state: Any) -> None:
        saved, carried, pending, self._memory, self._memory_before = state
        self._algorithm.carried, self._pending = dict(carried), list(pending)
        if saved is not self._saved:
            self._start_from(saved, "The snapshot")

    def state(self) -> dict[str, np.ndarray]:
        """Everything that was learned, and the steps that wait for the next update."""
        checkpoint = self._store.checkpoint()
        assert checkpoint is not None
        state = {
            "checkpoint": np.frombuffer(encode(checkpoint), np.uint8),
            "memory": np.stack([self._memory.numpy(), self._memory_before.numpy()]),
            **{f"carried/{name}": values for name, values in self._algorithm.carried.items()},
        }
        for number, step in enumerate(self._pending):
            state |= {
                f"pending/{number}/{name}": values
                for name, values in step.arrays(self._problem).items()
            }
        return state

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        self._start_from(
            decode(state["checkpoint"].tobytes(), "of the learner"), "The saved learner"
        )
        self._memory, self._memory_before = self._replica.network.tensors(
            list(state["memory"].copy())
        )
        self._algorithm.carried = _under(state, "carried/")
        self._pending = []
        while arrays := _under(state, f"pending/{len(self._pending)}/"):
            self._pending.append(_Kept.from_arrays(arrays, self._problem))

    def _described(self, observation: Any, available: Any) -> np.ndarray:
        key = None
        if isinstance(self.observation_space, spaces.Discrete) and not self._settings.lstm:
            key = (
                int(observation),
                None if available is None else np.asarray(available, bool).tobytes(),
            )
            if key in self._known:
                return self._known[key]
        network = self._replica.network
        policy, _ = network.policy(self._inputs(observation, available), self._memory)
        described = network.distribution.describe(policy)
        described.flags.writeable = False
        if key is not None and len(self._known) < _REMEMBERED:
            self._known[key] = described
        return described

    def _inputs(self, observation: Any, available: Any = None) -> Inputs:
        return single_inputs(self._problem, observation, available)

    def _update(self) -> None:
        buffer, steps, self._pending = self._buffer, self._pending, []
        buffer.restart()
        first = False
        for step in steps:
            if first:
                # The row in which a vector environment would reset.
                buffer.add(step.action, Outcome(0.0, False, False, None), valid=False)  # type: ignore[arg-type]
            buffer.see(_parts(self._problem, step.observation), step.available, first)
            buffer.add(
                step.action, Outcome(step.reward, step.terminated, step.truncated, None), True
            )
            buffer.see(_parts(self._problem, step.next_observation), None, first=False)
            first = step.terminated or step.truncated
        with one_thread():
            update = self._algorithm.update(buffer.rollout(self._memory_before))
        self._memory_before = self._memory
        self._take(self._store.push(Push(update, self._replica.version, len(steps), [], [], {})))
        # Nobody reads the store's metrics here, and they must not pile up.
        if self._replica.version % 1000 == 0:
            self._store.report()

    def _start_from(self, checkpoint: Checkpoint, holder: str) -> None:
        require_same_layout(checkpoint.layout, self._replica.layout, holder)
        self._store = ParameterStore(RunSettings(), self._settings, checkpoint)  # type: ignore[call-arg]
        self._take(checkpoint.weights)
        self._saved = checkpoint

    def _take(self, weights: Weights | None) -> None:
        assert weights is not None
        self._replica.load(weights)
        self._known, self._saved = {}, None


class _Kept:
    """A step, copied, because its caller may use the same object for the next one."""

    def __init__(self, step: Any) -> None:
        successor = step.observation if step.next_observation is None else step.next_observation
        self.observation, self.next_observation, self.action, self.available = (
            value if isinstance(value, int | np.generic | None) else copy.deepcopy(value)
            for value in (
                step.observation,
                successor,
                step.action,
                getattr(step, "available", None),
            )
        )
        self.reward, self.terminated, self.truncated = step.reward, step.terminated, step.truncated

    def arrays(self, problem: Problem) -> dict[str, np.ndarray]:
        arrays = {
            name: np.asarray(value)
            for name, value in vars(self).items()
            if value is not None and "observation" not in name
        }
        for name in ("observation", "next_observation"):
            arrays |= {
                f"{name}/{n}": np.asarray(part)
                for n, part in enumerate(_parts(problem, getattr(self, name)))
            }
        return arrays

    @classmethod
    def from_arrays(cls, arrays: dict[str, np.ndarray], problem: Problem) -> Self:
        values = {name: array[()] for name, array in arrays.items()}
        for name in ("observation", "next_observation"):
            parts = _under(arrays, f"{name}/")
            values[name] = assemble(
                problem.observation_space, (parts[str(n)] for n in range(len(parts)))
            )
        return cls(SimpleNamespace(**values))


def _parts(problem: Problem, observation: Any) -> list[Any]:
    return [pick(observation, path) for path, _ in leaves(problem.observation_space)]


def _under(arrays: dict[str, np.ndarray], prefix: str) -> dict[str, np.ndarray]:
    return {
        name.removeprefix(prefix): values
        for name, values in arrays.items()
        if name.startswith(prefix)
    }
