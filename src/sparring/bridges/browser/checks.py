"""Trying a profile out."""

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
from sparring.core.rng import Stream, spawn

CHECK_SECONDS, LONGEST_CHECK_SECONDS, REPEATED_STEPS = 3, 20, 50
_SHOTS, _SHOT_WIDTH = 4, 320


@dataclass(frozen=True)
class BrowserCheck:
    observation: str
    lowest: float
    highest: float
    """Of all that was seen, as is `lowest`."""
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
) -> BrowserCheck:
    """Plays at random. The picture has the screen at a few moments, above what an agent would see."""
    require_count("steps", steps)
    require_count("seed", seed, least=0, most=2**64 - 1)
    if to is not None and Path(to).suffix.lower() != ".png":
        raise InputError(f"--to should end in .png, not {to}.")
    factory = browser_factory(os.fspath(profile).removeprefix("browser:"))
    chosen = factory.settings_type.read_all({**factory.own_settings, **settings})
    path = new_file(Path(to or Path(tempfile.mkdtemp(prefix="sparring-"), "check.png")), overwrite)
    with factory.make(chosen) as probe:
        most = probe.max_copies or 1
    copies = most if factory.file.profile.reset else min(most, 8)  # loads are slow
    incidents: dict[str, None] = {}
    with factory.make(chosen, copies) as game:
        assert isinstance(game, ReportsIncidents)
        game.on_incident = lambda incident: incidents.update({str(incident): None})
        first = _opening(game, seed)
        figures = _play_at_random(game, steps, seed)
        repeatable = np.array_equal(first, _opening(game, seed))
    with replacing(path) as partial:
        _contact_sheet(factory, chosen, seed).save(partial, "PNG")
    return BrowserCheck(
        str(game.spec.observations),
        actions=game.spec.actions.n,
        repeatable=repeatable,
        incidents=list(incidents),
        picture=path,
        **figures,
    )


def _random_actions(game: Game, rng: np.random.Generator) -> Array:
    return rng.integers(game.spec.actions.n, size=game.reward.shape)


def _opening(game: Game, seed: int) -> Array:
    game.reset(spawn(seed, Stream.GAME, game.copies))
    rng, seen = np.random.default_rng(seed), []
    for _ in range(REPEATED_STEPS):
        game.step(_random_actions(game, rng))
        seen.append(game.observation[:4].copy())
    return np.stack(seen)


def _play_at_random(game: Game, wanted: int | None, seed: int) -> dict[str, Any]:
    """By default for a few seconds, or longer if no episode has ended."""
    game.reset(spawn(seed + 1, Stream.GAME, game.copies))
    rng, began, running = np.random.default_rng(seed), time.perf_counter(), np.zeros((game.copies, 2))
    least = most = 0.0
    ended: list[list[float]] = []
    steps = endings = paying = 0
    lowest, highest = float(game.observation.min()), float(game.observation.max())
    while (
        steps < wanted
        if wanted
        else time.perf_counter() - began < (CHECK_SECONDS if ended else LONGEST_CHECK_SECONDS)
    ):
        game.step(_random_actions(game, rng))
        least, most = min(least, game.reward.min().item()), max(most, game.reward.max().item())
        running[:, 0] += 1
        running[:, 1] += game.reward[:, 0]
        is_over = game.terminated | game.truncated
        ended += running[is_over].tolist()
        running[is_over] = 0
        steps, endings, paying = (
            steps + game.copies,
            endings + game.terminated.sum(),
            paying + game.reward.any(axis=1).sum(),
        )
        lowest, highest = (
            min(lowest, float(game.observation.min())),
            max(highest, float(game.observation.max())),
        )
    mean_steps, mean_return = np.mean(ended, axis=0).tolist() if ended else (None, None)
    return {
        "lowest": lowest,
        "highest": highest,
        "steps": steps,
        "steps_per_second": steps / (time.perf_counter() - began),
        "episodes": len(ended),
        "endings": int(endings),
        "mean_steps": mean_steps,
        "mean_return": mean_return,
        "lowest_reward": least,
        "highest_reward": most,
        "paying_steps": int(paying),
    }


def _contact_sheet(factory: PageFactory, settings: Any, seed: int) -> Image.Image:
    columns, rng = [], np.random.default_rng(seed)
    with factory.make_for_display(settings.model_copy(update={"visible": False})) as game:
        game.reset(spawn(seed, Stream.GAME))
        for shot in range(_SHOTS):
            for _ in range(shot * 15):
                game.step(_random_actions(game, rng))
            columns.append([_fitted(game.render(0), Image.Resampling.LANCZOS), _seen(game.observation[0, 0])])
    screen, seen = (max(column[row].height for column in columns) for row in range(2))
    sheet = Image.new("RGB", (_SHOTS * (_SHOT_WIDTH + 8) + 8, screen + seen + 56), "#e3e5ea")
    for index, (above, below) in enumerate(columns):
        sheet.paste(above, (8 + index * (_SHOT_WIDTH + 8), 24))
        sheet.paste(below, (8 + index * (_SHOT_WIDTH + 8), screen + 48))
    for y, title in ((5, "The screen, in random play"), (screen + 29, "What the agent sees")):
        ImageDraw.Draw(sheet).text((8, y), title, "#222836", font_size=14)
    return sheet


def _fitted(picture: Array, resampling: Image.Resampling) -> Image.Image:
    height, width, _ = picture.shape
    return Image.fromarray(picture).resize((_SHOT_WIDTH, max(1, _SHOT_WIDTH * height // width)), resampling)


def _seen(observation: Array) -> Image.Image:
    if observation.ndim == 3:
        return _fitted(observation, Image.Resampling.NEAREST)
    words = [f"{value:.4g}" for value in observation[:240].tolist()] + ["..."] * (len(observation) > 240)
    image, lines = Image.new("RGB", (_SHOT_WIDTH, 600), "white"), [""]
    pen = ImageDraw.Draw(image)
    for word in words:
        if pen.textlength(f"{lines[-1]}  {word}", font_size=13) > _SHOT_WIDTH - 8:
            lines.append("")
        lines[-1] += f"  {word}"
    pen.text((0, 4), "\n".join(lines), "#222836", font_size=13)
    return image.crop((0, 0, _SHOT_WIDTH, min(600, 17 * len(lines) + 10)))
