"""What replays will cost, and so how many are made and whether they are compiled.

It is reckoned without a clock, so that defaults are the same on every machine.
"""

from typing import NamedTuple

from gymnasium import spaces

from a3c.offline.learners.candidates import Candidate
from a3c.offline.learners.catalogue import Learner, compilable_part
from a3c.offline.learners.linucb import LinUCB
from a3c.offline.learners.numbered import Numbered
from a3c.offline.logged.evidence import Evidence
from a3c.settings.evaluation import MOST_REPEATS, Method
from a3c.settings.learners import LEARNER_SETTINGS


class Pace(NamedTuple):
    row_seconds: float
    fewest_repeats: int
    most_repeats: int
    episode_seconds: float = 0.0


COMPILED, PYTHON = Pace(5e-8, 20, 200), Pace(5e-6, 20, 100)
FIXED_NETWORK, LEARNING_NETWORK = Pace(5e-6, 10, 40), Pace(1e-4, 10, 40, episode_seconds=7e-4)
# A number that compiled code draws or visits, and one that goes through a matrix product.
DRAW_SECONDS, VISIT_SECONDS, PRODUCT_SECONDS = 3e-8, 3e-9, 2e-10
# Compiled work that would take Python longer than it takes to load numba.
WORTH_COMPILING_SECONDS = 2.5e-3
# With the halves, a job holds up to this many replays for each repeat.
REPLAYS_A_REPEAT = 5
# Repeats are raised by this factor at a time, while a candidate's replays keep within this much
# time and memory.
GROWTH, MOST_SECONDS, MOST_POINTS = 4, 120, 20_000_000


class Effort(NamedTuple):
    repeats: int
    seconds: float  # of one replay
    compiled_seconds: float  # the same, were it compiled
    is_given: bool = False  # whether the user fixed the repeats

    @property
    def compiles(self) -> bool:
        return self.compiled_seconds * self.repeats * REPLAYS_A_REPEAT > WORTH_COMPILING_SECONDS

    def raised(self, points: int) -> Effort | None:
        """With more repeats of a curve of so many points, if they can be had."""
        affordable = MOST_SECONDS / (self.seconds * REPLAYS_A_REPEAT), MOST_POINTS / points
        repeats = int(min(self.repeats * GROWTH, MOST_REPEATS, *affordable))
        return (
            None if self.is_given or repeats < 2 * self.repeats else self._replace(repeats=repeats)
        )


def is_compilable(learner: Learner, evidence: Evidence, method: Method) -> bool:
    part = compilable_part(learner)
    # Only the agent in Python checks that μ supports each choice.
    if part is None or evidence.lacks_support_for(method):
        return False
    is_box = isinstance(evidence.interface.observation_space, spaces.Box)
    is_contextual = is_box and evidence.has_arrays and evidence.horizon == 1
    return isinstance(part, Numbered) or (is_contextual and method.startswith("pers"))


def pace_of(candidate: Candidate, learner: Learner, evidence: Evidence, method: Method) -> Pace:
    if candidate.code is None and candidate.algo not in LEARNER_SETTINGS:
        return FIXED_NETWORK if candidate.is_fixed else LEARNING_NETWORK
    pace = COMPILED if is_compilable(learner, evidence, method) else PYTHON
    if isinstance(part := compilable_part(learner), LinUCB):
        # It allocates, which makes a row dearer even before the products.
        seconds = max(pace.row_seconds, 1e-6) + part.core.inverses.size * PRODUCT_SECONDS
        return PYTHON._replace(row_seconds=seconds)
    return pace


def opening_seconds(learner: Learner, evidence: Evidence, tabulates: bool) -> float:
    """Compiled work before each episode: a model drawn, or the policy in every state."""
    part, interface = compilable_part(learner), evidence.interface
    draws = part.draws if isinstance(part, Numbered) else 0
    return draws * DRAW_SECONDS + tabulates * interface.states * interface.actions * VISIT_SECONDS


def effort_of(
    pace: Pace, rows: float, episodes: float, opening: float, repeats: int | None
) -> Effort:
    """Unless they are given, the first repeats fill about a second."""
    seconds = max(rows, 1) * pace.row_seconds + episodes * (pace.episode_seconds + opening)
    first = min(max(int(1 / seconds), pace.fewest_repeats), pace.most_repeats)
    if_compiled = rows * COMPILED.row_seconds + episodes * opening
    return Effort(repeats or first, seconds, if_compiled, is_given=repeats is not None)
