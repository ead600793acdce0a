"""Minari data sets, through Minari's own reader."""

import json
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces

from a3c.episodes.format import dtype_of
from a3c.episodes.limits import check_steps
from a3c.episodes.log import Header, Log
from a3c.episodes.minari_observations import chosen_parts, read_observations
from a3c.episodes.tables.observations import Observations
from a3c.errors import InputError, import_extra
from a3c.storage import Location


def read_minari(source: str, data: Location, names: Sequence[str], wanted: str | None) -> Log:
    """`data` is the data set's data folder, and `names` are the files in it. `wanted` names the
    parts of the observation to read, if not all."""
    with tempfile.TemporaryDirectory(prefix="a3c-") as copy:
        for name in () if data.is_local else names:
            (data / name).download(Path(copy, name))
        try:
            return _read(source, Path(data.uri if data.is_local else copy), wanted)
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError, AssertionError) as error:
            raise InputError(
                f"The Minari data set {source} is damaged ({type(error).__name__}: {error}). "
                "Download or export it again."
            ) from None


def _read(source: str, data: Path, wanted: str | None) -> Log:
    metadata = json.loads((data / "metadata.json").read_bytes())
    if not {"observation_space", "action_space"} <= metadata.keys():
        # Minari would find them by importing and running the environment that the file names.
        raise InputError(f"{source} does not state its spaces. Save it with a newer Minari.")
    module = import_extra("minari.dataset.minari_storage", "minari", "Reading a Minari data set")
    storage = module.MinariStorage.read(data)
    space, action_space = storage.observation_space, storage.action_space
    if action_space.shape is None:
        raise InputError(f"{source} has actions in {action_space}, which is not supported.")
    check_steps(source, storage.total_steps)
    parts = chosen_parts(source, space, wanted, storage.total_steps)
    episodes = list(storage.get_episodes(range(storage.total_episodes)))
    if not episodes:
        raise InputError(f"{source} has no episodes.")
    for episode in episodes:
        if not len(episode["rewards"]) or not np.isfinite(episode["rewards"]).all():
            raise ValueError(f"episode {episode['id']} has no rewards, or one that is not finite")

    def column(name: str, dtype: Any) -> np.ndarray:
        return np.concatenate([episode[name] for episode in episodes]).astype(dtype, copy=False)

    starts = np.cumsum([0, *(len(episode["rewards"]) for episode in episodes)])
    seen = Observations(spaces.Discrete(1), np.zeros(starts[-1], np.int32), None, ())
    if parts:
        stored = [episode["observations"] for episode in episodes]
        seen = read_observations(space, parts, stored, by_name=wanted is not None)
    limit = json.loads(metadata.get("env_spec") or "{}").get("max_episode_steps")
    return Log(
        source=source,
        header=Header(seen.space, action_space, horizon=limit),
        starts=starts,
        observations=seen.rows,
        actions=column("actions", dtype_of(action_space)).reshape(-1, *action_space.shape),
        rewards=column("rewards", np.float64).reshape(-1),
        final_observations=seen.finals,
        terminated=column("terminations", bool).reshape(-1)[starts[1:] - 1],
        features=seen.features,
        notes=("A Minari data set has no probabilities, so the behaviour policy is unknown.",),
    )
