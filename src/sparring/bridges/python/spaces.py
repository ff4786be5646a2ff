"""Converts Gymnasium's spaces to ours."""

import functools
import math
import operator
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.api.spaces import ActionSpace, Digit, ObservationSpace
from sparring.core.errors import InputError


def read_observations(space: spaces.Space[Any]) -> ObservationSpace:
    """Converts integer spaces, however nested, to one discrete state, and others to one array."""
    if isinstance(space, spaces.Box) and _is_array(space):
        return ObservationSpace(space.shape, "uint8" if space.dtype == np.uint8 else "float32")
    digits = tuple(_digits(space, ()))
    if all(digit.count for digit in digits):
        return ObservationSpace(digits=digits)
    whole: Any = space
    sizes = [
        digit.count or math.prod(functools.reduce(operator.getitem, digit.path, whole).shape)
        for digit in digits
    ]
    return ObservationSpace((sum(sizes),), "float32", digits)


def read_actions(space: spaces.Space[Any]) -> ActionSpace:
    if not isinstance(space, spaces.Discrete):
        raise InputError(f"actions must be one Discrete space, but this game's action space is {space}.")
    return ActionSpace.discrete(int(space.n), int(space.start))


def _digits(space: spaces.Space[Any], path: tuple[int | str, ...]) -> Iterator[Digit]:
    if isinstance(space, spaces.Discrete):
        yield Digit(path, int(space.start), int(space.n))
    elif isinstance(space, spaces.Tuple | spaces.Dict):
        parts = space.spaces.items() if isinstance(space, spaces.Dict) else enumerate(space.spaces)
        for key, part in parts:
            yield from _digits(part, (*path, key))
    elif isinstance(space, spaces.Box) and _is_array(space):
        yield Digit(path, 0, 0)
    else:
        lowest, highest = _integer_bounds(space)
        for index in np.ndindex(lowest.shape):
            yield Digit((*path, *index), int(lowest[index]), int(highest[index]) - int(lowest[index]) + 1)


def _integer_bounds(space: spaces.Space[Any]) -> tuple[Any, Any]:
    if isinstance(space, spaces.MultiDiscrete):
        return space.start, space.start + space.nvec - 1
    if isinstance(space, spaces.MultiBinary):
        return np.zeros(space.shape), np.ones(space.shape)
    if isinstance(space, spaces.Box):
        return space.low, space.high
    raise InputError(f"observations cannot hold a {type(space).__name__} space.")


def _is_array(space: spaces.Box) -> bool:
    is_image = space.dtype == np.uint8 and len(space.shape) > 1 and space.high.max() == 255
    return bool(is_image) or space.low.dtype.kind not in "iub"
