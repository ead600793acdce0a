"""What a new run takes from the run that `--from` names."""

from dataclasses import replace
from typing import Any

from a3c.api.order import Order
from a3c.errors import InputError
from a3c.networks.weights import require_same_layout
from a3c.settings.algorithms import settings_class
from a3c.settings.network import NetworkSettings
from a3c.training.checkpoint import Checkpoint, Tally
from a3c.training.job import Job
from a3c.training.run_folder import RunFolder


def with_network_of(parent: RunFolder, order: Order) -> dict[str, Any]:
    """The parent's network and critics replace those of a preset or file."""
    values = order.training_values
    changes = {key: value for key, value in values.items() if key in order.chosen}
    stored = parent.settings.algorithm
    replaced = [getattr(stored, key) for key in ("encoder", "policy") if key in changes]
    parent.require_trust([name for name in stored.code if name not in replaced], order.trust_code)
    network = stored.model_dump(include=NetworkSettings.model_fields.keys() - {"precision"})
    # Any other difference shows in the shapes of the weights.
    for key in {"activation", "layer_norm", "normalise_observations"} & changes.keys():
        if changes[key] != network[key]:
            raise InputError(f"{parent.location} was trained with {key}={network[key]}. Keep that.")
    algo = str(values.get("algo", "a3c"))
    if algo == parent.settings.run.algo:
        network |= stored.model_dump(include=set(stored.critic_keys))
    unused = settings_class(algo).unused_keys
    return values | {key: changes.get(key, network[key]) for key in network.keys() - unused}


def start_from(parent: RunFolder, job: Job) -> Checkpoint:
    """The parent's best weights and normalisers, with a fresh optimiser and counters."""
    parent.problem.require_same_spaces(job.problem, str(parent.location))
    best = parent.checkpoint("best")
    require_same_layout(best.layout, job.replica(training=False).layout, str(parent.location))
    theirs, ours = parent.settings.values(), job.settings.values()
    alike = all(theirs.get(k) == ours.get(k) for k in ("algo", *job.settings.algorithm.critic_keys))
    carried = best.carried if alike else {}
    weights = replace(best.weights, version=0)
    return Checkpoint(best.layout, weights, best.optimiser * 0, Tally(), carried=carried)
