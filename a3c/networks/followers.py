"""Copies of a network that trail behind it: target networks, and ACER's average policy."""

import copy
from collections.abc import Iterable

import torch
from torch import Tensor, nn

from a3c.networks.policy_value import PolicyValueNetwork
from a3c.networks.replica import Replica


class Follower[Network: nn.Module]:
    def __init__(self, network: Network, weights: Tensor, leader: Tensor) -> None:
        """`weights` are this network's, flat, and `leader` those that it follows."""
        self.network, self.weights, self._leader = network.requires_grad_(False), weights, leader

    def follow(self, share: float) -> None:
        self.weights.lerp_(self._leader.to(self.weights.device), share)


def follower_of(replica: Replica) -> Follower[PolicyValueNetwork]:
    leader = replica.network
    # The normalisers are shared, so that both see an observation alike.
    shared = {id(part): part for part in (leader.problem, *leader.normalisers.values())}
    network = copy.deepcopy(leader, shared)
    weights = flattened(network.shared_tensors().values())
    return Follower(network, weights, torch.from_numpy(replica.parameters))


def flattened(tensors: Iterable[Tensor]) -> Tensor:
    """One flat tensor, of which these become views. One call can then change them all."""
    held = list(tensors)
    flat = torch.cat([tensor.detach().float().flatten() for tensor in held])
    for tensor, piece in zip(held, flat.split([t.numel() for t in held]), strict=True):
        if tensor.dtype == flat.dtype:
            tensor.data = piece.view(tensor.shape)
    return flat
