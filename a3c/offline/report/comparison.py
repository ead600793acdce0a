"""Candidates side by side under one method: who leads, by how much, and what limits the answer."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from a3c.offline.job.intervals import Estimate
from a3c.offline.job.outcomes import Outcome

LEVELS = ("exact", "conditional", "approximate")
# A lead of this many 95% margins ends the repeats early. Stopping as soon as a lead passed one
# margin would give luck several chances to name a winner.
BEYOND_DOUBT = 1.6
# A lead is known well enough once its error is this share of the error in the learners' own means.
SLIGHT = 1 / 4
Limit = Literal["log", "likeness", "repeats"]


@dataclass(frozen=True)
class Comparison:
    """A candidate that lasts longer in replay gains nothing: all get the shortest curve's time."""

    method: str
    entrants: dict[str, Outcome]  # those that have a curve

    @classmethod
    def under(cls, method: str, outcomes: Sequence[Outcome]) -> Comparison:
        own = (one for one in outcomes if one.plan.method == method and one.samples)
        return cls(method, {one.plan.candidate.name: one for one in own})

    @classmethod
    def soundest(cls, outcomes: Sequence[Outcome]) -> Comparison | None:
        methods = dict.fromkeys(one.plan.method for one in outcomes if one.samples)
        each = (cls.under(method, outcomes) for method in methods)
        return min(each, key=cls._weakness, default=None)

    def _weakness(self) -> tuple[int, ...]:
        doubts = bool(self.untrained), LEVELS.index(self.level)
        return self.method == "model", -len(self.entrants), *doubts, -self.episodes

    @property
    def level(self) -> str:
        return max((one.plan.guarantee.level for one in self.entrants.values()), key=LEVELS.index)

    @property
    def untrained(self) -> list[str]:
        """Users' classes may learn, and importance sampling shows them no step."""
        learning = [name for name, one in self.entrants.items() if not one.plan.candidate.is_fixed]
        return learning if self.method == "importance" else []

    @cached_property
    def episodes(self) -> int:
        return min(int(one.samples.ends[-1]) for one in self.entrants.values() if one.samples)

    @cached_property
    def averages(self) -> dict[str, Estimate]:
        """The best first."""
        entrants = self.entrants.items()
        each = [(name, one.samples.average(self.episodes)) for name, one in entrants if one.samples]
        return dict(sorted(each, key=lambda entry: -entry[1].mean[0]))

    @property
    def leader(self) -> str:
        return next(iter(self.averages))

    @cached_property
    def leads(self) -> dict[str, Estimate]:
        """The leader's, over each rival."""
        best = self.averages[self.leader]
        return {name: best - own for name, own in self.averages.items() if own is not best}

    @property
    def winner(self) -> str | None:
        return self.leader if self.leads and not self.close_rivals() else None

    def close_rivals(self, margins: float = 1.0) -> list[str]:
        rounding = 1e-13 * abs(self.averages[self.leader].mean[0])
        return [
            name
            for name, lead in self.leads.items()
            if not (lead.mean - margins * lead.margin() - lead.lean[0])[0] > rounding
        ]

    def limit(self, rival: str) -> Limit:
        """What blurs the lead over this rival."""
        lead, samples = self.leads[rival], self.entrants[rival].samples
        assert samples is not None
        shuffle, pair = lead.shuffle_variance, (self.leader, rival)
        # With few repeats, the halves can take their own shuffle for the log's noise.
        of_log = min(lead.log_variance()[0], sum(map(self._most_log_variance, pair)))
        if not samples.basis.varies(shuffle)[0] or shuffle[0] <= of_log / 2:
            return "log"
        # The log's luck cancels between like learners, so no number of repeats would be enough.
        of_each = sum(self.averages[name].log_variance()[0] for name in pair)
        return "likeness" if shuffle[0] <= of_each * SLIGHT**2 else "repeats"

    def _most_log_variance(self, name: str) -> float:
        """Replays that each draw on a share of the log have at most that share of their variance
        in common (Hoeffding)."""
        own, share = self.averages[name], self.entrants[name].share_of_users
        of_one_replay = float(own.shuffle_variance[0]) * own.repeats
        return of_one_replay * share / (1 - share) if share < 1 else math.inf

    def noisy(self) -> set[str]:
        """Those whose further repeats could change the verdict."""
        shuffle = {name: own.shuffle_variance[0] for name, own in self.averages.items()}
        rivals = [name for name in self.close_rivals(BEYOND_DOUBT) if self.limit(name) == "repeats"]
        if any(self.limit(name) != "repeats" for name in self.close_rivals()):
            # The leader cannot win. Only a rival that is far less well known may yet pass them all.
            return {name for name in rivals if shuffle[name] > 4 * shuffle[self.leader]}
        pairs = ((self.leader, rival) for rival in rivals)
        return {
            name
            for pair in pairs
            for name in pair
            if shuffle[name] > sum(shuffle[one] for one in pair) / 3
        }
