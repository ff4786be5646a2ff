"""The elementwise half of the recurrent cores, forward and backward, eight units at a time.

Arrays are [step, copy, block]. To spare memory traffic, results overwrite what is no longer needed.
"""

import numpy as np

from sparring.agents.deep.fused.categorical import odds
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, inline
from sparring.core.jit.simd import Vector, at_least, store, vector

BLOCK = np.dtype([("units", "f4", (8,))])


@inline
def sigmoid(x: Vector) -> Vector:
    return 1 / (1 + odds(0 - at_least(x, -30.0)))


@inline
def tanh(x: Vector) -> Vector:
    return 2 * sigmoid(2 * x) - 1


@compiled
def lstm_step(
    step: int, gates: Array, cell: Array, squashed: Array, episode_start: Array, output: Array
) -> None:
    """`gates` has the input, forget, candidate and output parts in turn, and receives their activations."""
    blocks = cell.shape[2]
    for copy in range(cell.shape[1]):
        row, kept = gates[step, copy], not episode_start[step, copy]
        for block in range(4 * blocks):
            summed = vector(row[block].units)
            store(row[block].units, tanh(summed) if 2 * blocks <= block < 3 * blocks else sigmoid(summed))
        for block in range(blocks):
            admit, forget, candidate, emit = _parts(row, block, blocks)
            new = forget * kept * vector(cell[step, copy, block].units) + admit * candidate
            store(cell[step + 1, copy, block].units, new)
            store(squashed[step, copy, block].units, tanh(new))
            store(output[copy, block].units, emit * vector(squashed[step, copy, block].units))


@compiled
def lstm_step_backward(
    step: int,
    gates: Array,
    cell: Array,
    squashed: Array,
    episode_start: Array,
    arriving: Array,
    to_output: Array,
    to_cell: Array,
) -> None:
    """`to_output` and `to_cell` bring the gradients from the next step. `gates` receives its own."""
    blocks = cell.shape[2]
    for copy in range(cell.shape[1]):
        row, kept = gates[step, copy], not episode_start[step, copy]
        goes_on = step + 1 < len(episode_start) and not episode_start[step + 1, copy]
        for block in range(blocks):
            admit, forget, candidate, emit = _parts(row, block, blocks)
            shown, before = (
                vector(squashed[step, copy, block].units),
                kept * vector(cell[step, copy, block].units),
            )
            by_output = vector(arriving[step, copy, block].units) + goes_on * vector(
                to_output[copy, block].units
            )
            by_cell = vector(to_cell[copy, block].units) + by_output * emit * (1 - shown * shown)
            store(row[block].units, by_cell * candidate * admit * (1 - admit))
            store(row[blocks + block].units, by_cell * before * forget * (1 - forget))
            store(row[2 * blocks + block].units, by_cell * admit * (1 - candidate * candidate))
            store(row[3 * blocks + block].units, by_output * shown * emit * (1 - emit))
            store(to_cell[copy, block].units, by_cell * forget * kept)


@inline
def _parts(row: Array, block: int, blocks: int) -> tuple[Vector, Vector, Vector, Vector]:
    return (
        vector(row[block].units),
        vector(row[blocks + block].units),
        vector(row[2 * blocks + block].units),
        vector(row[3 * blocks + block].units),
    )


@compiled
def min_gru(
    gates: Array, gaps: Array, episode_start: Array, features: Array, memory: Array, outputs: Array
) -> None:
    """`gates` receives its activations, and `gaps` each feature less the memory before it."""
    for step in range(gates.shape[0]):
        for copy in range(gates.shape[1]):
            kept = not episode_start[step, copy]
            for block in range(gates.shape[2]):
                gate, feature = (
                    sigmoid(vector(gates[step, copy, block].units)),
                    vector(features[step, copy, block].units),
                )
                before = kept * vector(memory[copy, block].units)
                after = before + gate * (feature - before)
                store(gates[step, copy, block].units, gate)
                store(gaps[step, copy, block].units, feature - before)
                store(memory[copy, block].units, after)
                store(outputs[step, copy, block].units, feature + after)


@compiled
def min_gru_backward(
    gates: Array, gaps: Array, episode_start: Array, arriving: Array, carried: Array
) -> None:
    """`gates` receives its own gradient, and `gaps` that of the features."""
    for step in range(gates.shape[0] - 1, -1, -1):
        for copy in range(gates.shape[1]):
            kept = not episode_start[step, copy]
            for block in range(gates.shape[2]):
                gate, by_output = (
                    vector(gates[step, copy, block].units),
                    vector(arriving[step, copy, block].units),
                )
                by_memory = by_output + vector(carried[copy, block].units)
                store(
                    gates[step, copy, block].units,
                    by_memory * vector(gaps[step, copy, block].units) * gate * (1 - gate),
                )
                store(gaps[step, copy, block].units, by_output + by_memory * gate)
                store(carried[copy, block].units, kept * by_memory * (1 - gate))
