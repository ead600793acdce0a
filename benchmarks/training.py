"""a3c with two workers, beside Stable-Baselines3, RLlib and Sample Factory. Prints Markdown tables.

python benchmarks/training.py [WORK…]    # everything by default
"""

import sys
from typing import NamedTuple

from harness import (
    PEER_ALLOWANCE,
    ROOT,
    measured,
    median,
    ours,
    played,
    reached,
    rllib,
    sample_factory,
    sb3,
    sooner,
    spread,
    table,
)

SEEDS, FEW_SEEDS = range(5), range(3)
SOONER_BY = 2
RACE_HEADER = ["Work", "Reached", "Training, s", "Steps", "Steps/s"]
# Its Atari example makes four passes over each batch and waits for them. This is its quickest use.
ONE_PASS = ("--async_rl=True", "--num_epochs=1", "--num_envs_per_worker=8", "--worker_num_splits=2")


class Race(NamedTuple):
    title: str
    preset: str
    target: int
    # For each of SB3's algorithms, the steps of its trial.
    sb3: dict[str, int]
    sb3_seconds: int = 0
    sb3_seeds: range = SEEDS


RACES = [
    Race("CartPole", "cartpole", 475, {"ppo": 4096, "a2c": 40_960}, 30),
    Race("Acrobot", "acrobot", -100, {"a2c": 8000}, 15),
    Race("LunarLander", "lunarlander", 200, {"ppo": 16_384}, 72, FEW_SEEDS),
    Race("Pendulum", "pendulum", -200, {}),
    Race("LunarLanderContinuous", "lunarlander-continuous", 200, {}),
]


def entrants(race):
    """Each one's runs, ours first."""
    preset, target = race.preset, race.target
    runs = {"a3c": [ours(f"{preset}-{seed}", preset, "--seed", seed) for seed in SEEDS]}
    allowed = PEER_ALLOWANCE * SOONER_BY * median(runs["a3c"], "train_seconds")
    for algo, trial in race.sb3.items():
        rule = {"target": target, "seconds": max(allowed, race.sb3_seconds)}
        runs[f"SB3 {algo.upper()}"] = [
            sb3(f"{algo}-{preset}", seed, trial, **rule) for seed in race.sb3_seeds
        ]
    if race.sb3:
        rule = {"target": target, "seconds": max(allowed, 25)}
        runs["RLlib IMPALA"] = [rllib(preset, 0, **rule)]
        runs["Sample Factory APPO"] = [sample_factory(preset, 0, **rule)]
    return runs


def race_cells(runs):
    sizes = [f"{median(runs, key):,.0f}" for key in ("steps", "steps_per_second")]
    return [reached(runs), spread(runs, "train_seconds"), *sizes]


def races():
    rows = []
    for race in RACES:
        runs = entrants(race)
        mine = runs.pop("a3c")
        rows.append([f"**{race.title} to {race.target}**: a3c", *race_cells(mine), ""])
        for name, theirs in runs.items():
            rows.append([name, *race_cells(theirs), sooner(mine, theirs)])
        if race.preset == "lunarlander":
            rows.append(["bare environments", *[""] * 3, f"{bare('LunarLander-v3'):,.0f}", ""])
    table([*RACE_HEADER, "a3c is sooner by"], rows)


def recording():
    rows = []
    for preset in ("cartpole", "lunarlander"):
        plain, recorded = [], []
        for seed in range(3):
            options = (preset, "--seconds", 4, "--seed", seed)
            plain.append(ours(f"{preset}-plain-{seed}", *options))
            recorded.append(ours(f"{preset}-recorded-{seed}", *options, "--record"))
        cost = 1 - median(recorded, "steps_per_second") / median(plain, "steps_per_second")
        rows.append(
            [
                preset,
                *(spread(runs, "steps_per_second", 0) for runs in (plain, recorded)),
                f"{cost:.0%}",
            ]
        )
    table(["Work", "Steps/s", "Steps/s with --record", "Cost"], rows)


def bare(name):
    command = [sys.executable, ROOT / "benchmarks/bare_environments.py", name]
    return measured(f"bare-{name}", command)["steps_per_second"]


def pong_entrants():
    mine = [ours(f"pong-{seed}", "pong", "--seed", seed) for seed in FEW_SEEDS]
    same_time = {"seconds": median(mine, "train_seconds"), "window": 20}
    return {
        "a3c": mine,
        "SB3 A2C": [sb3("a2c-pong", 0, 2400, **same_time)],
        "SB3 A2C with a3c's network": [sb3("a2c-pong-small-network", 0, 2400, seconds=20)],
        "RLlib IMPALA": [rllib("pong", 0, seconds=20)],
        "Sample Factory APPO": [sample_factory("pong", 0, ["--num_envs_per_worker=4"], seconds=20)],
        "Sample Factory APPO, one pass": [
            sample_factory("pong", 0, ONE_PASS, "quick-", seconds=20)
        ],
    }


def pong():
    runs = pong_entrants()
    mine, a2c = runs["a3c"], runs["SB3 A2C"]
    costs = [spread(mine, "train_seconds", 0), spread(mine, "steps", 0)]
    theirs = f"{median(a2c, 'mean_return'):.1f} after {median(a2c, 'train_seconds'):.0f} s"
    table(
        ["Reached 18", "Training, s", "Steps", "SB3 A2C's score"], [[reached(mine), *costs, theirs]]
    )
    speeds = {name: median(some, "steps_per_second") for name, some in runs.items()}
    speeds["bare environments"] = bare("pong")
    rows = [[name, f"{one:,.0f}", f"{speeds['a3c'] / one:.2f}×"] for name, one in speeds.items()]
    table(["Pong", "Steps/s", "a3c's ratio"], rows)


def twenty_minutes():
    rows = []
    for name, preset, *cells in (
        ("pong-sticky", "atari", "Pong", "0.25"),
        ("breakout", "breakout", "Breakout", "none"),
    ):
        run = ours(name, preset, "--seconds", 1200, "--seed", 0)
        scores = [f"{score:.1f}" for score in (run["mean_return"], played(name, run, 16))]
        rows.append([*cells, f"{run['steps']:,}", *scores])
    table(
        ["Game", "Sticky actions", "Steps", "Last 20 games", "Best checkpoint, 16 new games"], rows
    )


WORK = {work.__name__.replace("_", "-"): work for work in (races, recording, pong, twenty_minutes)}

if __name__ == "__main__":
    for chosen in sys.argv[1:] or WORK:
        WORK[chosen]()
