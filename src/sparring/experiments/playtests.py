"""Playing a fault again."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.bridges.browser.game import PageRecipe
from sparring.core.errors import InputError
from sparring.experiments.catalog import find_game, reopen_game
from sparring.game import Incident
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay


@dataclass(frozen=True)
class Replayed:
    steps: int
    recorded: str
    incidents: list[str]
    """What it met this time."""


def browser_replay(file: PathLike, *, game: str | None = None, settings: Mapping[str, Any] = {}) -> Replayed:
    """Plays a replay's seed and actions in the game as it is now, which shows whether a fault is mended."""
    replay = Replay.read(Path(file))
    recipe = find_game(game) if game else reopen_game(replay.game)
    if not isinstance(recipe, PageRecipe):
        raise InputError(f"{recipe.name} is not a browser game.")
    stored = recipe.settings_type.read(replay.settings).without_code()
    chosen = recipe.settings_type.read_all({**stored, **recipe.own_settings, **settings})
    faults: list[Incident] = []
    with recipe.make(chosen) as played:
        played.on_incident, played.restarts = faults.append, False  # type: ignore[method-assign, assignment]
        played.reset(np.array([replay.seed], np.uint64))
        for action in replay.actions:
            played.step(played.checked_actions(action))
    return Replayed(len(replay.actions), replay.outcome, list(dict.fromkeys(map(str, faults))))
