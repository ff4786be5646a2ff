"""A small network's forward pass that skips the weights of every zero input.

Most of a board is empty and most ReLUs are off, so this is several times as fast as matrix products. It also
needs no large batch, and holds no lock that would keep threads from searching side by side.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from numba.cpython.unsafe.numbers import trailing_zeros
from torch import Tensor, nn

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled
from sparring.core.jit.simd import add_scaled_pairs, at_least, nonzero_bits, ones_like, store, vector

UNITS = 64
BLOCK = np.dtype([("units", "f4", (UNITS,))])
PAIRS = np.dtype([("pairs", "u4", (UNITS // 2,))])
"""A block of weights in bfloat16, since reading them is what takes the time."""
MAX_WEIGHTS = 500_000
"""Above this they no longer fit a core's cache, and matrix products are faster."""


class SparseLayers:
    """A copy of some layers' present weights. All that lies between two ReLUs becomes one matrix."""

    def __init__(self, preparation: Sequence[nn.Module], matrices: Sequence[Tensor]) -> None:
        """Each matrix is [input, output], with the bias as its last row."""
        self._preparation, self._outputs = preparation, matrices[-1].shape[1]
        padded = [nn.functional.pad(each, (0, -each.shape[1] % UNITS)) for each in matrices]
        self._shapes = np.array([(len(each) - 1, each.shape[1] // UNITS) for each in padded])
        by_block = [each.view(len(each), -1, 2, UNITS // 2).permute(1, 0, 3, 2).flatten() for each in padded]
        self._weights = torch.cat(by_block).bfloat16().view(torch.int16).numpy().view(PAIRS)
        self._blocks = max(1 + self._shapes[0, 0] // UNITS, self._shapes[:, 1].max())

    @classmethod
    @torch.no_grad()
    def of(cls, preparation: Sequence[nn.Module], layers: Sequence[nn.Module], example: Array) -> Self | None:
        """`layers` must be affine functions and ReLUs. Returns None if they have too many weights."""
        values, matrices, stages = _apply(preparation, torch.as_tensor(example[:1])), [], [list[nn.Module]()]
        for layer in layers:
            stages.append([]) if isinstance(layer, nn.ReLU) else stages[-1].append(layer)
        budget = MAX_WEIGHTS
        for stage in stages:
            outputs, inputs = _apply(stage, values), values.numel()
            if (budget := budget - inputs * outputs.numel()) < 0:
                return None
            basis = torch.eye(inputs + 1, inputs).view(-1, *values.shape[1:])  # and then zeros, for the bias
            matrices.append(matrix := _apply(stage, basis).flatten(1))
            matrix[:-1] -= matrix[-1]
            values = outputs
        return cls(preparation, matrices)

    def __call__(self, observations: Array) -> Array:
        """Returns outputs[observation, output]."""
        inputs = _apply(self._preparation, torch.from_numpy(observations)).numpy()
        outputs = np.empty((len(inputs), self._outputs), np.float32)
        values, active = np.zeros((2, self._blocks), BLOCK), np.empty(self._blocks * UNITS, np.uint32)
        _forward(self._weights, self._shapes, inputs, values, values.view(np.float32), active, outputs)
        return outputs


def _apply(layers: Sequence[nn.Module], values: Tensor) -> Tensor:
    for layer in layers:
        values = layer.forward(values)
    return values


@compiled
def _forward(
    weights: Array, shapes: Array, inputs: Array, blocks: Array, values: Array, active: Array, outputs: Array
) -> None:
    """`blocks` and `values` are two views of two rows, which take turns as a layer's inputs and outputs."""
    for row in range(len(inputs)):
        blocks[0, shapes[0, 0] // UNITS].units[:] = 0
        for index in range(inputs.shape[1]):
            values[0, index] = inputs[row, index]
        first = 0
        for layer in range(len(shapes)):
            width, source, count = shapes[layer, 0], layer % 2, 0
            for block in range(-(-width // UNITS)):
                bits = nonzero_bits(vector(blocks[source, block].units))
                while bits:
                    active[count], count = block * UNITS + trailing_zeros(bits), count + 1
                    bits &= bits - np.uint64(1)
            for block in range(shapes[layer, 1]):
                sums = add_scaled_pairs(
                    ones_like(blocks[0, 0].units) * 0, vector(weights[first + width].pairs), 1
                )
                for index in range(count):
                    unit = active[index]
                    sums = add_scaled_pairs(
                        sums, vector(weights[np.uint64(first) + unit].pairs), values[source, unit]
                    )
                store(
                    blocks[1 - source, block].units, sums if layer + 1 == len(shapes) else at_least(sums, 0.0)
                )
                first += width + 1
        for index in range(outputs.shape[1]):
            outputs[row, index] = values[len(shapes) % 2, index]
