"""Candidates: a learner with its settings, from names, files, runs, classes and grids."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from a3c import user_code
from a3c.credentials import refuse_secrets
from a3c.errors import InputError, suggest
from a3c.settings.algorithms import ALGORITHM_SETTINGS, settings_class
from a3c.settings.algorithms.own import is_algorithm, own_keys
from a3c.settings.base import Settings
from a3c.settings.files import read_settings, reference_in
from a3c.settings.learners import LEARNER_SETTINGS, Conduct
from a3c.settings.presets import for_algorithm
from a3c.settings.training import algorithms_share
from a3c.storage import Location

SAVED_RUN = "run"
MAX_CANDIDATES = 200
_BANDITS = ("epsilon-greedy", "ucb", "thompson", "linucb")
# Keys of a settings file that say where a learner runs, not what it is.
SURROUNDINGS = ("target", "env", "deployment")


@dataclass(frozen=True)
class Candidate:
    name: str
    algo: str  # a built-in name, a reference to the user's class, or SAVED_RUN
    settings: dict[str, Any] = field(default_factory=dict)
    conduct: Conduct = field(default_factory=Conduct)
    code: Any = None  # the user's class
    run: str | None = None
    trust_code: bool = False

    @property
    def is_fixed(self) -> bool:
        held = self.algo == SAVED_RUN and not self.conduct.learning
        return held or self.algo in ("uniform", "behaviour")

    @property
    def looks_ahead(self) -> bool:
        """Whether it may learn from what follows a step."""
        return not self.is_fixed and self.algo not in _BANDITS

    @property
    def runs(self) -> list[str]:
        """The saved runs that it opens."""
        named = self.run, self.conduct.reference
        return [
            run for run in named if isinstance(run, str) and run not in ("uniform", "behaviour")
        ]

    def to_values(self) -> dict[str, Any]:
        """The flat mapping of a settings file."""
        identity = {"algo": self.algo} | ({"run": self.run} if self.run else {})
        return identity | self.settings | self.conduct.model_dump(exclude_defaults=True)


def make_candidates(
    learners: Sequence[Any], assignments: Mapping[str, Any], trust_code: bool
) -> list[Candidate]:
    """An assignment goes to every learner that takes its key; `NAME.key` goes to one."""
    refuse_secrets(assignments)
    sketches = [_sketch(learner, trust_code) for learner in learners]
    unused, candidates = set(assignments), []
    for sketch in sketches:
        values = dict(sketch.settings)
        for full_key, value in sorted(assignments.items(), key=lambda item: item[0].count(".")):
            key = full_key.removeprefix(f"{sketch.name}.")
            if key != full_key or _takes(sketch, key.removeprefix("grid.")):
                unused.discard(full_key)
                values[key] = value
        candidates += [_complete(sketch, name, chosen) for name, chosen in _grid(sketch, values)]
    for key in sorted(unused):
        known = {name for sketch in sketches for name in _keys(sketch) or ()}
        advice = suggest(key.rpartition(".")[2], known | set(Conduct.model_fields))
        raise InputError(f"None of these learners has a setting '{key}'. {advice}")
    if len(candidates) > MAX_CANDIDATES:
        raise InputError(f"That makes more than {MAX_CANDIDATES} candidates. Use a smaller grid.")
    return _named_apart(candidates)


def candidate_from_values(
    values: Mapping[str, Any], holder: Location | None, trust_code: bool
) -> Candidate:
    sketch = _from_values(values, str(values.get("algo")), holder, trust_code)
    return _complete(sketch, sketch.name, sketch.settings)


def _sketch(learner: Any, trust_code: bool) -> Candidate:
    """A candidate whose `settings` still hold its conduct and its grid."""
    if isinstance(learner, Mapping):
        name = getattr(learner.get("algo"), "__name__", str(learner.get("algo")))
        return _from_values(learner, name, None, trust_code)
    if isinstance(learner, type):
        return Candidate(learner.__name__, user_code.name_of(learner), code=learner)
    text = str(learner)
    built_in = [*LEARNER_SETTINGS, *ALGORITHM_SETTINGS]
    if text in built_in:
        return Candidate(text, text, trust_code=trust_code)
    if user_code.is_reference(text):
        code, name = user_code.load(text), text.rpartition(":")[2]
        return Candidate(name, user_code.absolute(text), code=code, trust_code=trust_code)
    place = Location.of(text)
    if text.lower().endswith((".yaml", ".yml")):
        return _from_values(read_settings(place), Path(text).stem, place, trust_code)
    if _is_run(place):
        return Candidate(place.name, SAVED_RUN, run=str(place), trust_code=trust_code)
    raise InputError(
        f"The learner '{text}' is not a built-in one, a YAML file, a run or file.py:Class. "
        f"{suggest(text, built_in)}"
    )


def _from_values(
    values: Mapping[str, Any], name: str, holder: Location | None, trust_code: bool
) -> Candidate:
    values = for_algorithm(values) if "algorithms" in values else values
    settings = {key: value for key, value in values.items() if key not in SURROUNDINGS}
    algo, name = settings.pop("algo", "a3c"), str(settings.pop("name", name))
    if algo == SAVED_RUN and _is_run(Location.of(str(settings.get("run")))):
        algo = str(Location.of(str(settings.pop("run"))))
    elif algo == SAVED_RUN:
        raise InputError(f"There is no run at {settings.get('run')}. Correct the key 'run'.")
    elif str(algo).lower().endswith((".yaml", ".yml")):
        raise InputError(f"'algo' names a learner, not another file ({algo}).")
    elif holder and user_code.is_reference(str(algo)):
        algo = reference_in(holder, algo, trust_code)
    sketch = _sketch(algo, trust_code)
    if sketch.algo in ALGORITHM_SETTINGS or is_algorithm(sketch.code):
        settings = algorithms_share(settings)
    if "deployment" in values:
        settings |= _kept_defaults(sketch, settings, values, holder)
    else:
        refuse_secrets(settings)
    if holder:
        user_code.require_trust([*_references(settings)], trust_code, str(holder))
    return replace(sketch, name=name, settings=settings)


def _kept_defaults(
    sketch: Candidate, settings: dict[str, Any], values: Mapping[str, Any], holder: Location | None
) -> dict[str, Any]:
    # A slip in the settings is refused without this slow import.
    from a3c.offline.learners.stored_defaults import reading, stored_defaults

    with reading(values, holder) as deployment:
        kept = stored_defaults(sketch.algo, sketch.code, settings, deployment)
    grid = settings.get("grid")
    given = {*settings, *(grid if isinstance(grid, dict) else ())}
    # `algo` may have been changed since the file was written.
    return {key: value for key, value in kept.items() if key not in given and _takes(sketch, key)}


def _references(value: Any) -> Iterator[str]:
    """Code that settings name, such as an encoder, also within a grid."""
    if isinstance(value, str) and user_code.is_reference(value):
        yield value
    elif isinstance(value, list | dict):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _references(item)


def _model(candidate: Candidate) -> type[Settings] | None:
    return LEARNER_SETTINGS.get(candidate.algo) or ALGORITHM_SETTINGS.get(candidate.algo)


def _keys(candidate: Candidate) -> list[str] | None:
    """The learner's own settings; None if it takes any."""
    if model := _model(candidate):
        return list(model.model_fields)
    if candidate.code is None:
        return [key for model in ALGORITHM_SETTINGS.values() for key in model.model_fields]
    if is_algorithm(candidate.code):
        return own_keys(candidate.code)
    parameters = list(user_code.signature(candidate.code).parameters.values())
    if any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters):
        return None
    return [parameter.name for parameter in parameters[3:]]


