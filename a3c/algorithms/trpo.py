"""Trust region policy optimisation (Schulman et al., 2015).

maximise  E[Â π(a|s) / π_old(a|s)]   subject to   E[KL(π_old ‖ π)] ≤ max_kl

The direction is F⁻¹g, by conjugate gradient. A line search shortens the step until the bound holds
and the objective has risen. The value is then fitted on its own trunk.
"""

import math
from collections.abc import Callable, Iterator

import numpy as np
import torch

from a3c.algorithms.assessment import Assessment, explained_variance, standardised
from a3c.algorithms.batches import Batch, batches
from a3c.algorithms.contract import Gradient, Step, Update
from a3c.algorithms.rollout import Rollout, rows
from a3c.maths.conjugate_gradient import conjugate_gradient
from a3c.networks.replica import Replica
from a3c.settings.algorithms.trpo import TRPOSettings

_SHORTENINGS = 0.7 ** np.arange(12)


class TRPO:
    def __init__(self, replica: Replica, settings: TRPOSettings, rng: np.random.Generator) -> None:
        self._replica, self._settings, self._rng = replica, settings, rng

    def learn(self, rollout: Rollout) -> Iterator[Update]:
        if not rollout.has_signal:
            return
        settings, network = self._settings, self._replica.network
        old = Assessment(network, rollout)
        advantages = old.advantages(rollout.gamma, settings.gae_lambda)
        yield self._policy_step(rollout, old, standardised(advantages, rollout.valid))

        targets = advantages + old.values[:-1]
        explained = explained_variance(advantages, targets, rollout.valid)
        for _ in range(settings.epochs):
            for batch in batches(network, rollout, [targets], settings.minibatch, self._rng):
                _, value, _ = network.assess(batch.inputs, batch.memory)
                loss = batch.share @ (batch.columns[0] - value).square()
                metrics = {"value_loss": loss.item()} | explained
                yield Gradient(self._replica.gradient(loss), metrics)

    def _policy_step(self, rollout: Rollout, old: Assessment, advantages: np.ndarray) -> Step:
        settings, replica, network = self._settings, self._replica, self._replica.network
        advantage = old.tensor(advantages)
        gradient = replica.gradient(old.mean(advantage * old.log_probability))
        sample = next(batches(network, rollout, [], settings.fisher_steps, self._rng))
        fisher_times = fisher_product(replica, sample, settings.damping)
        direction = conjugate_gradient(fisher_times, gradient, settings.cg_steps)
        # Conjugate gradient's iterates have xᵀFx = xᵀg, which saves a product.
        step = direction * math.sqrt(2 * settings.max_kl / max(direction @ gradient, 1e-20))

        start, (actions,) = replica.parameters.copy(), network.tensors([rows(rollout.actions)])
        metrics = {"entropy_loss": -old.mean(old.entropy).item()}
        with torch.no_grad():
            for share in _SHORTENINGS.tolist():
                replica.move(start + share * step)
                policy = network.decide(rollout.inputs(slice(-1)), rollout.memory)
                ratio = (network.distribution.score(policy, actions)[0] - old.log_probability).exp()
                gain = old.mean(advantage * (ratio - 1)).item()
                kl = old.mean(network.distribution.divergence(old.policy, policy)).item()
                if kl <= settings.max_kl and gain > 0:
                    return Step(share * step, metrics | {"kl": kl, "step_share": share})
        return Step(np.zeros_like(step), metrics | {"kl": 0.0, "step_share": 0.0})


def fisher_product(
    replica: Replica, batch: Batch, damping: float
) -> Callable[[np.ndarray], np.ndarray]:
    """v ↦ (F + damping · I) v, where F is the Hessian of the mean KL from the present policy."""
    network = replica.network
    policy = network.decide(batch.inputs, batch.memory)
    kl = batch.share @ network.distribution.divergence(policy.detach(), policy)
    weights = network.policy_weights()
    slopes = torch.autograd.grad(kl, weights, create_graph=True, materialize_grads=True)

    def times(vector: np.ndarray) -> np.ndarray:
        pieces = replica.pieces(*network.tensors([vector]))
        along = [
            (slope * pieces[weight]).sum() for weight, slope in zip(weights, slopes, strict=True)
        ]
        return replica.gradient(torch.stack(along).sum(), keep_graph=True) + damping * vector

    return times
