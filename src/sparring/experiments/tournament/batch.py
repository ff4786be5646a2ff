"""Many pairs of players in one batch of a game, each copy playing one round."""

import itertools
import threading
from dataclasses import dataclass

import numpy as np

from sparring.api.game import Game, GameFactory, Seeds
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, fill
from sparring.core.jit.compiled import compiled
from sparring.core.rng import Stream, derive, spawn
from sparring.play.players import PlayerRef
from sparring.runs.plans import TournamentPlan
from sparring.runs.replay import NO_DECISION
from sparring.runs.tournament_store import DRAWN, LOST, ROUND, TIMED_OUT, UNPLAYED, WON, Part
from sparring.wrappers.seating import SeatedPlayer

FILMED_TICKS = 3000
FEWEST_COPIES = 16


@dataclass
class Bouts:
    """Each of `pairs` on each of `seeds`. Nothing depends on which others share the batch."""

    plan: TournamentPlan
    factory: GameFactory
    player_refs: dict[int, PlayerRef]
    """By their numbers in the plan."""
    pairs: Array
    seeds: Array

    def make_game(self, copies: int) -> Game:
        game = self.factory.make(self.factory.settings_type.read(self.plan.game_settings), copies)
        game.viewed_only = True
        return game


def round_seeds(plan: TournamentPlan) -> Seeds:
    return spawn(plan.seed, Stream.EVALUATION, plan.rounds)


def play_bouts(job: Bouts, stop: threading.Event | None) -> Part:
    table = _Table(job)
    rounds, chosen = (
        np.zeros(table.game.copies, ROUND),
        np.zeros((len(job.plan.players), job.plan.actions), np.int64),
    )
    films = np.full((FILMED_TICKS * (job.seeds[0] == 0), len(job.pairs), 2), NO_DECISION, np.int16)
    try:
        for tick in itertools.count():
            game, actions = table.game, table.step(tick)
            ending = game.terminated, game.truncated, game.won
            played = game.deciding, actions, game.lead, game.distance
            left = _tally(
                table.numbers, table.seating, *played, *ending, len(job.seeds), tick, rounds, chosen, films
            )
            if not left or (stop and stop.is_set()):
                break
            if game.is_compiled and FEWEST_COPIES < game.copies > 1.5 * left:
                table.keep(np.flatnonzero(rounds["outcome"][table.numbers] == UNPLAYED))
    finally:
        table.game.close()
    return Part(job.pairs, job.seeds, rounds.reshape(len(job.pairs), -1), chosen, films[: tick + 1])


class _Table:
    """The rounds in progress. Each player takes all its seats' decisions in one call."""

    def __init__(self, job: Bouts) -> None:
        self._job, self.seating = job, job.pairs.repeat(len(job.seeds), axis=0)
        self.numbers = np.arange(len(self.seating))
        seeds = np.tile(round_seeds(job.plan)[job.seeds], len(job.pairs))
        self.game = job.make_game(len(seeds))
        self.game.reset(seeds)
        self._seat(
            {number: each.opponent(job.factory, self.game) for number, each in job.player_refs.items()}
        )
        own_seeds = derive(np.stack([seeds, seeds + np.uint64(1)], axis=1).ravel(), Stream.PLAYER)
        for seated in self._seated.values():
            seated.player.seed(own_seeds[seated.places])
        self._actions = np.zeros((len(seeds), 2), np.int64)

    def step(self, tick: int) -> Array:
        actions, deciding = self._actions.reshape(-1), self.game.deciding.reshape(-1)
        for number, seated in self._seated.items():
            deciding[seated.places] = is_due = tick % self._job.plan.players[number].ticks == 0
            if is_due:
                actions[seated.places] = seated.act(np.full(len(seated.places), tick == 0))
        self.game.step(self._actions)
        return self._actions

    def keep(self, copies: Array) -> None:
        """Goes on with those copies alone, so that a few long rounds do not cost as much as all."""
        state, before = _rows(self.game.state(), copies), self._seated
        self.game = self._job.make_game(len(copies))
        self.game.restore(state)
        self.numbers, self.seating, self._actions = (
            self.numbers[copies],
            self.seating[copies],
            self._actions[copies],
        )
        self._seat({number: before[number].player for number in np.unique(self.seating).tolist()})
        for number, seated in self._seated.items():
            state = _rows(seated.player.state(), np.isin(before[number].places // 2, copies))
            seated.player.seed(np.zeros(len(seated.places), np.uint64))
            fill(seated.player.state(), state, exactly=True)

    def _seat(self, players: dict[int, Player]) -> None:
        self._seated = {
            number: SeatedPlayer(self.game, player, np.flatnonzero(self.seating == number))
            for number, player in players.items()
        }


def _rows(state: Arrays, kept: Array) -> Arrays:
    return {name: array[kept] for name, array in state.items()}


@compiled
def _tally(
    numbers: Array,
    seating: Array,
    deciding: Array,
    actions: Array,
    lead: Array,
    distance: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
    seeds: int,
    tick: int,
    rounds: Array,
    chosen: Array,
    films: Array,
) -> int:
    """Returns how many rounds go on."""
    left = 0
    for copy, number in enumerate(numbers):
        played = rounds[number]
        if played.outcome != UNPLAYED:
            continue
        played.ticks += 1
        played.lead = lead[copy]
        played.distance += distance[copy]
        for seat in range(2):
            if deciding[copy, seat]:
                chosen[seating[copy, seat], actions[copy, seat]] += 1
                if number % seeds == 0 and tick < len(films):
                    films[tick, number // seeds, seat] = actions[copy, seat]
        if terminated[copy] or truncated[copy]:
            undecided = DRAWN if terminated[copy] else TIMED_OUT
            played.outcome = WON if won[copy, 0] else LOST if won[copy, 1] else undecided
        else:
            left += 1
    return left
