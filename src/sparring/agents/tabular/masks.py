"""Which of a state's actions are legal, as a vector of ones and zeros."""

from typing import Any, NamedTuple

from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline, kernel
from sparring.core.jit.simd import Vector, largest, ones_like, vector

_HUGE = 1e300


@kernel
class Unmasked(NamedTuple):
    """Every action is legal. That is known when compiling, so it costs nothing."""

    stateless: None = None

    def legal_in(self, row: Record) -> Vector:
        return ones_like(row.q)

    def allows(self, row: Record, action: int) -> bool:
        return True

    def store_mask(self, row: Record, legal: Array) -> None:
        pass

    def read_mask(self, lanes: Any, lane: int, state: int, twin: Any) -> None:
        pass


@kernel
class Masked(NamedTuple):
    """Each row's field `illegal` holds the mask that its state had when it was last seen."""

    stateless: None = None

    def legal_in(self, row: Record) -> Vector:
        return 1 - vector(row.illegal)

    def allows(self, row: Record, action: int) -> bool:
        return not row.illegal[action]

    def store_mask(self, row: Record, legal: Array) -> None:
        for action in range(len(legal)):
            row.illegal[action] = not legal[action]

    def read_mask(self, lanes: Any, lane: int, state: int, twin: Any) -> None:
        lanes.restrict(lane, state, twin.mask[lane])


@inline
def only_legal(values: Array, legal: Vector) -> Vector:
    """Returns the values, with those of illegal actions below any other."""
    return vector(values) - (1 - legal) * _HUGE


@inline
def max_legal(values: Array, legal: Vector) -> float:
    return largest(only_legal(values, legal))
