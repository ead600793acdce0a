"""Every command, with everything that it reads and writes in a bucket."""

import gzip
import os
import signal
import socket
import time

import numpy as np
import pytest
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import a3c
from a3c.episodes.reader import read_log
from a3c.training.run_folder import RunFolder
from tests.system.conftest import KEY, SECRET, free_port, wait_until

# Counts its steps where the test can see them while the store is away.
TICKER = """
import time
import gymnasium as gym

class Ticker(gym.Env):
    observation_space = gym.spaces.Discrete(4)
    action_space = gym.spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.clock = 0
        return 0, {}

    def step(self, action):
        time.sleep(0.001)
        with open("ticks", "ab") as ticks:
            ticks.write(b".")
        self.clock += 1
        return self.clock, float(action), self.clock == 3, False, {}
"""


def logged_steps(events, folder):
    for file in events.files():
        (events / file.name).download(folder / file.name)
    return [point.step for point in EventAccumulator(str(folder)).Reload().Scalars("time/fps")]


def parts(log):
    return [name for name in log.names() if name.endswith(".parquet")]


def stored_episodes(run):
    log = read_log(run)
    return log.episodes + log.left_out


def test_train_resume_play_export_and_evaluate(bucket, a3c_command, tmp_path):
    run = bucket / "run"
    options = ("--workers", 2, "--steps", 400_000, "--record")
    first = a3c_command("train", "cartpole", *options, "--out", run)
    writers = {name.split("-")[1] for name in parts(run / "episodes")}
    assert len(writers) == 2
    assert stored_episodes(run) >= first["episodes"] > 0

    second = a3c_command("resume", run, "--steps", first["steps"] + 30_000, "--workers", 0)
    assert second["steps"] > first["steps"]
    assert stored_episodes(run) >= second["episodes"] > first["episodes"]
    assert logged_steps(run / "tensorboard", tmp_path)[-1] == second["steps"]
    assert len(a3c.play(str(run), episodes=3).returns) == 3
    a3c.export(str(run), str(bucket / "policy.onnx"))
    assert (bucket / "policy.onnx").as_file().size > 1000
    with pytest.raises(a3c.InputError, match="resume"):
        a3c.train("cartpole", out=str(run), workers=0)

    a3c_command("collect", "RiverSwim-v0", "--episodes", 500, "--out", bucket / "log")
    options = ("--learner", "q-learning", "--learner", "uniform", "--repeats", 4, "--workers", 2)
    evaluation = a3c_command("evaluate", bucket / "log", *options, "--out", bucket / "evaluation")
    assert all(result["accepted_episodes"] > 0 for result in evaluation["results"])
    assert b"q-learning" in bucket.of(evaluation["report"]).read()
    assert any("tfevents" in file.name for file in (bucket / "evaluation").files())

    assert os.listdir(a3c_command.folder) == []
    for file in bucket.files():
        stored = (bucket / file.name).read()
        assert SECRET.encode() not in stored
        assert KEY.encode() not in stored


def test_a_users_export_becomes_a_report_in_one_command(bucket, a3c_command):
    arms = np.random.default_rng(0).integers(2, size=400)
    rows = "".join(f"{'ab'[arm]};{arm},5;0,5\n" for arm in arms)
    (bucket / "export/1.csv.gz").write(gzip.compress(f"Arm;Reward;Probability\n{rows}".encode()))
    options = ("--column", "action=arm", "--learner", "uniform", "--method", "importance")
    found = a3c_command(
        "evaluate", bucket / "export", *options, "--workers", 0, "--out", bucket / "x"
    )
    assert found["results"][0]["mean_return"] == pytest.approx(arms.mean() + 0.5)
    assert bucket.of(found["report"]).exists()


