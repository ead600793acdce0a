"""A recurrent policy follows its episode, whatever holds its learning or its choices back."""

import numpy as np
import pytest
from gymnasium import spaces

import a3c
from a3c.offline.learners.candidates import make_candidates
from a3c.offline.learners.catalogue import build_learner
from a3c.offline.logged.interface import Interface, Step
from tests.offline.learners import Witness
from tests.offline.logs import mean_return, replay, table_log

RIVER = Interface(spaces.Discrete(6), spaces.Discrete(2))
RECURRENT = {"algo": "a3c", "lstm": 4, "hidden": [4]}


class Repeating(Witness):
    """Takes either action at first, and then the same again."""

    last = None

    def probabilities(self, observation):
        return self.policy if self.last is None else np.eye(2)[self.last]

    def remember(self, step):
        self.last = None if step.terminated or step.truncated else step.action

    def snapshot(self):
        return self.last

    def restore(self, state):
        self.last = state


def policies(candidate, episodes):
    """[episodes, steps]: the chance of the first action, always in the same state."""
    rng, found = np.random.default_rng(0), []
    learner = build_learner(*make_candidates([candidate], {}, False), RIVER, rng)
    for _ in range(episodes):
        learner.begin_episode()
        for step in range(3):
            found.append(learner.probabilities(1)[0])
            learner.observe(Step(1, step % 2, step, 1, step == 2, False))
    return np.reshape(found, (episodes, 3))


def test_only_the_learning_waits():
    free, held = policies(RECURRENT, 3), policies(RECURRENT | {"update_every": 2}, 3)
    assert len(set(free[0])) == 3
    assert held.tolist() == [free[0].tolist(), free[0].tolist(), free[2].tolist()]


def test_a_rejected_episode_leaves_neither_a_memory_nor_a_waiting_step():
    actions = np.random.default_rng(0).integers(2, size=(400, 2))
    rewards = np.column_stack([np.zeros(400), actions[:, 0] == actions[:, 1]])
    log = table_log(actions.ravel(), rewards.ravel(), 0.5, length=2)
    Witness.made.clear()
    (outcome,) = replay(log, [Repeating], "pers", {"update_every": 3}, repeats=1)
    assert mean_return(outcome) == 1
    shown = np.reshape([step.action for step in Witness.made[-1].steps], (-1, 2))
    assert len(shown) > 50
    assert (shown[:, 0] == shown[:, 1]).all()


def test_a_recurrent_reference_follows_the_episode(tmp_path):
    settings = {"lstm": 4, "hidden": [4], "eval_episodes": 0}
    run = a3c.train("RiverSwim-v0", workers=0, steps=1, seed=0, out=tmp_path, settings=settings).run
    own = policies(run, 2)
    assert len(set(own[0])) == 3
    held = policies({"algo": "uniform", "max_ratio": 1, "reference": run}, 2)
    assert held == pytest.approx(own, abs=1e-9)
