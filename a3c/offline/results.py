"""What an evaluation returns."""

import math
from dataclasses import dataclass, field
from typing import Any, NamedTuple

FORMAT_VERSION = 1


class Wording(NamedTuple):
    """What the figures are called. Replay knows only rewards and episodes."""

    costs: bool
    window: int | None

    @property
    def figure(self) -> str:
        return "cost" if self.costs else "return"

    @property
    def verb(self) -> str:
        return "costs" if self.costs else "earns"

    @property
    def unit(self) -> str:
        return {None: "episode", 1: "decision"}.get(self.window, "piece")

    @property
    def each(self) -> str:
        return f"a {self.unit}" if self.window else "an episode"

    def span(self, count: int) -> str:
        if count == 1:
            return f"in the first {self.unit}"
        return f"over the first {count:,} {self.unit}s"


@dataclass(frozen=True)
class Point:
    episode: int
    mean: float
    low: float
    high: float


@dataclass(frozen=True)
class Result:
    """One candidate under one method."""

    learner: str
    method: str
    repeats: int
    guarantee: str  # exact, conditional or approximate
    assumptions: list[str]
    stands_for: str  # the online run that a replay imitates
    forecast_episodes: float | None = None
    bound: str | None = None
    accepted_episodes: float = 0.0
    # The mean of the curve, and its 95% interval. None if there is no curve.
    mean_return: float | None = None
    low: float | None = None
    high: float | None = None
    curve: list[Point] = field(default_factory=list)
    # Means over up to 20 stretches of episodes, each named by its last: the curve, less noisy.
    stretches: list[Point] = field(default_factory=list)
    rows_used: float = 0.0  # by one replay, on average
    log_used: float = 0.0  # the same, as a share of the log
    replay_seconds: float = 0.0  # of one replay, on average
    endings: dict[str, int] = field(default_factory=dict)  # why replays stopped, and how many
    estimates: dict[str, float] = field(default_factory=dict)  # of importance sampling
    warnings: list[str] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Standing:
    learner: str
    mean_return: float
    low: float
    high: float
    # The 95% interval of how much worse this one is than the leader.
    behind_low: float
    behind_high: float


@dataclass(frozen=True)
class Ranking:
    """By one method, over the same first episodes."""

    method: str | None
    episodes: int
    standings: list[Standing]
    winner: str | None
    verdict: str


@dataclass(frozen=True)
class LogSummary:
    source: str
    episodes: int
    steps: int
    horizon: int
    mean_return: float
    behaviour: str
    labels: dict[str, list[str]]
    filled: dict[str, int]
    notes: list[str]
    warnings: list[str]
    # If so, every mean and interval of the evaluation is a cost, and lower is better.
    costs: bool = False
    window: int | None = None

    @property
    def wording(self) -> Wording:
        return Wording(self.costs, self.window)


@dataclass(frozen=True)
class CandidateFile:
    learner: str
    file: str | None  # None for a behaviour policy that is known only on the logged rows
    settings: dict[str, Any]


@dataclass(frozen=True)
class Evaluation:
    out: str
    report: str
    tensorboard: str
    log: LogSummary
    results: list[Result]
    ranking: Ranking
    candidates: list[CandidateFile]
    format_version: int = FORMAT_VERSION

    @property
    def winner(self) -> str | None:
        return self.ranking.winner


def as_json(value: Any) -> Any:
    """For `json.dumps(evaluation, default=as_json)`, which is quicker than `asdict`."""
    return vars(value) | ({"winner": value.winner} if isinstance(value, Evaluation) else {})


def number(value: float | None, width: float = 0.0) -> str:
    """With more digits where it takes them to show an interval of that `width`."""
    if value is None:
        return "–"
    digits = 4 if abs(value) >= 100 else 3
    if 1e-12 * abs(value) < width < abs(value):
        digits = max(digits, math.floor(math.log10(abs(value))) - math.floor(math.log10(width)) + 2)
    if abs(value) >= 1000:
        return f"{value:,.{max(digits - len(f'{abs(value):.0f}'), 0)}f}"
    return f"{value:.{digits}g}"


def between(low: float, high: float) -> str:
    return f"{number(low, high - low)} to {number(high, high - low)}"


def with_interval(mean: float | None, low: float | None, high: float | None) -> str:
    if low is None or high is None:
        return number(mean)
    return f"{number(mean, high - low)} ({between(low, high)})"


def rounded(count: float) -> str:
    return f"{count:,.0f}" if count >= 10 else f"{count:.2g}" if count >= 0.01 else "0"
