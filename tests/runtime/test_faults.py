"""Each fault is injected while a run trains, and the run must still reach its target."""

import json
import os
import re
import signal
import subprocess
import sys
import time
import zlib
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

import numpy as np
import psutil
import pytest

import a3c
from a3c.algorithms.a3c import A3C
from a3c.episodes.reader import read_log
from a3c.runtime.driver import RayDriver
from a3c.settings.algorithms.a3c import A3CSettings
from a3c.settings.algorithms.sac import SACSettings
from a3c.training.run_folder import RunFolder
from tests.environments import Gated, SlowToReset
from tests.runtime.processes import survivors

ROOT = Path(__file__).parents[2]
TRAVELS = ["a3c", "a2c", "ppo", "impala", "acer", "sac"]


def actors(*titles, under=None):
    found = []
    for process in psutil.Process(under).children(recursive=True):
        with suppress(psutil.Error):
            if any(title in " ".join(process.cmdline()) for title in titles):
                found.append(process)
    return found


class Saboteur:
    """Strikes once there is a checkpoint, and opens the gate if training goes on."""

    def __init__(self, folder, strike):
        self.folder, self._strike = folder, strike
        self.struck_at, self.reports = None, []

    def __call__(self, progress):
        if self.struck_at is None:
            ready = len(actors("WorkerActor.run")) == 2 and progress.steps > 3000
            if ready and any(self.folder.glob("run/checkpoints/0*")):
                self.struck_at = progress
                self._strike()
            return
        self.reports.append(progress)
        if len({report.steps for report in self.reports}) > 3:
            (self.folder / "gate").touch()

    def train(self, algo, **settings):
        task = {"gate": str(self.folder / "gate"), "acts": "box" if algo == "sac" else "discrete"}
        # Enough for critics to learn from before the fault.
        task["meanwhile"] = 0.5 * (algo in ("acer", "sac"))
        settings |= {"env": task, "eval_episodes": 0}
        settings.setdefault("checkpoint_seconds", 0.5)
        options = {"workers": 2, "seconds": 120, "target_return": 3.5, "out": self.folder / "run"}
        return a3c.train(Gated, algo=algo, settings=settings, callback=self, **options)


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("algo", TRAVELS)
def test_a_killed_worker_is_replaced_and_nobody_waits_for_it(algo, tmp_path, caplog, capfd):
    saboteur = Saboteur(tmp_path, lambda: actors("WorkerActor.run")[0].kill())
    assert saboteur.train(algo).reached_target
    assert caplog.text.count("is being replaced") == 1
    assert caplog.messages[-1].endswith("crashed or was killed, or its node was lost.")
    assert "A worker died" not in "".join(capfd.readouterr())


@pytest.mark.usefixtures("ray_cluster")
def test_a3c_trains_on_past_a_frozen_worker(tmp_path, caplog):
    saboteur = Saboteur(tmp_path, lambda: actors("WorkerActor.run")[0].suspend())
    try:
        assert saboteur.train("a3c").reached_target
    finally:
        for frozen in actors("WorkerActor"):
            with suppress(psutil.Error):
                frozen.kill()
    assert "is being replaced" not in caplog.text


@pytest.mark.usefixtures("ray_cluster")
def test_a_barrier_gives_up_a_hung_worker_and_not_those_that_wait_for_it(tmp_path, caplog):
    frozen = []

    def freeze():
        frozen.append(actors("WorkerActor.run")[0])
        frozen[0].suspend()

    assert Saboteur(tmp_path, freeze).train("a2c", hang_seconds=4).reached_target
    assert caplog.text.count("It hung") == 1
    assert not psutil.wait_procs(frozen, timeout=20)[1]


@pytest.mark.usefixtures("ray_cluster")
def test_slow_resets_in_a_row_are_not_a_hang(tmp_path, caplog):
    settings = {"environments": 7, "hang_seconds": 4}
    assert a3c.train(SlowToReset, workers=1, steps=1, out=tmp_path, settings=settings).updates
    assert "hung" not in caplog.text


class Ponderous:
    defaults = {"payload": "experience", "queue": 1}  # noqa: RUF012

    def __init__(self, replica, settings, rng):
        self._pauses = iter([0, 0, 0, 0, 2.5, 2.5])

    def learn(self, rollout):
        time.sleep(next(self._pauses, 0))
        return []


@pytest.mark.usefixtures("ray_cluster")
def test_waiting_for_a_slow_learner_is_not_a_hang(tmp_path, caplog):
    settings = {"hang_seconds": 2, "eval_episodes": 0}
    a3c.train("CartPole-v1", algo=Ponderous, workers=2, seconds=6, out=tmp_path, settings=settings)
    assert "hung" not in caplog.text


class NeverTwice:
    """A3C beside the parameters, with a record of each rollout that it has learned from."""

    defaults = {"payload": "experience", "queue": 1}  # noqa: RUF012

    def __init__(self, replica, settings, rng):
        self._a3c = A3C(replica, A3CSettings(), rng)
        self.carried = {"seen": np.zeros(0, np.int64)}

    def learn(self, rollout):
        data = rollout.observations[0].tobytes()
        mark = zlib.crc32(data) << 31 ^ zlib.crc32(data[::-1])
        assert mark not in self.carried["seen"]
        self.carried["seen"] = np.append(self.carried["seen"], mark)
        yield from self._a3c.learn(rollout)


