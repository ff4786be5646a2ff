"""Recurrent cores, which carry a network's memory from one step to the next.

A core maps `features[step, copy]` and each copy's `memory` to new features and the last memory. The memory
is reset wherever `episode_start[step, copy]` is set. PyTorch's own recurrent layers cannot do that midway,
so PyTorch multiplies the matrices and compiled code does the rest, on the CPU.
Each core's `step` says the same for one step in plain PyTorch, for reading and for export.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.agents.deep.fused import cells
from sparring.core.arrays import Array


def _blocks(tensor: Tensor) -> Array:
    """Returns a view of a tensor with its last axis in blocks of eight."""
    return tensor.detach().numpy().view(cells.BLOCK)


class NoMemory(nn.Module):
    size = 0

    def __init__(self, width: int) -> None:
        super().__init__()

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        return features, memory


class Lstm(nn.Module):
    """An LSTM (Hochreiter and Schmidhuber, 1997). Its memory is the last output, followed by the cell."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = 2 * width
        self.from_input = nn.Linear(width, 4 * width)
        self.from_output = nn.Linear(width, 4 * width, bias=False)

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        output, cell = memory.chunk(2, 1)
        gates = self.from_input(features) + self.from_output(output)
        in_gate, forget_gate, candidate, out_gate = gates.chunk(4, 1)
        cell = forget_gate.sigmoid() * cell + in_gate.sigmoid() * candidate.tanh()
        output = out_gate.sigmoid() * cell.tanh()
        return output, torch.cat([output, cell], 1)

    def forward(self, features: Tensor, memory: Array, episode_start: Array) -> tuple[Tensor, Tensor]:
        gates, weight = self.from_input(features).cpu(), self.from_output.weight.cpu()
        outputs, after = _LstmScan.apply(gates, weight, memory, episode_start)  # type: ignore[no-untyped-call]
        return outputs.to(features.device), after


class _LstmScan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, weight: Tensor, memory: Array, episode_start: Array
    ) -> tuple[Tensor, Tensor]:
        """The products have the precision of `gates`. The cell and the activations are float32."""
        sums, weight = gates.data, weight.to(gates.dtype)  # the layer that made `gates` does not need it back
        steps, copies, width = len(sums), len(memory), weight.shape[1]
        gates = sums if sums.dtype == torch.float32 else torch.empty(sums.shape)
        outputs, tanh_cell = (torch.empty(steps, copies, width) for _ in range(2))
        cell, previous_h = torch.empty(steps + 1, copies, width), sums.new_empty(steps, copies, width)
        output, cell[0] = torch.as_tensor(memory).chunk(2, 1)
        keep = torch.as_tensor(~episode_start)[..., None].float()
        arrays = _blocks(gates), _blocks(cell), _blocks(tanh_cell), episode_start
        for step in range(steps):
            previous_h[step] = output * keep[step]
            gates[step] = sums[step].addmm_(previous_h[step], weight.T)
            cells.lstm_step(step, *arrays, _blocks(output := outputs[step]))
        ctx.saved, ctx.arrays = (sums, gates, weight, previous_h), arrays
        return outputs, torch.cat([output, cell[-1]], 1)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        sums, gates, weight, previous_h = ctx.saved
        arrays: tuple[Array, Array, Array, Array] = ctx.arrays
        upstream = _blocks(gradient.contiguous())
        next_h_grad, next_c_grad = torch.zeros(2, *gradient.shape[1:])
        for step in reversed(range(len(gates))):  # each step's activations give way to their gradients
            cells.lstm_step_backward(step, *arrays, upstream, _blocks(next_h_grad), _blocks(next_c_grad))
            sums[step] = gates[step]
            next_h_grad.copy_(sums[step] @ weight)
        return sums, (sums.flatten(0, 1).T @ previous_h.flatten(0, 1)).float(), None, None


class MinGru(nn.Module):
    """A minGRU (Feng et al., 2024): memory += gate * (feature - memory). The gate sees only the input.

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
        gates = self.gate(features).float().cpu()
        outputs, after = _MinGruScan.apply(gates, features.float().cpu(), memory, episode_start)  # type: ignore[no-untyped-call]
        return outputs.to(features.device), after


class _MinGruScan(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, gates: Tensor, features: Tensor, memory: Array, episode_start: Array
    ) -> tuple[Tensor, Tensor]:
        outputs, deltas, after = torch.empty_like(features), torch.empty_like(features), torch.tensor(memory)
        results = _blocks(after), _blocks(outputs)
        cells.min_gru(_blocks(gates), _blocks(deltas), episode_start, _blocks(features), *results)
        ctx.saved = gates.data, deltas, episode_start
        return outputs, after

    @staticmethod
    def backward(ctx: Any, gradient: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
        gates, deltas, episode_start = ctx.saved
        next_memory_grad = np.zeros(gradient.shape[1:], np.float32).view(cells.BLOCK)
        upstream = _blocks(gradient.contiguous())
        cells.min_gru_backward(_blocks(gates), _blocks(deltas), episode_start, upstream, next_memory_grad)
        return gates, deltas, None, None


class FrameStack(nn.Module):
    """Stacks the last four frames, as features (Shang et al., 2021), so that each is encoded only once."""

    FRAMES = 4

    def __init__(self, width: int) -> None:
        super().__init__()
        self.size = (self.FRAMES - 1) * width
        self.mix = nn.Linear(self.FRAMES * width, width)

    def step(self, features: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        frames = torch.cat([features, memory], 1)
        return features + self.mix(frames).relu(), frames[:, : self.size]

    def forward(self, features: Tensor, memory: Array, episode_start: Array) -> tuple[Tensor, Tensor]:
        frames, keep = [features], torch.as_tensor(~episode_start, device=features.device)[..., None]
        for earlier in torch.as_tensor(memory, device=features.device).chunk(self.FRAMES - 1, 1):
            frames.append(torch.cat([earlier[None], frames[-1][:-1]]) * keep)
        stacked = torch.cat(frames, 2)
        return features + self.mix(stacked).relu(), stacked[-1, :, : self.size].cpu()


CORES: dict[str, type[NoMemory | Lstm | MinGru | FrameStack]] = {
    "none": NoMemory,
    "lstm": Lstm,
    "mingru": MinGru,
    "stack": FrameStack,
}
