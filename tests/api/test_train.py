import json
import subprocess
import sys

import numpy as np
import pytest

import a3c
from a3c.algorithms import Gradient
from a3c.episodes.reader import read_log
from a3c.settings.presets import preset_names
from a3c.training.run_folder import RunFolder
from tests.environments import Counter, Doubled, Encoder, Faulty, Signal

COUNTER = "tests/environments.py:Counter"


def weights_of(run):
    return RunFolder.open(run).latest().weights


def test_cartpole_is_solved_and_plays_from_the_command_line(run_cli, tmp_path):
    status, out, _ = run_cli(
        "train", "cartpole", "--workers", 0, "--seed", 1, "--out", tmp_path, "--json"
    )
    result = json.loads(out)
    assert (status, result["run"], result["reached_target"]) == (0, str(tmp_path), True)
    assert result["mean_return"] >= 475
    assert result["steps_per_second"] == pytest.approx(result["steps"] / result["train_seconds"])
    assert result["total_seconds"] > result["train_seconds"]
    played = json.loads(
        run_cli("play", tmp_path, "--episodes", 7, "--greedy", "--seed", 0, "--json")[1]
    )
    assert len(played["returns"]) == played["episodes"] == 7
    assert played["mean_return"] > 400


def test_the_same_seed_gives_the_same_weights(tmp_path):
    for name, seed in (("a", 3), ("b", 3), ("c", 4)):
        a3c.train("Pendulum-v1", workers=0, seed=seed, steps=3000, out=tmp_path / name)
    a, b, c = (weights_of(tmp_path / name).parameters for name in "abc")
    assert np.array_equal(a, b)
    assert not np.array_equal(a, c)


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_starts(tmp_path, preset):
    result = a3c.train(preset, workers=0, steps=100, out=tmp_path, settings={"environments": 1})
    assert result.updates > 0


def test_resuming_carries_on_the_counters_normalisers_and_log(tmp_path):
    first = a3c.train("CartPole-v1", workers=0, seed=0, steps=5000, record=True, out=tmp_path)
    second = a3c.resume(tmp_path, steps=9000)
    assert first.steps < 9000 <= second.steps < 9000 + 1100
    assert second.updates > first.updates
    assert weights_of(tmp_path).statistics["observation.0"].samples == second.steps
    assert RunFolder.open(tmp_path).settings.algorithm.decay_steps == "budget"
    log = read_log(tmp_path)
    assert log.episodes + log.left_out == second.episodes
    assert len(np.unique(log.observations[log.starts[:-1]], axis=0)) == log.episodes


def test_a_run_that_reached_its_target_resumes_only_with_a_new_budget(tmp_path):
    first = a3c.train("CartPole-v1", workers=0, seed=0, target_return=20, out=tmp_path)
    with pytest.raises(a3c.InputError, match="already reached its target"):
        a3c.resume(tmp_path)
    assert a3c.resume(tmp_path, steps=first.steps + 5000).steps >= first.steps + 5000


def test_a_new_run_can_start_from_anothers_weights(tmp_path):
    options = {"workers": 0, "seed": 0}
    a3c.train(
        Signal, target_return=3.8, out=tmp_path / "parent", settings={"hidden": 32}, **options
    )
    child = a3c.train(
        Signal, steps=500, out=tmp_path / "child", from_run=tmp_path / "parent", **options
    )
    assert child.steps < 1000
    assert child.mean_return > 3.5
    with pytest.raises(a3c.InputError, match="observation space"):
        a3c.train("cartpole", out=tmp_path / "other", from_run=tmp_path / "parent", **options)


def test_arguments_and_wrappers_reach_the_environment(tmp_path):
    settings = {
        "env": {"max_episode_steps": 5},
        "wrappers": [Doubled, {"ClipReward": {"max_reward": 1.5}}],
    }
    assert (
        a3c.train(Counter, workers=0, steps=300, out=tmp_path, settings=settings).mean_return == 7.5
    )


def test_a_callback_can_end_the_run(tmp_path):
    result = a3c.train(
        Counter, workers=0, steps=10**9, out=tmp_path, callback=lambda p: p.steps > 0
    )
    assert 0 < result.steps < 10**6
    assert result.mean_return is None


def test_stored_code_is_imported_only_on_trust(run_cli, tmp_path):
    source, run = tmp_path / "my env.py", tmp_path / "run"
    source.write_text(
        "import gymnasium\nprint('hello')\ndef make(): return gymnasium.make('CartPole-v1')"
    )
    _, out, _ = run_cli("train", f"{source}:make", "--workers", 0, "--steps", 100, "--out", run)
    assert f"a3c play {run} --trust-code" in out
    assert "hello" not in out
    source.write_text(source.read_text() + f"\nopen(r'{tmp_path}/imported', 'w').close()")
    for command in (["play"], ["resume", "--steps", 999]):
        status, _, err = run_cli(*command, run)
        assert (status, f"{source}:make" in err) == (2, True)
    assert a3c.load_policy(run).act(np.zeros(4)) in (0, 1)
    assert not (tmp_path / "imported").exists()
    assert run_cli("play", run, "--trust-code")[0] == 0
    assert (tmp_path / "imported").exists()


