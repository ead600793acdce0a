"""Seeds and sweeps, with real runs."""

import itertools
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import cloudpickle
import gymnasium as gym
import numpy as np
import pytest

import a3c
from a3c.api.order import Order
from a3c.api.sweep import TrialResult, _typed, standing
from a3c.api.trial import Trial
from a3c.runtime.tuning import Halving
from a3c.settings.sweep import SweepSettings
from a3c.storage import Location
from a3c.training.run_folder import RunFolder

WAGE = """
import os, gymnasium as gym

class Wage(gym.Env):
    observation_space = action_space = gym.spaces.Discrete(2)

    def __init__(self, pay=1):
        self.pay = pay

    def reset(self, *, seed=None, options=None):
        return 0, {}

    def step(self, action):
        if self.pay == "crash":
            os._exit(1)
        return 0, float(self.pay), True, False, {}

class Doubled(gym.RewardWrapper):
    def reward(self, reward):
        return 2 * reward
"""


@pytest.fixture
def wage(tmp_path):
    """An environment whose return is its argument, whatever is learned."""
    (tmp_path / "wage.py").write_text(WAGE)
    return f"{tmp_path}/wage.py:Wage"


def weights(run):
    return RunFolder.open(run).checkpoint("latest").weights.parameters.tolist()


def test_each_seed_is_the_run_that_train_gives(run_cli, tmp_path):
    options = ("--steps", 3000, "--workers", 0, "--json")
    out = run_cli("train", "cartpole", "--seeds", 2, "--seed", 7, *options, "--out", tmp_path / "a")
    alone = json.loads(
        run_cli("train", "cartpole", "--seed", 8, *options, "--out", tmp_path / "b")[1]
    )
    result = json.loads(out[1])
    assert weights(tmp_path / "a/seed-7") != weights(tmp_path / "a/seed-8") == weights(alone["run"])
    assert result["steps"] == result["runs"][0]["steps"] + alone["steps"]
    final = result["comparison"]["groups"][0]["final_return"]["iqm"]
    assert final == pytest.approx(result["mean_return"])


def test_a_failed_seed_is_named_once_the_others_have_run(tmp_path):
    made = []

    def make():
        made.append(None)
        assert len(made) > 1, "no licence"
        return gym.make("CartPole-v1")

    with pytest.raises(a3c.A3CError, match=r"(?s)seed-0 failed.*no licence"):
        a3c.train_seeds(make, 2, workers=0, steps=100, out=tmp_path)
    assert weights(tmp_path / "seed-1")


def test_a_trial_runs_without_the_users_files_and_stores_their_names(tmp_path, wage):
    file, folder = tmp_path / "settings.yaml", Location.of(tmp_path / "out")
    wrapper = wage.replace("Wage", "Doubled")
    file.write_text(f"target: {wage}\nwrappers: [{wrapper}]\nenv: {{pay: 3}}\nsteps: 100")
    trial = Trial("one", Order.of(file).packed(), {5: folder / "seed-5"})
    sent = cloudpickle.loads(cloudpickle.dumps(trial))
    file.unlink()
    (tmp_path / "wage.py").unlink()
    outcome = sent.run(0, lambda *_: False)
    assert outcome.runs[0].mean_return == 6
    assert RunFolder.open(outcome.runs[0].run).settings.code == [wage, wrapper]


@pytest.mark.usefixtures("ray_cluster")
def test_seeds_train_side_by_side_with_their_own_workers_and_ctrl_c_saves_them(tmp_path):
    def interrupt(status):
        if not sent and sum(progress.steps > 0 for progress in status.running.values()) == 2:
            sent.append(os.kill(os.getpid(), signal.SIGINT))

    sent = []
    gym.register("Mine-v0", lambda: gym.make("CartPole-v1").unwrapped)
    with pytest.raises(KeyboardInterrupt, match="Saved 2 runs of 3"):
        a3c.train_seeds("Mine-v0", 3, workers=1, seconds=60, out=tmp_path, callback=interrupt)
    runs = [RunFolder.open(run) for run in tmp_path.iterdir()]
    assert [(run.settings.run.workers, run.latest().tally.steps > 0) for run in runs] == [
        (1, True)
    ] * 2


