import json
import signal

import numpy as np
import pandas as pd
import pytest
from gymnasium import spaces

import a3c
from a3c.episodes.log import Feature
from a3c.episodes.reader import read_log
from a3c.episodes.writer import write_log
from a3c.errors import Interrupted
from a3c.offline.learners.candidates import make_candidates
from a3c.offline.logged.interface import Interface
from a3c.offline.service.deployed import DeployedLearner
from a3c.offline.service.deployment import Deployment
from a3c.offline.service.labels import encode_available, encode_observation
from tests.environments import Signal
from tests.offline import learners
from tests.offline.logs import problem_log

WIN_STAY = f"{learners.__file__}:WinStay"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    actions = rng.choice(["call", "text"], 60, p=[0.6, 0.4])
    return pd.DataFrame(
        {
            "mood": rng.choice(["calm", "cross"], 60),
            "age": rng.normal(size=60),
            "action": actions,
            "reward": rng.random(60),
            "probability": np.where(actions == "call", 0.6, 0.4),
        }
    )


def files(log, candidates, out, observation=None):
    columns = {"observation": observation} if observation else {}
    options = {"columns": columns, "out": out, "workers": 0, "repeats": 1, "episodes": 2}
    return [one.file for one in a3c.evaluate(log, candidates, "pers", **options).candidates]


def test_a_deployed_learner_keeps_its_labels_schedule_and_reference(table, tmp_path):
    candidate = {"algo": "epsilon-greedy", "update_every": 2, "max_ratio": 1.25}
    learner = a3c.load_learner(*files(table, [candidate], tmp_path / "out", "mood"))
    for action, reward in (("call", 1), ("text", 0)):
        assert learner.probabilities("calm") == pytest.approx({"call": 0.5, "text": 0.5})
        learner.observe(observation="calm", action=action, reward=reward)
    assert learner.probabilities("calm") == pytest.approx({"call": 0.68, "text": 0.32})
    assert learner.probabilities("calm", available=["text"]) == {"call": 0, "text": 1}
    with pytest.raises(a3c.InputError, match="Did you mean 'cross'"):
        learner.probabilities("cros")
    with pytest.raises(a3c.InputError, match="no 'done'"):
        learner.observe(observation="calm", action="call", reward=1, done=True)
    for reward in (None, "1.5", np.ones(2), np.nan):
        with pytest.raises(a3c.InputError, match="a finite number"):
            learner.observe(observation="calm", action="call", reward=reward)


def test_whole_numbers_are_flags_or_actions_and_never_guessed():
    three, two = (Interface(spaces.Discrete(1), spaces.Discrete(n)) for n in (3, 2))
    for available in ([1, 0, 1], np.array([1, 0, 1], np.int8), [0, 2], {0: 1, 1: 0, 2: 1}):
        assert encode_available(available, three).tolist() == [True, False, True]
    assert encode_available(np.array([0, 1], np.int8), two).tolist() == [False, True]
    assert encode_available({0, 1}, two).all()
    with pytest.raises(a3c.InputError, match="flags or actions"):
        encode_available([0, 1], two)


def test_thompson_draws_afresh_for_each_user_while_rewards_are_awaited(table, tmp_path):
    learner = a3c.load_learner(*files(table, ["thompson"], tmp_path / "out", "mood"), seed=0)
    assert 30 < [learner.act("calm") for _ in range(100)].count("call") < 70


@pytest.mark.parametrize(
    ("candidate", "observation"),
    [
        ({"algo": "thompson", "update_every": 4}, "mood"),
        (WIN_STAY, "mood"),
        ("linucb", "mood,age"),
        ({"algo": "a3c", "rollout": 4}, "mood,age"),
    ],
)
def test_a_saved_learner_goes_on_exactly(table, tmp_path, candidate, observation):
    def serve(learner, rows):
        for row in rows.to_dict("records"):
            yield learner.probabilities(row)
            learner.observe(observation=row, action=learner.act(row), reward=row["reward"])

    (file,) = files(table, [candidate], tmp_path / "out", observation)
    learner = a3c.load_learner(file, seed=0, trust_code=True)
    list(serve(learner, table[:10]))
    learner.save(tmp_path / "saved")
    again = a3c.load_learner(tmp_path / "saved", trust_code=True)
    served = list(serve(learner, table[10:]))
    assert served == list(serve(again, table[10:]))
    assert len({policy["call"] for policy in served}) > 1
    with pytest.raises(a3c.InputError, match="not a saved learner"):
        learner.save(file)


def test_joined_columns_are_encoded_as_in_the_log(table, tmp_path):
    (file,) = files(table, [f"{learners.__file__}:Witness"], tmp_path / "out", "mood,age")
    with pytest.raises(a3c.InputError, match="trust_code"):
        a3c.load_learner(file)
    learner = a3c.load_learner(file, trust_code=True)
    for row in table.itertuples():
        learner.observe(observation=[row.mood, row.age], action=row.action, reward=0)
    log, steps = read_log(table, {"observation": "mood,age"}), learner.learner.learner.steps
    assert np.array_equal([step.observation for step in steps], log.observations)
    assert [step.action for step in steps] == log.actions.tolist()


def test_missing_foreign_and_damaged_files_are_refused(tmp_path):
    (tmp_path / "bare.yaml").write_text("algo: ucb")
    (tmp_path / "cut").write_bytes(b"\xff\0\0\0\0\0\0\0{")
    for name, message in {"absent": "no file", "bare.yaml": "observes", "cut": "damaged"}.items():
        with pytest.raises(a3c.InputError, match=message):
            a3c.load_learner(tmp_path / name)


