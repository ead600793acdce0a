"""The defaults on other people's tasks, with two workers and nothing set but the steps.

python benchmarks/suite.py [tasks | zoo] [--seeds N]    # both tables by default

The defaults were chosen on the tasks marked `tuned`, with seeds from 100. Run the others only to
report.
"""

import argparse
import statistics
import tempfile
from typing import NamedTuple

import numpy as np
from harness import ROOT, kept, table
from scipy.stats import trim_mean

import a3c
from a3c.runtime.session import connect, head_start

OTHERS = f"{ROOT}/benchmarks/suite_tasks.py"
PLAYED = 20


class Task(NamedTuple):
    title: str
    steps: int
    # A good score: RL Baselines3 Zoo's PPO if `zoo`, else near its threshold or best return.
    reference: float
    tuned: bool
    zoo: bool = False
    maker: str | None = None

    @property
    def target(self):
        return f"{OTHERS}:{self.maker}" if self.maker else self.title


TASKS = [
    Task("MountainCar-v0", 1_000_000, -110, True, zoo=True),
    Task("MountainCarContinuous-v0", 1_000_000, 88, True, zoo=True),
    Task("Acrobot-v1", 1_000_000, -74, True, zoo=True),
    Task("HalfCheetah-v5", 1_000_000, 5819, True, zoo=True),
    Task("Hopper-v5", 1_000_000, 2410, True, zoo=True),
    Task("Swimmer-v5", 1_000_000, 282, True, zoo=True),
    Task("InvertedDoublePendulum-v5", 150_000, 9100, True),
    Task("CartPole-v1", 100_000, 475, True),
    Task("Pendulum-v1", 100_000, -172, True),
    Task("LunarLander-v3", 300_000, 200, True),
    Task("CliffWalking-v1", 100_000, -13, True, maker="cliff"),
    Task("FrozenLake8x8-v1", 200_000, 0.85, True),
    Task("MiniGrid-DoorKey-6x6-v0", 150_000, 1, True, maker="door_key"),
    Task("Walker2d-v5", 1_000_000, 3479, False, zoo=True),
    Task("Ant-v5", 1_000_000, 1327, False, zoo=True),
    Task("BipedalWalker-v3", 1_000_000, 213, False, zoo=True),
    Task("LunarLanderContinuous-v3", 1_000_000, 271, False, zoo=True),
    Task("InvertedPendulum-v5", 60_000, 950, False),
    Task("Reacher-v5", 200_000, -3.75, False),
    Task("Taxi-v4", 300_000, 8, False),
    Task("FrozenLake-v1", 100_000, 0.7, False),
    Task("MiniGrid-LavaGapS7-v0", 150_000, 1, False, maker="lava_gap"),
    Task("MiniGrid-Unlock-v0", 150_000, 1, False, maker="unlock"),
    Task("MinAtar Freeway", 400_000, 60, False, maker="freeway"),
    Task("popgym-HigherLowerEasy-v0", 100_000, 0.5, False, maker="higher_lower"),
    Task("popgym-PositionOnlyCartPoleEasy-v0", 100_000, 1, False, maker="hidden_speeds"),
]


def trained(task, algo, seed):
    """Its score is that of the best checkpoint: greedy beside the Zoo, whose scores are."""
    with tempfile.TemporaryDirectory() as folder:
        options = {"algo": algo, "steps": task.steps, "seed": seed, "workers": 2}
        run = a3c.train(task.target, out=f"{folder}/run", **options)
        played = a3c.play(run.run, episodes=PLAYED, greedy=task.zoo, seed=1000, trust_code=True)
    return {"score": played.mean_return, "train_seconds": run.train_seconds}


def untrained(task):
    with tempfile.TemporaryDirectory() as folder:
        log = a3c.collect(task.target, episodes=PLAYED, seed=1000, out=f"{folder}/log").log
        return a3c.inspect(log).returns.mean


def scores(task, algo, seeds):
    """With each one's share of the way from a random policy to the reference."""
    name = f"suite-{task.title.replace(' ', '-')}"
    random = kept(f"{name}-random", untrained, task)
    raw = [kept(f"{name}-{algo}-{seed}", trained, task, algo, seed)["score"] for seed in seeds]
    return raw, (np.array(raw) - random) / (task.reference - random)


def shown(*values):
    return "; ".join(f"{one:,.0f}" if abs(one) >= 10 else f"{one:.2f}" for one in values)


def tasks(seeds):
    rows = []
    for tuned, half in ((True, "Tuned on"), (False, "Held out")):
        shares = []
        for task in (task for task in TASKS if task.tuned == tuned):
            raw, share = scores(task, "a3c", seeds)
            shares += list(share)
            cells = [f"{task.steps:,}", shown(*raw), shown(task.reference)]
            rows.append([task.title, *cells, f"{statistics.median(share):.2f}"])
        rows.append(
            [f"**{half}: interquartile mean**", "", "", "", f"{trim_mean(shares, 0.25):.2f}"]
        )
    table(["Task", "Steps", "Each seed's score", "Reference", "Normalised"], rows)


def zoo(seeds):
    rows = []
    for task in (task for task in TASKS if task.zoo):
        raw, share = scores(task, "ppo", seeds)
        rows.append([task.title, shown(*raw), shown(task.reference), f"{np.median(share):.2f}"])
    table(["Task", "`ppo`, each seed", "The Zoo's PPO", "Normalised"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("table", nargs="?", choices=["tasks", "zoo"])
    parser.add_argument("--seeds", type=int, default=3)
    chosen = parser.parse_args()
    with head_start(2, None), connect(None, cpus=2):
        for work in (tasks, zoo):
            if chosen.table in (None, work.__name__):
                work(range(chosen.seeds))
