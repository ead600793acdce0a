"""What a worker sends to the parameters, and how it is made from a rollout."""

from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Literal, NamedTuple

from a3c.algorithms.contract import Algorithm, Update
from a3c.algorithms.rewards import RewardNormaliser, reward_delay
from a3c.algorithms.rollout import Rollout
from a3c.errors import InputError
from a3c.networks.weights import Statistics
from a3c.settings.algorithms.base import AlgorithmSettings
from a3c.training.cohorts import Cohorts

if TYPE_CHECKING:
    from a3c.networks.replica import Replica


class Push(NamedTuple):
    """One rollout's work."""

    payload: Update | Rollout
    statistics: Statistics  # of this experience alone, to be merged into the weights'
    version: int  # of the weights that it was made with
    steps: int
    episodes: int  # that ended in those steps
    cohorts: Cohorts | None  # of the policy's own episodes, which need not be the same ones
    seconds: dict[str, float]  # by what they were spent on
    worker: int = 0  # filled in by the server

    @property
    def size(self) -> int:
        """In bytes, roughly."""
        payload = self.payload
        arrays = payload.observations if isinstance(payload, Rollout) else [payload.values]
        return sum(array.nbytes for array in arrays)


class Packer:
    def __init__(
        self, replica: Replica, settings: AlgorithmSettings, algorithm: Algorithm | None
    ) -> None:
        """With no `algorithm` on this side, the payload is the experience itself."""
        self.rewards, self.algorithm = RewardNormaliser(settings), algorithm
        self._replica, self._settings = replica, settings
        self.novelty = None
        if settings.novelty_weight:
            # Imported here because the parameter server needs this module, and no torch.
            from a3c.algorithms.novelty import Novelty

            self.novelty = Novelty(replica.network)

    @property
    def rollout_length(self) -> int | Literal["episode"]:
        """Of the next rollout. It spans the wait for a rare reward."""
        length = self._settings.rollout
        if length == "episode":
            return length
        wanted = 2 * reward_delay(self._replica.statistics) - 1
        return min(max(length, wanted), length * self._settings.max_stretch)

    def pack(
        self, rollout: Rollout, trials: Rollout | None = None, progress: float = 0.0
    ) -> tuple[Iterator[Update | Rollout], Statistics]:
        """The payloads, of which each is made from the replica as it then is.

        An algorithm that asked for `trials` learns from those instead.
        """
        observed = self._replica.measure(
            [leaf[:-1] for leaf in rollout.observations], rollout.valid
        )
        rollout, rewarded = self.rewards.apply(trials or rollout, self._replica.statistics)
        if self.novelty:
            weight = self._settings.novelty_weight * (1 - progress)
            rollout = self.novelty.added_to(rollout, weight, self._replica.statistics)
        return self._payloads(rollout), observed | rewarded

    def _payloads(self, rollout: Rollout) -> Iterator[Update | Rollout]:
        if self.algorithm is None:
            yield rollout
            return
        update = None
        for update in updates_of(self.algorithm, rollout):
            yield checked(update, self._replica)
        if update is None:
            raise InputError(
                "In a worker, `learn` must yield an update for each rollout, and it gave none. To "
                "skip rollouts, set payload=experience."
            )


def updates_of(algorithm: Algorithm, rollout: Rollout) -> Iterable[object]:
    # An update is a tuple, whose fields would pass for two updates.
    updates: Iterable[object] = algorithm.learn(rollout)
    if isinstance(updates, Update) or not isinstance(updates, Iterable):
        raise InputError("`learn` must yield its update, and not return it.")
    return updates


def checked(update: object, replica: Replica) -> Update:
    shape = replica.parameters.shape
    if not isinstance(update, Update) or getattr(update.values, "shape", None) != shape:
        raise InputError(
            f"`learn` must yield a Gradient or a Step whose values have the shape {shape}, such as "
            "Gradient(replica.gradient(loss))."
        )
    try:
        return update._replace(metrics={name: float(x) for name, x in update.metrics.items()})
    except AttributeError, TypeError, ValueError, RuntimeError:
        raise InputError("An update's metrics must map each name to one number.") from None
