"""What a network remembers from one step to the next.

A core maps `features[step, copy]` and each copy's `memory` to new features and the last memory. The memory
is wiped wherever `episode_start[step, copy]` says that an episode begins. PyTorch's own recurrent layers cannot do
that midway, so PyTorch multiplies the matrices and compiled code does the rest, on the CPU.
Each core's `step` says the same for one step in plain PyTorch, for reading and for export.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.agents.deep.fused import cells
from sparring.core.arrays import Array


def _blocks(tensor: Tensor) -> Array:
    """The same memory, with its last axis in blocks of eight."""
    return tensor.detach().numpy().view(cells.BLOCK)


class NoMemory(nn.Module):
    size = 0

    def __init__(self, width: int) -> None:
        super().__init__()

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return features, memory


class Lstm(nn.Module):
    """Hochreiter and Schmidhuber (1997). Its memory is the last output beside the cell."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = 2 * width
        self.from_input = nn.Linear(width, 4 * width)
        self.from_output = nn.Linear(width, 4 * width, bias=False)

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        output, cell = memory.chunk(2, 1)
        admit, forget, candidate, emit = (self.from_input(features) + self.from_output(output)).chunk(4, 1)
        cell = forget.sigmoid() * cell + admit.sigmoid() * candidate.tanh()
        output = emit.sigmoid() * cell.tanh()
        return output, torch.cat([output, cell], 1)

    def forward(self, features: Tensor, memory: Array, episode_start: Array) -> tuple[Tensor, Tensor]:
        gates, weight = self.from_input(features).cpu(), self.from_output.weight.cpu()
        outputs, after = _LstmScan.apply(gates, weight, memory, episode_start)  # type: ignore[no-untyped-call]
        return outputs.to(features.device), after


class _LstmScan(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, gates: Tensor, weight: Tensor, memory: Array, episode_start: Array
    ) -> tuple[Tensor, Tensor]:
        gates = gates.data  # overwritten with the activations: the layer that made it does not need it back
        steps, copies, width = len(gates), len(memory), weight.shape[1]
        outputs, fed_back, squashed = (torch.empty(steps, copies, width) for _ in range(3))
        cell = torch.empty(steps + 1, copies, width)
        output, cell[0] = torch.as_tensor(memory).chunk(2, 1)
        kept = torch.as_tensor(~episode_start)[..., None].float()
        arrays = _blocks(gates), _blocks(cell), _blocks(squashed), episode_start
        for step in range(steps):
            gates[step].addmm_(torch.mul(output, kept[step], out=fed_back[step]), weight.T)
            cells.lstm_step(step, *arrays, _blocks(output := outputs[step]))
        context.saved, context.arrays = (gates, weight, fed_back), arrays
        return outputs, torch.cat([output, cell[-1]], 1)

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gates, weight, fed_back = context.saved
        arrays: tuple[Array, Array, Array, Array] = context.arrays
        arriving, (to_output, to_cell) = _blocks(gradient.contiguous()), torch.zeros(2, *gradient.shape[1:])
        for step in reversed(range(len(gates))):  # each step's activations give way to their gradients
            cells.lstm_step_backward(step, *arrays, arriving, _blocks(to_output), _blocks(to_cell))
            torch.mm(gates[step], weight, out=to_output)
        return gates, gates.flatten(0, 1).T @ fed_back.flatten(0, 1), None, None


class MinGru(nn.Module):
    """After Feng et al. (2024): memory += gate * (feature - memory), where the gate sees only the input.

    So one matrix product serves all steps, and what is left of the recurrence is a cheap scan.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = width
        self.gate = nn.Linear(width, width)

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        memory = memory + self.gate(features).sigmoid() * (features - memory)
        return features + memory, memory

    def forward(self, features: Tensor, memory: Array, episode_start: Array) -> tuple[Tensor, Tensor]:
        outputs, after = _MinGruScan.apply(self.gate(features).cpu(), features.cpu(), memory, episode_start)  # type: ignore[no-untyped-call]
        return outputs.to(features.device), after


class _MinGruScan(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, gates: Tensor, features: Tensor, memory: Array, episode_start: Array
    ) -> tuple[Tensor, Tensor]:
        outputs, gaps, after = torch.empty_like(features), torch.empty_like(features), torch.tensor(memory)
        cells.min_gru(
            _blocks(gates), _blocks(gaps), episode_start, _blocks(features), _blocks(after), _blocks(outputs)
        )
        context.saved = gates.data, gaps, episode_start
        return outputs, after

    @staticmethod
    def backward(context: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gates, gaps, episode_start = context.saved
        carried = np.zeros(gradient.shape[1:], np.float32).view(cells.BLOCK)
        cells.min_gru_backward(
            _blocks(gates), _blocks(gaps), episode_start, _blocks(gradient.contiguous()), carried
        )
        return gates, gaps, None, None


CORES: dict[str, type[NoMemory | Lstm | MinGru]] = {"none": NoMemory, "lstm": Lstm, "mingru": MinGru}
