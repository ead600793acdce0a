"""Peak memory while Atari frames are recorded, and while PERS replays all of them.

python benchmarks/image_log.py --episodes 48
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

OBSERVATION_BYTES = 4 * 84 * 84


class Watcher:
    """Acts uniformly, so PERS accepts every episode, and looks at every frame."""

    updates = "episode"

    def __init__(self, observation_space, action_space, rng):
        self.uniform, self.brightness = np.full(action_space.n, 1 / action_space.n), 0.0

    def probabilities(self, observation):
        return self.uniform

    def observe(self, step):
        self.brightness += int(step.next_observation[-1, 40].sum())


def run(*arguments: object) -> tuple[dict, float, float]:
    """The command's answer, its seconds and its peak megabytes."""
    started = time.perf_counter()
    command = [sys.executable, "-m", "a3c", *map(str, arguments), "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        answer = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    return answer, time.perf_counter() - started, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--episodes", type=int, default=48)
    episodes = parser.parse_args().episodes
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        options = ("--episodes", episodes, "--set", "environments=16", "--out", log)
        made, seconds, peak = run("collect", "ALE/Pong-v5", *options)
        stored = sum(file.stat().st_size for file in log.iterdir())
        print(
            f"collect: {made['steps']:,} steps, {made['steps'] * OBSERVATION_BYTES >> 20:,} MB "
            f"as arrays, {stored / 2**20:,.0f} MB stored, {seconds:.0f} s, peak {peak:,.0f} MB"
        )
        options = ("--method", "pers", "--bound", 1, "--repeats", 1, "--workers", 0)
        found, seconds, peak = run(
            "evaluate",
            log,
            "--learner",
            f"{__file__}:Watcher",
            *options,
            "--out",
            Path(folder, "x"),
        )
        accepted = found["results"][0]["accepted_episodes"]
        print(f"evaluate: {accepted:.0f} episodes accepted, {seconds:.0f} s, peak {peak:,.0f} MB")


if __name__ == "__main__":
    main()
