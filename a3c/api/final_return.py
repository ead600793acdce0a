"""A return for a trial's run that ended before its first episodes had all done so.

Without one, the set-ups and seeds with the longest episodes would drop out of every ranking.
"""

import logging
import time
from statistics import fmean

from a3c import user_code
from a3c.api.launch import TrainResult
from a3c.api.order import Order
from a3c.envs.source import find_environment
from a3c.storage import Location
from a3c.training.dashboard import Dashboard
from a3c.training.job import Job
from a3c.training.keeper import EVALUATION_TAG
from a3c.training.playing import evaluation
from a3c.training.run_folder import RunFolder

logger = logging.getLogger(__name__)

# Episodes may never end, so it may take this long, or as long as the run trained.
_PATIENCE_SECONDS = 30.0


def evaluated_return(place: Location, order: Order, result: TrainResult) -> float | None:
    """Of the last checkpoint, on whole episodes. It is added to the run's curves, for `compare`."""
    folder = RunFolder.open(place)
    settings = folder.settings
    if not (settings.run.eval_episodes and (checkpoint := folder.latest())):
        return None
    folder.require_trust([name for name in settings.code if name not in order.settings.code], False)
    source = find_environment(settings.environment, order.objects)
    job = Job(
        settings, folder.problem, source, user_code.gather(settings.learning_code, order.objects)
    )
    deadline = time.monotonic() + max(_PATIENCE_SECONDS, result.train_seconds)
    try:
        scores = evaluation(job, checkpoint.weights, lambda: time.monotonic() > deadline)
    except InterruptedError:
        return None
    except (Exception, SystemExit) as error:
        logger.warning("The evaluation of %s failed:\n%s", place, user_code.own_traceback(error))
        return None
    if scores.unfinished:
        return None
    mean_return, steps = fmean(scores.returns), checkpoint.tally.steps
    dashboard = Dashboard(folder.events, steps + 1)
    dashboard.add(steps, {EVALUATION_TAG: mean_return})
    dashboard.close()
    return mean_return
