"""`a3c.compare`."""

import logging
import os
from collections.abc import Iterable, Mapping

from a3c.api.outputs import new_folder
from a3c.api.train_candidate import LEARNER_FILE
from a3c.errors import InputError
from a3c.experiments.comparison import compare_runs
from a3c.experiments.results import Comparison
from a3c.experiments.setups import by_setup, runs_in
from a3c.storage import Location
from a3c.training.run_folder import Place, RunFolder, require_unused

logger = logging.getLogger(__name__)

Places = Place | Iterable[Place]


def compare(
    *runs: Places | Mapping[str, Places], out: str | os.PathLike[str] | None = None
) -> Comparison:
    """Summarise runs by set-up, and keep the result and its plot in the folder `out`.

    Each argument is a run, a folder of runs, or a list of those. Runs that differ only in their
    seed are one group. A mapping makes groups of its own, by name.
    """
    folder = Location.of(out) if out else new_folder("comparisons", "comparison")
    groups = by_setup(
        _opened(p for given in runs if not isinstance(given, Mapping) for p in _each(given))
    )
    for name, seeds in groups.items():
        if len(seeds) > 1 and any("<" in code for code in seeds[0].settings.code):
            logger.warning(
                "The runs of %s are pooled, but their code has no name that would tell if it "
                "differs. If it does, group them yourself: NAME=RUN.",
                name,
            )
    for given in runs:
        for name, places in given.items() if isinstance(given, Mapping) else ():
            groups.setdefault(name, []).extend(_opened(_each(places)))
    if not groups:
        raise InputError("Give the runs to compare, or a folder that holds them.")
    require_unused(folder)
    if comparison := compare_runs(groups, folder):
        return comparison
    raise InputError(
        "No set-up here has finished an episode in every environment of its runs, so there is no "
        "fair return to compare. Train them for longer."
    )


def _each(places: Places) -> Iterable[Place]:
    return [places] if isinstance(places, str | os.PathLike | Location) else places


def _opened(places: Iterable[Place]) -> list[RunFolder]:
    found = []
    for place in map(Location.of, places):
        if not (inside := runs_in(place)):
            if (place / LEARNER_FILE).exists():
                raise InputError(
                    f"{place} holds a learner for logs, which has no run to compare. Its curve is "
                    "on TensorBoard, and `a3c evaluate` ranks such learners."
                )
            raise InputError(f"There is no run in {place}. Give a folder that `a3c train` printed.")
        found += inside
    return [RunFolder.open(run) for run in dict.fromkeys(found)]