def test_an_environment_with_no_name_is_passed_again(tmp_path):
    a3c.train(lambda: Signal(), workers=0, steps=100, out=tmp_path)
    with pytest.raises(a3c.InputError, match="env="):
        a3c.play(tmp_path, trust_code=True)
    assert a3c.play(tmp_path, env=Signal).lengths == [4] * 10
    assert a3c.resume(tmp_path, steps=600, env=Signal).steps >= 600


@pytest.mark.parametrize(
    ("how", "cause"),
    [
        ("raise", r"(?s)Traceback.*the simulator broke"),
        ("exit", "SystemExit: 3"),
        ("nan", r"Faulty \(copy 0\) returned nan in its observation at step 40"),
        ("infinity", r"returned inf in its reward at step 40"),
    ],
)
def test_an_environment_that_always_fails_ends_the_run_with_finite_weights(tmp_path, how, cause):
    with pytest.raises(a3c.A3CError, match=cause):
        a3c.train(Faulty, workers=0, out=tmp_path, settings={"env": {"how": how}})
    assert np.isfinite(weights_of(tmp_path).parameters).all()
    assert weights_of(tmp_path).version > 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["CartPol-v1"], "Did you mean 'CartPole-v1'"),
        (["cartpol"], "Did you mean 'cartpole'"),
        (["cartpole", "--set", "learning_rat=1"], "Did you mean 'learning_rate'"),
        (["cartpole", "--set", "gamma=2"], "gamma cannot be 2"),
        (["cartpole", "--set", "gamma"], "KEY=VALUE"),
        (["cartpole", "--set", "min_probability=0.5"], "under 1/2"),
        (["cartpole", "--set", "env.gravty=1"], "gravty"),
        (["cartpole", "--set", "wrappers=[ClipRewrd]"], "Did you mean 'ClipReward'"),
        (["cartpole", "--set", "wrappers=[{ClipReward: {maximum: 1}}]"], "maximum"),
        (["pong", "--set", "env.game=pang"], "Did you mean 'pong'"),
        (["cartpole", "--set", "env.max_episode_steps=-1"], "above 0"),
        (["cartpole", "--set", "env.api_key=hunter2"], "looks like a secret"),
        (["cartpole", "--algo", "impalla"], "Did you mean 'impala'"),
        (["cartpole", "--stepz", "5"], "--steps"),
        (["cartpole", "--steps", "0"], "steps cannot be 0"),
        (["cartpole", "--workers", "0", "--address", "auto"], "without Ray"),
        (["cartpole", "--device", "tpu"], "device cannot be 'tpu'"),
        (["cartpole", "--from", "nowhere"], "no run at"),
        (["missing.yaml"], "no settings file"),
        (["missing.py:Env"], "no file"),
        (["tests/environments.py:Countr"], "Did you mean 'Counter'"),
        (["tests/environments.py:Faulty"], "--set env.NAME=VALUE"),
        (["tests/environments.py:Wordy"], "Text"),
    ],
    ids=str,
)
def test_bad_input_is_named_and_leaves_nothing_behind(run_cli, tmp_path, arguments, message):
    status, out, err = run_cli("train", *arguments, "--out", tmp_path / "run")
    assert (status, out) == (2, "")
    assert message in err
    assert not (tmp_path / "run").exists()


class Picky:
    defaults = {"mood": "good"}  # noqa: RUF012

    def __init__(self, replica, settings, rng):
        if settings.mood == "bad":
            raise a3c.InputError("Not today.")
        self._zeros = np.zeros_like(replica.parameters)

    def learn(self, rollout):
        yield Gradient(self._zeros)


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("workers", [0, 1])
@pytest.mark.parametrize("payload", ["gradients", "experience"])
def test_an_algorithms_own_refusal_leaves_nothing_behind(tmp_path, workers, payload):
    settings = {"mood": "bad", "payload": payload}
    with pytest.raises(a3c.InputError, match="Not today"):
        a3c.train("cartpole", algo=Picky, workers=workers, out=tmp_path / "run", settings=settings)
    assert not (tmp_path / "run").exists()


def test_a_resume_that_the_algorithm_refuses_leaves_the_stored_settings(tmp_path):
    a3c.train("cartpole", algo=Picky, workers=0, steps=100, out=tmp_path)
    before = (tmp_path / "settings.yaml").read_text()
    with pytest.raises(a3c.InputError, match="Not today"):
        a3c.resume(tmp_path, steps=9000, settings={"mood": "bad"}, trust_code=True)
    assert (tmp_path / "settings.yaml").read_text() == before


