"""Draws the learning curves of the runs that training.py left, into docs/images/."""

from harness import RESULTS, ROOT
from matplotlib.figure import Figure
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

PANELS = {
    "LunarLander, 5 seeds": "lunarlander-[0-9]",
    "Pong, 3 seeds": "pong-[0-9]",
    "Pong, sticky actions": "pong-sticky",
    "Breakout": "breakout",
}

found = {title: sorted((RESULTS / "runs").glob(pattern)) for title, pattern in PANELS.items()}
found = {title: runs for title, runs in found.items() if runs}
figure = Figure(figsize=(4.5 * len(found), 3), layout="constrained")
for position, (title, runs) in enumerate(found.items(), 1):
    axes = figure.add_subplot(1, len(found), position)
    for run in runs:
        events = EventAccumulator(str(run / "tensorboard")).Reload()
        started = events.Scalars("time/fps")[0].wall_time
        points = events.Scalars("rollout/ep_rew_mean")
        axes.plot(
            [point.wall_time - started for point in points], [point.value for point in points]
        )
    axes.set(title=title, xlabel="seconds of training", ylabel="mean return")
    axes.grid(alpha=0.3)
figure.savefig(ROOT / "docs/images/training-curves.png", dpi=100)
