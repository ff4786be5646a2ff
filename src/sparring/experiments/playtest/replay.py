"""Replays a game's fault."""

import contextlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api.factory import GameFactory
from sparring.api.protocols import Incident, ReportsIncidents, Servable
from sparring.api.trials import TrialPlayer
from sparring.bridges.browser.factories import profile_factory
from sparring.bridges.browser.game import PageFactory
from sparring.core.errors import InputError
from sparring.experiments.playtest.results import one_line
from sparring.experiments.playtest.subjects import subject_of
from sparring.experiments.playtest.symptoms import STUCK, find_score_loop, find_stuck, split_loop
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay
from sparring.runs.stored_games import GameName, find_game, reopen_game


@dataclass(frozen=True)
class Replayed:
    steps: int
    recorded: str
    incidents: list[str]
    """The faults that occurred this time."""


def browser_replay(
    file: PathLike, *, game: GameName | None = None, settings: Mapping[str, Any] = {}
) -> Replayed:
    """Plays a replay's seed and actions in the game as it is now, which shows whether a fault is mended.

    `game` may be the folder that a web game is now in.
    """
    replay, folder = Replay.read(Path(file)), {}
    if isinstance(game, str) and Path(game).is_dir() and replay.game.name.startswith("browser:"):
        factory: GameFactory = profile_factory(replay.game.name, replay.game.content or "", None)
        folder = {"folder": game}
    else:
        factory = find_game(game) if game else reopen_game(replay.game)
    stored = factory.settings_type.read(replay.settings).without_code()
    game_settings: Any = factory.settings_type.read_all(
        {**stored, **factory.own_settings, **folder, **settings}
    )
    faults = []
    # Dialogs are faults only in training, and only its own kind of game can be shown in a window.
    if isinstance(factory, PageFactory) and (game_settings.visible or replay.outcome.startswith("dialog")):
        faults = _play_as_in_training(factory, game_settings, replay)
    with contextlib.closing(
        subject_of(factory, game_settings.model_copy(update={"visible": False})).make_player()
    ) as player:
        if not replay.has_valid_actions(player.action_space, player.seats):
            raise InputError(
                f"the replay's actions do not fit {factory.name}, which has {player.action_space}."
            )
        faults += _retest(player, replay)
    return Replayed(len(replay.actions), replay.outcome, list(dict.fromkeys(faults)))


def _play_as_in_training(factory: PageFactory, settings: Any, replay: Replay) -> list[str]:
    faults: list[Incident] = []
    with factory.make(settings) as instance:
        assert isinstance(instance, ReportsIncidents)
        assert isinstance(instance, Servable)
        instance.on_incident, instance.restarts = faults.append, False
        instance.reset(np.array([replay.seed], np.uint64))
        for action in replay.actions:
            instance.step(instance.spec.actions.checked(action, instance.reward.shape))
    return list(map(str, faults))


def _retest(player: TrialPlayer, replay: Replay) -> list[str]:
    seed, actions = replay.seed, [list(row) for row in replay.actions]
    faults = [f"{each.kind}: {one_line(each.message)}" for each in player.play(seed, actions, 0, True).faults]
    is_stuck = replay.outcome.startswith(f"stuck: {STUCK}") and find_stuck(player, seed, actions, True)
    loops = split_loop(actions) if replay.outcome.startswith("score-loop") else []
    has_loop = any(find_score_loop(player, seed, lead, cycle, True) for lead, cycle in loops)
    return [*faults, replay.outcome] if is_stuck or has_loop else faults
