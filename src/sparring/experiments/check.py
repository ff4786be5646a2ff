"""`check`: plays any game at random, and says what is wrong with it."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.agents.bots.random import RandomPlayer
from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.protocols import ReportsIncidents
from sparring.core.errors import InputError, require_count, require_seed, where_raised
from sparring.core.rng import Stream, spawn
from sparring.core.settings import refuse_unknown
from sparring.experiments.setup import complete_game_settings
from sparring.play.match import Match
from sparring.runs.stored_games import GameName, find_game
from sparring.wrappers.seating import SeatedPlayer

SECONDS, MAX_SECONDS = 1.5, 6
"""Play lasts for the first, or for the second if nothing has been earned."""
COMPILED_COPIES, REPEATED_STEPS = 1024, 200
SLOW_STEPS_PER_SECOND = 200


@dataclass
class Check:
    game: str
    compiled: bool = False
    steps_per_second: float = 0.0
    """Of the game alone, on one core."""
    problems: list[str] = field(default_factory=list)
    """Each says what to change."""
    remarks: list[str] = field(default_factory=list)
    """What is worth knowing, and no fault."""
    description: str | None = None
    steps: int = 0
    episodes: int = 0
    mean_steps: float | None = None
    mean_return: float | None = None
    """Of the first seat."""


def check(
    game: GameName, *, steps: int | None = None, seed: int = 0, settings: Mapping[str, Any] = {}
) -> Check:
    """Plays at random for `steps`, or for a few seconds. The game's faults are returned, not raised."""
    require_count("steps", steps)
    require_seed(seed)
    factory = find_game(game)
    refuse_unknown(settings, factory.settings_type)
    game_settings, result = complete_game_settings(factory, None, settings), Check(factory.name)
    factory.require_available(game_settings)
    try:
        for problem in _find_problems(factory, game_settings, steps, seed, result):
            if problem not in result.problems:
                result.problems.append(problem)
    except InputError as error:
        if not result.problems:  # otherwise it follows from those
            result.problems.append(str(error)[0].upper() + str(error)[1:])
    except OSError:
        raise
    except Exception as error:
        result.problems.append(f"The game raised {error!r}{where_raised(error)}. Mend that line.")
    return result


def _find_problems(
    factory: GameFactory, settings: Any, steps: int | None, seed: int, result: Check
) -> Iterator[str]:
    yield from factory.find_problems(settings, seed)
    with factory.make(settings) as game:
        result.compiled, result.description = game.is_compiled, _describe(game)
    result.remarks += factory.notes(settings)
    copies = min(COMPILED_COPIES, 1 + (steps or 10**9) // game.spec.max_steps) if result.compiled else 1
    with factory.make(settings, copies) as game:
        incidents: list[str] = []
        if isinstance(game, ReportsIncidents):
            game.on_incident = lambda incident: incidents.append(f"The game met a fault, {incident}")
        if not factory.is_single and (step := _first_difference(game, seed)) is not None:
            yield (
                f"The same seed and actions gave another result at step {step}, "
                "so runs cannot be repeated or "
                "resumed exactly. Draw all random numbers from a generator that reset makes from its seed, "
                "and let reset set every attribute that play changes."
            )
        yield from _play(game, steps, seed, result)
        yield from incidents


def _describe(game: Game) -> str:
    spec = game.spec
    text = f"It has {spec.observations} and {spec.actions}{', with masks' if spec.masked else ''}."
    if spec.seats > 1:
        teams = f", in teams {','.join(map(str, spec.team_of))}" if spec.has_teammates else ""
        text += f" Its {spec.seats} seats {'take turns' if spec.turns else 'move at once'}{teams}."
    return text


def _start_match(game: Game, seed: int) -> Match:
    player, places = RandomPlayer(game.spec), np.arange(game.copies * game.spec.seats)
    player.seed(spawn(seed, Stream.PLAYER, len(places)))
    game.reset(spawn(seed, Stream.GAME, game.copies))
    match = Match(game, [SeatedPlayer(game, player, places)])
    game.viewed_only = False
    return match


def _first_difference(game: Game, seed: int) -> int | None:
    """Plays one seed twice, and returns the first step at which the two differ."""
    match, first = _start_match(game, seed), list[bytes]()
    deadline = time.perf_counter() + SECONDS / 2
    while len(first) < REPEATED_STEPS and time.perf_counter() < deadline:
        first.append(game.observation[:4].tobytes() + game.reward[:4].tobytes() * bool(first))
        match.step()
    match = _start_match(game, seed)
    for step, expected in enumerate(first):
        if game.observation[:4].tobytes() + game.reward[:4].tobytes() * bool(step) != expected:
            return step
        match.step()
    return None


def _play(game: Game, steps: int | None, seed: int, result: Check) -> Iterator[str]:
    """Fills in the result's figures, and yields the problems that show in any game's arrays."""
    match, spec, began = _start_match(game, seed), game.spec, time.perf_counter()
    first_observation, running, totals = game.observation.copy(), np.zeros((game.copies, 2)), np.zeros(2)
    has_paid = has_changed = has_terminated = has_nan = False
    lowest, highest = math.inf, -math.inf
    while (
        result.steps < steps
        if steps
        else time.perf_counter() - began < (SECONDS if has_paid else MAX_SECONDS)
    ):
        if not has_nan and not np.isfinite(game.observation).all():
            has_nan, index = True, np.argwhere(~np.isfinite(game.observation))[0, 2:].tolist()
            yield (
                f"An observation holds NaN or infinity at index {index}. "
                "Look for a division by zero or an overflow."
            )
        if game.legal is not None:
            spec.actions.require_some_legal(game.legal[game.acting])
        match.step()
        if not np.isfinite(game.reward).all():
            raise InputError("a reward is NaN or infinite. Look for a division by zero or an overflow.")
        result.steps += game.copies
        running += np.stack([np.ones(game.copies), game.reward[:, 0]], 1)
        totals += running[match.episode_start].sum(axis=0)
        running[match.episode_start] = 0
        result.episodes += int(match.episode_start.sum())
        lowest, highest = min(lowest, game.reward.min()), max(highest, game.reward.max())
        has_paid, has_terminated = lowest < 0 or highest > 0, has_terminated or bool(game.terminated.any())
        has_changed = has_changed or not np.array_equal(game.observation, first_observation)
    result.steps_per_second = result.steps / match.game_seconds
    if result.episodes:
        result.mean_steps, result.mean_return = (totals / result.episodes).tolist()
    played = f"in {result.steps:,} steps of random play"
    if not has_paid:
        yield (
            f"No reward came {played}, so an agent has nothing to learn from. Check that step returns it, "
            "or also reward progress."
        )
    elif lowest == highest and not has_terminated:
        result.remarks.append(
            f"Every reward was {lowest:g} and no episode ended early {played}, "
            "so agents must explore to find the goal."
        )
    if not has_changed and result.episodes < result.steps:
        yield f"The observation never changed {played}. Return the new state from step."
    if not result.episodes and running[:, 0].max() > spec.max_steps:
        yield f"An episode outlasted max_steps, {spec.max_steps:,}. Set `terminated` or `truncated` by then."
    if result.steps_per_second < SLOW_STEPS_PER_SECOND and spec.slow:
        minutes = 10**6 / result.steps_per_second / 60
        result.remarks.append(
            f"The game is slow: a million steps take {minutes:,.0f} minutes on a core. "
            "Take drawing and waiting out of step, or train with --minutes."
        )
