"""Replays as GIFs, and `watch`."""

import io
import itertools
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageChops

from sparring.api.factory import GameFactory
from sparring.core.errors import InputError
from sparring.core.io.files import new_file, write_bytes
from sparring.play.matchup import Matchup
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay
from sparring.runs.results import NotebookFile
from sparring.runs.stored_games import GameName, reopen_game

MAX_FRAMES = 1500
MIN_FRAME_MS, LAST_FRAME_MS = 20, 2000  # browsers slow down any shorter frame


def make_gif(frames: Iterable[tuple[Image.Image, int]], colours_from: Image.Image | None = None) -> bytes:
    """Encodes (image, milliseconds) frames. A palette is reused while it fits, so only changes are stored."""
    images, palette = [], None
    durations: list[int] = []
    for image, milliseconds in frames:
        if durations and durations[-1] < MIN_FRAME_MS:
            durations[-1] += milliseconds
            continue
        if palette is None or not (colours_from or _has_colours_for(palette, image)):
            palette = (colours_from or image).quantize(255, Image.Quantize.MAXCOVERAGE)
        images.append(image.quantize(palette=palette, dither=Image.Dither.NONE))
        durations.append(milliseconds)
    durations[-1] = LAST_FRAME_MS
    file = io.BytesIO()
    images[0].save(
        file, "GIF", save_all=True, append_images=images[1:], duration=durations, loop=0, optimize=False
    )
    return file.getvalue()


def _has_colours_for(palette: Image.Image, image: Image.Image) -> bool:
    small = image.resize((64, 64), Image.Resampling.NEAREST).convert("RGB")
    drawn = small.quantize(palette=palette, dither=Image.Dither.NONE).convert("RGB")
    return bool(np.asarray(ImageChops.difference(small, drawn)).max() < 40)


def replay_gif(replay: Replay, factory: GameFactory | None = None) -> bytes:
    """Renders up to `MAX_FRAMES` frames of a replay. Pass `factory` for one that was just played."""
    is_trusted = factory is not None
    factory = factory or reopen_game(replay.game)
    stored = factory.settings_type.read(replay.settings)
    allowed = stored.without_code(stored.code() if is_trusted else {})
    settings = factory.settings_type.read({**allowed, **factory.own_settings})
    with factory.make(settings) as probe:
        replay.require_fit(factory, probe)
    if not (replay.actions or replay.game.content):
        raise InputError("the replay has no actions.")
    frames = factory.replay_frames(settings, replay.seed, np.array(replay.actions))
    return make_gif(itertools.islice(frames, MAX_FRAMES))


def watch(
    player: PathLike,
    *,
    game: GameName | None = None,
    opponent: PathLike | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] = {},
    to: PathLike | None = None,
    overwrite: bool = False,
) -> Path:
    """Plays one episode and writes it as a GIF, by default in a temporary folder, or as a `.json` replay."""
    if to is not None and Path(to).suffix.lower() not in (".gif", ".json"):
        raise InputError(f"--to should end in .gif or, for a replay, .json, not {to}.")
    matchup = Matchup.from_names(player, opponent, game, seed, settings)
    replay = matchup.record()
    path = new_file(Path(to or Path(tempfile.mkdtemp(prefix="sparring-"), "episode.gif")), overwrite)
    if path.suffix.lower() == ".json":
        replay.write(path)
    else:
        write_bytes(path, replay_gif(replay, matchup.factory))
    return NotebookFile(path)
