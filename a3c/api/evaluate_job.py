"""An evaluation from its plans to its report, in a folder where it can be taken up again."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from a3c.api.evaluate_runner import TaskRunner
from a3c.episodes.reader import LogSource
from a3c.errors import A3CError, Interrupted
from a3c.offline.job.folder import TaskStore, default_folder, job_digest
from a3c.offline.job.outcomes import Outcome
from a3c.offline.job.preparation import Preparation
from a3c.offline.job.stages import Job
from a3c.offline.learners.candidates import Candidate
from a3c.offline.logged.evidence import Evidence
from a3c.offline.planning.failures import Failure
from a3c.offline.planning.plans import Plan
from a3c.offline.report.contest import hold_contest
from a3c.offline.report.publish import publish
from a3c.offline.report.summary import forecast_sentence, wording_of
from a3c.offline.results import Evaluation
from a3c.runtime.project import is_temporary, warn_if_temporary
from a3c.settings.evaluation import ReplaySettings
from a3c.storage import Location

if TYPE_CHECKING:
    from a3c.api.evaluate import Watcher

LONG_JOB_SECONDS = 120


class Request(NamedTuple):
    source: LogSource
    evidence: Evidence
    candidates: list[Candidate]
    replay: ReplaySettings
    workers: int | None
    address: str | None
    began_at: float


def run_request(
    request: Request, out: str | os.PathLike[str] | None, watcher: Watcher
) -> Evaluation:
    source, evidence, candidates, replay = request[:4]
    digest = job_digest(candidates, evidence, source.fingerprint, replay)
    # Ray deletes a job's working folder when the job ends.
    parent = "~/evaluations" if is_temporary(Location.of("evaluations")) else "evaluations"
    folder = Location.of(out) if out else default_folder(parent, source.name, digest)
    store = TaskStore(folder, digest)
    warn_if_temporary(folder)
    preparation = Preparation(candidates, evidence, replay)
    runner = TaskRunner(source, preparation, request.workers, request.address, request.began_at)
    has_warned = False

    def progress(done: int, total: int, seconds_left: float) -> None:
        nonlocal has_warned
        runner.seconds_left = seconds_left
        if seconds_left > LONG_JOB_SECONDS and not has_warned:
            has_warned = True
            watcher.say(
                f"The replays need about {seconds_left / 60:,.0f} minutes of one core. "
                "--episodes N shortens them."
            )
        watcher.progress(done, total)

    def play(plans: Sequence[Plan]) -> list[Outcome]:
        return Job(plans, evidence, replay, store).run(runner, progress)

    try:
        with runner:
            plans = preparation.finish(runner)
            if not replay.methods:
                watcher.say(f"Method: {plans[0].method}. --method chooses another.")
            for plan in plans:
                if sentence := forecast_sentence(plan, wording_of(evidence)):
                    watcher.say(f"Forecast for {sentence}")
            if store.finished:
                watcher.say(f"Going on from {len(store.finished)} finished tasks in {folder}.")
            outcomes, ranking = hold_contest(plans, play, watcher.say)
        if all(outcome.failure for outcome in outcomes):
            raise Failure.together({one.plan.candidate.name: one.failure for one in outcomes})
        try:
            store.claim()
            evaluation = publish(outcomes, ranking, evidence, replay.discount, folder)
        except A3CError as error:
            raise A3CError(f"{error} Once that is put right, the same command goes on.") from None
    except KeyboardInterrupt:
        store.flush()
        raise Interrupted(
            f"Interrupted. {len(store.finished)} finished tasks are kept in {folder}; run the "
            "same command to go on."
        ) from None
    store.clear()
    return evaluation
