"""A policy as an ONNX model, with its normalisation inside."""

import io
import logging
import warnings
from contextlib import redirect_stdout

import torch
from torch import Tensor, nn

from a3c.envs.masks import MASK_KEY
from a3c.envs.spaces import width
from a3c.errors import import_extra
from a3c.networks.policy_value import PolicyValueNetwork, example_observation

_EXAMPLE_ROWS = 3


class _Exported(nn.Module):
    """The network with plain tensors in and out, by name."""

    def __init__(self, network: PolicyValueNetwork) -> None:
        super().__init__()
        self.network = network
        problem = network.problem
        self._leaves = [".".join(map(str, ("observation", *path))) for path, _ in problem.leaves]
        examples = network.tensors(example_observation(problem, _EXAMPLE_ROWS))
        self.examples = dict(zip(self._leaves, examples, strict=True))
        self._masks = []
        if problem.masks == "observation":
            self._masks = [self._leaves[position] for position in problem.mask_leaves]
        elif problem.masks:
            self._masks = [MASK_KEY]
            self.examples[MASK_KEY] = torch.ones(
                _EXAMPLE_ROWS, width(problem.action_space), dtype=torch.bool
            )
        if network.memory_width:
            self.examples["memory"] = torch.from_numpy(network.empty_memory(_EXAMPLE_ROWS))

    def forward(self, tensors: list[Tensor]) -> dict[str, Tensor]:
        given = dict(zip(self.examples, tensors, strict=True))
        rows = tensors[0].shape[0]
        masks = [given[name].reshape(rows, -1).bool() for name in self._masks]
        policy, _, memory = self.network(
            [given[name] for name in self._leaves],
            torch.cat(masks, 1) if masks else None,
            given.get("memory", torch.zeros(rows, 0, dtype=torch.float32)),
            torch.zeros(rows, dtype=torch.bool),
        )
        outputs = self.network.distribution.summary(policy)
        return outputs | ({"next_memory": memory} if "memory" in given else {})


def to_onnx(network: PolicyValueNetwork) -> tuple[bytes, list[str], list[str]]:
    """The model, with the names of its inputs and outputs. The first axis of each is the batch."""
    import_extra("onnxscript", "onnx", "Export")
    module = _Exported(network).eval()
    examples = list(module.examples.values())
    outputs = list(module(examples))
    # The exporter talks about its own insides, and about libraries that are not in use.
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), redirect_stdout(io.StringIO()):
        program = torch.onnx.export(
            module,
            (examples,),
            input_names=list(module.examples),
            output_names=outputs,
            dynamic_shapes=([{0: "batch"} for _ in examples],),
        )
    assert program is not None
    return program.model_proto.SerializeToString(), list(module.examples), outputs