@pytest.mark.usefixtures("ray_cluster")
def test_a_sweep_stops_the_worse_trials_outlives_failures_and_writes_its_winner(tmp_path, wage):
    # Both CPUs' first trials pay more than the 1, so it is behind whichever of them is first.
    pays = [5, 9, "nothing", 1, "crash"]
    file = {"target": wage, "steps": 3000, "seeds": 2, "search": {"env.pay": pays}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SweepSettings, "draw", lambda *_: [{"env.pay": pay} for pay in pays])
        result = a3c.sweep(file, out=tmp_path / "out")
    trials = {trial.values["env.pay"]: trial for trial in result.trials}
    assert result.best == trials[9]
    assert (trials[9].status, trials[9].score, len(trials[9].runs)) == ("finished", 9, 2)
    assert (trials[1].status, len(trials[1].runs)) == ("stopped", 1)
    assert weights(trials[1].runs[0])
    assert "could not convert" in trials["nothing"].error
    assert "crashed" in trials["crash"].error
    assert a3c.train(result.settings_file, workers=0, out=tmp_path / "best").mean_return == 9
    assert json.loads((tmp_path / "out/sweep.json").read_text())["best"]["name"] == "trial-2"
    kinds = {path.suffix for path in (tmp_path / "out").rglob("*") if "tfevents" not in path.name}
    assert kinds == {"", ".json", ".yaml", ".safetensors"}


@pytest.mark.usefixtures("ray_cluster")
def test_an_interrupted_sweep_goes_on_from_where_it_was(tmp_path, wage):
    def interrupt(status):
        if status.ended and (run := status.running.get("trial-2")) and run.steps and not sent:
            sent.append(os.kill(os.getpid(), signal.SIGINT))

    # With two workers each, the trials run one at a time.
    sent, out, pays = [], tmp_path / "out", [20, 21, 5]
    file = {"target": wage, "seconds": 4, "workers": 2, "search": {"env.pay": pays}}
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(SweepSettings, "draw", lambda *_: [{"env.pay": pay} for pay in pays])
        with pytest.raises(KeyboardInterrupt, match=f"repeat this with --out {out}"):
            a3c.sweep(file, out=out, callback=interrupt)
        with pytest.raises(a3c.InputError, match="holds another sweep"):
            a3c.sweep(file, out=out, seconds=2)
        cut = RunFolder.open(out / "trial-2/seed-0").latest().tally.steps
        result = a3c.sweep(file, out=out)
        (tmp_path / "wage.py").write_text(f"# A comment.\n{WAGE}")
        assert a3c.sweep(file, out=out, callback=pytest.fail) == result
        (tmp_path / "wage.py").write_text(WAGE.replace("float(self.pay)", "-float(self.pay)"))
        with pytest.raises(a3c.InputError, match="holds another sweep"):
            a3c.sweep(file, out=out)
    assert [(trial.score, trial.status) for trial in result.trials] == [
        (21, "finished"),
        (20, "finished"),
        (5, "stopped"),
    ]
    first, second = (RunFolder.open(out / f"trial-{n}/seed-0") for n in (1, 2))
    assert (first.calls, second.calls, second.settings.run.seconds) == (1, 2, 4)
    assert result.best.steps > cut > 0


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("workers", [0, None])
def test_a_callback_that_fails_loses_no_training(tmp_path, workers):
    def fail(status):
        if any(progress.steps for progress in status.running.values()):
            raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        a3c.train_seeds("cartpole", 2, workers=workers, seconds=60, out=tmp_path, callback=fail)
    assert max(RunFolder.open(run).latest().tally.steps for run in tmp_path.iterdir()) > 0


