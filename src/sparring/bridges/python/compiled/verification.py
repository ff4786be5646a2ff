"""Plays a game both in Python and compiled, on the same seeds and actions, and compares the two."""

import itertools
import time
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from sparring.bridges.python.compiled.attributes import are_close, field_name
from sparring.bridges.python.compiled.game import CompiledGame
from sparring.bridges.python.probe import random_action
from sparring.bridges.python.python_game import RESEED_AFTER, PythonGame
from sparring.core.errors import InputError

BRIEF, AT_LENGTH = (2000, 0.7), (50_000, 4.0)
"""At most so many steps and seconds."""
_ADVICE = (
    "Compiled whole numbers have 64 bits, and arrays keep their type. Look for an overflow, "
    "a float that is cut "
    "to a whole number, or one array under two names. Draw all random numbers from sparring.Random(seed)."
)


def verify(
    make_plain: Callable[[], PythonGame], compiled: CompiledGame, seed: int, limits: tuple[int, float]
) -> None:
    """Raises an `InputError` that names the first difference. Each game is a batch of one copy."""
    rng, deadline = np.random.default_rng(seed), time.perf_counter() + limits[1]
    episodes = (_play_both(make_plain(), compiled, rng) for _ in itertools.count())
    for _ in itertools.islice(itertools.chain.from_iterable(episodes), limits[0]):
        if time.perf_counter() > deadline:
            return


def _play_both(plain: PythonGame, compiled: CompiledGame, rng: np.random.Generator) -> Iterator[None]:
    """Yields after each step, until the plain game changes its seed."""
    seed, space, step = int(rng.integers(2**30)), plain.spec.actions, 0
    for game in (plain, compiled):
        game.reset(np.array([seed << 33], np.uint64))
    _compare(_states(plain, compiled), f"after reset(seed={seed})")
    for total in itertools.count(1):
        masks = (
            [None] * plain.spec.seats if plain.legal is None else plain.legal[0] | ~plain.acting[0, :, None]
        )
        actions = space.encode([random_action(space, mask, rng) for mask in masks])[None]
        plain.step(actions)
        compiled.step(actions)
        has_ended, step = plain.terminated[0] or plain.truncated[0], step + 1
        when = f"at step {step} of the episode with seed {seed}"
        if not has_ended:
            _compare(_states(plain, compiled), when)
        outcome = {"the reward": "reward", "done": "terminated", "won": "won"}
        _compare(
            [(name, getattr(plain, key)[0], getattr(compiled, key)[0]) for name, key in outcome.items()], when
        )
        if has_ended and total >= RESEED_AFTER:
            return
        if has_ended:
            _compare(_states(plain, compiled), f"in the reset that follows the ending {when}")
            seed, step = seed + 1, 0
        yield


def _states(plain: PythonGame, compiled: CompiledGame) -> Iterator[tuple[str, Any, Any]]:
    layout, source, acting = compiled.program.layout, plain.envs[0].source, plain.acting
    yield from layout.differences(source, compiled.records[0])
    yield "the observation", plain.observation[acting], compiled.observation[acting]
    if plain.legal is not None and compiled.legal is not None:
        yield "legal()", plain.legal[acting], compiled.legal[acting]
    # Otherwise differences of rounding would grow, as they do in any chaotic game.
    floats = [field_name(path) for path, kind in layout.leaves.items() if kind.dtype.kind == "f"]
    if floats:
        compiled.records[floats] = layout.record_of(source, floats)[floats]


def _compare(triples: Any, when: str) -> None:
    for name, plain, compiled in triples:
        if not are_close(plain, compiled):
            if np.shape(plain) == np.shape(compiled) and np.size(plain) > 1:
                index = tuple(np.argwhere(~np.isclose(plain, compiled, 1e-4, 1e-5))[:1].ravel().tolist())
                name, plain, compiled = (
                    f"{name}{list(index) or ''}",
                    np.asarray(plain)[index],
                    np.asarray(compiled)[index],
                )
            shown = [str(np.squeeze(each))[:60] for each in (plain, compiled)]
            raise InputError(
                f"the compiled game differs from the class {when}: {name} is {shown[0]} in Python, "
                f"but {shown[1]} compiled. {_ADVICE}"
            )
