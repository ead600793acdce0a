"""What a resumed run must forget when its task has changed."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from a3c.algorithms.contract import Segment
from a3c.credentials import apart_from_secrets
from a3c.settings.training import TrainingSettings
from a3c.training.checkpoint import Checkpoint


@dataclass(frozen=True)
class Change:
    """What of the time before no longer tells the truth."""

    returns: bool
    steps: bool  # the rows of a replay buffer

    def of(self, checkpoint: Checkpoint) -> Checkpoint:
        """The checkpoint without that."""
        if self.returns:
            tally = checkpoint.tally
            tally = replace(tally, recent_returns=[], recent_lengths=[], task_began=tally.steps)
            checkpoint = replace(checkpoint, tally=tally, score=None)
        if not (replay := checkpoint.replay):
            return checkpoint
        if not self.steps:
            # None of its rows is new.
            return replace(checkpoint, replay=replay._replace(first=replay.end))
        carried = dict(checkpoint.carried)
        if "steps" in carried:
            # The learner then waits for `learning_starts` of the new ones.
            carried["steps"] = np.zeros((), np.int64)
        empty = Segment(replay.end, replay.end, replay.end, {})
        return replace(checkpoint, carried=carried, replay=empty)


def change_between(before: TrainingSettings, after: TrainingSettings, edited: bool) -> Change:
    """`edited` is whether the environment's code has changed."""
    files = (Path(name.rpartition(":")[0]) for name in before.environment.code)
    moved = {file.name for file in files if file.suffix == ".py" and not file.exists()}
    steps = edited or _dynamics(before, moved) != _dynamics(after, moved)
    # A step is as true under one time limit as under another, since a learner bootstraps at both.
    limits = {one.environment.env.get("max_episode_steps") for one in (before, after)}
    return Change(returns=steps or len(limits) > 1, steps=steps)


def _dynamics(settings: TrainingSettings, moved: set[str]) -> list[Any]:
    """The files that have `moved` are known by their names alone."""

    def placeless(reference: str) -> str:
        last = Path(reference).name
        return last if last.rpartition(":")[0] in moved else reference

    environment, algorithm = settings.environment, settings.algorithm
    stated = apart_from_secrets(environment.model_dump(mode="json"))
    return [
        placeless(environment.target),
        [(placeless(name), given) for one in stated["wrappers"] for name, given in one.items()],
        stated["env"] | {"max_episode_steps": None},
        algorithm.clip_rewards,
        algorithm.life_loss_ends_return,
    ]
