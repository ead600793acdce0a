"""One network with a policy head and a value head."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import torch
from gymnasium import spaces
from torch import Tensor, nn

from a3c import user_code
from a3c.envs.problem import Problem
from a3c.envs.spaces import is_image, leaves
from a3c.errors import InputError
from a3c.networks.distributions import distribution_over
from a3c.networks.encoders import (
    BuiltInEncoder,
    Convolutions,
    Table,
    UserEncoder,
    initialised,
)
from a3c.networks.inputs import Inputs
from a3c.networks.normalisers import ImageNormaliser, VectorNormaliser
from a3c.networks.trunk import Trunk
from a3c.settings.network import NetworkSettings

Memory = np.ndarray | Tensor  # [N, width]
_NOTHING, _NO_MEMORY = torch.empty(0), torch.empty(0, 0)


class PolicyValueNetwork(nn.Module):
    def __init__(self, problem: Problem, settings: NetworkSettings, code: user_code.Code) -> None:
        super().__init__()
        self.problem = problem
        self.device = "cpu"
        space = problem.observation_space
        parts = [leaf for _, leaf in leaves(space)]
        self.normalisers = nn.ModuleDict(
            {
                str(position): (ImageNormaliser if is_image(leaf) else VectorNormaliser)(leaf)
                for position, leaf in enumerate(parts)
                if isinstance(leaf, spaces.Box)
                and (settings.normalise_observations or is_image(leaf))
            }
        )
        self._normaliser_of = [self.normalisers._modules.get(str(n)) for n in range(len(parts))]
        example = self.normalised(self.tensors(example_observation(problem)))
        self.trunks = nn.ModuleList(_trunks(problem, settings, code, example))
        self.memory_width = 2 * settings.lstm * len(self.trunks)
        self.distribution = distribution_over(problem.action_space, settings)
        widths: list[Any] = [trunk.width for trunk in self.trunks]
        outputs = self.distribution.width
        if settings.own_policy and widths[0] != outputs:
            raise InputError(
                f"{settings.policy} gives {widths[0]} outputs, and the actions "
                f"{problem.action_space} need {outputs}."
            )
        # A bias would tie a table's rows together.
        bias = settings.policy != "tabular"
        # Small first weights give an almost uniform policy, and values that add no noise.
        self.policy_head: nn.Module = (
            nn.Identity()
            if settings.own_policy
            else initialised(nn.Linear(widths[0], outputs, bias), gain=0.01)
        )
        values = outputs if settings.action_values else 1
        self.value_head = initialised(nn.Linear(widths[-1], values, bias), gain=0.01)
        self._trunks = tuple(trunk.forward for trunk in self.trunks)
        self._outputs, self._distribute = self.policy_head.forward, self.distribution.forward
        # Dropout or batch statistics in a user's encoder would make acting and learning disagree.
        self.eval()

    def forward(
        self,
        observations: Sequence[Tensor],
        available: Tensor | None,
        memory: Tensor,
        first: Tensor,
        acting: bool = False,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's parameters, the value's features, and the memory afterwards."""
        observations = self.normalised(observations)
        # Acting needs a separate value trunk only to keep its memory going.
        if len(self._trunks) == 1 or (acting and not self.memory_width):
            features, memory = self._trunks[0](observations, memory, first)
            value_features = features
        else:
            (features, policy_memory), (value_features, value_memory) = (
                trunk(observations, part, first)
                for trunk, part in zip(self._trunks, memory.chunk(2, dim=1), strict=True)
            )
            memory = torch.cat([policy_memory, value_memory], dim=1)
        return self._distribute(self._outputs(features), available), value_features, memory

    def assess(self, inputs: Inputs, memory: Memory) -> tuple[Tensor, Tensor, Tensor]:
        """The distribution's parameters, the values [T·N], and the memory afterwards."""
        parameters, features, after = self.run(inputs, memory, acting=False)
        return parameters, self.value_head(features).squeeze(1), after

    def decide(self, inputs: Inputs, memory: Memory) -> Tensor:
        """The distribution's parameters alone."""
        return self.run(inputs, memory, acting=True)[0]

    def policy(self, inputs: Inputs, memory: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distribution's parameters and the memory afterwards, with no gradient."""
        with torch.inference_mode():
            parameters, _, after = self.run(inputs, memory, acting=True)
        return parameters.cpu().numpy(), after.cpu().numpy() if self.memory_width else memory

    def outputs(self, normalised: Sequence[Tensor]) -> Tensor:
        """The policy head's, before the distribution. For a network with no memory."""
        return self._outputs(self._trunks[0](normalised, _NOTHING, _NOTHING)[0])

    def empty_memory(self, copies: int) -> np.ndarray:
        return np.zeros((copies, self.memory_width), np.float32)

    def policy_weights(self) -> list[nn.Parameter]:
        """Those that can be trained, and on which the actions depend."""
        parts = (self.trunks[0], self.policy_head, self.distribution)
        return [weight for part in parts for weight in part.parameters() if weight.requires_grad]

    def tensors(self, arrays: Sequence[np.ndarray]) -> list[Tensor]:
        tensors = list(map(torch.from_numpy, arrays))
        return tensors if self.device == "cpu" else [tensor.to(self.device) for tensor in tensors]

    def place(self, device: str, bfloat16: bool) -> None:
        """Move to the device, and optionally halve the precision of the costly layers."""
        self.device = device
        self.to(self.device)
        for module in self.modules():
            if isinstance(module, Convolutions):
                module.to(memory_format=torch.channels_last)
            elif bfloat16 and isinstance(module, Trunk):
                module.encoder.bfloat16()
                module.dense[:1].bfloat16()
            elif bfloat16 and isinstance(module, ImageNormaliser) and module.takes_bytes:
                module.mean = module.mean.bfloat16()

    def shared_tensors(self) -> dict[str, Tensor]:
        """The parameters, and the buffers of a user's encoder, which may be random."""
        shared: dict[str, Tensor] = dict(self.named_parameters())
        for name, module in self.named_modules():
            if isinstance(module, UserEncoder):
                shared |= module.named_buffers(prefix=name)
        return shared

    def run(self, inputs: Inputs, memory: Memory, acting: bool) -> tuple[Tensor, Tensor, Tensor]:
        observations = self.tensors(inputs.observations)
        available = None if inputs.available is None else self.tensors([inputs.available])[0]
        if not self.memory_width:
            return self.forward(observations, available, _NO_MEMORY, _NOTHING, acting)
        (first,) = self.tensors([inputs.first])
        before = self.tensors([memory])[0] if isinstance(memory, np.ndarray) else memory
        return self.forward(observations, available, before, first, acting)

    def normalised(self, observations: Sequence[Tensor]) -> list[Tensor]:
        return [
            leaf if normaliser is None else normaliser.forward(leaf)
            for normaliser, leaf in zip(self._normaliser_of, observations, strict=True)
        ]


def _trunks(
    problem: Problem, settings: NetworkSettings, code: user_code.Code, example: list[Tensor]
) -> Iterator[Trunk]:
    """The policy's, and then the value's if that has its own."""
    space = problem.observation_space
    if settings.own_policy:
        module = user_code.find(settings.own_policy, code)
        whole = UserEncoder(space, lambda seen: module(seen, problem.action_space))
        yield Trunk(whole, example, (), settings)
    for _ in range(2 if settings.separate_value and not settings.own_policy else 1):
        encoder: nn.Module
        if settings.encoder:
            encoder = UserEncoder(space, user_code.find(settings.encoder, code))
        elif settings.policy == "tabular":
            encoder = Table(space)
        else:
            encoder = BuiltInEncoder(space, settings)
        yield Trunk(encoder, example, settings.hidden if settings.is_neural else (), settings)


def example_observation(problem: Problem, rows: int = 1) -> list[np.ndarray]:
    """Valid rows for each leaf, to find shapes with."""
    return [
        np.full((rows, *(leaf.shape or ())), getattr(leaf, "start", 0), leaf.dtype)
        for _, leaf in leaves(problem.observation_space)
    ]
