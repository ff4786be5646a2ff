"""Rounds of the fight in which each seat keeps its own time: people, and agents with a reaction delay."""

import collections
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.api.game import Seeds
from sparring.core.arrays import Array
from sparring.core.rng import Stream, derive
from sparring.experiments.setup import settings_from
from sparring.games.fight.game import Fight, FightFactory
from sparring.games.fight.settings import FightSettings
from sparring.play.players import PlayerRef
from sparring.runs.replay import NO_DECISION
from sparring.wrappers.seating import SeatedPlayer

FINEST_MS = 10
Contender = tuple[PlayerRef, int]
"""An agent, and its reaction delay in ms."""


class Duel:
    """A seat whose contender is None is a person's, whose keys are read at every tick."""

    def __init__(self, contenders: Sequence[Contender | None], seeds: Seeds, is_watched: bool = True) -> None:
        factory, usual = FightFactory(), FightSettings.read({}).decision_ms
        self._agents: dict[int, tuple[SeatedPlayer, int, int]] = {}
        timings = {}
        for seat, contender in enumerate(contenders):
            if contender is not None:
                run, delay = contender[0].run, contender[1]
                own = settings_from(run.plan.game, run.plan.setup, factory) if run else {}
                timings[seat] = own.get("decision_ms", usual), delay
        self.tick_ms = (
            FINEST_MS if is_watched else math.gcd(*(ms for pair in timings.values() for ms in pair))
        )
        self.settings = FightSettings.read({"decision_ms": self.tick_ms})
        self.game = Fight(self.settings, len(seeds))
        self.game.reset(seeds)
        for seat, contender in enumerate(contenders):
            if contender is not None:
                player = contender[0].opponent(factory, self.game)
                player.seed(derive(seeds + np.uint64(seat), Stream.PLAYER))
                self._agents[seat] = (
                    SeatedPlayer(self.game, player, 2 * np.arange(len(seeds)) + seat),
                    *timings[seat],
                )
        self._delayed: list[collections.deque[tuple[int, Array]]] = [collections.deque() for _ in contenders]
        self.now, self.last_choices = 0, [0, 0]

    def tick(self, pressed: Sequence[int] = (0, 0)) -> Array:
        """Plays one tick, given the people's actions. Returns what was played in the first copy."""
        actions = np.tile(np.array(pressed, np.int64), (self.game.copies, 1))
        for seat, (seated, period, delay) in self._agents.items():
            waiting = self._delayed[seat]
            if self.now % period == 0:
                waiting.append((self.now + delay, seated.act(np.full(self.game.copies, self.now == 0))))
                self.last_choices[seat] = waiting[-1][1].item(0)
            self.game.deciding[:, seat] = is_due = bool(waiting) and waiting[0][0] <= self.now
            if is_due:
                actions[:, seat] = waiting.popleft()[1]
        self.game.step(actions)
        self.now += self.tick_ms
        return np.where(self.game.deciding[0], actions[0], NO_DECISION)

    def opinion(self, seat: int) -> Any:
        return self._agents[seat][0].player.opinion() if seat in self._agents and self.now else None

    def play_out(self) -> Array:
        """The first seat's wins, draws and losses."""
        game, counts, playing = self.game, np.zeros(3, np.int64), np.ones(self.game.copies, np.bool_)
        while playing.any():
            self.tick()
            np.add.at(counts, (1 - game.won[:, 0] + game.lost[:, 0])[playing & game.terminated], 1)
            playing &= ~game.terminated
        return counts