def test_sigterm_to_the_whole_process_group_saves_the_seeds(tmp_path):
    command = [sys.executable, "-m", "a3c", "train", "cartpole", "--seeds", "2", "--seconds", "99"]
    with subprocess.Popen(
        [*command, "--out", tmp_path], stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as run:
        next(line for line in run.stderr if "steps" in line)
        os.killpg(run.pid, signal.SIGTERM)
        assert "To go on with one" in run.communicate(timeout=50)[1]


@pytest.mark.usefixtures("ray_cluster")
def test_a_sweep_that_was_refused_whole_leaves_its_folder_free_and_one_can_move(tmp_path, wage):
    file, out = {"target": wage, "steps": 100}, tmp_path / "out"
    with pytest.raises(a3c.InputError, match="needs Box actions"):
        a3c.sweep(file | {"search": {"algo": ["sac"]}}, out=out)
    file["search"] = {"env.pay": np.arange(1, 3)}
    assert a3c.sweep(file, out=out).best.score == 2
    moved = out.rename(tmp_path / "moved")
    assert Path(a3c.sweep(file, out=moved).best.runs[0]).is_relative_to(moved)


def test_a_run_that_reaches_its_target_holds_later_ones_to_it(tmp_path, wage):
    order = Order.of(wage, {"steps": 10**6, "target_return": 1})
    trial = Trial("one", order, {0: Location.of(tmp_path / "run")}, first_check=0.25)
    checks = trial.run(0, lambda *_: False).checks
    assert [share for share, _ in checks] == [0.25, 0.5, 1]
    halving, later = Halving(0.25, {"one": checks}), Mock(trial_id="later")
    halving.on_trial_add(None, later)
    halving.on_trial_result(None, later, {"spent": 0.5, "score": 0.9})
    later.temporary_state.ray_actor.end.remote.assert_called_once()


def test_a_range_of_ones_own_setting_has_the_type_of_its_default():
    class Mine:
        defaults = {"bonus": 0.01, "depth": 2}  # noqa: RUF012
        learn = None

    def make(price=2.0, days=5):
        raise AssertionError

    search = {key: {"uniform": [2, 3]} for key in ("bonus", "depth", "env.price", "env.days")}
    search["depth"] = {"uniform": [2.0, 3.0]}
    plan = SweepSettings.parse({"search": search, "trials": 8})
    trials = plan.draw("0", lambda some: _typed(Order.of(make, some, algo=Mine), some))
    assert [len({trial[key] for trial in trials}) for key in search] == [8, 2, 8, 2]


def test_trials_that_ended_earlier_still_count_at_each_check():
    halving = Halving(0.25, {"earlier": [(0.25, 9.0)]})
    trial = Mock(trial_id="later")
    halving.on_trial_add(None, trial)
    halving.on_trial_result(None, trial, {"spent": 0.25, "score": 1.0})
    trial.temporary_state.ray_actor.end.remote.assert_called_once()


def test_a_trial_takes_up_a_whole_run_and_a_cut_one_where_they_are(tmp_path):
    folders = {seed: Location.of(tmp_path / f"seed-{seed}") for seed in (0, 1)}
    trial = Trial("one", Order.of("cartpole", steps=100_000), folders, "average", 0.25)

    def cut_the_second(progress, check):
        return bool(progress) and (tmp_path / "seed-1").exists()

    cut = trial.run(0, cut_the_second)
    whole = trial.run(0, lambda *_: False)
    assert cut.runs[1].steps < 100_000 <= whole.runs[1].steps
    assert (whole.runs[0].steps, whole.runs[0].updates) == (cut.runs[0].steps, cut.runs[0].updates)
    np.testing.assert_allclose(whole.checks, cut.checks, rtol=1e-5)
    assert whole.scores[0] == pytest.approx(cut.scores[0], rel=1e-5)


def test_a_trial_imports_no_code_that_only_its_folder_names(tmp_path, wage):
    a3c.train(wage, workers=0, seconds=60, out=tmp_path / "run", callback=lambda _: True)
    trial = Trial("one", Order.of("cartpole", steps=9000), {0: Location.of(tmp_path / "run")})
    with pytest.raises(a3c.InputError, match="would import this code"):
        trial.run(0, lambda *_: False)


def test_a_check_that_is_lost_ends_the_run_early(tmp_path, wage):
    order = Order.of(wage, {"steps": 10**9})
    trial = Trial("one", order, {0: Location.of(tmp_path / "run")}, first_check=1e-6)
    outcome = trial.run(0, lambda _, check: check == (1e-6, 1))
    assert (outcome.stopped, outcome.scores) == (True, [1])


def test_trials_rank_by_being_finished_then_by_reaching_the_target_soon_then_by_score():
    ranked = [
        TrialResult("both", {}, "finished", [], 2, score=5, steps=90, seconds=1),
        TrialResult("few steps", {}, "finished", [], 1, score=5, steps=10, seconds=3),
        TrialResult("few seconds", {}, "finished", [], 1, score=6, steps=20, seconds=2),
        TrialResult("high", {}, "finished", [], score=0),
        TrialResult("low", {}, "finished", [], score=-1),
        TrialResult("stopped", {}, "stopped", [], score=99),
        TrialResult("no episode", {}, "finished", []),
        TrialResult("failed", {}, "failed", []),
    ]
    standings = [standing(trial, None) for trial in ranked]
    assert all(better < worse for better, worse in itertools.pairwise(standings))
    assert min(ranked[1:], key=lambda trial: standing(trial, 60)).name == "few seconds"


def drawn(search, seed="0", **own):
    plan = SweepSettings.parse({"search": search, **own})
    return plan.draw(seed, lambda values: Order.of("cartpole", values).stated())


def test_ranges_are_covered_evenly_and_in_their_settings_types():
    search = {
        "seconds": {"loguniform": [1, 1e4]},
        "target_return": {"uniform": [0, 1]},
        "eval_episodes": {"uniform": [1, 4]},
        "record": [True, False],
    }
    trials = drawn(search, trials=4)
    seconds, targets, episodes, records = (sorted(t[key] for t in trials) for key in search)
    assert all(10**n <= value <= 10 ** (n + 1) for n, value in enumerate(seconds))
    assert all(n / 4 <= value <= (n + 1) / 4 for n, value in enumerate(targets))
    assert (episodes, records) == ([1, 2, 3, 4], [False, False, True, True])
    assert trials == drawn(search, trials=4) != drawn(search, seed="1", trials=4)


def test_lists_alone_give_each_combination_once():
    search = {"steps": [1, 2, 3], "record": [True, False]}
    for trials, count in [(None, 6), (99, 6), (5, 5)]:
        rows = [tuple(trial.values()) for trial in drawn(search, trials=trials)]
        assert len(rows) == len(set(rows)) == count


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("target: cartpole", "needs 'search:'"),
        ("search: {steps: [1]}", "needs 'target:'"),
        ("target: cartpole\nserch: {steps: [1]}", "Did you mean 'search'?"),
        ("target: cartpole\nsearch: {stepz: [1]}", "Did you mean 'steps'?"),
        ("target: cartpole\nsearch: {steps: [5, -1]}", "steps cannot be -1"),
        ("target: cartpole\nsearch: {steps: 5}", "must be a list"),
        ("target: cartpole\nsearch: {steps: {uniform: [9, 1]}}", "[LOW, HIGH] in that order"),
        ("target: cartpole\nsearch: {seconds: {loguniform: [0, 1]}}", "above 0"),
        ("target: cartpole\nsearch: {checkpoint_seconds: {uniform: [1, 61]}}", "cannot be 61"),
        ("target: cartpole\nsearch: {seed: [1, 2]}", "share their seed"),
        ("target: cartpole\nsteps: 9\nsearch: {steps: [1]}", "both set and searched"),
        ("target: CartPole-v1\nsearch: {record: [true]}", "needs a budget"),
        ("target: CartPol-v1\nsearch: {steps: [1]}", "Did you mean 'CartPole-v1'?"),
    ],
)
def test_a_bad_sweep_is_refused_before_anything_is_written(run_cli, tmp_path, text, message):
    (tmp_path / "sweep.yaml").write_text(text)
    status, _, err = run_cli("sweep", tmp_path / "sweep.yaml", "--out", tmp_path / "out")
    assert (status, message in err, (tmp_path / "out").exists()) == (2, True, False), err


def test_help_and_refusals_load_no_heavy_library(tmp_path):
    Path(tmp_path, "sweep.yaml").write_text("target: cartpole\nsearch: {stepz: [1]}")
    program = (
        "import sys; from a3c.cli import main; main(['compare', '-h']); main(['sweep', '-h']);"
        "assert main(['sweep', 'sweep.yaml']) == main(['train', 'cartpole', '--seeds', '0']) == 2;"
        "assert main(['train', 'cartpole', '--seeds', '2', '--set', 'stepz=1']) == 2;"
        "assert not {'torch', 'ray', 'numpy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
