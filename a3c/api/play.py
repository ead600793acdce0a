"""`a3c.play`."""

import logging
from dataclasses import dataclass
from statistics import fmean
from typing import Any

from a3c.api.outputs import new_file
from a3c.api.targets import Request
from a3c.envs.probe import probe
from a3c.settings.play import PlaySettings
from a3c.training.run_folder import Place, RunFolder, Which

logger = logging.getLogger(__name__)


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
    trust_code: bool = False,
) -> PlayResult:
    """Run a trained policy for ten episodes, or for one if a `video` is made.

    `env` supplies an environment that cannot be imported by name, such as one from a notebook.
    """
    if episodes is None:
        episodes = 1 if video else 10
    match = PlaySettings.parse(
        {"episodes": episodes, "seed": seed, "greedy": greedy, "max_steps": max_steps}
    )
    folder = RunFolder.open(run)
    file = new_file(video) if video else None
    source = Request().environment_of(folder, env, trust_code)
    folder.problem.require_same_spaces(
        probe(source, bool(folder.problem.masks)).problem, str(folder.location)
    )

    # Bad input is refused above, before torch loads.
    from a3c.training.playing import play_match, step_limit
    from a3c.training.policy import trained_replica

    network = trained_replica(folder, checkpoint, trust_code).network
    if file:
        from a3c.training.video import film_match

        scores = film_match(network, source, match, file)
    else:
        scores = play_match(network, source, folder.settings.environment.environments or 1, match)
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
