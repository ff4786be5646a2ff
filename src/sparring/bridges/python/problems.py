"""Compares a Python game's own values with the spaces that it declares."""

import functools
import itertools
import operator
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.bridges.python.env import Env
from sparring.bridges.python.probe import play_randomly
from sparring.bridges.python.spaces import leaves_of, unusable_parts

MAX_STEPS, MAX_SECONDS = 5000, 1.0


def find_space_problems(env: Env, seed: int, max_steps: int) -> Iterator[str]:
    """Yields the first problem with each part of the observation."""
    if env.observation_space is None:
        return
    unusable, deadline = unusable_parts(env.observation_space), time.perf_counter() + MAX_SECONDS
    leaves = {path: leaf for path, leaf in leaves_of(env.observation_space).items() if path not in unusable}
    for transition in itertools.islice(play_randomly(env, seed, max_steps), MAX_STEPS):
        observations = [each for each in transition.observations if each is not None or len(env.names) == 1]
        for observation, (path, leaf) in itertools.product(observations, list(leaves.items())):
            if path in leaves and (problem := _compare(observation, path, leaf)):
                del leaves[path]
                yield f"The observation{''.join(f'[{key!r}]' for key in path)} {problem}"
        if time.perf_counter() > deadline:
            return


def _compare(observation: Any, path: tuple[Any, ...], space: Any) -> str | None:
    try:
        value = np.asarray(functools.reduce(operator.getitem, path, observation))
    except (LookupError, TypeError, ValueError):
        return f"is missing or uneven, but its space is {space}. Return it at every step."
    if value.dtype.kind not in "biuf":
        return f"is {value.tolist()!r}, but its space is {space}. Return numbers."
    if value.shape != space.shape and not (value.size == 1 == np.prod(space.shape)):
        return f"has the shape {value.shape}, but its space has {space.shape}. Change one to fit the other."
    if np.isnan(value).any():
        return None  # `check` reports that for any game
    cast = value.astype(space.dtype).reshape(space.shape)
    if space.dtype.kind != "f" and (cast != value.reshape(space.shape)).any():
        return (
            f"holds values that its space's type {space.dtype} cannot. Declare a Box of float32, "
            "or convert them."
        )
    if space.contains(cast):
        return None
    outside = cast[(cast < space.low) | (cast > space.high)] if isinstance(space, spaces.Box) else cast
    return (
        f"holds {outside.ravel()[:8].tolist()}, outside its space {space}. Widen the space, "
        "or clip the values."
    )
