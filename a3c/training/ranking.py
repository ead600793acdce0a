"""Which of two checkpoints of a run is the better."""

from statistics import fmean

from a3c.training.checkpoint import Checkpoint


def training_return(checkpoint: Checkpoint) -> float | None:
    returns = checkpoint.tally.recent_returns
    return fmean(returns) if returns else None


def better(older: Checkpoint | None, newer: Checkpoint) -> Checkpoint:
    """By their scores if both have one, and else by their training returns.

    The older must be shown to be better, since training usually improves a policy.
    """
    if older is None:
        return newer
    old, new = older.score, newer.score
    if old is None or new is None:
        old, new = _level(older), _level(newer)
    return older if old is not None and new is not None and old > new else newer


def _level(checkpoint: Checkpoint) -> float | None:
    trained = training_return(checkpoint)
    return checkpoint.score if trained is None else trained
