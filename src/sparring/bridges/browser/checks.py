"""Checks a profile by playing it at random."""

import math
import os
import tempfile
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from sparring.api.game import Game
from sparring.api.protocols import ReportsIncidents
from sparring.bridges.browser.factories import browser_factory
from sparring.bridges.browser.game import PageFactory
from sparring.core.arrays import Array
from sparring.core.errors import InputError, require_count
from sparring.core.io.files import new_file, replacing
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.rng import Stream, spawn

CHECK_SECONDS, MAX_CHECK_SECONDS, REPEATED_STEPS = 2, 6, 50
MAX_COPIES, MAX_LOADED_COPIES = 8, 2
"""The second is for a profile without `reset`, since loading is slow."""
_TASK, _SHOTS, _SHOT_WIDTH = "Checking", 4, 320


@dataclass(frozen=True)
class BrowserCheck:
    observation: str
    lowest: float
    highest: float
    """The highest value in any observation. `lowest` is the lowest."""
    actions: int
    steps: int
    steps_per_second: float
    episodes: int
    endings: int
    """The episodes that the game ended, and not the limit on steps."""
    mean_steps: float | None
    mean_return: float | None
    paying_steps: int
    lowest_reward: float
    highest_reward: float
    repeatable: bool
    incidents: list[str]
    picture: Path


