"""The arena's saved rounds, and ratings that put people beside the agents."""

import functools
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic
from pydantic import Field

from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.rng import Stream, spawn
from sparring.games.fight.game import FightFactory
from sparring.games.fight.settings import FightSettings
from sparring.games.fight.tracks import track_rounds
from sparring.play.players import RANDOM, PlayerRef, bot_names
from sparring.ranking.ratings import fit_ratings
from sparring.runs.replay import Replay
from sparring.runs.stored_games import store_game
from sparring.studio.rounds import TimedPlayer, count_outcomes, start_rounds
from sparring.studio.workspace import Workspace

FOLDER = "replays"
BOTS = bot_names(FightFactory())
REFERENCE_BOTS = [RANDOM, "bot:rusher", "bot:expert", "bot:champion"]
"""Every agent plays these, which ties the people that it has met to one scale."""
ROUNDS, REPLAY_FRAME_MS = 16, 20
OUTCOMES = ("won", "drawn", "lost")
_HUMAN, _DELAYED = "human:", " ms late"


class Side(pydantic.BaseModel, frozen=True):
    player: str = Field(min_length=1, max_length=300)
    """A bot, a run folder, or `human:NAME`."""
    delay_ms: int = Field(default=0, ge=0, le=2000, multiple_of=10)

    @property
    def is_human(self) -> bool:
        return self.player.startswith(_HUMAN)

    @property
    def label(self) -> str:
        is_delayed = self.delay_ms and not self.is_human
        return f"{self.player}, {self.delay_ms}{_DELAYED}" if is_delayed else self.player

    @classmethod
    def of(cls, label: str) -> "Side":
        player, _, delay = label.removesuffix(_DELAYED).rpartition(", ")
        is_delayed = label.endswith(_DELAYED) and delay.isdecimal() and not label.startswith(_HUMAN)
        return cls(player=player, delay_ms=int(delay)) if is_delayed else cls(player=label)


class Ladder:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._lock = workspace, threading.Lock()
        self._summary = functools.cache(self._summarise)
        self._calibration = functools.cache(self._calibrate)

    def timed_player(self, side: Side) -> TimedPlayer | None:
        if side.is_human:
            return None
        source = side.player if side.player in BOTS else self._workspace.find(side.player)
        return TimedPlayer(PlayerRef(source, side.player), side.delay_ms)

    def record(
        self, sides: Sequence[Side], outcome: str, settings: FightSettings, seed: int, actions: Any
    ) -> dict[str, Any]:
        name = f"{FOLDER}/{time.strftime('%Y%m%d-%H%M%S')}-{seed:012x}.json"
        players = [side.label for side in sides]
        game = store_game(FightFactory())
        replay = Replay(
            players=players, outcome=outcome, game=game, settings=settings.plain(), seed=seed, actions=actions
        )
        replay.write(self._workspace.find(name))
        return {"file": name, "players": players, "outcome": outcome}

    def rounds(self) -> list[dict[str, Any]]:
        """Returns the saved rounds, newest first."""
        found = map(self._summary, reversed(self._workspace.listing(f"{FOLDER}/*.json")))
        return [each for each in found if each]

    def track(self, name: str) -> dict[str, Any]:
        replay = Replay.read(self._workspace.find(name))
        settings = FightSettings.read(replay.settings)
        if replay.game.name != FightFactory.name or not replay.actions:
            raise InputError(f"{name} is not a replay of the fight.")
        replay.require_fit(FightFactory(), FightFactory().make(FightSettings.read(settings.without_code())))
        [track], frame_ms = track_rounds(settings, replay.seed, [np.array(replay.actions)], REPLAY_FRAME_MS)
        return {"players": replay.players, "frames": track.transpose(2, 0, 1).tolist(), "frame_ms": frame_ms}

    def ratings(self) -> list[dict[str, Any]]:
        rounds = self.rounds()
        labels = list(dict.fromkeys([*BOTS, *(label for each in rounds for label in each["players"])]))
        counts = np.zeros((len(labels), len(labels), 3))
        for each in rounds:
            first, second = map(labels.index, each["players"])
            counts[first, second, OUTCOMES.index(each["outcome"])] += first != second
        played = counts.sum(axis=(1, 2)) + counts.sum(axis=(0, 2))
        with self._lock:
            for label in labels:
                count = REFERENCE_BOTS.index(label) if label in REFERENCE_BOTS else len(REFERENCE_BOTS)
                for other in REFERENCE_BOTS[:count]:
                    # The rules favour neither seat, so each seating gets half of the rounds.
                    calibration = self._calibration(label, other, self._version(label)) / 2
                    counts[labels.index(label), labels.index(other)] += calibration
                    counts[labels.index(other), labels.index(label)] += calibration[::-1]
        rated = fit_ratings(counts)
        rows = zip(labels, rated.ratings.tolist(), rated.margins.tolist(), played.tolist(), strict=True)
        keys = "player", "rating", "margin", "rounds"
        return [dict(zip(keys, row, strict=True)) for row in sorted(rows, key=lambda row: -row[1])]

    def _summarise(self, name: str) -> dict[str, Any] | None:
        try:
            replay = Replay.read(self._workspace.find(name))
        except InputError:
            return None
        is_round = (
            replay.game.name == FightFactory.name and len(replay.players) == 2 and replay.outcome in OUTCOMES
        )
        return {"file": name, "players": replay.players, "outcome": replay.outcome} if is_round else None

    def _version(self, label: str) -> tuple[int, ...]:
        """Returns a cache key for a player, which changes when its run trains further."""
        try:
            saves = self._workspace.find(Side.of(label).player).glob("checkpoint.safetensors")
            return tuple(save.stat().st_mtime_ns for save in saves)
        except (OSError, ValueError):
            return ()

    def _calibrate(self, label: str, other: str, version: object) -> Array:
        try:
            players = [self.timed_player(Side.of(each)) for each in (label, other)]
            if None not in players:
                return count_outcomes(start_rounds(players, spawn(0, Stream.EVALUATION, ROUNDS)))
        except ValueError:  # its folder has gone, so its rounds here are all that is known of it
            pass
        return np.zeros(3)
