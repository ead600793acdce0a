"""A training algorithm fed one step at a time, as a replay or a deployed service feeds it.

It is a run with one environment in one process: the same algorithm, buffer and store.
"""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from gymnasium import Space, spaces

from a3c import user_code
from a3c.algorithms import make_algorithm
from a3c.algorithms.rollout import Rollout
from a3c.envs.problem import Problem
from a3c.envs.spaces import LEAF_SPACES
from a3c.envs.torch_settings import standard_torch
from a3c.envs.vector import Outcome
from a3c.errors import InputError
from a3c.networks.inputs import Inputs
from a3c.networks.replica import Replica
from a3c.networks.weights import Weights, require_same_layout
from a3c.settings.algorithms import settings_class, with_defaults
from a3c.settings.run import RunSettings
from a3c.storage import Location
from a3c.training.buffer import RolloutBuffer
from a3c.training.central import CentralLearner, carried_by, restore_carried
from a3c.training.checkpoint import Checkpoint, decode, encode, under, with_prefix
from a3c.training.collector import Actor
from a3c.training.kept_step import KeptStep, parts_of
from a3c.training.policy import single_inputs
from a3c.training.push import Packer, Push
from a3c.training.run_folder import RunFolder
from a3c.training.store import ParameterStore
from a3c.training.uniform import UniformActor

# Policies are remembered for this many discrete observations, until the next update.
_REMEMBERED = 10_000
# One pass through the network for this many costs little more than for one.
_FEW_STATES = 128
_RUNNING_RETURN = "running_return"
_VISITS = "novelty.visits"


