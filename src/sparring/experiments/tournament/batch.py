"""Many pairs of players in one batch of a game, each copy playing one round."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Seeds
from sparring.api.player import Player
from sparring.api.protocols import HasDistance, HasLead
from sparring.core.arrays import Array, Arrays, fill
from sparring.core.jit.compiled import compiled
from sparring.core.rng import Stream, derive, spawn
from sparring.play.match import Match
from sparring.play.players import PlayerRef
from sparring.runs.plans import TournamentPlan
from sparring.runs.tournament_store import DRAWN, LOST, ROUND, TIMED_OUT, UNPLAYED, WON, Part
from sparring.wrappers.seating import SeatedPlayer
from sparring.wrappers.timing import NO_ACTION

MAX_RECORDED_TICKS = 3000
MIN_COPIES = 16


@dataclass
class RoundBatch:
    """A job that plays each of `pairs` on each of `seeds`. No result depends on the rest of the batch."""

    plan: TournamentPlan
    factory: GameFactory
    player_refs: dict[int, PlayerRef]
    """By their numbers in the plan."""
    pairs: Array
    seeds: Array

    def make_game(self, copies: int) -> Game:
        return self.factory.make(self.factory.settings_type.read(self.plan.game_settings), copies)


def round_seeds(plan: TournamentPlan) -> Seeds:
    return spawn(plan.seed, Stream.EVALUATION, plan.rounds)


def play_batch(job: RoundBatch, stop: threading.Event | None) -> Part:
    """Plays one round in each copy. Each player takes the decisions of all its seats in one call."""
    seating = job.pairs.repeat(len(job.seeds), axis=0)
    seeds = np.tile(round_seeds(job.plan)[job.seeds], len(job.pairs))
    numbers, rounds = np.arange(len(seeds)), np.zeros(len(seeds), ROUND)
    action_counts = np.zeros((len(job.plan.players), job.plan.actions), np.int64)
    ticks = MAX_RECORDED_TICKS if job.seeds[0] == 0 else 0
    recorded = np.full((ticks, len(job.pairs), 2), NO_ACTION, np.int16)
    with job.make_game(len(seeds)) as game:
        game.reset(seeds)
        players = {number: each.make_for(job.factory, game) for number, each in job.player_refs.items()}
        match = _seat_players(job, game, players, seating)
        by_seat: Array = seeds[:, None] + np.arange(game.spec.seats, dtype=np.uint64)
        player_seeds = derive(by_seat.ravel(), Stream.PLAYER)
        for seated in match.seated:
            seated.player.seed(player_seeds[seated.places])
        leaders = [game.spec.team_of.index(team) for team in range(2)]  # each team's first seat stands for it
        has_lead, has_distance = isinstance(game, HasLead), isinstance(game, HasDistance)
        while True:
            match.step()
            current: Any = match.game
            unknown = np.zeros(current.copies)
            lead = current.lead if has_lead else unknown
            distance = current.distance if has_distance else unknown
            actions = (
                match.actions.take(leaders, axis=1)
                if game.spec.actions.is_discrete
                else np.full((current.copies, 2), NO_ACTION)
            )
            step = (
                actions,
                lead,
                distance,
                current.terminated,
                current.truncated,
                current.won.take(leaders, axis=1),
            )
            running = _accumulate_step(
                numbers, seating, *step, len(job.seeds), match.steps - 1, rounds, action_counts, recorded
            )
            if not running or (stop and stop.is_set()):
                break
            if (
                current.is_compiled
                and current.has_state_by_copy
                and not game.spec.turns
                and current.copies > max(MIN_COPIES, 1.5 * running)
            ):
                kept = np.flatnonzero(rounds["outcome"][numbers] == UNPLAYED)
                match = _shrink(job, match, players, seating, kept)
                numbers, seating = numbers[kept], seating[kept]
    return Part(
        job.pairs, job.seeds, rounds.reshape(len(job.pairs), -1), action_counts, recorded[: match.steps]
    )


def _seat_players(job: RoundBatch, game: Game, players: dict[int, Player], seating: Array) -> Match:
    """Returns a match with the players seated. `seating` is [copy, team], as player numbers."""
    seating = seating[:, game.spec.team_of]
    seated = [
        SeatedPlayer(game, players[number], np.flatnonzero(seating == number), job.plan.players[number].ticks)
        for number in np.unique(seating).tolist()
    ]
    return Match(game, seated)


def _shrink(job: RoundBatch, match: Match, players: dict[int, Player], seating: Array, kept: Array) -> Match:
    """Goes on with the `kept` copies alone, so that a few long rounds do not cost as much as all."""
    game = job.make_game(len(kept))
    game.restore(_rows(match.game.state(), kept))
    for seated in match.seated:
        is_kept = np.isin(seated.copies, kept)
        state = _rows(seated.player.state(), is_kept)
        seated.player.seed(np.zeros(is_kept.sum(), np.uint64))
        fill(seated.player.state(), state, exactly=True)
    smaller = _seat_players(job, game, players, seating[kept])
    smaller.steps, smaller.episode_start[:] = match.steps, False
    return smaller


def _rows(state: Arrays, kept: Array) -> Arrays:
    return {name: array[kept] for name, array in state.items()}


@compiled
def _accumulate_step(
    numbers: Array,
    seating: Array,
    actions: Array,
    lead: Array,
    distance: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
    seeds: int,
    tick: int,
    rounds: Array,
    action_counts: Array,
    recorded: Array,
) -> int:
    """Adds a step to each unfinished round, and returns how many rounds are still running."""
    running = 0
    for copy, number in enumerate(numbers):
        result = rounds[number]
        if result.outcome != UNPLAYED:
            continue
        result.ticks += 1
        result.lead = lead[copy]
        result.distance += distance[copy]
        for seat in range(2):
            if actions[copy, seat] != NO_ACTION:
                action_counts[seating[copy, seat], actions[copy, seat]] += 1
                if number % seeds == 0 and tick < len(recorded):
                    recorded[tick, number // seeds, seat] = actions[copy, seat]
        if terminated[copy] or truncated[copy]:
            undecided = DRAWN if terminated[copy] else TIMED_OUT
            result.outcome = WON if won[copy, 0] else LOST if won[copy, 1] else undecided
        else:
            running += 1
    return running
