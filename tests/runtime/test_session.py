"""Whole commands in processes of their own, each with its own Ray."""

import ipaddress
import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import psutil
import pytest

import a3c
from a3c.runtime import session
from tests.runtime.processes import survivors

A3C = [sys.executable, "-P", "-m", "a3c"]


def started(tmp_path):
    """A run that has made its first updates, in a process group of its own, as in a terminal."""
    command = [*A3C, "train", "cartpole", "--workers", "1", "--seconds", "100", "--out", "run"]
    (tmp_path / "torch.py").write_text("raise SystemExit('imported from the working folder')")
    run = subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, start_new_session=True, cwd=tmp_path
    )
    assert "steps/s" in next(run.stderr)
    return run, psutil.Process(run.pid).children(recursive=True)


def test_a_local_run_keeps_to_loopback_and_ctrl_c_saves_and_stops_everything(tmp_path):
    run, family = started(tmp_path)
    sockets, commands = [], ""
    for process in (psutil.Process(run.pid), *family):
        with suppress(psutil.NoSuchProcess):
            sockets += process.net_connections()
            commands += " ".join(process.cmdline())
    os.killpg(run.pid, signal.SIGINT)
    message = run.communicate(timeout=60)[1]
    assert len(sockets) > 5
    for socket in sockets:
        assert ipaddress.ip_address(socket.laddr.ip.removeprefix("::ffff:")).is_loopback, socket
    # That is the process which asks cloud metadata addresses.
    assert "dashboard.py" not in commands
    assert run.returncode == 130
    assert f"a3c resume {tmp_path}" in message
    assert "Traceback" not in message
    assert survivors(family) == []
    saved = int(message.split("Saved at step ")[1].split(".")[0].replace(",", ""))
    assert a3c.resume(tmp_path / "run", workers=0, steps=saved + 1).steps < saved + 2000


def test_a_killed_driver_leaves_no_process(tmp_path):
    run, family = started(tmp_path)
    run.kill()
    run.wait()
    run.stderr.close()
    assert survivors(family) == []


@pytest.mark.usefixtures("ray_cluster")
def test_a_running_cluster_is_joined_and_left_running(tmp_path):
    import ray

    (tmp_path / "neighbour.py").write_text(
        "import gymnasium\ndef make(): return gymnasium.make('CartPole-v1')"
    )
    (tmp_path / "mine.py").write_text(
        "import neighbour\ndef make(): print('made'); return neighbour.make()"
    )
    address = ray.get_runtime_context().gcs_address
    options = ["--steps", "2000", "--address", address, "--out", tmp_path / "run", "--json"]
    done = subprocess.run(
        [*A3C, "train", f"{tmp_path}/mine.py:make", *options], capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["steps"] >= 2000
    assert ray.get(ray.put(1)) == 1


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("auto", [False, True])
def test_joining_looks_up_no_route_to_the_outside(auto):
    import ray

    program = """
import os, sys
from ray._private import services
from a3c.runtime.session import connect
services.node_ip_address_from_perspective = lambda *_: os._exit(3)
with connect(sys.argv[1], 1):
    pass
"""
    address = ray.get_runtime_context().gcs_address
    command = [sys.executable, "-c", program, "auto" if auto else address]
    subprocess.run(command, env=os.environ | {"RAY_ADDRESS": address}, check=True)


def test_a_cluster_that_auto_finds_but_that_is_gone_is_refused_at_once(tmp_path):
    command = [*A3C, "train", "cartpole", "--address", "auto", "--out", tmp_path / "run"]
    variables = os.environ | {"RAY_ADDRESS": "127.0.0.1:1"}
    done = subprocess.run(command, env=variables, capture_output=True, text=True, timeout=30)
    assert (done.returncode, "Cannot join" in done.stderr) == (2, True)


@pytest.mark.parametrize(("limit", "cpus"), [("250000 100000", 3), ("max 100000", 64)])
def test_a_container_counts_only_its_share_of_the_cpus(monkeypatch, tmp_path, limit, cpus):
    (tmp_path / "cpu.max").write_text(limit)
    monkeypatch.setattr(session, "_CPU_LIMIT", tmp_path / "cpu.max")
    monkeypatch.setattr(session, "is_connected", lambda: False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64))
    assert session.cpu_count() == cpus


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--address", "127.0.0.1:1"], "Cannot join"),
        (["--address", "ray://127.0.0.1:1"], "ray job submit"),
        (["--workers", "10000"], "Lower --workers"),
    ],
)
def test_a_cluster_that_cannot_be_had_is_refused_at_once(tmp_path, options, message):
    command = [*A3C, "train", "cartpole", *options, "--out", tmp_path / "run"]
    done = subprocess.run(command, capture_output=True, text=True, timeout=30)
    assert (done.returncode, message in done.stderr) == (2, True)
    assert not (tmp_path / "run").exists()
