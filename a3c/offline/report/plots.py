"""The report's plots, as PNG images. Labels are drawn as they are, never as mathematics."""

import io
import warnings
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from a3c.offline.results import LogSummary, Ranking, Result, Wording

STYLE: dict = {
    "text.parse_math": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "font.size": 10,
}
PLOTTED_CURVES = 10


def curves_plot(results: Sequence[Result], order: Sequence[str], log: LogSummary) -> bytes:
    """Draws the curves that come first in `order`, which also fixes each learner's colour."""
    drawn = sorted(results, key=lambda result: order.index(result.learner))[:PLOTTED_CURVES]
    logged, words = log.mean_return, log.wording
    lengths = sorted(result.curve[-1].episode for result in drawn)
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(9, 3.8))
        axes = figure.subplots()
        handles = []
        for result in drawn:
            episode, mean, low, high = _line(result)
            colour = f"C{order.index(result.learner) % 10}"
            handles += axes.plot(episode, mean, color=colour, marker=".")
            axes.fill_between(episode, low, high, color=colour, alpha=0.18, linewidth=0)
        handles.append(axes.axhline(logged, color="0.4", linestyle=":"))
        labels = [_short(result.learner) for result in drawn]
        axes.legend(
            handles, [*labels, "in the log"], loc="upper left", bbox_to_anchor=(1, 1), frameon=False
        )
        if lengths[-1] > min(8 * lengths[0], 300):
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:,.0f}")
        else:
            axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_ylim(_heights([_line(result) for result in drawn], logged))
        axes.set(
            xlabel=words.unit.capitalize(), ylabel=f"{words.figure.capitalize()} of {words.each}"
        )
        return as_png(figure, axes)


def ranking_plot(ranking: Ranking, order: Sequence[str], words: Wording) -> bytes:
    standings = ranking.standings[: 3 * PLOTTED_CURVES]
    with matplotlib.rc_context(STYLE):
        figure = Figure(figsize=(8, 0.6 + 0.35 * len(standings)))
        axes = figure.subplots()
        for row, one in enumerate(standings):
            colour = f"C{order.index(one.learner) % 10}"
            axes.plot(
                [one.low, one.high],
                [row, row],
                color=colour,
                lw=5,
                alpha=0.4,
                solid_capstyle="butt",
            )
            axes.plot(one.mean_return, row, "o", color=colour)
        axes.set_yticks(range(len(standings)), [_short(one.learner) for one in standings])
        axes.set(
            xlabel=f"Average {words.figure} of {words.each}", ylim=(len(standings) - 0.4, -0.6)
        )
        return as_png(figure, axes)


def _line(result: Result) -> np.ndarray:
    """Each stretch's mean and interval, placed at its middle."""
    line = np.array([(p.episode, p.mean, p.low, p.high) for p in result.stretches], float).T
    line[0] -= (np.diff(line[0], prepend=0) - 1) / 2
    return line


def _heights(lines: list[np.ndarray], logged: float) -> tuple[float, float]:
    """Room for nearly all of the bands, so that one jackpot does not flatten every curve."""
    _, means, lows, highs = np.concatenate(lines, axis=1)
    low = min(np.quantile(lows, 0.1), np.quantile(means, 0.02), logged)
    high = max(np.quantile(highs, 0.9), np.quantile(means, 0.98), logged)
    margin = 0.15 * (high - low) or 1.0
    return low - margin, high + margin


def _short(label: str) -> str:
    return label if len(label) <= 50 else f"{label[:24]}…{label[-25:]}"


def as_png(figure: Figure, axes: Axes) -> bytes:
    axes.grid(alpha=0.25)
    image = io.BytesIO()
    with warnings.catch_warnings():
        # The tables beside each plot show any label that its font cannot.
        warnings.filterwarnings("ignore", "Glyph .* missing")
        figure.savefig(image, format="png", dpi=130, bbox_inches="tight")
    return image.getvalue()
