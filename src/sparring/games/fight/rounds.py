"""A batch of rounds, played one decision at a time."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, kernel
from sparring.core.rng import below
from sparring.games.fight.engine import RoundEngine
from sparring.games.fight.fighter import FULL_LIFE, LAST_X
from sparring.games.fight.keys import ACTION_KEYS, GUARD, NO_KEYS_CHANGE
from sparring.games.fight.observation import observe
from sparring.games.fight.rewards import styled_reward
from sparring.wrappers.timing import DelayQueue

ROUND = np.dtype([("now", "i8"), ("timers_set", "i8"), ("decisions", "i8"), ("random", "u8")])
_GUARD_BIT = 1 << GUARD


class Results(NamedTuple):
    state: Array
    final_state: Array
    final_fighters: Array
    reward: Array
    terminated: Array
    truncated: Array
    won: Array
    lost: Array
    progress: Array
    lead: Array
    distance: Array


@kernel
class Rounds(NamedTuple):
    fair: bool
    taps: bool
    wanted: Array
    decision_ms: int
    late_ms: int
    """The part of the reaction delay that is less than a decision. Whole decisions wait in `reactions`."""
    max_decisions: int
    has_clock: bool
    step_limit: int
    """The decisions after which a round ends. Ending before the clock has run out is a truncation."""
    variation: int
    style: int
    clocks: Array
    fighters: Array
    facts: Array
    reactions: DelayQueue
    deciding: Array

    def start_round(self, copy: int) -> None:
        shift = below(self.clocks[copy], self.variation + 1)
        left = (75 if self.fair else 50) + shift
        self.start_at(copy, left, LAST_X - left if self.fair else 470 - shift)

    def start_at(self, copy: int, x_one: int, x_two: int) -> None:
        RoundEngine(self.fair, self.wanted, self.clocks[copy], self.fighters[copy]).place(x_one, x_two)
        self.clocks[copy].decisions = 0
        self.reactions.drop_pending(copy)

    def play_part(self, copy: int, first: int, second: int, begin_ms: int, end_ms: int) -> None:
        """Plays a decision period from `begin_ms` to `end_ms`. Keys go down once, at `late_ms`."""
        engine = RoundEngine(self.fair, self.wanted, self.clocks[copy], self.fighters[copy])
        for part in range(int(begin_ms >= self.late_ms), 2):
            if part and begin_ms <= self.late_ms < end_ms and not engine.is_over():
                if self.reactions.pending.shape[1]:
                    first = self.reactions.exchange(copy, 0, self.clocks[copy].decisions, first)
                    second = self.reactions.exchange(copy, 1, self.clocks[copy].decisions, second)
                engine.press(first, second, self.taps)
            stop = end_ms if part else min(end_ms, self.late_ms)
            engine.advance(stop - begin_ms)
            begin_ms = stop
        if end_ms == self.decision_ms:
            self.clocks[copy].decisions += 1

    def write_state(self, copy: int, state: Array) -> None:
        clock, fighters = self.clocks[copy], self.fighters[copy]
        time_left = max(0.0, 1 - clock.decisions / self.max_decisions) if self.has_clock else 1.0
        observe(state[copy, 0], state[copy, 1], fighters[0], fighters[1], clock.now, time_left, self.fair)

    def play_decision(self, copy: int, actions: Array, results: Results) -> None:
        before = (self.fighters[copy, 0].life, self.fighters[copy, 1].life)
        first = actions[copy, 0] if self.deciding[copy, 0] else NO_KEYS_CHANGE
        second = actions[copy, 1] if self.deciding[copy, 1] else NO_KEYS_CHANGE
        self.play_part(copy, first, second, 0, self.decision_ms)
        self.score_decision(copy, actions, before, results)

    def score_decision(
        self, copy: int, actions: Array, before: tuple[float, float], results: Results
    ) -> None:
        """Writes the rewards, endings and observations of a decision, given the lives `before` it."""
        fighters, facts = self.fighters[copy], self.facts[copy]
        results.lead[copy] = fighters[0].life - fighters[1].life
        results.distance[copy] = abs(fighters[0].x - fighters[1].x)
        decisions = self.clocks[copy].decisions
        knock_out = fighters[0].life == 0 or fighters[1].life == 0
        timed_out = decisions >= self.step_limit and not knock_out
        clock_ran_out = self.has_clock and decisions >= self.max_decisions
        terminated = results.terminated[copy] = knock_out or (timed_out and clock_ran_out)
        results.truncated[copy] = timed_out and not clock_ran_out
        for seat in range(2):
            fighter, other, own_facts = fighters[seat], fighters[1 - seat], facts[seat]
            own_facts.life, own_facts.opponent_life, own_facts.gap = (
                fighter.life,
                other.life,
                abs(fighter.x - other.x),
            )
            own_facts.damage_taken, own_facts.damage_dealt = (
                before[seat] - fighter.life,
                before[1 - seat] - other.life,
            )
            own_facts.action, own_facts.decisions = actions[copy, seat], decisions
            main_key = ACTION_KEYS[actions[copy, seat], 0]
            own_facts.movements = own_facts.movements * (decisions > 1) + ((main_key & _GUARD_BIT - 1) != 0)
            own_facts.blocks = own_facts.blocks * (decisions > 1) + (main_key == _GUARD_BIT)
            own_facts.won, own_facts.lost = knock_out and fighter.life > 0, knock_out and other.life > 0
            own_facts.drawn = terminated and not (own_facts.won or own_facts.lost)
            results.won[copy, seat], results.lost[copy, seat] = own_facts.won, own_facts.lost
            results.reward[copy, seat] = styled_reward(
                self.style, own_facts, self.decision_ms, self.max_decisions
            )
            results.progress[copy, seat] = (own_facts.damage_dealt - own_facts.damage_taken) * (1 / FULL_LIFE)
        if terminated or timed_out:
            self.write_state(copy, results.final_state)
            results.final_fighters[copy, 0], results.final_fighters[copy, 1] = fighters[0], fighters[1]
            self.start_round(copy)
        self.write_state(copy, results.state)


@compiled
def play_all(rounds: Rounds, actions: Array, results: Results) -> int:
    """Steps every copy and returns -1. If an action is out of range, only returns its flat index."""
    for place, action in enumerate(actions.flat):
        if not 0 <= action < len(ACTION_KEYS):
            return place
    for copy in range(len(actions)):
        rounds.play_decision(copy, actions, results)
    return -1


@compiled
def score_all(rounds: Rounds, actions: Array, lives: Array, results: Results) -> None:
    """Writes the results of rounds whose fighters were moved by other code, such as the real game."""
    for copy in range(len(actions)):
        rounds.score_decision(copy, actions, (lives[copy, 0], lives[copy, 1]), results)


@compiled
def start_all(rounds: Rounds, x_one: int, x_two: int) -> None:
    """Starts every round with the fighters at the given x, or at the usual places if it is negative."""
    for copy in range(len(rounds.clocks)):
        if x_one < 0:
            rounds.start_round(copy)
        else:
            rounds.start_at(copy, x_one, x_two)


@compiled
def observe_all(rounds: Rounds, state: Array) -> None:
    for copy in range(len(state)):
        rounds.write_state(copy, state)


@compiled
def play_part(rounds: Rounds, first: int, second: int, begin_ms: int, end_ms: int) -> None:
    rounds.play_part(0, first, second, begin_ms, end_ms)
