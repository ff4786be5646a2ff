"""Backpropagation through dense layers, written out. In a small network autograd would cost more."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import torch
from torch import Tensor, nn


class DenseLayers(NamedTuple):
    """Layers without weights that prepare the inputs, then linear layers with a ReLU between each two."""

    preparation: Sequence[nn.Module]
    parameters: Sequence[tuple[Tensor, Tensor]]

    @classmethod
    def of(cls, layers: Sequence[nn.Module]) -> Self | None:
        """Returns None unless the layers have that form."""
        first = next(index for index, layer in enumerate(layers) if list(layer.parameters()))
        linear = [layer for layer in layers[first::2] if type(layer) is nn.Linear]
        between = layers[first + 1 :: 2]
        if len(linear) <= len(between) or not all(isinstance(layer, nn.ReLU) for layer in between):
            return None
        return cls(layers[:first], [(layer.weight, layer.bias) for layer in linear])

    def forward(self, values: Tensor, dtype: torch.dtype) -> tuple[Tensor, list[Tensor]]:
        """Returns the outputs, and each linear layer's inputs. Call it with autograd turned off."""
        for layer in self.preparation:
            values = layer.forward(values)
        inputs: list[Tensor] = []
        for weight, bias in self.parameters:
            inputs.append(values.relu_() if inputs else values.to(dtype))
            values = nn.functional.linear(inputs[-1], weight.to(dtype), bias.to(dtype))
        return values.float(), inputs

    def backward(self, inputs: list[Tensor], gradient: Tensor) -> list[Tensor]:
        """Returns the gradients by each weight and bias, given that by the outputs."""
        gradient, results = gradient.to(inputs[0].dtype), []
        for index in reversed(range(len(inputs))):
            results += [gradient.sum(0), (gradient.T @ inputs[index]).view(-1)]
            if index:
                by_inputs = gradient @ self.parameters[index][0].to(gradient.dtype)
                gradient = torch.ops.aten.threshold_backward.default(by_inputs, inputs[index], 0)  # of a ReLU
        return results[::-1]
