"""`a3c.play`."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from a3c import user_code
from a3c.api.outputs import new_file
from a3c.api.targets import Request
from a3c.envs.probe import probe
from a3c.envs.source import find_environment
from a3c.envs.torch_settings import standard_torch
from a3c.errors import InputError, suggest
from a3c.settings.environment import EnvironmentSettings
from a3c.settings.play import PlaySettings
from a3c.settings.training import overlay
from a3c.training.run_folder import Place, RunFolder, Which

logger = logging.getLogger(__name__)

_MODULES = ("encoder", "policy")
_CHANGEABLE = ("env", "wrappers", "environments", *_MODULES)


@dataclass(frozen=True)
class PlayResult:
    episodes: int
    mean_return: float
    returns: list[float]
    lengths: list[int]
    unfinished: int  # episodes that the step limit ended
    video: str | None


def play(
    run: Place,
    *,
    episodes: int | None = None,
    greedy: bool = False,
    seed: int | None = None,
    video: Place | None = None,
    checkpoint: Which = "best",
    max_steps: int | None = None,
    env: Any = None,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> PlayResult:
    """Run a trained policy for ten episodes, or for one if a `video` is made.

    `env` supplies an environment that cannot be imported by name, such as one from a notebook.
    `settings` replace the run's `env`, `wrappers`, `environments`, `encoder` and `policy`.
    """
    if episodes is None:
        episodes = 1 if video else 10
    match = PlaySettings.parse(
        {"episodes": episodes, "seed": seed, "greedy": greedy, "max_steps": max_steps}
    )
    file = new_file(video) if video else None
    if file and not file.name.lower().endswith((".mp4", ".gif")):
        raise InputError(f"A video is an .mp4 or a .gif file, not {file.name}.")
    folder = RunFolder.open(run)
    environment, modules, objects = _changed(folder, env, settings)
    imported = [name for name in environment.code if name not in objects]
    network_settings = folder.settings.algorithm
    replaced = [getattr(network_settings, key) for key in modules]
    imported += [name for name in network_settings.code if name not in replaced]
    folder.require_trust(imported, trust_code)
    source = find_environment(environment, objects)
    if source.atari:
        # With no training beside it, the emulator may have every core.
        threads = {"num_threads": environment.env.get("num_threads", 0)}
        source = replace(source, arguments=source.arguments | threads)
    problem = probe(source, bool(folder.problem.masks)).problem
    folder.problem.require_same_spaces(problem, str(folder.location))
    if problem.masks != folder.problem.masks:
        raise InputError(f"{source.name} no longer gives action masks as it did in training.")

    # Bad input is refused above, before torch loads.
    from a3c.training.playing import play_match, step_limit
    from a3c.training.policy import trained_replica

    network = trained_replica(folder, checkpoint, trust_code, **modules).network
    with standard_torch():
        if file:
            from a3c.training.video import film_match

            scores = film_match(network, source, match, file)
        else:
            scores = play_match(network, source, environment.environments or 1, match)
    if scores.unfinished:
        logger.warning(
            "%d of %d episodes had not ended after %d steps, and were stopped there (--max-steps).",
            scores.unfinished,
            match.episodes,
            step_limit(match, source),
        )
    return PlayResult(
        match.episodes,
        fmean(scores.returns),
        scores.returns,
        scores.lengths,
        scores.unfinished,
        str(file) if file else None,
    )


def _changed(
    folder: RunFolder, env: Any, settings: Mapping[str, Any] | None
) -> tuple[EnvironmentSettings, dict[str, Any], user_code.Code]:
    """The environment's settings, modules that stand in for the run's, and all objects given."""
    stored = folder.settings.environment
    request = Request.for_run(folder, env)
    changes = request.of_settings(settings)
    for key in changes.keys() - _CHANGEABLE:
        raise InputError(f"play takes no setting '{key}'. {suggest(key, _CHANGEABLE)}")
    objects = request.given
    values = overlay(stored.model_dump(mode="json"), EnvironmentSettings.share_of(changes))
    modules = {key: user_code.find(str(changes[key]), objects) for key in _MODULES & changes.keys()}
    return EnvironmentSettings.parse(values), modules, objects