def test_runs_are_not_overwritten_and_their_faults_are_named(run_cli, tmp_path):
    def refusal(*arguments):
        status, _, err = run_cli(*arguments)
        assert status == 2
        return err

    a3c.train("cartpole", workers=0, steps=100, out=tmp_path)
    before = {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    assert f"a3c resume {tmp_path}" in refusal("train", "cartpole", "--out", tmp_path)
    assert "not empty" in refusal("train", "cartpole", "--out", tmp_path / "checkpoints")
    assert "already taken" in refusal("resume", tmp_path)
    assert "hidden cannot change" in refusal(
        "resume", tmp_path, "--seconds", 1, "--set", "hidden=3"
    )
    assert before == {file: file.read_bytes() for file in tmp_path.rglob("*") if file.is_file()}
    (tmp_path / "checkpoints/best.safetensors").write_bytes(b"")
    assert "--checkpoint latest" in refusal("play", tmp_path)
    (tmp_path / "run.json").write_text('{"format": 99}')
    assert "newer a3c" in refusal("play", tmp_path)
    (tmp_path / "run.json").write_text("{")
    assert "run.json is damaged" in refusal("play", tmp_path)
    assert "no run at" in refusal("resume", tmp_path / "absent")


def test_help_and_refusals_load_neither_torch_nor_ray():
    program = (
        "import sys, a3c.cli as cli; cli.main(['--help']); cli.main(['train', '--help']);"
        "assert cli.main(['train', 'cartpole', '--set', 'gama=1']) == 2;"
        "assert not {'torch', 'ray'} & set(sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "--target-return" in done.stdout


def test_a_runs_settings_file_needs_trust_too(run_cli, tmp_path):
    a3c.train(COUNTER, workers=0, steps=100, out=tmp_path / "run")
    command = ("train", tmp_path / "run/settings.yaml", "--out", tmp_path / "again")
    assert "--trust-code" in run_cli(*command)[2]
    assert run_cli(*command, "--trust-code")[0] == 0


def test_a_script_without_a_main_guard_trains_once(run_cli, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import a3c, gymnasium\ndef make(): return gymnasium.make('CartPole-v1')\n"
        "a3c.play(a3c.train(make, workers=0, steps=100, out='run').run, trust_code=True)"
    )
    subprocess.run([sys.executable, script], cwd=tmp_path, check=True)
    status, _, err = run_cli("play", tmp_path / "run", "--trust-code")
    assert (status, "__main__" in err) == (2, True)


def test_an_encoders_random_buffers_are_part_of_its_weights(tmp_path):
    options = {"workers": 0, "settings": {"encoder": Encoder}}
    a3c.train(Signal, seed=0, target_return=3.8, out=tmp_path / "parent", **options)
    a3c.train(
        Signal, seed=1, steps=1, out=tmp_path / "child", from_run=tmp_path / "parent", **options
    )
    buffers = [weights_of(tmp_path / name).parameters[-8:] for name in ("parent", "child")]
    projection = RunFolder.open(tmp_path / "child").latest().layout.popitem()[0]
    assert projection.endswith("projection")
    np.testing.assert_array_equal(*buffers)


def test_the_time_budget_ends_a_slow_rollout(tmp_path):
    slow = {"env": {"pause": 0.002}, "rollout": 10_000}
    assert a3c.train(Counter, workers=0, seconds=0.1, out=tmp_path, settings=slow).updates == 0


@pytest.mark.parametrize("eval_episodes", [0, 20])
def test_a_bad_resume_does_not_replace_the_best_of_a_short_run(tmp_path, eval_episodes):
    settings = {"eval_episodes": eval_episodes}
    first = a3c.train("cartpole", workers=0, seed=1, out=tmp_path, settings=settings)
    random = {"entropy_weight": 100, "learning_rate": 0.1}
    worse = a3c.resume(tmp_path, steps=first.steps + 30_000, settings=random)
    assert worse.mean_return < 300
    assert RunFolder.open(tmp_path).best().tally.steps == first.steps


def test_two_calls_from_one_checkpoint_draw_different_episodes(tmp_path):
    few = {"environments": 4}
    a3c.train("CartPole-v1", workers=0, seed=0, steps=100, record=True, out=tmp_path, settings=few)
    first = set(tmp_path.glob("checkpoints/*"))
    for _ in range(2):
        a3c.resume(tmp_path, steps=3000)
        for lost in set(tmp_path.glob("checkpoints/*")) - first:
            lost.unlink()
    log = read_log(tmp_path)
    assert len(np.unique(log.observations[log.starts[:-1]], axis=0)) == log.episodes


def test_a_run_from_anothers_weights_has_them_before_its_first_step(tmp_path):
    a3c.train(Signal, workers=0, steps=100, out=tmp_path / "parent")
    stored = []
    a3c.train(
        Signal, workers=0, out=tmp_path / "child", from_run=tmp_path / "parent",
        callback=lambda _: stored.append(weights_of(tmp_path / "child").parameters) or True,
    )  # fmt: skip
    np.testing.assert_array_equal(stored[0], weights_of(tmp_path / "parent").parameters)
