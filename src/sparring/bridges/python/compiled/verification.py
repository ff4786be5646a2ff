"""Plays a game both in Python and compiled, on the same seeds and actions, and compares the two."""

import itertools
import time
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from sparring.bridges.python.compiled.attributes import are_close, field_name
from sparring.bridges.python.compiled.game import CompiledGame
from sparring.bridges.python.probe import random_action
from sparring.bridges.python.python_game import RESEED_AFTER, PythonGame
from sparring.core.arrays import Array
from sparring.core.errors import InputError

BRIEF, AT_LENGTH = (2000, 0.7), (50_000, 4.0)
"""At most so many steps and seconds."""
_ADVICE = (
    "Usual causes: a whole number above 2**63, an array or list that is changed under a second name, "
    "and random "
    "numbers from elsewhere than sparring.Random(seed)."
)


def verify(
    make_plain: Callable[[], PythonGame], compiled: CompiledGame, seed: int, limits: tuple[int, float]
) -> None:
    """Plays at random, and raises an `InputError` that names the first difference. Each game has one copy."""
    rng, space = np.random.default_rng(seed), compiled.spec.actions

    def random_actions() -> Iterator[Array]:
        while True:
            masks = (
                [None] * compiled.spec.seats
                if compiled.legal is None
                else compiled.legal[0] | ~compiled.acting[0, :, None]
            )
            yield space.encode([random_action(space, mask, rng) for mask in masks])

    _play_within(
        limits,
        make_plain,
        compiled,
        ((int(rng.integers(2**30)) << 33, random_actions()) for _ in itertools.count()),
    )


def verify_episodes(
    make_plain: Callable[[], PythonGame], compiled: CompiledGame, episodes: Iterable[tuple[int, Any]]
) -> None:
    """Does the same for recorded episodes, which may go where random play never does."""
    _play_within((AT_LENGTH[0], 2 * BRIEF[1]), make_plain, compiled, episodes)


def _play_within(
    limits: tuple[int, float],
    make_plain: Callable[[], PythonGame],
    compiled: CompiledGame,
    plays: Iterable[tuple[int, Any]],
) -> None:
    deadline = time.perf_counter() + limits[1]
    steps = (
        step for seed, actions in plays for step in _play_both(make_plain(), compiled, seed >> 33, actions)
    )
    for _ in itertools.islice(steps, limits[0]):
        if time.perf_counter() > deadline:
            return


def _play_both(
    plain: PythonGame, compiled: CompiledGame, seed: int, actions: Iterable[Array]
) -> Iterator[None]:
    """Yields after each step, until the actions end or the plain game changes its seed."""
    for game in (plain, compiled):
        game.reset(np.array([seed << 33], np.uint64))
    _compare(_states(plain, compiled), f"after reset(seed={seed})")
    step = 0
    for total, action in enumerate(actions, start=1):
        plain.step(action[None])
        compiled.step(action[None])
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
    yield "the observation", plain.observation[acting].squeeze(), compiled.observation[acting].squeeze()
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
