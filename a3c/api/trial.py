"""The runs of one set-up, one seed after another, in whichever process has room for them."""

import math
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from a3c.api.earlier_run import go_on, is_over, so_far
from a3c.api.final_return import evaluated_return
from a3c.api.launch import Call, TrainResult
from a3c.api.order import Order
from a3c.api.train import start_run
from a3c.experiments.scoring import Check, Rule, Scorer, checks_once_reached
from a3c.storage import Location
from a3c.training.progress import Progress
from a3c.training.run_folder import RunFolder, is_run

# Takes the progress, or a check. Returns True to end the trial.
Tell = Callable[[Progress | None, Check | None], bool]


@dataclass
class Outcome:
    runs: list[TrainResult] = field(default_factory=list)
    scores: list[float | None] = field(default_factory=list)
    checks: list[Check] = field(default_factory=list)
    stopped: bool = False


@dataclass(frozen=True)
class Trial:
    name: str
    order: Order
    folders: dict[int, Location]  # by seed
    rule: Rule = "final"
    first_check: float | None = None

    def run(self, workers: int, tell: Tell) -> Outcome:
        """Runs that an earlier call began are taken up where they are."""
        outcome = Outcome()
        for seed, folder in self.folders.items():
            self._add_run(self.order.unpacked(seed, workers), folder, tell, outcome)
            if outcome.stopped:
                break
        return outcome

    def _add_run(self, order: Order, place: Location, tell: Tell, outcome: Outcome) -> None:
        # Only the first seed is checked: the others confirm a trial that has come through.
        first_check = None if outcome.runs else self.first_check
        scorer = Scorer(self.rule, first_check)
        budget = order.settings.run

        def judge(
            steps: int, seconds: float, mean_return: float | None, check: bool = True
        ) -> None:
            spent = max(steps / (budget.steps or math.inf), seconds / (budget.seconds or math.inf))
            for passed in scorer.add(spent, mean_return):
                if check and not outcome.stopped:
                    outcome.checks.append(passed)
                    outcome.stopped = tell(None, passed)

        def follow(progress: Progress) -> bool:
            judge(progress.steps, seconds_before + progress.seconds, progress.mean_return)
            outcome.stopped = outcome.stopped or tell(progress, None)
            return outcome.stopped

        call, seconds_before = Call(time.monotonic(), None, follow), 0.0
        if not is_run(place):
            result = start_run(order, place, call)
        else:
            folder = RunFolder.open(place)
            result = so_far(folder, judge)
            seconds_before = result.train_seconds
            if not (outcome.stopped or is_over(result, order)):
                result = go_on(folder, order, seconds_before, call)
        if result.mean_return is None and not outcome.stopped:
            result = replace(result, mean_return=evaluated_return(place, order, result))
        outcome.runs.append(result)
        complete = not outcome.stopped
        # A run's end is not reported as progress.
        judge(result.steps, result.train_seconds, result.mean_return, not result.reached_target)
        if first_check and result.reached_target and complete:
            for skipped in checks_once_reached(first_check, len(outcome.checks)):
                outcome.checks.append(skipped)
                tell(None, skipped)
        if complete and len(outcome.runs) == len(self.folders):
            outcome.stopped = False  # There is nothing left to stop.
        outcome.scores.append(scorer.score(complete))
