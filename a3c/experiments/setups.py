"""Finding runs, and telling which of them are seeds of one set-up."""

import json
import os
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from a3c.credentials import without_secrets
from a3c.storage import Location
from a3c.training.run_folder import RunFolder, is_run
from a3c.training.sizing import SIZE_KEYS

# Deep enough for a folder of sweeps: sweep/trial/seed.
_DEPTH = 3
# These leave what a run learns as it is.
_INCIDENTAL = {"seed", "record", "checkpoint_seconds", "eval_episodes", "hang_seconds"}
# A run that went on for longer is like one that was given as long from the start.
_BUDGET = {"steps", "seconds", "target_return"}


def runs_in(place: Location, depth: int = _DEPTH) -> list[Location]:
    if is_run(place):
        return [place]
    names = [name for name in place.names() if not name.startswith(".")] if depth else []
    return [run for name in names for run in runs_in(place / name, depth - 1)]


def by_setup(runs: Sequence[RunFolder]) -> dict[str, list[RunFolder]]:
    """Each set-up is named by its algorithm, and by what sets it apart from others with that."""
    alike: defaultdict[str, list[RunFolder]] = defaultdict(list)
    for run in runs:
        alike[json.dumps(_setup(run), sort_keys=True)].append(run)
    setups = [_setup(seeds[0]) for seeds in alike.values()]
    return {
        _name(setup, setups): seeds for setup, seeds in zip(setups, alike.values(), strict=True)
    }


def environment_of(run: RunFolder) -> str:
    return _task(_setup(run))


def assignments(values: Mapping[str, Any]) -> str:
    """Settings as `--set` takes them."""
    return " ".join(
        f"{key}={value if isinstance(value, str) else json.dumps(value, separators=(',', ':'))}"
        for key, value in values.items()
    )


def _setup(run: RunFolder) -> dict[str, Any]:
    values = run.settings.values()
    values |= {f"env.{name}": value for name, value in values.pop("env").items()}
    # Sizes that a3c chose follow a timing, and may differ between the seeds of one set-up.
    chosen = SIZE_KEYS if run.sized else frozenset()
    values |= dict.fromkeys(chosen, "auto")
    for key in run.began.keys() - _INCIDENTAL - _BUDGET - chosen:
        values[key if key == "from" else f"first.{key}"] = run.began[key]
    return without_secrets({key: values[key] for key in values if key not in _INCIDENTAL})


def _task(setup: Mapping[str, Any]) -> str:
    # All Atari games can share one target.
    return f"{os.path.basename(setup['target'])} {setup.get('env.game', '')}".strip()


def _title(setup: Mapping[str, Any]) -> tuple[str, str]:
    return _task(setup), os.path.basename(setup["algo"])


def _name(setup: Mapping[str, Any], setups: Sequence[Mapping[str, Any]]) -> str:
    peers = [other for other in setups if _title(other) == _title(setup)]
    absent = object()
    own = {k: v for k, v in setup.items() if any(peer.get(k, absent) != v for peer in peers)}
    task = _task(setup) if any(_task(other) != _task(setup) for other in setups) else ""
    return f"{task} {_title(setup)[1]} {assignments(own)}".strip()
