"""Dense and sparse indexes from a state to its row of the table."""

from typing import NamedTuple

import numpy as np

from sparring.api.game import Spec
from sparring.api.spaces import STATE_LIMIT
from sparring.core.arrays import Array, Arrays, DamagedStateError, require_below
from sparring.core.jit.compiled import compiled, kernel
from sparring.core.rng import scramble


@kernel
class Dense(NamedTuple):
    """Every state has a row, whose index is the state's number."""

    stateless: None = None

    def row_of(self, lane: int, state: int) -> int:
        return state


@kernel
class Sparse(NamedTuple):
    """A state gets the next free row when first seen, and a hash table finds it again."""

    states: Array
    """The state in each lane's each row."""
    used: Array
    slots: Array
    """A row's index plus one, or 0. Twice as many as rows, and a power of two."""

    def row_of(self, lane: int, state: int) -> int:
        slots = self.slots[lane]
        last = len(slots) - 1
        slot = np.int64(scramble(np.uint64(state))) & last
        while slots[slot] and self.states[lane, slots[slot] - 1] != state:
            slot = (slot + 1) & last
        if not slots[slot]:
            self.states[lane, self.used[lane]] = state
            self.used[lane] += 1
            slots[slot] = self.used[lane]
        return slots[slot] - 1


def make_sparse(lanes: int, rows: int) -> Sparse:
    slots = 1 << (2 * rows - 1).bit_length()
    states, used = np.zeros((lanes, rows), np.int64), np.zeros(lanes, np.int64)
    return Sparse(states, used, np.zeros((lanes, slots), np.uint32))


@compiled
def reindex(index: Sparse) -> None:
    """Fills the empty slots of an index whose states were just restored."""
    for lane in range(len(index.used)):
        count, index.used[lane] = index.used[lane], 0
        for row in range(count):
            index.row_of(lane, index.states[lane, row])


class Table(NamedTuple):
    """What one run has learned: `values[i]` belongs to `states[i]`, and the states ascend."""

    states: Array
    values: Array


POLICY_ARRAYS = ("rows.q", "table.states", "table.used")


def read_table(state: Arrays, spec: Spec, field: str = "q") -> Table:
    """Returns the first run's values, or another field of its rows, from an algorithm's state."""
    values = state.get(f"rows.{field}", np.zeros(0))
    if values.ndim != 3 or values.shape[2] != spec.actions.n or values.dtype != np.float64:
        raise DamagedStateError("the table is missing or does not fit the game")
    if "table.states" not in state:
        if values.shape[1] != spec.observations.states:
            raise DamagedStateError("the table does not fit the game")
        return Table(np.arange(values.shape[1]), np.array(values[0]))
    states = state["table.states"][0, : state["table.used"][0]].astype(np.int64)
    require_below("a state of the table", states, spec.observations.states or STATE_LIMIT)
    if len(states) > values.shape[1]:
        raise DamagedStateError("the table lists more states than it holds")
    order = np.argsort(states)
    return Table(states[order], values[0][order])


def best_actions(table: Table, visited: Array, states: int) -> Array:
    """Returns each state's action of highest value, or -1 for a state that is not among the `visited`."""
    actions = np.full(states, -1)
    actions[visited] = table.values[np.searchsorted(table.states, visited)].argmax(axis=1)
    return actions
