"""Sets replay against the same learners run online, and draws the plots for the docs.

python benchmarks/offline_proof.py [agreement] [unbiased] [coverage] [trial] [hidden] [efficiency]
"""

import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from harness import table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from a3c.envs.tabular import PROBLEMS
from a3c.offline.job.intervals import Samples
from tests.offline import proofs
from tests.offline.learners import Fixed
from tests.offline.logs import (
    accepted,
    learning_log,
    mean_return,
    online_returns,
    problem_log,
    replay,
)
from tests.offline.proofs import Q_LEARNING

IMAGES = Path(__file__).parent.parent / "docs" / "images"
SIX_ARMS, RIVER, HIDDEN = "SixArms-v0", "RiverSwim-v0", "HiddenState-v0"
A3C = {"algo": "a3c", "learning_rate": 0.003}
COVERAGE = [
    (RIVER, 3, "psrs", 150, "uniform"),
    (RIVER, 3, "psrs", 20_000, "uniform"),
    (RIVER, 3, "psrs", 1_000, "learning"),
    (RIVER, 3, "pers", 300, "uniform"),
    (RIVER, 3, "pers", 20_000, "uniform"),
    (HIDDEN, 2, "pers", 600, "learning"),
    (SIX_ARMS, 3, "psrs", 20_000, "uniform"),
    (SIX_ARMS, 3, "psrs", 600, "uniform"),
]


def draw(axes: Axes, samples: Samples, label: str, colour: str) -> None:
    ends, curve = samples.stretches()
    middles = ends - (np.diff(ends, prepend=0) - 1) / 2
    axes.plot(middles, curve.mean, color=colour, label=label)
    axes.fill_between(middles, *curve.interval(), color=colour, alpha=0.15, linewidth=0)


def agreement() -> None:
    header = "Problem", "Learner", "Online rise, in interval widths", "Gap: PSRS", "PERS"
    rows = [*gaps(RIVER, 20_000), *gaps(SIX_ARMS, 200_000)]
    table([*header, "Accepting everything"], rows)


def gaps(name: str, logged: int, horizon: int = 3, episodes: int = 60) -> Iterator[list[str]]:
    learners: list[Any] = [Q_LEARNING, {"algo": "psrl", "standardise": False}, A3C]
    log = problem_log(name, horizon, logged)
    methods = {"psrs": "C0", "pers": "C1"}
    figure = Figure(figsize=(0.6 + 3.4 * len(learners), 3), layout="constrained")
    for axes, learner in zip(
        figure.subplots(1, len(learners), squeeze=False)[0], learners, strict=True
    ):
        label = learner["algo"]
        runs, repeats = {"q-learning": (1000, 500), "psrl": (200, 200), "a3c": (60, 30)}[label]
        online = proofs.online_samples(online_returns(name, horizon, learner, runs, episodes))
        draw(axes, online, "online", "black")
        row = [name[:-3], f"`{label}`", f"{proofs.rise(online):.1f}"]
        for method, colour in methods.items():
            (outcome,) = replay(log, [learner], method, episodes=episodes, repeats=repeats)
            draw(axes, outcome.samples, method.upper(), colour)
            row.append(f"{proofs.largest_gap(outcome.samples, online):.2f}")
        # Whatever the learner, an evaluator that rejects nothing reports the logged returns.
        (naive,) = replay(log, ["behaviour"], "pers", episodes=episodes, repeats=1000)
        draw(axes, naive.samples, "accept everything", "C3")
        yield [*row, f"{proofs.largest_gap(naive.samples, online):.1f}"]
        top = online.stretches()[1].mean.max()
        axes.set(title=f"{label}, {name[:-3]}", xlabel="Episode", ylim=(0, 1.4 * top))
    figure.axes[0].set_ylabel("Return")
    figure.axes[0].legend(frameon=False, fontsize=8, loc="lower right", ncols=2)
    figure.savefig(IMAGES / f"agreement-{name[:-3].lower()}-{horizon}.png", dpi=90)


