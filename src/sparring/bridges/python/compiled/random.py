"""`sparring.Random` in compiled code, where it is a view of one integer."""

import inspect
from typing import Any, NamedTuple

import numpy as np
from numba import types
from numba.extending import overload, overload_method, register_jitable

from sparring.api import random
from sparring.bridges.python.compiled.library import make_array
from sparring.bridges.python.compiled.runtime import OPTIONS
from sparring.core.arrays import Array
from sparring.core.rng import GENERATOR, uniform


class CompiledRandom(NamedTuple):
    generator: Array
    """One `GENERATOR` record."""


@register_jitable(**OPTIONS)
def new_random(seed: int) -> CompiledRandom:
    generator = np.empty(1, GENERATOR)
    generator[0].random = seed
    return CompiledRandom(generator)


def _declare_method(name: str) -> None:
    def select(self: Any, *arguments: Any, **named: Any) -> Any:
        return getattr(random.Random, name) if self.instance_class is CompiledRandom else None

    select.__signature__ = inspect.signature(getattr(random.Random, name))  # type: ignore[attr-defined]
    overload_method(types.BaseNamedTuple, name, strict=False, jit_options=OPTIONS)(select)


for _name in (
    "random",
    "uniform",
    "integers",
    "normal",
    "standard_normal",
    "choice",
    "shuffle",
    "permutation",
):
    _declare_method(_name)
for _function in (random.uniform_array, random.draw_index, random.as_weights):
    register_jitable(**OPTIONS)(_function)


@overload(random.next_uniform, jit_options=OPTIONS, strict=False)
def _next_uniform(rng: Any) -> Any:
    return lambda rng: uniform(rng.generator[0])


@overload(random.draw_uniforms, jit_options=OPTIONS, strict=False)
def _draw_uniforms(rng: Any, size: Any) -> Any:
    if size == types.none:
        return lambda rng, size: random.next_uniform(rng)
    return lambda rng, size: random.uniform_array(rng, size)


@overload(random.draw_options, jit_options=OPTIONS, strict=False)
def _draw_options(rng: Any, options: Any, size: Any, replace: Any, p: Any) -> Any:
    return random.one_option if size == types.none else random.several_options


@overload(random.size_for, jit_options=OPTIONS, strict=False)
def _size_for(size: Any, first: Any, second: Any) -> Any:
    if size == types.none and any(isinstance(each, types.Array) for each in (first, second)):
        return lambda size, first, second: (first + second).shape
    return lambda size, first, second: size


@overload(random.scale_to_integers, jit_options=OPTIONS, strict=False)
def _scale_to_integers(shares: Any, low: Any, high: Any) -> Any:
    def scale_one(shares: Any, low: Any, high: Any) -> Any:
        if high <= low:
            raise ValueError("high should be above low")
        return np.int64(low) + int(shares * (high - low))

    def scale_all(shares: Any, low: Any, high: Any) -> Any:
        if np.any(high <= low):
            raise ValueError("high should be above low")
        return low + (shares * (high - low)).astype(np.int64)

    return scale_all if isinstance(shares, types.Array) else scale_one


@overload(random.as_options, jit_options=OPTIONS, strict=False)
def _as_options(a: Any) -> Any:
    if isinstance(a, types.Integer):
        return lambda a: np.arange(a)
    can_index = not isinstance(a, types.RangeType | types.Tuple)
    return (lambda a: a) if can_index else (lambda a: make_array(a))


@overload(random.as_array, jit_options=OPTIONS, strict=False)
def _as_array(values: Any) -> Any:
    return lambda values: make_array(values)


@overload(random.detached, jit_options=OPTIONS, strict=False)
def _detached(value: Any) -> Any:
    return (lambda value: value.copy()) if isinstance(value, types.Array) else (lambda value: value)
