"""PEGASUS (Ng and Jordan, 2000).

On scenarios whose random numbers are fixed, the mean return J is an ordinary function of the
weights. Its slope along each direction u is (J(θ + εu) − J(θ − εu)) / 2ε.
"""

from collections.abc import Iterator

import numpy as np

from a3c.algorithms.contract import Gradient
from a3c.algorithms.rollout import Rollout
from a3c.networks.replica import Replica
from a3c.settings.algorithms.pegasus import PegasusSettings


class Pegasus:
    def __init__(
        self, replica: Replica, settings: PegasusSettings, rng: np.random.Generator
    ) -> None:
        self._replica, self._settings, self._rng = replica, settings, rng
        chosen = np.zeros(len(replica.parameters), bool)
        pieces = replica.pieces(chosen)
        for weight in replica.network.policy_weights():
            pieces[weight].fill_(True)
        self._searched = np.flatnonzero(chosen)
        count = min(settings.directions, len(self._searched))
        self._directions = np.zeros((count, len(chosen)), np.float32)

    def trials(self) -> np.ndarray:
        """[2 · directions, P]: a move along each of some new directions, then against each."""
        noise = self._rng.standard_normal((len(self._searched), len(self._directions)))
        self._directions[:, self._searched] = np.linalg.qr(noise).Q.T
        moves = self._settings.perturbation * self._directions
        return self._replica.parameters + np.concatenate([moves, -moves])

    def learn(self, rollout: Rollout) -> Iterator[Gradient]:
        """`rollout` holds the trials' episodes side by side."""
        settings, count = self._settings, len(self._directions)
        discounts = rollout.gamma ** np.arange(len(rollout.rewards))
        returns = discounts @ (rollout.rewards * rollout.valid)
        along, against = returns.reshape(2, count, -1).mean(axis=2)
        slopes = (along - against) / (2 * settings.perturbation)
        # On average, the directions span only their share of the space.
        ascent = slopes @ self._directions * (len(self._searched) / count)
        yield Gradient(-ascent.astype(np.float32), {"scenario_return": float(returns.mean())})
