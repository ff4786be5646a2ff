"""`analyse`: what a player makes of a position in a board game."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.agents.search.player import NOT_SEARCHABLE, SearchPlayer
from sparring.api.factory import GameFactory
from sparring.api.player import Player
from sparring.api.protocols import Board
from sparring.api.registry import without_trusted
from sparring.core.errors import InputError, require_seed
from sparring.core.rng import Stream, spawn
from sparring.core.settings import Settings, refuse_unknown
from sparring.play.matchup import Matchup
from sparring.play.players import PlayerRef, find_common_game
from sparring.runs.folder import PathLike
from sparring.runs.stored_games import GameName
from sparring.wrappers.seating import SeatedPlayer

MAX_RECORDED_MOVES = 200


@dataclass(frozen=True)
class ActionAnalysis:
    action: int
    visits: int
    value: float | None
    """None for an action that no search has tried."""


@dataclass(frozen=True)
class Analysis:
    best: int
    value: float | None
    """For the player to move, from -1 to 1. None for a player that has no opinion, such as `bot:random`."""
    actions: list[ActionAnalysis] = field(default_factory=list)
    """The legal ones."""


class Position:
    """One copy of a game after some moves, which are in the game's own numbers."""

    def __init__(self, factory: GameFactory, settings: Settings, moves: Sequence[int], seed: int) -> None:
        self.factory, self._seed = factory, seed
        self.game: Any = factory.make(settings)
        if not self.game.spec.searchable:
            self.game.close()
            raise InputError(f"{factory.name} cannot be analysed: {NOT_SEARCHABLE}")
        self.game.reset(spawn(seed, Stream.EVALUATION))
        self.has_ended = False
        for number, move in enumerate(moves, start=1):
            if self.has_ended:
                raise InputError(f"move {number}, {move}, comes after the end of the game.")
            if move not in self.legal_moves:
                raise InputError(
                    f"move {number}, {move}, is not legal. "
                    f"There one can play {', '.join(map(str, self.legal_moves))}."
                )
            self.play(move)

    @property
    def seat(self) -> int:
        return int(self.game.acting[0].argmax())

    @property
    def legal_moves(self) -> list[int]:
        return (
            np.flatnonzero(self.game.positions(np.zeros(1, int)).legal) + self.game.spec.actions.start
        ).tolist()

    @property
    def board(self) -> Board:
        cells, places = self.game.board(0, final=self.has_ended)
        return Board(
            cells, {action + self.game.spec.actions.start: place for action, place in places.items()}
        )

    def play(self, move: int) -> None:
        self.game.step(np.full((1, self.game.spec.seats), move - self.game.spec.actions.start))
        self.has_ended = bool(self.game.terminated[0] or self.game.truncated[0])

    def analyse(self, player_ref: PlayerRef, settings: Mapping[str, Any]) -> Analysis:
        if self.has_ended:
            raise InputError("the game has ended after those moves, so there is nothing to analyse.")
        player, start = player_ref.make_for(self.factory, self.game, settings), self.game.spec.actions.start
        player.seed(spawn(self._seed, Stream.PLAYER))
        if isinstance(player, SearchPlayer):
            player.noise_weight = 0.0
        [best] = SeatedPlayer(self.game, player, np.array([self.seat])).act(np.ones(1, np.bool_)).tolist()
        result, actions = player.result if isinstance(player, SearchPlayer) else None, []
        for move in self.legal_moves:
            visits = 0 if result is None else int(result.visits[0, move - start])
            actions.append(
                ActionAnalysis(
                    move, visits, _bounded(result.q_values[0, move - start]) if result and visits else None
                )
            )
        has_value = result is not None or player_ref.play_settings_type.takes("simulations")
        return Analysis(best + start, _value(player) if has_value else None, actions)


def analyse(
    player: PathLike,
    *,
    game: GameName | None = None,
    moves: str | Sequence[int] = (),
    seed: int = 0,
    settings: Mapping[str, Any] = {},
) -> Analysis:
    """Plays `moves` from the start, and returns the player's best move there with the value of each."""
    require_seed(seed)
    player_ref, settings = PlayerRef(player), without_trusted(settings)
    factory, game_settings = find_common_game([player_ref], game, settings)
    refuse_unknown(settings, factory.settings_type, player_ref.play_settings_type)
    return Position(factory, game_settings, _read_moves(moves), seed).analyse(player_ref, settings)


def record_games(matchup: Matchup) -> list[dict[str, Any]]:
    """Plays one game from each side. Returns their boards, with the player's value after each move."""
    assert matchup.opponent is not None
    games = []
    for team in range(2):
        position, move = Position(matchup.factory, matchup.settings, (), matchup.seed ^ team), None
        frames: list[dict[str, Any]] = []
        teams = position.game.spec.team_of
        while not position.has_ended and len(frames) < MAX_RECORDED_MOVES:
            is_own, own = teams[position.seat] == team, position.analyse(matchup.player, {})
            value = own.value and own.value * (1 if is_own else -1)
            frames.append({"move": move, "cells": position.board.cells, "value": value})
            position.play(move := (own if is_own else position.analyse(matchup.opponent, {})).best)
        seat = teams.index(team)
        outcome = int(position.game.won[0, seat]) - int(position.game.lost[0, seat])
        games.append(
            {
                "team": team,
                "outcome": outcome,
                "frames": [*frames, {"move": move, "cells": position.board.cells, "value": outcome}],
            }
        )
    return games


def _read_moves(moves: str | Sequence[int]) -> list[int]:
    words = re.findall(r"[^\s,;]+", moves) if isinstance(moves, str) else list(map(str, moves))
    for number, word in enumerate(words, start=1):
        if not re.fullmatch(r"-?[0-9]{1,9}", word):
            raise InputError(f"move {number}, {word!r}, is not the number of an action.")
    return list(map(int, words))


def _value(player: Player) -> float | None:
    estimates = player.last_estimates()
    return None if estimates is None else _bounded(estimates[0])


def _bounded(value: float) -> float:
    return round(float(np.clip(value, -1, 1)), 4)
