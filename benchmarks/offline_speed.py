"""Times `a3c.evaluate`: rows a second, the cost of Python learners, the pool, and memory.

python -m benchmarks.offline_speed [compiled] [python] [pool] [memory] [command]
"""

import subprocess
import sys
import tempfile
import time
import uuid
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

import a3c
from a3c.api.evaluate import Watcher
from a3c.episodes.writer import write_log
from a3c.offline.results import Result
from tests.offline.logs import problem_log

HORIZON = 20


def stored_log(folder: Path, rows: int, horizon: int = HORIZON, vectors: bool = False) -> Path:
    place = folder / f"log-{rows}-{horizon}-{vectors}"
    if not place.exists():
        log = problem_log("RiverSwim-v0", horizon, rows // horizon)
        if vectors:
            header = replace(log.header, observation_space=spaces.Box(0, 1, (6,)), environment=None)
            seen, final = (
                np.eye(6, dtype="f")[x] for x in (log.observations, log.final_observations)
            )
            log = replace(log, header=header, observations=seen, final_observations=final)
        write_log(str(place), log)
    return place


def timed(log: Path, learner: Any, method: str, **options: Any) -> tuple[Result, float]:
    started, out = time.perf_counter(), log.parent / uuid.uuid4().hex
    (result,) = a3c.evaluate(log, learner, method, out=out, **{"workers": 0} | options).results
    return result, time.perf_counter() - started


def compiled(folder: Path) -> None:
    """Replay time includes building the learner and shuffling; only rows that it used count."""
    for rows in (100_000, 1_000_000, 10_000_000):
        result, seconds = timed(stored_log(folder, rows), "q-learning", "psrs", repeats=8)
        speed = result.rows_used / result.replay_seconds
        print(f"{rows:,} rows, q-learning, psrs: {speed:,.0f} rows/s; whole call {seconds:.1f} s")
    others = "q-learning sarsa psrl epsilon-greedy ucb thompson uniform behaviour linucb a3c"
    for learner in others.split():
        rows = {"linucb": 30_000, "a3c": 3_000}.get(learner, 1_000_000)
        row = f"{rows:,} rows, {learner}:"
        for method, horizon in (("psrs", HORIZON), ("pers", 3)):
            log = stored_log(folder, rows, horizon)
            timed(log, learner, method, repeats=1, episodes=1)
            result, _ = timed(log, learner, method, repeats=4)
            row += f" {method} {result.rows_used / result.replay_seconds:,.0f} rows/s;"
        print(row, flush=True)


class Idle:
    """Takes next to no time of its own, yet keeps changing its policy and accepts nearly every
    row that it can: the worst case for the evaluator's share."""

    def __init__(self, observation_space: Any, action_space: Any, rng: Any, updates: str) -> None:
        self.updates = updates
        self._policy, self._other = np.array([[0.501, 0.499], [0.499, 0.501]])

    def begin_episode(self) -> None:
        self._policy, self._other = self._other, self._policy

    def probabilities(self, observation: Any) -> np.ndarray:
        return self._policy

    def observe(self, step: Any) -> None: ...

    def snapshot(self) -> None: ...

    def restore(self, state: None) -> None: ...


def python(folder: Path) -> None:
    for method, updates, horizon, vectors in (
        ("psrs", "step", HORIZON, False),
        ("queue", "step", HORIZON, False),
        ("pers", "step", 3, False),
        ("pers", "episode", HORIZON, False),
        ("pers", "episode", 3, False),
        ("pers", "episode", 1, False),
        ("pers", "step", 3, True),
        ("pers", "step", 1, True),
    ):
        log = stored_log(folder, 60_000, horizon, vectors)
        result, _ = timed(log, {"algo": Idle, "updates": updates}, method, repeats=4)
        cost = 1e6 * result.replay_seconds / result.rows_used
        kind = "vectors" if vectors else "states"
        print(f"{method}, updates by {updates}, horizon {horizon}, {kind}: {cost:.2f} µs a row")


class Stopwatch(Watcher):
    """Times the pool's work, and reads its workers' peak memory before they end (on Linux)."""

    def __init__(self) -> None:
        self.times: list[float] = []
        self.peaks: list[int] = []

    def progress(self, done: int, total: int) -> None:
        self.times.append(time.perf_counter())
        if done == total:
            self.peaks = [_peak(pid) for pid in _descendants(Path("/proc/self")) if _is_worker(pid)]


def _descendants(process: Path) -> list[Path]:
    listed = (file.read_text().split() for file in process.glob("task/*/children"))
    children = [Path("/proc", pid) for pids in listed for pid in pids]
    return children + [below for child in children for below in _descendants(child)]


def _is_worker(process: Path) -> bool:
    return (process / "cmdline").read_text().startswith("ray::")


def _peak(process: Path) -> int:
    lines = (process / "status").read_text().splitlines()
    return next(int(line.split()[1]) // 1024 for line in lines if line.startswith("VmHWM"))


def pool(folder: Path) -> None:
    log, learners = (
        stored_log(folder, 1_000_000),
        {"algo": "q-learning", "epsilon": [0.1, 0.3, 0.5]},
    )
    for workers in (1, 2):
        watch, started = Stopwatch(), time.perf_counter()
        out = folder / uuid.uuid4().hex
        a3c.evaluate(log, learners, "psrs", repeats=100, workers=workers, watcher=watch, out=out)
        whole, replays = time.perf_counter() - started, watch.times[-1] - watch.times[0]
        print(f"{workers} workers: replays {replays:.1f} s, whole call {whole:.1f} s", flush=True)


def memory(folder: Path) -> None:
    log, watch = stored_log(folder, 10_000_000), Stopwatch()
    _, seconds = timed(log, "q-learning", "psrs", workers=2, watcher=watch)
    print(f"10,000,000 rows: workers peak at {watch.peaks} MB; whole call {seconds:.1f} s")


def command(folder: Path) -> None:
    for rows, workers in ((10_000, 0), (10_000, 2), (1_000_000, 2)):
        arguments = "evaluate", stored_log(folder, rows), "--learner", "q-learning"
        options = "--workers", str(workers), "--out", folder / uuid.uuid4().hex
        started = time.perf_counter()
        subprocess.run(
            [sys.executable, "-m", "a3c", *arguments, *options], check=True, capture_output=True
        )
        print(f"{rows:,} rows, {workers} workers: {time.perf_counter() - started:.1f} s")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (compiled, python, pool, memory, command)}
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
