"""Random numbers for compiled code: SplitMix64, whose whole state is one integer."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from sparring.core.jit.compiled import Record, inline

_INCREMENT = np.uint64(0x9E3779B97F4A7C15)
_FIRST_MULTIPLIER = np.uint64(0xBF58476D1CE4E5B9)
_SECOND_MULTIPLIER = np.uint64(0x94D049BB133111EB)

GENERATOR = np.dtype([("random", "u8")])
"""Larger records keep `random` out of first place, or Numba takes them for a kind of this one and warns."""


class Stream(IntEnum):
    """The independent uses of one seed."""

    LEARNER = 0
    GAME = 1
    PLAYER = 2
    EVALUATION = 3
    REPEATS = 4
    LAYOUT = 5


def spawn(seed: int, stream: Stream, count: int = 1) -> NDArray[np.uint64]:
    """`count` independent seeds. Asking for more leaves the first ones unchanged."""
    return (
        np.random.SeedSequence(seed, spawn_key=(stream,)).generate_state(count, np.uint64).astype(np.uint64)
    )


def derive(seeds: NDArray[np.uint64], stream: Stream) -> NDArray[np.uint64]:
    """From seeds that one thing uses, as many for another. It is quick enough to call for every episode."""
    return scramble.py_func(seeds + np.uint64(stream))  # type: ignore[attr-defined]


def spawn_each(seeds: Sequence[int], stream: Stream) -> NDArray[np.uint64]:
    """One seed for each of several runs, the same as each would get alone."""
    return np.concatenate([spawn(seed, stream) for seed in seeds])


@inline
def scramble(bits: np.uint64) -> np.uint64:
    bits = (bits ^ (bits >> np.uint64(30))) * _FIRST_MULTIPLIER
    bits = (bits ^ (bits >> np.uint64(27))) * _SECOND_MULTIPLIER
    return bits ^ (bits >> np.uint64(31))


@inline
def uniform(owner: Record) -> float:
    """The next number in [0, 1) of a record that has a `random` field."""
    owner.random += _INCREMENT
    return float(np.int64(scramble(owner.random) >> np.uint64(11))) * 2.0**-53


@inline
def below(owner: Record, limit: int) -> int:
    return int(uniform(owner) * limit)
