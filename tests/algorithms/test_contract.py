"""What every registered algorithm must do, and the policies that the on-policy ones take."""

from unittest.mock import Mock

import numpy as np
import onnxruntime
import pytest
import torch
from gymnasium import spaces

import a3c
from a3c.episodes.reader import read_log
from a3c.networks.replica import Replica
from a3c.settings.algorithms import ALGORITHM_SETTINGS, with_defaults
from a3c.settings.travel import Traits
from a3c.training.run_folder import RunFolder
from tests.algorithms.updates import updates_of
from tests.environments import Counter, Gated, Recall, Signal, WholePolicy

# Random actions score 2 on Signal, and the best policy 4.
GOOD = 3.5
STEPS = 40_000
# For those that do more with each step.
FEWER_STEPS = dict.fromkeys(["moppo", "ddpg", "td3", "sac", "d4pg"], 4000)
# ACER nears the usual goal so gradually that a lucky stretch can stop it short of GOOD.
GOALS = {"acer": 3.9}
ON_POLICY = ["a2c", "reinforce", "actor-critic", "pegasus", "ppo", "trpo", "acktr", "impala"]

every_algorithm = pytest.mark.parametrize("algo", ALGORITHM_SETTINGS)


def actions_for(algo):
    try:
        with_defaults(algo, {}, Traits(one_choice=True), {})
    except a3c.InputError:
        return "box"
    return "discrete"


def train(algo, out, workers=0, record=False, target=Signal, goal=GOOD + 0.2, **settings):
    if target is Signal:
        settings = {"env": {"acts": actions_for(algo)}} | settings
    steps, goal = FEWER_STEPS.get(algo, STEPS), GOALS.get(algo, goal)
    options = {"workers": workers, "record": record, "steps": steps, "target_return": goal}
    return a3c.train(target, algo=algo, seed=0, out=out, settings=settings, **options)


def score(run):
    return a3c.play(run, episodes=64, seed=0, trust_code=True).mean_return


def assert_export_acts_alike(run, file):
    a3c.export(run, file)
    observations, policy = np.array([[0], [1]], np.float32), a3c.load_policy(run)
    session = onnxruntime.InferenceSession(file)
    np.testing.assert_allclose(
        session.run(["action"], {"observation": observations})[0],
        [policy.act(observation, greedy=True) for observation in observations],
        rtol=1e-4,
    )


@every_algorithm
def test_it_learns_in_one_process_plays_exports_and_resumes(algo, tmp_path):
    run = tmp_path / "run"
    first = train(algo, run)
    assert score(run) > GOOD

    assert_export_acts_alike(run, tmp_path / "policy.onnx")

    before = RunFolder.open(run).latest()
    second = a3c.resume(run, steps=first.steps + 500, trust_code=True)
    after = RunFolder.open(run).latest()
    assert second.updates > first.updates
    assert after.carried.keys() == before.carried.keys()
    assert not np.array_equal(after.weights.parameters, before.weights.parameters)
    assert score(run) > GOOD


@every_algorithm
@pytest.mark.usefixtures("ray_cluster")
def test_it_learns_on_ray_and_records(algo, tmp_path):
    result = train(algo, tmp_path, workers=2, record=True)
    assert score(tmp_path) > GOOD
    log = read_log(tmp_path)
    assert log.episodes + log.left_out == result.episodes


@every_algorithm
def test_it_is_evaluated_on_a_log_or_says_why_not(algo, tmp_path):
    task = {"env": {"acts": actions_for(algo), "max_episode_steps": 1}}
    a3c.collect(Signal, episodes=200, seed=0, out=tmp_path / "log", settings=task)

    def evaluate():
        options = {"episodes": 10, "repeats": 2, "seed": 0, "workers": 0}
        # A ratio of densities has no bound of its own.
        options |= {"bound": 10} if actions_for(algo) == "box" else {}
        return a3c.evaluate(tmp_path / "log", learners=[algo], out=tmp_path / "out", **options)

    if reason := ALGORITHM_SETTINGS[algo].not_replayable:
        with pytest.raises(a3c.InputError, match=reason[:30]):
            evaluate()
    else:
        (result,) = evaluate().results
        assert result.accepted_episodes >= 5
        assert 0 < result.mean_return <= 1


@pytest.mark.parametrize("algo", ON_POLICY)
@pytest.mark.parametrize(
    "settings",
    [
        {"policy": "tabular", "env": {"seen": "multi-discrete"}},
        {"policy": "linear", "env": {"acts": "box"}},
        {"policy": "neural", "env": {"acts": "box"}},
        {"policy": WholePolicy},
    ],
    ids=["tabular", "linear-continuous", "neural-continuous", "own"],
)
def test_every_kind_of_policy_learns(algo, settings, tmp_path):
    assert train(algo, tmp_path, **settings).reached_target


