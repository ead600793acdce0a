"""How many environments and steps go into a rollout, by the budget and the simulator's speed."""

import math

from a3c.envs.probe import Probe
from a3c.settings.algorithms.recipe import ROLLOUT, SMALLEST_BATCH
from a3c.settings.training import TrainingSettings

SIZE_KEYS = frozenset({"environments", "rollout"})
_USUAL_BATCH = 512
# A run needs about this many rollouts to learn anything, however small they must then be.
_FEWEST_ROLLOUTS = 50
_LONGEST_ROLLOUT_SECONDS = 1.0


def rollout_size(given: TrainingSettings, probed: Probe) -> tuple[int, int]:
    """One worker's environments, and the steps that they take together."""
    run, algorithm = given.run, given.algorithm
    # A timing must not decide anything in a run that has to repeat exactly.
    timed = run.workers != 0 or run.seconds is not None
    batch = (run.steps or math.inf) / _FEWEST_ROLLOUTS
    if timed and probed.step_seconds:
        seconds = min(_LONGEST_ROLLOUT_SECONDS, (run.seconds or math.inf) / _FEWEST_ROLLOUTS)
        batch = min(batch, seconds / probed.step_seconds)
    # A power of two, so that the noise of one timing rarely changes the answer.
    batch = 2 ** int(math.log2(min(max(batch, SMALLEST_BATCH), 2**20)))
    copies = probed.affordable_copies if timed else probed.usual_copies
    copies = min(copies, algorithm.most_environments or copies)
    if not probed.problem.traits(1).images:
        copies = min(copies, max(2, batch // ROLLOUT))
    return given.environment.environments or copies, min(batch, _USUAL_BATCH)
