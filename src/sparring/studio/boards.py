"""Board games against a person. The page keeps the moves, so undoing one is sending fewer."""

import dataclasses
import threading
from collections.abc import Sequence
from typing import Any

import pydantic
from pydantic import Field

from sparring.api.factory import GameFactory
from sparring.core.errors import unknown
from sparring.play.analysis import Position
from sparring.play.players import MCTS, RANDOM, PlayerRef, find_common_game
from sparring.runs.stored_games import GameName, find_game
from sparring.studio.workspace import Workspace

BUILT_IN = ("connect-four",)


class BoardRequest(pydantic.BaseModel):
    game: str
    player: str
    seed: int = Field(0, ge=0, lt=2**53)
    moves: list[int] = Field([], max_length=10_000)
    think_ms: float | None = Field(None, ge=0, le=10_000)
    """If given, the player analyses the position."""


class Boards:
    def __init__(self, workspace: Workspace, games: Sequence[GameName]) -> None:
        """Only the `games` that the user has named are imported."""
        self._workspace, self._lock = workspace, threading.Lock()
        self._factories: dict[str, GameFactory] = {
            each.name: each for each in map(find_game, [*games, *BUILT_IN])
        }
        for factory in list(self._factories.values())[: len(games)]:
            Position(factory, factory.settings_type(), (), 0)  # refuses one that is no board game

    def choices(self, runs: Sequence[dict[str, Any]]) -> dict[str, list[str]]:
        """Returns each game's players, given the rows of the workspace's runs."""
        return {
            name: [
                *(
                    run["name"]
                    for run in runs
                    if run["kind"] in ("run", "league") and factory.matches(run["game"], None)
                ),
                MCTS,
                RANDOM,
            ]
            for name, factory in self._factories.items()
        }

    def answer(self, request: BoardRequest) -> dict[str, Any]:
        if request.game not in self._factories:
            raise unknown("board game", request.game, self._factories)
        is_bot = request.player in (MCTS, RANDOM)
        player = PlayerRef(request.player if is_bot else self._workspace.find(request.player))
        with self._lock:
            factory, settings = find_common_game([player], self._factories[request.game], {})
            position = Position(factory, settings, request.moves, request.seed)
            game, (cells, places) = position.game, position.board
            wants_analysis = request.think_ms is not None and not position.has_ended
            analysis = position.analyse(player, {"think_ms": request.think_ms}) if wants_analysis else None
        teams = game.spec.team_of
        observation = game.final_observation if position.has_ended else game.observation
        return {
            "cells": cells,
            "observation": None if cells else observation[0, position.seat].round(3).tolist(),
            "moves": [{"action": action, "place": place} for action, place in places.items()],
            "side": teams[position.seat],
            "ended": position.has_ended,
            "winner": next((team for team, won in zip(teams, game.won[0], strict=True) if won), None),
            "analysis": analysis and dataclasses.asdict(analysis),
        }
