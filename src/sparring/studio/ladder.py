"""The arena's saved rounds, and ratings that put people beside the agents."""

import functools
import threading
import time
from collections.abc import Sequence
from typing import Any

import numpy as np
import pydantic
from pydantic import Field

from sparring.core.errors import InputError
from sparring.core.rng import Stream, spawn
from sparring.games.fight.game import FightFactory
from sparring.games.fight.settings import FightSettings
from sparring.games.fight.tracks import track_rounds
from sparring.play.players import CHAMPION, PlayerRef, bot_names, levels
from sparring.ranking.anchored import AnchoredRating
from sparring.runs.replay import HUMAN, Replay
from sparring.runs.stored_games import store_game
from sparring.studio.rounds import TimedPlayer, count_outcomes, start_rounds
from sparring.studio.workspace import Workspace

FOLDER = "replays"
BOTS = bot_names(FightFactory())
ANCHORS = {name: 800.0 + 250 * index for index, name in enumerate(levels())}
"""The levels define the scale. Each beats the one below about as often as a lead of 250 points does."""
ROUNDS, REPLAY_FRAME_MS = 16, 20
OUTCOMES = ("won", "drawn", "lost")
_DELAYED = " ms late"


class Side(pydantic.BaseModel, frozen=True):
    player: str = Field(min_length=1, max_length=300)
    """A bot, a run folder, or `human:NAME`."""
    delay_ms: int = Field(default=0, ge=0, le=2000, multiple_of=10)

    @property
    def is_human(self) -> bool:
        return self.player.startswith(HUMAN)

    @property
    def label(self) -> str:
        is_delayed = self.delay_ms and not self.is_human
        return f"{self.player}, {self.delay_ms}{_DELAYED}" if is_delayed else self.player

    @classmethod
    def of(cls, label: str) -> "Side":
        player, _, delay = label.removesuffix(_DELAYED).rpartition(", ")
        is_delayed = label.endswith(_DELAYED) and delay.isdecimal() and not label.startswith(HUMAN)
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
        """Returns the players from the best. A person whom no rounds link to an agent has no rating."""
        rounds = self.rounds()[::-1]
        labels = dict.fromkeys([*BOTS, *(label for each in rounds for label in each["players"])])
        with self._lock:
            fixed = {label: self._calibration(label, self._version(label)) for label in labels}
        known = {label: rating for label, rating in fixed.items() if rating}
        beliefs = {label: AnchoredRating() for label in labels if label not in known}
        records = {label: np.zeros(3, np.int64) for label in labels}
        linked = {label: {label} for label in labels}

        def estimate(label: str) -> tuple[float, float]:
            return known.get(label) or beliefs[label].estimate()

        for each in rounds:  # in order, so that a new round changes no earlier one's effect
            (first, second), result = each["players"], np.array(OUTCOMES) == each["outcome"]
            before = estimate(first)[0], estimate(second)[0]
            for label, opponent, own in ((first, before[1], result), (second, before[0], result[::-1])):
                records[label] += own
                if label in beliefs and first != second:
                    beliefs[label].add(opponent, *own.tolist())
            linked |= dict.fromkeys(group := linked[first] | linked[second], group)
        rows = []
        for label in labels:
            rating, margin = estimate(label) if linked[label] & known.keys() else (None, None)
            rows.append(
                {"player": label, "rating": rating, "margin": margin, "record": records[label].tolist()}
            )
        return sorted(rows, key=lambda row: -(row["rating"] or 0))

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

    def _calibrate(self, label: str, version: object) -> tuple[float, float] | None:
        """Rates an agent against the levels. Returns None for a person, or if its folder has gone."""
        if anchor := ANCHORS.get(list(ANCHORS)[-1] if label == CHAMPION else label):
            return anchor, 0
        rating, seeds = AnchoredRating(), spawn(0, Stream.EVALUATION, ROUNDS)
        try:
            if (player := self.timed_player(Side.of(label))) is None:
                return None
            for name, anchor in ANCHORS.items():
                rating.add(
                    anchor, *count_outcomes(start_rounds([player, TimedPlayer(PlayerRef(name), 0)], seeds))
                )
        except ValueError:
            return None
        return rating.estimate()
