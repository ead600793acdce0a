"""What the defaults cope with by themselves, and what a run says when they do not."""

import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.api.train import resolve
from a3c.envs.probe import Probe, probe
from a3c.envs.problem import Problem
from a3c.envs.source import find_environment
from a3c.experiments.setups import by_setup
from a3c.offline.logged.interface import Step
from a3c.settings.training import TrainingSettings
from a3c.training.learner import AlgorithmLearner
from a3c.training.run_folder import RunFolder
from a3c.training.trend import Plateau, Trend
from tests.environments import Signal


class Ladder(gym.Env):
    """Costs 1 a step until the top, which random steps do not reach: they slip by two rungs."""

    observation_space = gym.spaces.Discrete(21)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self._rung = self._steps = 0
        return 0, {}

    def step(self, action):
        self._rung = self._rung + 1 if action == self._rung % 2 else max(0, self._rung - 2)
        self._steps += 1
        return self._rung, -1.0, self._rung == 20, self._steps == 60, {}


class Deposit(gym.Env):
    """The first action chooses between 1 at step 60, and 2 at step 200."""

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self._steps = self._saved = 0
        return np.zeros(2, np.float32), {}

    def step(self, action):
        self._steps += 1
        if self._steps == 1:
            self._saved = int(action)
        reward = 2 * (self._steps == 200) if self._saved else self._steps == 60
        seen = np.array([self._steps / 200, self._saved], np.float32)
        return seen, float(reward), self._steps == 200, False, {}


def train(target, out, steps, algo="a3c", **settings):
    settings["eval_episodes"] = 0
    return a3c.train(target, algo=algo, workers=0, seed=0, steps=steps, out=out, settings=settings)


@pytest.mark.parametrize("algo", ["a3c", "ppo"])
def test_a_constant_cost_is_escaped_by_novelty(algo, tmp_path):
    assert train(Ladder, tmp_path / "default", 25_000, algo).mean_return > -30
    assert train(Ladder, tmp_path / "without", 25_000, algo, novelty_weight=0).mean_return == -60


class Knobs(gym.Env):
    """Pays by its state, whatever its eight knobs are set to."""

    observation_space = gym.spaces.Box(0, 1, (2,))
    action_space = gym.spaces.MultiDiscrete([5] * 8)

    def __init__(self, pay=1.0):
        self._pay = pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        return self.np_random.random(2, np.float32), {}

    def step(self, action):
        seen = self.np_random.random(2, np.float32)
        return seen, self._pay * float(seen[0]), False, False, {}


def test_rewards_that_guide_get_no_bonus_however_many_the_actions(tmp_path):
    def weights(name, **settings):
        return RunFolder.open(train(Knobs, tmp_path / name, 200, **settings).run).latest().weights

    with_bonus, without = weights("with"), weights("without", novelty_weight=0)
    np.testing.assert_array_equal(with_bonus.parameters, without.parameters)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_rewards_that_overflow_end_a_run_with_several_passes(tmp_path):
    with pytest.raises(a3c.A3CError, match="not finite"):
        train(Knobs, tmp_path, 2000, env={"pay": 1e200})


def test_a_finished_run_learns_on_from_a_log_at_its_last_rate(tmp_path):
    train(Ladder, tmp_path, 300, settling_steps=None, warmup_updates=0)
    learner = AlgorithmLearner.from_run(str(tmp_path), np.random.default_rng(0), learning=True)
    learner.observe(Step(0, 0, -1.0, 1, True, False))
    assert learner._store.report().scalars["train/learning_rate"] == pytest.approx(0.05 * 5e-3)


def test_the_horizon_follows_the_episode(tmp_path):
    def first_action(name, **settings):
        run = train(Deposit, tmp_path / name, 100_000, **settings).run
        return a3c.load_policy(run).act(np.zeros(2, np.float32), greedy=True)

    assert (first_action("default"), first_action("fixed", gamma=0.99)) == (1, 0)


def test_two_thousand_steps_solve_a_trivial_task(tmp_path):
    assert train(Signal, tmp_path, 2000).mean_return > 3.7