def browser_check(
    profile: str | os.PathLike[str],
    *,
    steps: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] = {},
    to: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    watcher: Watcher = ignore,
) -> BrowserCheck:
    """Plays a profile at random, and saves a picture of a few screens above the agent's observations."""
    require_count("steps", steps)
    require_count("seed", seed, minimum=0, maximum=2**64 - 1)
    if to is not None and Path(to).suffix.lower() != ".png":
        raise InputError(f"--to should end in .png, not {to}.")
    factory = browser_factory(os.fspath(profile).removeprefix("browser:"))
    game_settings = factory.settings_type.read_all({**factory.own_settings, **settings})
    path = new_file(Path(to or Path(tempfile.mkdtemp(prefix="sparring-"), "check.png")), overwrite)
    watcher(Progress(_TASK, 1, None, "loading the game"))
    with factory.make(game_settings) as probe:
        copies = min(probe.max_copies or 1, MAX_COPIES if factory.file.profile.reset else MAX_LOADED_COPIES)
        if steps:  # each copy must have enough of them for a whole episode
            copies = max(1, min(copies, steps // probe.spec.max_steps))
    incidents: dict[str, None] = {}
    with factory.make(game_settings, copies) as game:
        assert isinstance(game, ReportsIncidents)
        game.on_incident = lambda incident: incidents.update({str(incident): None})
        first = _first_observations(game, seed)
        statistics = _play_at_random(game, steps, seed, watcher)
        repeatable = np.array_equal(first, _first_observations(game, seed))
    watcher(Progress(_TASK, 1, None, "taking pictures"))
    with replacing(path) as partial:
        _contact_sheet(factory, game_settings, seed).save(partial, "PNG")
    statistics |= {"observation": str(game.spec.observations), "actions": math.prod(game.spec.actions.counts)}
    return BrowserCheck(repeatable=repeatable, incidents=list(incidents), picture=path, **statistics)


def _random_actions(game: Game, rng: np.random.Generator) -> Array:
    return game.spec.actions.sample(rng, *game.reward.shape)


def _first_observations(game: Game, seed: int) -> Array:
    game.reset(spawn(seed, Stream.GAME, game.copies))
    rng, observations = np.random.default_rng(seed), []
    for _ in range(REPEATED_STEPS):
        game.step(_random_actions(game, rng))
        observations.append(game.observation[:4].copy())
    return np.stack(observations)


def _play_at_random(game: Game, max_steps: int | None, seed: int, watcher: Watcher) -> dict[str, Any]:
    """Returns the statistics of a few seconds of random play, or more until an ending and a reward."""
    game.reset(spawn(seed + 1, Stream.GAME, game.copies))
    rng, began, running = np.random.default_rng(seed), time.perf_counter(), np.zeros((game.copies, 2))
    min_reward = max_reward = 0.0
    ended: list[list[float]] = []
    steps = endings = rewarded_steps = 0
    lowest, highest = float(game.observation.min()), float(game.observation.max())

    def is_finished() -> bool:
        if max_steps:
            return steps >= max_steps
        return time.perf_counter() - began >= (
            CHECK_SECONDS if ended and rewarded_steps else MAX_CHECK_SECONDS
        )

    while not is_finished():
        watcher(Progress(_TASK, steps, max_steps, f"{steps:,} steps of random play"))
        game.step(_random_actions(game, rng))
        min_reward = min(min_reward, game.reward.min().item())
        max_reward = max(max_reward, game.reward.max().item())
        running[:, 0] += 1
        running[:, 1] += game.reward[:, 0]
        is_over = game.terminated | game.truncated
        ended += running[is_over].tolist()
        running[is_over] = 0
        steps += game.copies
        endings += int(game.terminated.sum())
        rewarded_steps += int(game.reward.any(axis=1).sum())
        lowest = min(lowest, float(game.observation.min()))
        highest = max(highest, float(game.observation.max()))
    mean_steps, mean_return = np.mean(ended, axis=0).tolist() if ended else (None, None)
    return {
        "lowest": lowest,
        "highest": highest,
        "steps": steps,
        "steps_per_second": steps / (time.perf_counter() - began),
        "episodes": len(ended),
        "endings": endings,
        "mean_steps": mean_steps,
        "mean_return": mean_return,
        "lowest_reward": min_reward,
        "highest_reward": max_reward,
        "paying_steps": rewarded_steps,
    }


def _contact_sheet(factory: PageFactory, settings: Any, seed: int) -> Image.Image:
    columns, rng = [], np.random.default_rng(seed)
    with factory.make_for_display(settings.model_copy(update={"visible": False})) as game:
        game.reset(spawn(seed, Stream.GAME))
        for shot in range(_SHOTS):
            for _ in range(shot * 15):
                game.step(_random_actions(game, rng))
            screen = _resize(game.render(0), Image.Resampling.LANCZOS)
            columns.append([screen, _draw_observation(game.observation[0, 0])])
    screen_height, obs_height = (max(column[row].height for column in columns) for row in range(2))
    sheet = Image.new("RGB", (_SHOTS * (_SHOT_WIDTH + 8) + 8, screen_height + obs_height + 56), "#e3e5ea")
    for index, (above, below) in enumerate(columns):
        sheet.paste(above, (8 + index * (_SHOT_WIDTH + 8), 24))
        sheet.paste(below, (8 + index * (_SHOT_WIDTH + 8), screen_height + 48))
    for y, title in ((5, "The screen, in random play"), (screen_height + 29, "What the agent sees")):
        ImageDraw.Draw(sheet).text((8, y), title, "#222836", font_size=14)
    return sheet


def _resize(picture: Array, resampling: Image.Resampling) -> Image.Image:
    height, width, _ = picture.shape
    return Image.fromarray(picture).resize((_SHOT_WIDTH, max(1, _SHOT_WIDTH * height // width)), resampling)


def _draw_observation(observation: Array) -> Image.Image:
    if observation.ndim == 3:
        return _resize(observation, Image.Resampling.NEAREST)
    words = [f"{value:.4g}" for value in observation[:240].tolist()]
    if len(observation) > 240:
        words.append("...")
    image, lines = Image.new("RGB", (_SHOT_WIDTH, 600), "white"), [""]
    draw = ImageDraw.Draw(image)
    for word in words:
        if draw.textlength(f"{lines[-1]}  {word}", font_size=13) > _SHOT_WIDTH - 8:
            lines.append("")
        lines[-1] += f"  {word}"
    draw.text((0, 4), "\n".join(lines), "#222836", font_size=13)
    return image.crop((0, 0, _SHOT_WIDTH, min(600, 17 * len(lines) + 10)))
