"""Encoder, dense layers and an optional LSTM."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from a3c.networks.encoders import initialised
from a3c.settings.network import NetworkSettings


class Trunk(nn.Module):
    def __init__(
        self,
        encoder: nn.Module,
        example: Sequence[Tensor],
        hidden: Sequence[int],
        settings: NetworkSettings,
    ) -> None:
        super().__init__()
        self.encoder = encoder.eval()
        with torch.no_grad():
            self.width: int = encoder(example).shape[1]
        self.dense = nn.ModuleList()
        self._normalises = settings.layer_norm
        for width in hidden:
            self.dense.append(initialised(nn.Linear(self.width, width)))
            self.width = width
        self._activation = torch.relu_ if settings.activation == "relu" else torch.tanh_
        self.lstm = nn.LSTMCell(self.width, settings.lstm) if settings.lstm else None
        # The heads see the LSTM's input too, so what needs no memory is learned as fast as ever.
        self.width += settings.lstm
        # Plain attributes, since torch takes as long to look up a small layer as to run it.
        self._encode = encoder.forward
        self._layers: tuple[Any, ...] = tuple(self.dense)

    def forward(
        self, observations: Sequence[Tensor], memory: Tensor, first: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Features [T·N, width], and the memory [N, 2·lstm] after the last of the T steps.

        `first`, [T·N], marks the observations that begin an episode.
        """
        features = self._encode(observations)
        for layer in self._layers:
            weight = layer.weight
            if features.dtype is not weight.dtype:
                features = features.to(weight.dtype)
            features = nn.functional.linear(features, weight, layer.bias)
            if self._normalises:
                features = torch.layer_norm(features, (layer.out_features,))
            features = self._activation(features)
        features = features.float()
        if self.lstm is None:
            return features, memory
        copies = memory.shape[0]
        state, outputs = memory.chunk(2, dim=1), []
        keep = (~first).float().view(-1, copies, 1)
        for inputs, kept in zip(features.view(-1, copies, features.shape[1]), keep, strict=True):
            state = self.lstm(inputs, (state[0] * kept, state[1] * kept))
            outputs.append(state[0])
        return torch.cat([features, torch.cat(outputs)], dim=1), torch.cat(state, dim=1)