@pytest.mark.parametrize("algo", ["a2c", "trpo", "acktr", "off-pac", "acer", "sac"])
@pytest.mark.parametrize(
    ("policy", "seen"), [("tabular", "many-states"), ("linear", "states-and-vector")]
)
def test_sparse_features_give_the_updates_of_one_hot_ones(algo, policy, seen, bench, monkeypatch):
    def updates():
        env = {"seen": seen, "acts": actions_for(algo)}
        small = {"learning_starts": 0, "critic_hidden": 4} if algo == "sac" else {}
        small |= {"environments": 2, "rollout": 8}
        return updates_of(
            bench("tests.environments:Signal", algo=algo, env=env, policy=policy, **small)
        )

    made = Mock(wraps=torch.sparse_coo_tensor)
    monkeypatch.setattr(torch, "sparse_coo_tensor", made)
    sparse = updates()
    assert made.called
    monkeypatch.setattr("a3c.networks.encoders._MOST_ONE_HOT", 10**6)
    assert np.any(sparse[-1])
    for found, wanted in zip(sparse, updates(), strict=True):
        assert np.linalg.norm(found - wanted) <= 1e-3 * np.linalg.norm(wanted)


def test_a_table_of_many_states_is_learned_and_exported(tmp_path):
    run, file = tmp_path / "run", tmp_path / "policy.onnx"
    assert train("off-pac", run, policy="tabular", env={"seen": "many-states"}).reached_target
    a3c.export(run, file)
    states = {"observation": np.array([-7, 49_992])}
    assert onnxruntime.InferenceSession(file).run(["action"], states)[0].tolist() == [0, 1]


@pytest.mark.parametrize("algo", ["a2c", "ppo", "trpo", "acktr", "impala"])
def test_images_are_learned_from(algo, tmp_path):
    assert train(algo, tmp_path, env={"seen": "grey"}).reached_target


@pytest.mark.parametrize("algo", ["a2c", "ppo", "impala"])
def test_a_recurrent_policy_remembers(algo, tmp_path):
    assert train(algo, tmp_path, target=Recall, goal=0.9, lstm=32).reached_target


@pytest.mark.parametrize(
    ("algo", "settings", "reason"),
    [
        ("trpo", {"separate_value": False}, "KL bound"),
        ("acktr", {"lstm": 8}, "not for an LSTM"),
        ("acktr", {"optimiser": "sgd"}, "no use for"),
        ("actor-critic", {"lstm": 8}, "single steps"),
        ("actor-critic", {"rollout": 5}, "rollout cannot be 5"),
        ("reinforce", {"rollout": 5}, "'episode'"),
        ("pegasus", {"env": {"seen": "grey"}}, "too many weights"),
        ("a2c", {"cg_steps": 3}, "a setting of trpo"),
        ("ppo", {"policy": "tabular"}, "needs discrete observations"),
        ("ppo", {"policy": "linear", "lstm": 4}, "needs policy=neural"),
        ("ppo", {"policy": WholePolicy, "env": {"acts": "multi-discrete"}}, "gives 2 outputs"),
    ],
    ids=str,
)
def test_a_combination_that_cannot_work_is_refused(algo, settings, reason, tmp_path):
    with pytest.raises(a3c.InputError, match=reason):
        train(algo, tmp_path / "run", **settings)
    assert not (tmp_path / "run").exists()


def test_bounds_that_float32_cannot_tell_apart_are_refused(tmp_path):
    narrow = Signal()
    narrow.action_space = spaces.Box(1e9, 1e9 + 10, (1,), np.float64)
    narrow._matches = lambda action, bit: False
    with pytest.raises(a3c.InputError, match="too coarse"):
        train("sac", tmp_path, target=narrow)


class SameEverywhere(torch.nn.Module):
    def __init__(self, observation_space, action_space):
        super().__init__()
        self.logits = torch.nn.Parameter(torch.zeros(action_space.n))

    def forward(self, observations):
        return self.logits.expand(len(observations), -1)


def test_a_policy_may_return_a_view_of_its_weights(bench):
    worker = bench("CartPole-v1", algo="trpo", policy=f"{__file__}:SameEverywhere")
    step = next(worker.job.algorithm(worker.replica, 0).learn(worker.next_push().payload))
    assert 0 < step.metrics["kl"] <= 0.01


def test_whole_episodes_that_never_end_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("a3c.training.collector.MAX_EPISODE_STEPS", 100)
    with pytest.raises(a3c.InputError, match="max_episode_steps"):
        train("reinforce", tmp_path, target=Counter)


WITH_NOVELTY = ["a3c", "ppo", "trpo", "impala"]


@pytest.mark.parametrize(
    ("algo", "settings"),
    [(algo, {}) for algo in (*WITH_NOVELTY, "off-pac", "acer", "moppo", "sac")]
    + [(algo, {"novelty_weight": 0}) for algo in WITH_NOVELTY],
    ids=str,
)
def test_a_long_wait_for_the_first_reward_does_no_harm(algo, settings, tmp_path):
    run, env = tmp_path / "run", {"gate": str(tmp_path / "gate"), "acts": actions_for(algo)}
    waited = train(algo, run, target=Gated, env=env, decay_steps=None, **settings)
    folder = RunFolder.open(run)
    fresh = Replica(folder.problem, folder.settings.algorithm, seed=0)
    if not folder.settings.algorithm.novelty_weight:
        np.testing.assert_array_equal(folder.latest().weights.parameters, fresh.parameters)
    (tmp_path / "gate").touch()
    assert a3c.resume(run, steps=waited.steps + STEPS, trust_code=True).reached_target
