"""Replays a browser game's fault."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api.protocols import Incident, ReportsIncidents, Servable
from sparring.bridges.browser.game import PageFactory
from sparring.core.errors import InputError
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay
from sparring.runs.stored_games import find_game, reopen_game


@dataclass(frozen=True)
class Replayed:
    steps: int
    recorded: str
    incidents: list[str]
    """The faults that occurred this time."""


def browser_replay(file: PathLike, *, game: str | None = None, settings: Mapping[str, Any] = {}) -> Replayed:
    """Plays a replay's seed and actions in the game as it is now, which shows whether a fault is mended."""
    replay = Replay.read(Path(file))
    factory = find_game(game) if game else reopen_game(replay.game)
    if not isinstance(factory, PageFactory):
        raise InputError(f"{factory.name} is not a browser game.")
    stored = factory.settings_type.read(replay.settings).without_code()
    game_settings = factory.settings_type.read_all({**stored, **factory.own_settings, **settings})
    faults: list[Incident] = []
    with factory.make(game_settings) as instance:
        assert isinstance(instance, ReportsIncidents)
        assert isinstance(instance, Servable)
        instance.on_incident, instance.restarts = faults.append, False
        instance.reset(np.array([replay.seed], np.uint64))
        for action in replay.actions:
            instance.step(instance.spec.actions.checked(action, instance.reward.shape))
    return Replayed(len(replay.actions), replay.outcome, list(dict.fromkeys(map(str, faults))))
