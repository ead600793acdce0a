"""Writes a finished job: settings files, TensorBoard events, the report and the results."""

import json
from collections.abc import Sequence

from a3c.credentials import without_secrets
from a3c.offline.job.folder import RESULTS_FILE, file_names
from a3c.offline.job.outcomes import Outcome
from a3c.offline.learners.candidates import Candidate
from a3c.offline.logged.evidence import Evidence
from a3c.offline.report.page import report_page
from a3c.offline.report.summary import summarise, summarise_log
from a3c.offline.results import CandidateFile, Evaluation, Ranking, Result, as_json
from a3c.offline.service.deployment import Deployment, file_values
from a3c.settings.files import settings_text
from a3c.storage import Location
from a3c.training.dashboard import Dashboard

DASHBOARD_POINTS = 1_000


def publish(
    outcomes: Sequence[Outcome],
    ranking: Ranking,
    evidence: Evidence,
    discount: float,
    folder: Location,
) -> Evaluation:
    results = [summarise(outcome) for outcome in outcomes]
    candidates = {outcome.plan.candidate.name: outcome.plan.candidate for outcome in outcomes}
    names = file_names(list(candidates))
    evaluation = Evaluation(
        out=str(folder),
        report=str(folder / "report.html"),
        tensorboard=str(folder / "tensorboard"),
        log=summarise_log(evidence, discount),
        results=results,
        ranking=ranking,
        candidates=[
            _write_candidate(candidate, evidence, folder / "candidates" / f"{names[name]}.yaml")
            for name, candidate in candidates.items()
        ],
    )
    events, tag = folder / "tensorboard", "mean_cost" if evaluation.log.costs else "mean_reward"
    # An attempt that failed here may have left some, which would be drawn twice.
    for file in events.files():
        (events / file.name).delete()
    for result in results:
        if result.curve:
            _write_events(result, tag, events / result.method / names[result.learner])
    Location(evaluation.report).write(report_page(evaluation))
    # Last, since it marks the job as finished.
    (folder / RESULTS_FILE).write(json.dumps(evaluation, default=as_json).encode())
    return evaluation


def _write_candidate(candidate: Candidate, evidence: Evidence, file: Location) -> CandidateFile:
    values = candidate.to_values()
    if candidate.algo == "behaviour" and "probabilities" not in (candidate.conduct.reference or ""):
        return CandidateFile(candidate.name, None, values)
    header = evidence.log.header
    deployment = Deployment(
        evidence.interface, evidence.horizon, evidence.settings.window, header.costs
    )
    # A name with a colon would make `a3c train` import code that the log, not the user, named.
    known = header.environment is not None and ":" not in header.environment
    place = (
        {"target": header.environment, "env": without_secrets(header.environment_arguments)}
        if known
        else {}
    )
    file.write(settings_text(place | file_values(candidate, deployment)))
    return CandidateFile(candidate.name, str(file), values)


def _write_events(result: Result, mean_tag: str, folder: Location) -> None:
    dashboard = Dashboard(folder)
    for point in result.curve[:: len(result.curve) // DASHBOARD_POINTS + 1]:
        scalars = {mean_tag: point.mean, "low": point.low, "high": point.high}
        dashboard.add(point.episode, {f"eval/{tag}": value for tag, value in scalars.items()})
    dashboard.close()
