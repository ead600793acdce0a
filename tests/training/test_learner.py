from types import SimpleNamespace

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.episodes.reader import read_log
from a3c.training.checkpoint import decode
from a3c.training.learner import AlgorithmLearner
from a3c.training.run_folder import RunFolder


def logged_steps(log):
    for episode in range(log.episodes):
        start, end = log.starts[episode : episode + 2]
        for row in range(start, end):
            last = row == end - 1
            yield (
                row,
                SimpleNamespace(
                    observation=log.observations[row],
                    action=log.actions[row],
                    reward=log.rewards[row],
                    next_observation=log.final_observations[episode]
                    if last
                    else log.observations[row + 1],
                    terminated=bool(last and log.terminated[episode]),
                    truncated=bool(last and not log.terminated[episode]),
                ),
            )


def like_the_run(run, **settings):
    """A learner with the first weights of a run with seed 0."""
    problem = RunFolder.open(run).problem
    seed_zero = SimpleNamespace(integers=lambda _: 0)
    return AlgorithmLearner(problem.observation_space, problem.action_space, seed_zero, **settings)


@pytest.mark.parametrize("target", ["CartPole-v1", "Pendulum-v1", "FrozenLake-v1"])
@pytest.mark.parametrize(
    "settings", [{"rollout": 5}, {"rollout": "episode"}, {"rollout": 6, "lstm": 8}], ids=str
)
def test_a_replay_of_a_runs_own_log_is_that_run(tmp_path, target, settings):
    """So too, each logged probability is the taken action's, under the weights that chose it."""
    online = settings | {"environments": 1, "decay_steps": None, "env": {"max_episode_steps": 12}}
    a3c.train(target, workers=0, seed=0, steps=120, record=True, out=tmp_path, settings=online)
    log, learner = read_log(tmp_path), like_the_run(tmp_path, **settings)
    for row, step in logged_steps(log):
        replayed = learner.log_density(step.observation, step.action)
        assert replayed == pytest.approx(log.log_probabilities[row], abs=1e-4)
        learner.observe(step)
    assert decode(learner.state()["checkpoint"].tobytes(), "").weights.version >= 8


@pytest.fixture
def learner_and_steps(tmp_path):
    a3c.collect("CartPole-v1", episodes=4, seed=0, out=tmp_path)
    environment = gym.make("CartPole-v1")

    def make(seed):
        rng = np.random.default_rng(seed)
        return AlgorithmLearner(
            environment.observation_space, environment.action_space, rng, rollout=7, lstm=4
        )

    return make, [step for _, step in logged_steps(read_log(tmp_path))]


def after(learner, steps):
    for step in steps:
        learner.observe(step)
    return learner.probabilities(np.full(4, 0.1, np.float32)).tolist()


def test_a_rollback_leaves_no_trace(learner_and_steps):
    make, steps = learner_and_steps
    straight, detoured = make(0), make(0)
    after(straight, steps[:10])
    before = after(detoured, steps[:10])
    snapshot = detoured.snapshot()
    for _ in range(2):
        assert after(detoured, steps[20:]) != before
        detoured.restore(snapshot)
    assert after(detoured, steps[10:40]) == after(straight, steps[10:40])


def test_saved_state_includes_the_steps_that_wait_for_an_update(learner_and_steps):
    make, steps = learner_and_steps
    original, loaded = make(0), make(1)
    after(original, steps[:10])
    loaded.load_state(original.state())
    assert after(loaded, steps[10:]) == after(original, steps[10:])