def test_a_slow_simulator_gets_small_rollouts_unless_the_run_must_repeat():
    def batch(**options):
        probed = Probe(Problem(Ladder.observation_space, Ladder.action_space), 16, 2, 0.01)
        settings = resolve({"target": "any"} | options, probed, {})
        return settings.environment.environments * settings.algorithm.rollout

    assert (batch(), batch(seconds=20), batch(workers=0)) == (64, 32, 512)


@pytest.mark.parametrize(("given", "batches"), [({}, [32, 128]), ({"rollout": 20}, [40, 40])])
def test_rollouts_grow_with_the_budget_unless_they_were_set(given, batches, tmp_path):
    def batch():
        settings = RunFolder.open(tmp_path).settings
        return settings.environment.environments * settings.algorithm.rollout

    train("CartPole-v1", tmp_path, 100, **given)
    first = batch()
    a3c.resume(tmp_path, steps=7000, callback=lambda progress: True)
    assert [first, batch()] == batches


def test_runs_whose_sizes_were_chosen_for_them_are_one_set_up(tmp_path):
    runs = [RunFolder.open(train(Signal, tmp_path / f"{n}", 100).run) for n in range(2)]
    runs[1].settings = TrainingSettings.parse(runs[1].settings.values() | {"environments": 4})
    assert list(by_setup(runs)) == ["a3c"]


def test_a_slow_import_is_not_taken_for_a_slow_simulator(tmp_path, monkeypatch):
    (tmp_path / "slow_to_import.py").write_text("import time; time.sleep(0.4)")
    (tmp_path / "lazy.py").write_text(
        "import gymnasium\ndef make():\n    import slow_to_import\n"
        "    return gymnasium.make('Pendulum-v1')"
    )
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("a3c.envs.probe._START_BUDGET_SECONDS", 0.7)
    settings = TrainingSettings.parse({"target": f"{tmp_path}/lazy.py:make"})
    assert probe(find_environment(settings.environment, {})).affordable_copies > 1


def test_inherited_weights_keep_their_layer_norm(tmp_path):
    parent = train(Signal, tmp_path / "parent", 100).run
    with pytest.raises(a3c.InputError, match="layer_norm=True"):
        a3c.train(
            Signal,
            from_run=parent,
            workers=0,
            steps=100,
            out=tmp_path / "child",
            settings={"layer_norm": False},
        )


def rates_of(call, *arguments, **options):
    """As shares of the rate at the start."""
    rates = []

    def note(progress):
        rates.append(progress.scalars.get("train/learning_rate", np.nan) / 0.001)

    run = call(*arguments, callback=note, **options).run
    return np.array(rates)[np.isfinite(rates)], RunFolder.open(run).latest()


def test_the_rate_follows_the_budget_through_resumes(tmp_path):
    slow = {"learning_rate": 0.001, "warmup_updates": 0, "eval_episodes": 0}
    options = {"workers": 0, "seed": 0, "out": tmp_path, "settings": slow}
    rates, last = rates_of(a3c.train, Signal, seconds=2, **options)
    assert rates[0] > 0.6 > 0.4 > rates[-1]

    again = {"env": Signal, "trust_code": True}
    rates, last = rates_of(a3c.resume, tmp_path, steps=2 * last.tally.steps, **again)
    assert 0.55 > rates[0] > 0.3 > rates[-1]

    changed = {"settings": {"env.scale": 2.0}, "steps": int(1.3 * last.tally.steps)}
    rates, _ = rates_of(a3c.resume, tmp_path, **changed, **again)
    assert rates[0] > 0.6


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        (lambda share: 0, Plateau(0)),
        (lambda share: min(4 * share, 1), Plateau(pytest.approx(600, abs=30))),
        (lambda share: share, None),
        (lambda share: max(0, share - 0.6), None),
    ],
)
def test_a_flat_curve_is_told_from_a_rising_one(curve, expected):
    rng, trend = np.random.default_rng(0), Trend(from_scratch=True)
    for step in range(1, 1001):
        trend.add(step, list(1e6 + curve(step / 1000) + 0.2 * rng.standard_normal(3)))
    assert trend.plateau() == expected


def test_a_run_that_learns_nothing_says_so(run_cli, tmp_path):
    options = ("--workers", 0, "--seed", 0, "--steps", 3000, "--set", "env.scale=0")
    status, out, _ = run_cli("train", "tests.environments:Signal", *options, "--out", tmp_path)
    assert (status, "has learned nothing" in out) == (0, True)
