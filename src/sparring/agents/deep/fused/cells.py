"""The elementwise half of the recurrent cores, forward and backward, eight units at a time.

Arrays are [step, copy, block]. To spare memory traffic, results overwrite what is no longer needed.
"""

import numpy as np

from sparring.agents.deep.fused.categorical import fast_exp
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, inline
from sparring.core.jit.simd import Vector, at_least, store, vector

BLOCK = np.dtype([("units", "f4", (8,))])


@inline
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + fast_exp(0 - at_least(x, -30.0)))


@inline
def tanh(x: Vector) -> Vector:
    return 2 * sigmoid(2 * x) - 1


@compiled
def lstm_step(
    step: int, gates: Array, cell: Array, tanh_cell: Array, episode_start: Array, output: Array
) -> None:
    """Runs one LSTM step. `gates` (input, forget, candidate, output) is overwritten with its activations."""
    blocks = cell.shape[2]
    for copy in range(cell.shape[1]):
        row, keep = gates[step, copy], not episode_start[step, copy]
        for block in range(4 * blocks):
            summed = vector(row[block].units)
            store(row[block].units, tanh(summed) if 2 * blocks <= block < 3 * blocks else sigmoid(summed))
        for block in range(blocks):
            in_gate, forget_gate, candidate, out_gate = _load_gates(row, block, blocks)
            new = forget_gate * keep * vector(cell[step, copy, block].units) + in_gate * candidate
            store(cell[step + 1, copy, block].units, new)
            store(tanh_cell[step, copy, block].units, tanh(new))
            store(output[copy, block].units, out_gate * vector(tanh_cell[step, copy, block].units))


@compiled
def lstm_step_backward(
    step: int,
    gates: Array,
    cell: Array,
    tanh_cell: Array,
    episode_start: Array,
    upstream: Array,
    next_h_grad: Array,
    next_c_grad: Array,
) -> None:
    """Backpropagates one LSTM step, given the next step's gradients. `gates` is overwritten with its own."""
    blocks = cell.shape[2]
    for copy in range(cell.shape[1]):
        row, keep = gates[step, copy], not episode_start[step, copy]
        continues = step + 1 < len(episode_start) and not episode_start[step + 1, copy]
        for block in range(blocks):
            in_gate, forget_gate, candidate, out_gate = _load_gates(row, block, blocks)
            tanh_c = vector(tanh_cell[step, copy, block].units)
            previous = keep * vector(cell[step, copy, block].units)
            from_next_step = continues * vector(next_h_grad[copy, block].units)
            output_grad = vector(upstream[step, copy, block].units) + from_next_step
            through_output = output_grad * out_gate * (1 - tanh_c * tanh_c)
            cell_grad = vector(next_c_grad[copy, block].units) + through_output
            store(row[block].units, cell_grad * candidate * in_gate * (1 - in_gate))
            store(row[blocks + block].units, cell_grad * previous * forget_gate * (1 - forget_gate))
            store(row[2 * blocks + block].units, cell_grad * in_gate * (1 - candidate * candidate))
            store(row[3 * blocks + block].units, output_grad * tanh_c * out_gate * (1 - out_gate))
            store(next_c_grad[copy, block].units, cell_grad * forget_gate * keep)


@inline
def _load_gates(row: Array, block: int, blocks: int) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        vector(row[block].units),
        vector(row[blocks + block].units),
        vector(row[2 * blocks + block].units),
        vector(row[3 * blocks + block].units),
    )


@compiled
def min_gru(
    gates: Array, deltas: Array, episode_start: Array, features: Array, memory: Array, outputs: Array
) -> None:
    """Runs the minGRU. `gates` gets its activations, and `deltas` each feature minus the previous memory."""
    for step in range(gates.shape[0]):
        for copy in range(gates.shape[1]):
            keep = not episode_start[step, copy]
            for block in range(gates.shape[2]):
                gate = sigmoid(vector(gates[step, copy, block].units))
                feature = vector(features[step, copy, block].units)
                previous = keep * vector(memory[copy, block].units)
                after = previous + gate * (feature - previous)
                store(gates[step, copy, block].units, gate)
                store(deltas[step, copy, block].units, feature - previous)
                store(memory[copy, block].units, after)
                store(outputs[step, copy, block].units, feature + after)


@compiled
def min_gru_backward(
    gates: Array, deltas: Array, episode_start: Array, upstream: Array, next_memory_grad: Array
) -> None:
    """Backpropagates the minGRU. `gates` gets its own gradient, and `deltas` that of the features."""
    for step in range(gates.shape[0] - 1, -1, -1):
        for copy in range(gates.shape[1]):
            keep = not episode_start[step, copy]
            for block in range(gates.shape[2]):
                gate = vector(gates[step, copy, block].units)
                output_grad = vector(upstream[step, copy, block].units)
                memory_grad = output_grad + vector(next_memory_grad[copy, block].units)
                delta = vector(deltas[step, copy, block].units)
                store(gates[step, copy, block].units, memory_grad * delta * gate * (1 - gate))
                store(deltas[step, copy, block].units, output_grad + memory_grad * gate)
                store(next_memory_grad[copy, block].units, keep * memory_grad * (1 - gate))