class AlgorithmLearner:
    def __init__(
        self,
        observation_space: Space,
        action_space: Space,
        rng: np.random.Generator,
        algorithm: str = "a3c",
        code: user_code.Code | None = None,
        learning: bool = True,
        **settings: Any,
    ) -> None:
        masks = None if isinstance(action_space, spaces.Box) else "info"
        self.problem = Problem(observation_space, action_space, masks)  # type: ignore[arg-type]
        code, model = code or {}, settings_class(algorithm)
        if learning and model.not_replayable:
            raise InputError(f"{algorithm} {model.not_replayable}.")
        traits = self.problem.traits(environments=1)
        self._settings = (
            with_defaults(algorithm, settings, traits, code) if learning else model.parse(settings)
        )
        self.problem.require_fit(self._settings)
        self._learning, self._length = learning, self._settings.rollout
        steady = (self._length == "episode" or not learning) and not self._settings.lstm
        self.updates = "episode" if steady else "step"
        self.takes_batches = not self._settings.lstm and isinstance(observation_space, LEAF_SPACES)
        # A step that `update_every` holds back moves the memory at once, and is observed later.
        self.remember = self._move_memory if self._settings.lstm else None

        with standard_torch():
            replica = Replica(self.problem, self._settings, int(rng.integers(2**63)), code=code)
            own = (
                make_algorithm(algorithm, replica, self._settings, rng, code) if learning else None
            )
        central = own is not None and self._settings.travel.payload == "experience"
        self._replica = replica
        # What users meet while Off-PAC learns is its behaviour, and not the policy that it learns.
        uniform = learning and self._settings.travel.actor == "uniform"
        self._actor: Actor = UniformActor(self.problem) if uniform else replica.network
        self._packer = Packer(replica, self._settings, None if central else own)
        learner = CentralLearner(replica, own) if own and central else None
        self._store = ParameterStore(RunSettings(), self._settings, learner=learner)  # type: ignore[call-arg]
        self._known: dict[Any, np.ndarray] = {}
        self._take(self._store.join(replica.layout, replica.weights()))
        self._buffer = RolloutBuffer(self.problem, copies=1)
        # Steps since the last update. They cost nothing until it is due, so a rollback wastes none.
        self._pending: list[KeptStep] = []
        self._memory = self._memory_before = replica.network.empty_memory(1)
        self._saved: Checkpoint | None = None
        self._pushes = 0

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
        stored, problem = folder.settings, folder.problem
        folder.require_trust(
            stored.learning_code if learning else stored.algorithm.code, trust_code
        )
        best = replace(folder.checkpoint("best"), replay=None)
        values = stored.algorithm.model_dump() | stored.algorithm.for_replay()
        if values["decay_steps"] == "budget":
            # A replay has no budget, so the schedule goes on as it was in the run.
            values["decay_steps"] = stored.run.steps or max(1, best.tally.steps)
        if values["optimiser"] == "soap" and "normalise_advantages" in values:
            # One episode may be too short to standardise over.
            values["normalise_advantages"] = False
        learner = cls(
            problem.observation_space,
            problem.action_space,
            rng,
            stored.run.algo,
            learning=learning,
            **values | settings,
        )
        learner._start_from(best, str(folder.location))
        return learner

    def probabilities(self, observation: Any, available: Any = None) -> np.ndarray:
        if not isinstance(self.problem.action_space, spaces.Discrete):
            raise InputError(
                f"Actions in {self.problem.action_space} have no list of probabilities."
            )
        return self._described(observation, available)[0]

    def gaussian(self, observation: Any) -> tuple[np.ndarray, np.ndarray]:
        return self.as_gaussian(self._described(observation, None)[0])

    def as_gaussian(self, described: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The means and deviations, of one row or of a batch."""
        if self._settings.head == "squashed":
            raise InputError(
                "max_ratio holds a Gaussian near another, and SAC's policy is squashed by tanh. "
                "State a bound with --bound NUMBER instead, or use moppo."
            )
        means, deviations = np.split(described, 2, axis=-1)
        return means, deviations

    def draw_action(
        self, observation: Any, rng: np.random.Generator, available: Any = None
    ) -> np.ndarray:
        policy, _ = self._actor.policy(self._inputs(observation, available), self._memory)
        return self._actor.distribution.sample(policy, rng)[0]

    def log_density(self, observation: Any, action: Any, available: Any = None) -> float:
        described = self._described(observation, available)
        distribution = self._actor.distribution
        return float(distribution.log_likelihood(described, np.asarray(action)[None])[0])

    def describe_batch(self, observations: np.ndarray, available: np.ndarray | None) -> np.ndarray:
        """Each row's probabilities, or means and deviations. Only if it `takes_batches`."""
        rows = observations.astype(self.problem.observation_space.dtype)
        masks = None if available is None else available.copy()
        inputs = Inputs([rows], masks, np.zeros(len(rows), bool))
        with standard_torch():
            return self._actor.distribution.describe(self._actor.policy(inputs, self._memory)[0])

    def log_densities(
        self, observations: np.ndarray, actions: np.ndarray, available: np.ndarray | None = None
    ) -> np.ndarray:
        described = self.describe_batch(observations, available)
        return self._actor.distribution.log_likelihood(described, actions)

    def begin_episode(self) -> None:
        if self._settings.lstm:
            self._memory = self._replica.network.empty_memory(1)

    def observe(self, step: Any) -> None:
        ended = step.terminated or step.truncated
        if self._settings.lstm:
            self._move_memory(step)
        if not self._learning:
            return
        self._pending.append(KeptStep(step))
        if ended if self._length == "episode" else len(self._pending) >= self._length:
            self._update()

    def snapshot(self) -> Any:
        self._saved = self._saved or self._store.checkpoint()
        return self._saved, self._carried(), list(self._pending), self._memory, self._memory_before

    def restore(self, state: Any) -> None:
        saved, carried, pending, self._memory, self._memory_before = state
        self._pending = list(pending)
        if saved is not self._saved:
            self._start_from(saved, "The snapshot")
            self._carry(carried)

    def state(self) -> dict[str, np.ndarray]:
        """Everything that was learned, and the steps that wait for the next update."""
        checkpoint = self._store.checkpoint()
        assert checkpoint is not None
        state = {
            "checkpoint": np.frombuffer(encode(checkpoint), np.uint8),
            "memory": np.stack([self._memory, self._memory_before]),
            **with_prefix(self._carried(), "carried/"),
        }
        for number, step in enumerate(self._pending):
            state |= with_prefix(step.arrays(self.problem), f"pending/{number}/")
        return state

    def load_state(self, state: dict[str, np.ndarray]) -> None:
        self._start_from(
            decode(state["checkpoint"].tobytes(), "of the learner"), "The saved learner"
        )
        self._memory, self._memory_before = state["memory"].copy()
        self._carry(under(state, "carried/"))
        self._pending = []
        while arrays := under(state, f"pending/{len(self._pending)}/"):
            self._pending.append(KeptStep.from_arrays(arrays, self.problem))

    def _move_memory(self, step: Any) -> None:
        network = self._replica.network
        _, memory = network.policy(self._inputs(step.observation), self._memory)
        self._memory = network.empty_memory(1) if step.terminated or step.truncated else memory

    def _carried(self) -> dict[str, np.ndarray]:
        """What a worker would hold, which is in no checkpoint."""
        packer = self._packer
        carried = carried_by(packer.algorithm) | {_RUNNING_RETURN: packer.rewards.running_return}
        return carried | ({_VISITS: packer.novelty.visits.copy()} if packer.novelty else {})

    def _carry(self, carried: dict[str, np.ndarray]) -> None:
        own = dict(carried)
        self._packer.rewards.running_return = own.pop(_RUNNING_RETURN)
        if (visits := own.pop(_VISITS, None)) is not None and self._packer.novelty:
            self._packer.novelty.visits = visits.copy()
        restore_carried(self._packer.algorithm, own)

    def _described(self, observation: Any, available: Any) -> np.ndarray:
        space, key = self.problem.observation_space, None
        if isinstance(space, spaces.Discrete) and self.takes_batches:
            if not self._known and available is None and space.n <= _FEW_STATES:
                states = np.arange(space.start, space.start + space.n)
                table = self.describe_batch(states, None)[:, None]
                table.flags.writeable = False
                self._known = {
                    (s, None): row for s, row in zip(states.tolist(), table, strict=True)
                }
            mask = None if available is None else np.asarray(available, bool).tobytes()
            if (key := (int(observation), mask)) in self._known:
                return self._known[key]
        policy, _ = self._actor.policy(self._inputs(observation, available), self._memory)
        described = self._actor.distribution.describe(policy)
        described.flags.writeable = False
        if key is not None and len(self._known) < _REMEMBERED:
            self._known[key] = described
        return described

    def _inputs(self, observation: Any, available: Any = None) -> Inputs:
        return single_inputs(self.problem, observation, available)

    def _update(self) -> None:
        steps, self._pending = self._pending, []
        with standard_torch():
            weights = self._weights
            payloads, statistics = self._packer.pack(self._rollout(steps), None, weights.progress)
            count = len(steps)
            for payload in payloads:
                push = Push(payload, statistics, weights.version, count, 0, None, {})
                weights = self._store.push(push) or weights
                self._replica.move(weights.parameters)
                statistics, count = {}, 0
            self._take(weights)
        self._memory_before = self._memory
        # Nobody reads the store's metrics here, and they must not pile up.
        self._pushes += 1
        if self._pushes % 100 == 0:
            self._store.report()

    def _rollout(self, steps: list[KeptStep]) -> Rollout:
        buffer = self._buffer
        buffer.restart()
        first = False
        for step in steps:
            if first:
                # The row in which a vector environment would reset.
                buffer.add(step.action, Outcome(0.0, False, False, None), valid=False)  # type: ignore[arg-type]
            buffer.see(parts_of(self.problem, step.observation), step.available, first)
            buffer.add(
                step.action, Outcome(step.reward, step.terminated, step.truncated, None), True
            )
            buffer.see(parts_of(self.problem, step.next_observation), None, first=False)
            first = step.terminated or step.truncated
        rollout = buffer.rollout(self._memory_before, policies=np.zeros((buffer.rows, 1, 0)))
        # The steps that it is shown are as if its own policy had taken them.
        policies, _ = self._actor.policy(rollout.inputs(slice(-1)), rollout.memory)
        return replace(rollout, policies=policies[:, None])

    def _start_from(self, checkpoint: Checkpoint, holder: str) -> None:
        require_same_layout(checkpoint.layout, self._replica.layout, holder)
        self._store.restore(checkpoint)
        self._take(checkpoint.weights)
        self._saved = checkpoint

    def _take(self, weights: Weights | None) -> None:
        assert weights is not None
        self._replica.load(weights)
        self._length = self._packer.rollout_length
        self._weights, self._known, self._saved = weights, {}, None