def test_train_takes_the_same_files(tmp_path, run_cli):
    write_log(str(tmp_path / "log"), problem_log("RiverSwim-v0", 3, 50))
    tabular, neural = files(tmp_path / "log", ["q-learning", "a3c"], tmp_path / "out")
    options = "--steps", 900, "--workers", 0, "--seed", 0, "--json"
    status, printed, _ = run_cli("train", tabular, "--out", tmp_path / "tabular", *options)
    result = json.loads(printed)
    assert (status, result["steps"], result["episodes"]) == (0, 900, 300)
    assert result["mean_return"] > 5.5
    assert a3c.load_learner(result["learner"]).probabilities(1) == pytest.approx([0.95, 0.05])
    assert run_cli("train", neural, "--out", tmp_path / "neural", *options)[0] == 0
    assert a3c.load_policy(tmp_path / "neural").act(1) in (0, 1)


def test_training_stops_at_its_target_and_is_saved_when_it_is_told_to_end(tmp_path):
    write_log(str(tmp_path / "log"), problem_log("RiverSwim-v0", 3, 50))
    (file,) = files(tmp_path / "log", ["q-learning"], tmp_path / "out")
    reached = a3c.train(file, target_return=1, seed=0, out=tmp_path / "reached")
    assert (reached.reached_target, reached.episodes) == (True, 100)

    def end(progress):
        assert callable(signal.getsignal(signal.SIGTERM))
        if progress.episodes == 200:
            signal.raise_signal(signal.SIGTERM)

    with pytest.raises(Interrupted, match="Saved the learner"):
        a3c.train(file, seed=0, out=tmp_path / "ended", callback=end)
    saved = a3c.load_learner(tmp_path / "ended/learner.safetensors")
    assert saved.probabilities(1) == pytest.approx([0.95, 0.05])


def deployed_on_signal(folder, actions, learner=None):
    """The given learner, or else a run that has learned, deployed from a log of that run."""
    env = {"env": {"acts": actions}}
    quick = {"workers": 0, "seed": 0, "steps": 20_000, "settings": env | {"eval_episodes": 0}}
    run = a3c.train(Signal, out=folder / "run", **quick | ({"steps": 1} if learner else {})).run
    log = a3c.collect(Signal, policy=run, episodes=20, seed=0, out=folder / "log", settings=env).log
    a3c.evaluate(log, [learner or run], ["importance"], workers=0, out=folder / "out")
    (file,) = (folder / "out/candidates").iterdir()
    return a3c.load_learner(file, seed=0, trust_code=True)


@pytest.mark.parametrize("actions", ["multi-discrete", "multi-binary", "box", "integer-box"])
@pytest.mark.parametrize(("learner", "share"), [(None, 1), ("uniform", None)])
def test_actions_of_any_kind_are_allowed_ones_from_the_policy(tmp_path, actions, learner, share):
    deployed, env = deployed_on_signal(tmp_path, actions, learner), Signal(acts=actions)
    share = share or {"multi-discrete": 1 / 6, "multi-binary": 1 / 4}.get(actions, 1 / 2)
    rewards = []
    for seed in range(400):
        action = deployed.act(env.reset(seed=seed)[0])
        assert action in env.action_space
        rewards.append(env.step(action)[1])
    assert np.mean(rewards) == pytest.approx(share, abs=0.08)
    with pytest.raises(a3c.InputError, match="The action 'many' does not fit"):
        deployed.observe(observation=env.reset()[0], action="many", reward=0, terminated=True)


class Overshooting:
    def __init__(self, observation_space, action_space, rng):
        self.shown = []

    def log_density(self, observation, action):
        return -4.0

    def draw_action(self, observation, rng):
        return 200 + observation.ravel()[:1]

    def observe(self, step):
        self.shown.append(float(step.action[0]))


def test_a_learner_learns_from_its_draw_and_not_from_the_bound(tmp_path):
    deployed = deployed_on_signal(tmp_path, "box", f"{__file__}:Overshooting")
    seen = [np.full_like(Signal().reset()[0], value) for value in (0, 1)]
    assert [deployed.act(one).tolist() for one in seen] == [[140], [140]]
    deployed.save(tmp_path / "saved")
    deployed = a3c.load_learner(tmp_path / "saved", trust_code=True)
    for one in (*seen, seen[0]):
        deployed.observe(observation=one, action=[140], reward=0, terminated=True)
    assert deployed.learner.learner.shown == [200, 201, 140]


def test_a_learner_from_a_log_of_costs_takes_costs_and_avoids_them(tmp_path):
    (candidate,) = make_candidates(["epsilon-greedy"], {}, False)
    deployment = Deployment(Interface(spaces.Discrete(1), spaces.Discrete(2)), 1, costs=True)
    DeployedLearner(candidate, deployment, 0).save(tmp_path / "saved")
    learner = a3c.load_learner(tmp_path / "saved")
    for action, cost in enumerate((3, 8)):
        learner.observe(action=action, cost=cost)
    assert learner.probabilities() == pytest.approx([0.95, 0.05])
    with pytest.raises(a3c.InputError, match=r"no 'reward'.* cost,"):
        learner.observe(action=0, reward=1)


def test_a_state_of_several_discrete_parts_is_given_by_those_parts_or_by_its_label():
    feature = Feature("door,at.0,at.1", ("0,2,3", "1,2,3"))
    interface = Interface(spaces.Discrete(2), spaces.Discrete(2), (feature,))
    assert encode_observation({"at": (2, 3), "door": np.int8(1), "note": "hi"}, interface) == 1
    assert encode_observation("0,2,3", interface) == 0
    with pytest.raises(a3c.InputError, match="no 'door'"):
        encode_observation({"at": (2, 3)}, interface)
