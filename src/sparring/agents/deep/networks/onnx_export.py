"""A network as an ONNX model that takes one step for a batch of any size."""

import logging
import warnings

import torch
from torch import Tensor, nn

from sparring.agents.deep.networks.network import Network, q_values


class _OneStep(nn.Module):
    def __init__(self, network: Network, dueling: bool) -> None:
        super().__init__()
        self.network, self.dueling = network, dueling

    def forward(self, observation: Tensor, memory: Tensor | None = None) -> list[Tensor]:
        features = self.network.encoder(observation)
        next_memory: list[Tensor] = []
        if memory is not None:
            features, *next_memory = self.network.core.step(features, memory)
        scores = q_values(self.network.head(features), self.dueling)
        return [scores, scores.argmax(1) + self.network.spec.actions.start, *next_memory]


def onnx_model(network: Network, dueling: bool) -> bytes:
    """Returns a model from `observation` and any `memory` to `scores`, `action` and any `next_memory`."""
    space = network.spec.observations
    inputs = {"observation": torch.zeros(2, *space.shape, dtype=getattr(torch, space.dtype))}
    if network.core.size:
        inputs["memory"] = torch.zeros(2, network.core.size)
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it reports on packages that we do not use
    with warnings.catch_warnings(action="ignore"):
        program = torch.onnx.export(
            _OneStep(network, dueling).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            output_names=["scores", "action", "next_memory"][: len(inputs) + 1],
            dynamic_shapes=[{0: "batch"}] * len(inputs),
            verbose=False,
        )
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        node.ClearField("metadata_props")  # stack traces, with this machine's paths
    return model.SerializeToString()
