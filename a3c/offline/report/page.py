"""One self-contained HTML page. The template escapes every value that it is given."""

import base64
from importlib.resources import files

import jinja2

from a3c.offline.report.plots import PLOTTED_CURVES, curves_plot, ranking_plot
from a3c.offline.results import Evaluation, between, number, rounded, with_interval
from a3c.settings.files import settings_text

METHODS = {
    "queue": "Queue hands the learner a logged outcome of each action that it picks.",
    "psrs": "PSRS (per-state rejection sampling) hands the learner logged steps from the state "
    "that it is in, and discards some so that their actions are ones it would have chosen.",
    "pers": "PERS (per-episode rejection sampling) hands the learner whole logged episodes, and "
    "discards some so that the rest are ones it would have played.",
    "pers-unbiased": "Unbiased PERS is PERS with each episode weighted for the chance "
    "of getting that far, which stays right even when the log is very short.",
    "model": "The learner runs in a simulator that was fitted to the log. This is a baseline: "
    "it is wrong wherever the simulator is.",
    "importance": "Importance sampling weighs every logged episode by how likely a fixed policy "
    "was to play it.",
}


def report_page(evaluation: Evaluation) -> bytes:
    ranking, results = evaluation.ranking, evaluation.results
    words = evaluation.log.wording
    ranked = [standing.learner for standing in ranking.standings]
    order = list(dict.fromkeys([*ranked, *(result.learner for result in results)]))
    sections = []
    for method in dict.fromkeys(result.method for result in results):
        own = [result for result in results if result.method == method]
        curves = [result for result in own if result.curve and method != "importance"]
        sections.append(
            {
                "method": method,
                "meaning": METHODS[method],
                "results": own,
                "plot": _embedded(curves_plot(curves, order, evaluation.log)) if curves else None,
                "hidden_curves": max(len(curves) - PLOTTED_CURVES, 0),
                "assumptions": list(dict.fromkeys(text for one in own for text in one.assumptions)),
            }
        )
    environment = jinja2.Environment(autoescape=True, undefined=jinja2.StrictUndefined)
    environment.filters |= {
        "number": number,
        "count": rounded,
        "yaml": lambda values: settings_text(values).decode(),
    }
    template = environment.from_string(
        files("a3c.offline.report").joinpath("page.html").read_text("utf-8")
    )
    return template.render(
        evaluation=evaluation,
        log=evaluation.log,
        ranking=ranking,
        words=words,
        between=between,
        with_interval=with_interval,
        ranking_plot=_embedded(ranking_plot(ranking, order, words)) if ranked else None,
        sections=sections,
    ).encode()


def _embedded(image: bytes) -> str:
    return f"data:image/png;base64,{base64.b64encode(image).decode()}"