def _takes(candidate: Candidate, key: str) -> bool:
    if "." in key or candidate.algo == "behaviour":
        return False
    if key == "learning":
        return candidate.algo == SAVED_RUN
    keys = _keys(candidate)
    return keys is None or key in keys or key in Conduct.model_fields


def _grid(sketch: Candidate, values: dict[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """A list is a grid if it is under `grid`, or if its setting cannot be a list."""
    grid = values.pop("grid", {})
    if not isinstance(grid, dict):
        raise InputError("'grid' must give a list of values for each setting.")
    grid = {key: options for key, options in grid.items() if key not in values}
    for key, value in values.items():
        model = Conduct if key in Conduct.model_fields else _model(sketch)
        if str(key).startswith("grid."):
            grid[key.removeprefix("grid.")] = value
        elif isinstance(value, list) and model and not _accepts(model, key, value):
            grid[key] = value
    for key, options in grid.items():
        if not isinstance(options, list) or not options:
            raise InputError(f"The grid of '{key}' must be a list of values, not {options!r}.")
    if math.prod(map(len, grid.values())) > MAX_CANDIDATES:
        raise InputError(f"That makes more than {MAX_CANDIDATES} candidates. Use a smaller grid.")
    fixed = {key: value for key, value in values.items() if not str(key).startswith("grid.")}
    for combination in itertools.product(*grid.values()):
        chosen = dict(zip(grid, combination, strict=True))
        detail = ", ".join(f"{key}={value}" for key, value in chosen.items())
        yield f"{sketch.name} ({detail})" if detail else sketch.name, fixed | chosen


def _accepts(model: type[Settings], key: str, value: Any) -> bool:
    try:
        model.parse({key: value})
    except InputError:
        return False
    return True


def _complete(sketch: Candidate, name: str, values: Mapping[str, Any]) -> Candidate:
    conduct = {key: value for key, value in values.items() if key in Conduct.model_fields}
    settings = {key: value for key, value in values.items() if key not in conduct}
    try:
        if sketch.algo in ALGORITHM_SETTINGS or is_algorithm(sketch.code):
            algorithm = settings_class(sketch.algo)
            if algorithm.not_replayable:
                raise InputError(f"It {algorithm.not_replayable}.")
            settings = algorithm.for_replay() | settings
        if sketch.run:
            _require_random_actions(sketch.run)
        if model := _model(sketch):
            is_own = sketch.algo in LEARNER_SETTINGS
            settings = model.parse(settings).model_dump(mode="json", exclude_unset=not is_own)
        elif (keys := _keys(sketch)) is not None:
            for key in settings.keys() - keys:
                raise InputError(f"There is no setting '{key}'. {suggest(str(key), keys)}")
        return replace(sketch, name=name, settings=settings, conduct=Conduct.parse(conduct))
    except InputError as error:
        raise InputError(f"{name}: {error}") from None


def _is_run(place: Location) -> bool:
    if not place.exists():
        # A misspelt name is refused without the slow import.
        return False
    from a3c.training.run_folder import is_run

    return is_run(place)


def _require_random_actions(run: str) -> None:
    from a3c.training.run_folder import RunFolder

    algorithm = RunFolder.open(run).settings.algorithm
    if algorithm.head == "deterministic":
        raise InputError(f"It {algorithm.not_replayable}.")


def _named_apart(candidates: list[Candidate]) -> list[Candidate]:
    named: dict[str, Candidate] = {}
    for candidate in candidates:
        names = (f"{candidate.name} #{n}" if n > 1 else candidate.name for n in itertools.count(1))
        name = next(name for name in names if name not in named)
        named[name] = replace(candidate, name=name)
    return list(named.values())