def unbiased() -> None:
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes, episodes = figure.subplots(), np.arange(1, 6)
    found = {"online": online_returns(RIVER, 3, Q_LEARNING, 20_000, len(episodes))}
    found |= proofs.short_log_estimates(2000, 40, len(episodes))
    cells = []
    for (label, values), colour in zip(found.items(), ("black", "C0", "C3"), strict=True):
        means = np.nanmean(values, axis=0)
        margins = 1.96 * np.nanstd(values, axis=0) / np.sqrt((~np.isnan(values)).sum(axis=0))
        axes.errorbar(episodes, means, margins, color=colour, label=label, capsize=3)
        cells.append(f"{means[-1]:.2f} ± {margins[-1]:.2f}")
    table(["Online at episode 5", "Unbiased PERS", "Mean of the repeats that got there"], [cells])
    axes.set(xlabel="Episode", ylabel="Return", xticks=episodes)
    axes.legend(frameon=False)
    figure.savefig(IMAGES / "unbiased-pers.png", dpi=90)


def coverage() -> None:
    header = "Problem", "Method", "Logged episodes", "Behaviour", "Logs", "Covered, %", "Width"
    table(header, [covered(*case) for case in COVERAGE])


def covered(name: str, horizon: int, method: str, logged: int, behaviour: str) -> list[str]:
    truth = proofs.online_truth(name, horizon, 40_000, 2, 6, 12)
    logs = partial(problem_log, name, horizon, logged)
    if behaviour == "learning":
        logs = partial(learning_log, name, horizon, logged, epsilon=0.5, batch=logged // 50)
    found = proofs.coverage(logs, 200, Q_LEARNING, method, truth)
    figures = (found.reached, "d"), (100 * found.covered, ".0f"), (found.width, ".1f")
    cells = [", ".join(format(value, style) for value in values) for values, style in figures]
    return [name[:-3], method.upper(), f"{logged:,}", behaviour, *cells]


def trial() -> None:
    linucb = {"algo": "linucb", "exploration": [1, 20], "standardise": False}
    learners = [linucb, "thompson", {"algo": "epsilon-greedy", "initial_value": 0}, "uniform"]
    rankings = [proofs.trial_ranking(learners, 2000, 2000, seed) for seed in range(10)]
    rows = [
        [
            f"`{name}`",
            f"{means.mean():.3f} ± {1.96 * means.std() / len(means) ** 0.5:.3f}",
            sum(ranking.standings[0].learner == name for ranking in rankings),
            sum(ranking.winner == name for ranking in rankings),
        ]
        for name, means in proofs.trial_online(learners, 2000, 40).items()
    ]
    table(["Candidate", "Online reward of a decision", "Ranked first", "Named the winner"], rows)


def hidden() -> None:
    log = problem_log(HIDDEN, 2, 20_000)
    figure = Figure(figsize=(5.5, 3.2), layout="constrained")
    axes, online = figure.subplots(), online_returns(HIDDEN, 2, Q_LEARNING, 2000, 60)
    draw(axes, proofs.online_samples(online), "online", "black")
    cells = [f"{online.mean():.2f}"]
    for method, colour in (("pers", "C1"), ("model", "C3")):
        (outcome,) = replay(log, [Q_LEARNING], method, episodes=60)
        draw(axes, outcome.samples, {"pers": "PERS", "model": "fitted model"}[method], colour)
        cells.append(f"{mean_return(outcome):.2f}")
    table(["Online", "By PERS", "In the fitted model"], [cells])
    axes.set(xlabel="Episode", ylabel="Return")
    axes.legend(frameon=False)
    figure.savefig(IMAGES / "hidden-state.png", dpi=90)


def efficiency() -> None:
    shape = PROBLEMS[SIX_ARMS].transitions.shape[:2]
    rows = []
    for tilt, name in {0: "μ", 0.05: "μ with 5% moved to one action", 1: "one action"}.items():
        policy = np.full(shape, (1 - tilt) / shape[1]) + tilt * np.eye(shape[1])[0]
        counts = {"queue": [], "psrs": [], "pers": []}
        for seed in range(20):
            log = problem_log(SIX_ARMS, 3, 1000, seed)
            for method, found in counts.items():
                settings = {"policy": policy.tolist()}
                found.append(accepted(replay(log, [Fixed], method, settings, repeats=4)[0]))
        rows.append([name, *(f"{np.mean(found):,.0f}" for found in counts.values())])
    table(["π", "Queue", "PSRS", "PERS"], rows)


if __name__ == "__main__":
    parts = {p.__name__: p for p in (agreement, unbiased, coverage, trial, hidden, efficiency)}
    for part in sys.argv[1:] or parts:
        parts[part]()