@pytest.fixture
def servers(monkeypatch, tmp_path):
    """For each server that replaces one: what was on disk, and what it holds before any push."""
    pairs, start_server = [], RayDriver._start_server

    def start_and_look(driver, start):
        start_server(driver, start)
        if start:
            pairs.append((RunFolder.open(tmp_path / "run").resumable(), driver.checkpoint(0)))

    monkeypatch.setattr(RayDriver, "_start_server", start_and_look)
    return pairs


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize("algo", ["a3c", "ppo", "acer", "sac", NeverTwice])
def test_a_killed_server_comes_back_from_its_checkpoint(algo, tmp_path, caplog, servers):
    stored = []

    def kill():
        stored.append(RunFolder.open(tmp_path / "run").latest().tally.steps)
        actors("ParameterServer", "BarrierServer")[0].kill()

    saboteur = Saboteur(tmp_path, kill)
    result = saboteur.train(algo, record=True, **({"replay_size": 10**7} if algo == "acer" else {}))
    assert result.reached_target
    report = re.search(r"at step ([\d,]+), and the ([\d,]+) steps", caplog.text)
    back_at, lost = (int(number.replace(",", "")) for number in report.groups())
    assert back_at >= stored[0]
    assert lost == max(0, saboteur.struck_at.steps - back_at)
    assert saboteur.reports[0].seconds >= saboteur.struck_at.seconds
    assert "is being replaced" not in caplog.text
    log = read_log(tmp_path / "run")
    assert log.episodes + log.left_out >= result.episodes
    ((on_disk, held),) = servers
    np.testing.assert_equal(asdict(held), asdict(on_disk))
    if algo == "sac":
        assert held.carried["critics.steps"] == held.weights.version > 0
        assert held.carried["temperature"] != SACSettings().initial_temperature
    if algo in ("acer", "sac"):
        last = RunFolder.open(tmp_path / "run").resumable()
        # Its buffer holds the steps from before the loss too.
        assert last.replay.columns["valid"].sum() == last.carried["steps"] > back_at
    if algo is NeverTwice:
        assert len(RunFolder.open(tmp_path / "run").latest().carried["seen"]) == result.updates


def train_command(folder, *options):
    gated = ["tests/environments.py:Gated", "--set", f"env.gate={folder}/gate"]
    quick = ["--set", "checkpoint_seconds=0.3", "--set", "eval_episodes=0"]
    goal = ["--target-return", "3.5", "--seconds", "120", "--out", folder / "run"]
    return [sys.executable, "-m", "a3c", "train", *gated, *quick, *goal, *options]


@pytest.mark.usefixtures("ray_cluster")
@pytest.mark.parametrize(("number", "workers"), [(signal.SIGTERM, 0), (signal.SIGKILL, 2)])
def test_a_driver_that_is_ended_leaves_nothing_and_any_team_goes_on(tmp_path, number, workers):
    driver = subprocess.Popen(train_command(tmp_path, "--workers", "1"), cwd=ROOT)
    while driver.poll() is None and not any(tmp_path.glob("run/checkpoints/0*[1-9]*")):
        time.sleep(0.1)
    family = psutil.Process(driver.pid).children(recursive=True)
    driver.send_signal(number)
    assert driver.wait() == (130 if number == signal.SIGTERM else -number)
    assert survivors(family) == []

    (tmp_path / "gate").touch()
    stored = RunFolder.open(tmp_path / "run").latest().tally.steps
    result = a3c.resume(tmp_path / "run", workers=workers, trust_code=True)
    assert result.reached_target
    assert result.steps > stored > 0


def test_a_full_disk_is_named_and_the_checkpoint_before_loads(tmp_path):
    disk, copy = tmp_path / "disk", tmp_path / "copy"
    disk.mkdir()
    # Room for two checkpoints of 210 KB, and not for the best beside them.
    script = f'mount -t tmpfs -o size=600k none {disk} && "$@"; s=$?; cp -r {disk} {copy}; exit $s'
    as_root = [] if os.getuid() == 0 else ["--map-root-user"]
    command = ["unshare", "--mount", *as_root, "sh", "-c", script, "sh"]
    done = subprocess.run(
        [*command, *train_command(disk, "--workers", "0")], cwd=ROOT, capture_output=True, text=True
    )
    assert done.returncode == 1
    assert "No space left on device" in done.stderr
    assert "Traceback" not in done.stderr
    (disk / "gate").touch()
    assert RunFolder.open(copy / "run").latest().tally.steps > 0
    assert a3c.resume(copy / "run", trust_code=True).reached_target


def test_a_node_that_joins_is_used_and_one_that_is_lost_is_made_up_for(tmp_path):
    script = Path(__file__).with_name("changing_cluster.py")
    done = subprocess.run(
        [sys.executable, script, tmp_path],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stderr
    outcome = json.loads((tmp_path / "outcome.json").read_text())
    assert outcome == {"reached_target": True, "workers": [1, 2, 1, 2]}
    assert "grown to 2 CPUs" in done.stderr
    assert "is being replaced" in done.stderr
