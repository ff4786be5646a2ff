"""The random generator for users' games, which gives the same numbers in Python and in compiled code."""

import math
import operator
import secrets
from typing import Any

import numpy as np

_ALL_BITS = 2**64 - 1


class Random:
    """Its methods are those of NumPy's `Generator`. Its whole state is one integer, as in `core/rng.py`.

    Numba compiles these same methods, so they keep to what it supports.
    """

    def __init__(self, seed: int | None = None) -> None:
        self.bits = secrets.randbits(64) if seed is None else operator.index(seed) & _ALL_BITS

    def random(self, size: Any = None) -> Any:
        """Returns a number from 0 up to 1, or an array of them."""
        return draw_uniforms(self, size)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        return low + (high - low) * self.random(size_for(size, low, high))

    def integers(self, low: Any, high: Any = None, size: Any = None, endpoint: bool = False) -> Any:
        """Returns a whole number from `low` up to `high`, or without `high` from 0 up to `low`."""
        if high is None:
            return scale_to_integers(self.random(size_for(size, low, low)), 0, low + endpoint)
        return scale_to_integers(self.random(size_for(size, low, high)), low, high + endpoint)

    def normal(self, loc: Any = 0.0, scale: Any = 1.0, size: Any = None) -> Any:
        radius = np.sqrt(-2 * np.log(1 - self.random(size_for(size, loc, scale))))
        return loc + scale * radius * np.cos(2 * math.pi * self.random(size_for(size, loc, scale)))

    def standard_normal(self, size: Any = None) -> Any:
        return self.normal(0.0, 1.0, size)

    def choice(self, a: Any, size: Any = None, replace: bool = True, p: Any = None) -> Any:
        """Returns one of a sequence, or of the numbers below `a`, or with `size` an array of them."""
        return draw_options(self, as_options(a), size, replace, p)

    def shuffle(self, x: Any) -> None:
        """Shuffles a list or an array's rows in place, by the Fisher-Yates method."""
        for index in range(len(x) - 1, 0, -1):
            other = int(next_uniform(self) * (index + 1))
            x[index], x[other] = detached(x[other]), detached(x[index])

    def permutation(self, x: Any) -> Any:
        values = as_array(as_options(x))
        self.shuffle(values)
        return values

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Random) and self.bits == other.bits


def uniform_array(rng: Random, size: Any) -> Any:
    values = np.empty(size)
    for index in range(values.size):
        values.flat[index] = next_uniform(rng)
    return values


def one_option(rng: Random, options: Any, size: None, replace: bool, p: Any) -> Any:
    return options[draw_index(rng, len(options), p)]


def several_options(rng: Random, options: Any, size: int, replace: bool, p: Any) -> Any:
    indexes, weights = np.empty(size, np.int64), as_weights(len(options), p)
    for index in range(size):
        indexes[index] = draw_index(rng, len(options), weights)
        if not replace:
            weights[indexes[index]] = 0
    return as_array(options)[indexes]


def draw_index(rng: Random, count: int, weights: Any) -> int:
    if count == 0:
        raise ValueError("there is nothing to choose from")
    if weights is None:
        return int(next_uniform(rng) * count)
    total = 0.0
    for weight in weights:
        total += weight
    if len(weights) != count or not total > 0:
        raise ValueError("p should give each option a probability, and size must not use them all up")
    rest, last = next_uniform(rng) * total, 0
    for index in range(count):
        if weights[index] > 0:
            rest, last = rest - weights[index], index
            if rest < 0:
                break
    return last


def as_weights(count: int, p: Any) -> Any:
    if p is None:
        return np.ones(count)
    return as_array(p).astype(np.float64)


# What these do depends on their arguments' types, so `bridges/python/compiled/random.py` types them.


def next_uniform(rng: Random) -> float:
    bits = rng.bits = (rng.bits + 0x9E3779B97F4A7C15) & _ALL_BITS
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9 & _ALL_BITS
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB & _ALL_BITS
    return ((bits ^ bits >> 31) >> 11) * 2.0**-53


def draw_uniforms(rng: Random, size: Any) -> Any:
    return next_uniform(rng) if size is None else uniform_array(rng, size)


def draw_options(rng: Random, options: Any, size: Any, replace: bool, p: Any) -> Any:
    return (one_option if size is None else several_options)(rng, options, size, replace, p)


def size_for(size: Any, first: Any, second: Any) -> Any:
    """Returns `size`, or else the shape of any array among a distribution's parameters."""
    has_array = isinstance(first, np.ndarray) or isinstance(second, np.ndarray)
    return (first + second).shape if size is None and has_array else size


def scale_to_integers(shares: Any, low: Any, high: Any) -> Any:
    is_array = isinstance(shares, np.ndarray)
    if np.any(high <= low) if is_array else high <= low:
        raise ValueError("high should be above low")
    return (
        low + (shares * (high - low)).astype(np.int64) if is_array else int(low) + int(shares * (high - low))
    )


def as_options(a: Any) -> Any:
    return np.arange(a) if isinstance(a, int | np.integer) else a


def as_array(values: Any) -> Any:
    return np.array(values)


def detached(value: Any) -> Any:
    """Returns an array's row as a copy."""
    return value.copy() if isinstance(value, np.ndarray) else value