def test_a_store_that_is_away_for_30_seconds_costs_nothing(server, bucket, a3c_command, tmp_path):
    (a3c_command.folder / "ticker.py").write_text(TICKER)
    ticks = a3c_command.folder / "ticks"
    options = ("--workers", 2, "--seconds", 36, "--record", "--out", bucket)
    settings = ("checkpoint_seconds=2", "eval_episodes=0", "environments=2")
    options += tuple(word for setting in settings for word in ("--set", setting))
    training = a3c_command.start("train", "ticker.py:Ticker", *options)
    wait_until((bucket / "checkpoints").names)

    server.kill()
    try:
        counts = []
        for _ in range(10):
            counts.append(ticks.stat().st_size)
            time.sleep(3)
        counts.append(ticks.stat().st_size)
    finally:
        server.start()
    result = a3c_command.result(training)

    assert (np.diff(counts) > 0).all()
    log = read_log(bucket)
    assert set(np.diff(log.starts)) == {3}
    # A worker's last rollout is recorded even if it comes too late to be counted.
    assert result["episodes"] <= log.episodes + log.left_out < result["episodes"] + 200
    assert RunFolder.open(bucket).latest().tally.steps == result["steps"]
    assert len((bucket / "checkpoints").names()) == 4
    assert np.diff(logged_steps(bucket / "tensorboard", tmp_path)).max() < result["steps"] / 10


def test_a_growing_log_can_be_evaluated_and_outlives_its_writer(bucket, a3c_command, tmp_path):
    log = bucket / "log"
    writer = a3c_command.start("collect", "SixArms-v0", "--episodes", 10**6, "--out", log)
    wait_until(lambda: parts(log))
    os.kill(writer.pid, signal.SIGSTOP)
    options = {"repeats": 2, "episodes": 20, "workers": 0, "out": tmp_path}
    so_far = a3c.evaluate(str(log), ["uniform"], **options).log.episodes
    stored = len(parts(log))
    os.kill(writer.pid, signal.SIGCONT)
    wait_until(lambda: len(parts(log)) > stored + 1)
    writer.kill()
    writer.communicate()

    whole = read_log(log)
    assert writer.returncode == -signal.SIGKILL
    assert so_far < whole.episodes < 10**6
    assert set(np.diff(whole.starts)) == {10}


@pytest.mark.parametrize("command", ["train", "collect", "inspect"])
@pytest.mark.parametrize(
    ("place", "variables", "message"),
    [
        ("s3://tests/run", {"AWS_SECRET_ACCESS_KEY": "wrong-secret"}, "AWS_SECRET_ACCESS_KEY"),
        ("s3://tests/run", {"AWS_ACCESS_KEY_ID": "wrong-secret"}, "AWS_ACCESS_KEY_ID"),
        ("s3://absent/run", {}, "There is no bucket s3://absent"),
        ("s3://tests/run", {"AWS_ENDPOINT_URL": "closed"}, "Cannot reach"),
    ],
    ids=["secret", "key", "bucket", "address"],
)
def test_a_wrong_store_is_refused_at_once(a3c_command, command, place, variables, message):
    if "AWS_ENDPOINT_URL" in variables:
        variables = {"AWS_ENDPOINT_URL": f"http://127.0.0.1:{free_port()}"}
    arguments = [place] if command == "inspect" else ["cartpole", "--out", place]
    process = a3c_command.start(command, *arguments, **variables)
    output, errors = process.communicate(timeout=10)
    assert (process.returncode, output) == (2, "")
    assert message in errors
    assert not any(secret in errors for secret in (SECRET, KEY, "wrong-secret", "Traceback"))
    assert os.listdir(a3c_command.folder) == []


def test_a_store_that_never_answers_is_refused_too(a3c_command):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        address = f"http://127.0.0.1:{silent.getsockname()[1]}"
        process = a3c_command.start(
            "train", "cartpole", "--out", "s3://tests/run", AWS_ENDPOINT_URL=address
        )
        _, errors = process.communicate(timeout=30)
    assert process.returncode == 2
    assert "Cannot reach" in errors
