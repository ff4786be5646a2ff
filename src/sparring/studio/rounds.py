"""Rounds of the fight in which each seat keeps its own time: people, and agents with a reaction delay."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.api.game import Seeds
from sparring.core.arrays import Array
from sparring.core.rng import Stream, derive
from sparring.games.fight.game import Fight, FightFactory
from sparring.games.fight.settings import FightSettings
from sparring.play.match import Match
from sparring.play.players import PlayerRef
from sparring.runs.stored_games import settings_from
from sparring.wrappers.seating import SeatedPlayer

FINEST_MS = 10


class TimedPlayer(NamedTuple):
    player: PlayerRef
    delay_ms: int

    @property
    def period_ms(self) -> int:
        """The time between its decisions in training."""
        run = self.player.run
        own = settings_from(run.plan.game, run.plan.setup, FightFactory()) if run else {}
        return FightSettings.read(own).decision_ms


def start_rounds(players: Sequence[TimedPlayer | None], seeds: Seeds, step_ms: int | None = None) -> Match:
    """Starts a round for each seed. A seat whose player is None belongs to a person.

    By default a step is the longest that fits the players' timing.
    """
    step_ms = step_ms or math.gcd(*(ms for each in players if each for ms in (each.period_ms, each.delay_ms)))
    game, seated = Fight(FightSettings.read({"decision_ms": step_ms}), len(seeds)), []
    game.reset(seeds)
    for seat, each in enumerate(players):
        if each is not None:
            player, places = each.player.make_for(FightFactory(), game), 2 * np.arange(len(seeds)) + seat
            player.seed(derive(seeds + np.uint64(seat), Stream.PLAYER))
            period, delay = each.period_ms // step_ms, each.delay_ms // step_ms
            seated.append(SeatedPlayer(game, player, places, period, delay))
    return Match(game, seated)


def count_outcomes(match: Match) -> Array:
    """Plays one round in each copy, and returns the first seat's wins, draws and losses."""
    game, counts, playing = match.game, np.zeros(3, np.int64), np.ones(match.game.copies, np.bool_)
    while playing.any():
        match.step()
        np.add.at(counts, (1 - game.won[:, 0] + game.lost[:, 0])[playing & game.terminated], 1)
        playing &= ~game.terminated
    return counts
