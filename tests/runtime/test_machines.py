"""Whole commands on awkward machines, and ended in awkward ways."""

import os
import pty
import signal
import subprocess
import sys
import termios
import time
from pathlib import Path

import psutil
import pytest

import a3c
from a3c.episodes.reader import read_log
from a3c.runtime.scratch import ray_folder
from a3c.training.run_folder import RunFolder
from a3c.training.signals import deferred_signals
from tests.runtime.processes import survivors

A3C = [sys.executable, "-P", "-m", "a3c"]
WITH_A_CHILD = """
import multiprocessing, time
import gymnasium as gym

def make(child=True):
    if child:
        multiprocessing.get_context("fork").Process(target=time.sleep, args=(300,), daemon=True).start()
    return gym.make("CartPole-v1")
"""  # noqa: E501


def test_a_closed_terminal_saves_the_checkpoint_and_the_episodes(tmp_path):
    terminal, its_end = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 100))
    options = ["--workers", "0", "--record", "--seconds", "200", "--out", tmp_path / "run"]
    # The tests themselves may be running under nohup.
    program = "import os, signal, sys; signal.signal(signal.SIGHUP, signal.SIG_DFL); "
    program += "os.login_tty(0); os.execv(sys.argv[1], sys.argv[1:])"
    run = subprocess.Popen(
        [sys.executable, "-c", program, *A3C, "train", "CartPole-v1", *options], stdin=its_end
    )
    os.close(its_end)
    shown = b""
    while shown.count(b"steps/s") < 5:
        shown += os.read(terminal, 1000)
    os.close(terminal)
    assert run.wait(100) == 130
    assert RunFolder.open(tmp_path / "run").latest().tally.steps > 0
    assert read_log(tmp_path / "run").episodes > 0


def test_nohup_still_holds():
    before = signal.signal(signal.SIGHUP, signal.SIG_IGN)
    with deferred_signals() as interrupted:
        signal.raise_signal(signal.SIGHUP)
    signal.signal(signal.SIGHUP, before)
    assert not interrupted()


def test_a_killed_run_resumes_at_once_while_its_environments_child_lives(tmp_path):
    (tmp_path / "parent.py").write_text(WITH_A_CHILD)
    options = ["--workers", "0", "--set", "environments=1", "--out", "run"]
    run = subprocess.Popen([*A3C, "train", "parent.py:make", *options], cwd=tmp_path)
    # One is the trial copy's, from before the lock.
    while run.poll() is None and len(children := psutil.Process(run.pid).children()) < 2:
        time.sleep(0.1)
    run.kill()
    run.wait()
    try:
        settings = {"env.child": False}
        assert a3c.resume(tmp_path / "run", steps=99, settings=settings, trust_code=True).steps
    finally:
        for child in children:
            child.terminate()
    # Nor has it inherited the run's way of putting signals off.
    assert survivors(children) == []


def test_ray_needs_no_home_and_no_short_path_and_leaves_nothing(tmp_path):
    (temporary := tmp_path / ("long" * 30)).mkdir()
    (home := tmp_path / "not a folder").touch()
    variables = {name: value for name, value in os.environ.items() if not name.startswith("RAY_")}
    done = subprocess.run(
        [*A3C, "train", "cartpole", "--workers", "1", "--steps", "500", "--out", tmp_path / "run"],
        env=variables | {"HOME": str(home), "TMPDIR": str(temporary)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    assert [path.name for path in temporary.iterdir() if "torchinductor" not in path.name] == []


def test_rays_folder_is_private_and_kept_after_a_failure(tmp_path, monkeypatch, caplog):
    monkeypatch.setenv("RAY_TMPDIR", str(tmp_path))
    with pytest.raises(a3c.A3CError), ray_folder() as folder:
        raise a3c.A3CError
    assert Path(folder).parent.stat().st_mode & 0o777 == 0o700
    assert str(Path(folder).parent) in caplog.text


def test_without_unix_one_process_works_and_the_rest_says_why(tmp_path):
    program = """
import os, select, signal, socket, sys
import psutil, torch  # They would look for builds of themselves for Windows.
for module, names in {
    os: "fork register_at_fork setpgid killpg sched_getaffinity pread getuid sysconf",
    signal: "SIGHUP SIGKILL SIGCHLD", socket: "AF_UNIX", select: "poll",
}.items():
    for name in names.split():
        delattr(module, name)
sys.modules.update(fcntl=None, resource=None)
from a3c.cli import main
for command in sys.argv[1:]:
    print("status", main(command.split()))
"""
    commands = {
        "train cartpole --steps 2000 --set environments=4 --record --out run": 0,
        "resume run --steps 4000": 0,
        "play run --episodes 1": 0,
        "train Pendulum-v1 --algo sac --steps 200 --set eval_episodes=0 --out replaying": 0,
        "evaluate run --learner uniform --method importance --out evaluation": 0,
        "train cartpole --workers 2 --out other": 2,
    }
    done = subprocess.run(
        [sys.executable, "-P", "-c", program, *commands],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    statuses = [int(line[7:]) for line in done.stdout.splitlines() if line.startswith("status")]
    assert statuses == list(commands.values()), done.stderr
    assert "WSL" in done.stderr
