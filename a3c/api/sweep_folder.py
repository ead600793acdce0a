"""What a sweep keeps so that it can go on.

plan.json             each trial's settings, code and seeds, by which the same sweep is known again
trial-N/outcome.json  of a trial that has ended
"""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from a3c.api.launch import TrainResult
from a3c.api.trial import Outcome, Trial
from a3c.credentials import apart_from_secrets
from a3c.errors import InputError
from a3c.experiments.results import FORMAT_VERSION, store
from a3c.storage import Location
from a3c.training.claim import claimed
from a3c.training.run_folder import require_unused
from a3c.training.task_code import code_digest
from a3c.user_code import source_digest


class SweepFolder:
    def __init__(self, location: Location, trials: Sequence[Trial]) -> None:
        """Refuses a folder that holds anything but this very sweep."""
        self._location, self._trials, self._file = location, trials, location / "plan.json"
        plans = {trial.name: _plan(trial) for trial in trials}
        self._plan = json.dumps({"format": FORMAT_VERSION, "trials": plans}, sort_keys=True)
        self._require_own()

    @contextmanager
    def writing(self) -> Iterator[None]:
        with claimed(self._location):
            self._require_own()
            self._file.write(self._plan.encode())
            yield

    def outcomes(self) -> dict[str, Outcome]:
        files = [(trial, self._outcome_file(trial.name)) for trial in self._trials]
        return {trial.name: _read_outcome(file, trial) for trial, file in files if file.exists()}

    def keep(self, name: str, outcome: Outcome) -> None:
        store(outcome, self._outcome_file(name))

    def _outcome_file(self, name: str) -> Location:
        return self._location / name / "outcome.json"

    def _has_begun(self) -> bool:
        return any(name.startswith("trial-") for name in self._location.names())

    def _require_own(self) -> None:
        if not self._file.exists():
            require_unused(self._location)
        elif self._has_begun() and not _same(self._file.read(), self._plan):
            raise InputError(
                f"{self._location} holds another sweep. To go on with that one, give the file, "
                "code and options that it began with. Or choose another --out."
            )


def _same(stored: bytes, plan: str) -> bool:
    try:
        old, new = json.loads(stored), json.loads(plan)
        for name, trial in old["trials"].items():
            ours = new["trials"][name]
            # Whole files count only where there is no digest that leaves out their comments.
            unused = "code" if trial.get("code_digest") else "code_digest"
            trial[unused] = ours[unused]
    except ValueError, KeyError, TypeError, AttributeError:
        return False
    return bool(apart_from_secrets(old) == apart_from_secrets(new))


def _plan(trial: Trial) -> dict[str, Any]:
    settings = trial.order.settings
    return {
        "code_digest": code_digest(settings.environment, settings.learning_code),
        "settings": trial.order.stated(),
        "code": {name: source_digest(code) for name, code in trial.order.objects.items()},
        "seeds": list(trial.folders),
        "score": trial.rule,
        "first_check": trial.first_check,
    }


def _read_outcome(file: Location, trial: Trial) -> Outcome:
    try:
        stored = json.loads(file.read())
        # The sweep's folder may have been moved.
        placed = zip(stored["runs"], trial.folders.values(), strict=False)
        runs = [TrainResult(**run | {"run": str(place)}) for run, place in placed]
        return Outcome(runs, stored["scores"], stored["checks"], stored["stopped"])
    except ValueError, KeyError, TypeError:
        raise InputError(f"{file} is damaged. Remove it, and the trial is judged again.") from None
