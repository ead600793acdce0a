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

figure = Figure(figsize=(9, 5.5), layout="constrained")
for axes, (title, pattern) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
    for run in sorted((RESULTS / "runs").glob(pattern)):
        events = EventAccumulator(str(run / "tensorboard")).Reload()
        started = events.Scalars("time/fps")[0].wall_time
        points = events.Scalars("rollout/ep_rew_mean")
        axes.plot(
            [point.wall_time - started for point in points], [point.value for point in points]
        )
    axes.set(title=title, xlabel="seconds of training", ylabel="mean return")
    axes.grid(alpha=0.3)
figure.savefig(ROOT / "docs/images/training-curves.png", dpi=100)
