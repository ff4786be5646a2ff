"""A batch of rounds, played one decision at a time."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, kernel
from sparring.core.rng import below
from sparring.games.fight.engine import RoundEngine
from sparring.games.fight.fighter import FIGHTER, FULL_LIFE, LAST_X
from sparring.games.fight.keys import ACTION_KEYS, GUARD, NO_KEYS_CHANGE
from sparring.games.fight.observation import (
    DEFAULT_DECISION_MS,
    DELAY,
    DELAY_UNIT,
    PERIOD,
    SIZE,
    TIME_LEFT,
    observe,
)
from sparring.games.fight.rewards import styled_reward
from sparring.games.fight.timing import Timing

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


class Scratch(NamedTuple):
    """Room for one round's forecast."""

    clocks: Array
    fighters: Array
    state: Array

    @classmethod
    def make(cls) -> "Scratch":
        return cls(np.zeros(1, ROUND), np.zeros(2, FIGHTER), np.zeros(SIZE, np.float32))


@kernel
class Rounds(NamedTuple):
    fair: bool
    taps: bool
    wanted: Array
    timing: Timing
    max_decisions: int
    has_clock: bool
    step_limit: int
    """The decisions after which a round ends. Ending before the clock has run out is a truncation."""
    cut_steps: int
    """If not 0, rounds are also truncated at each multiple of it. A long stand-off teaches little."""
    variation: int
    style: int
    clocks: Array
    fighters: Array
    facts: Array
    deciding: Array

    def start_round(self, copy: int) -> None:
        shift = below(self.clocks[copy], self.variation + 1)
        left = (75 if self.fair else 50) + shift
        self.start_at(copy, left, LAST_X - left if self.fair else 470 - shift)
        if self.cut_steps and below(self.clocks[copy], 2):
            parts = -(-self.step_limit // self.cut_steps)
            self.clocks[copy].decisions = self.cut_steps * below(self.clocks[copy], parts)

    def start_at(self, copy: int, x_one: int, x_two: int) -> None:
        RoundEngine(self.fair, self.wanted, self.clocks[copy], self.fighters[copy]).place(x_one, x_two)
        self.clocks[copy].decisions = 0
        self.timing.draw_for_round(copy, self.clocks[copy])

    def play_part(self, copy: int, first: int, second: int, begin_ms: int, end_ms: int) -> None:
        """Plays a step from `begin_ms` to `end_ms`. Each seat's keys go down once, at its `late_ms`."""
        engine = RoundEngine(self.fair, self.wanted, self.clocks[copy], self.fighters[copy])
        seats, step = self.timing.seats[copy], self.clocks[copy].decisions
        first_ms, second_ms = seats[0].late_ms, seats[1].late_ms
        while begin_ms < end_ms and not engine.is_over():
            if begin_ms == first_ms or begin_ms == second_ms:
                one = two = NO_KEYS_CHANGE
                if begin_ms == first_ms:
                    one = self.timing.queue.exchange(copy, 0, step, first)
                if begin_ms == second_ms:
                    two = self.timing.queue.exchange(copy, 1, step, second)
                engine.press(one, two, self.taps)
            stop_ms = min(end_ms, first_ms if first_ms > begin_ms else end_ms)
            stop_ms = min(stop_ms, second_ms if second_ms > begin_ms else end_ms)
            engine.advance(stop_ms - begin_ms)
            begin_ms = stop_ms
        if end_ms == seats[0].step_ms:
            self.clocks[copy].decisions += 1

    def play_pending(self, copy: int, seat: int, engine: RoundEngine) -> None:
        """Plays a seat's delay in `engine`, with its pending actions and none of the opponent's."""
        own, queue = self.timing.seats[copy, seat], self.timing.queue
        for ahead in range(queue.delays[copy, seat] + 1):
            if ahead and not engine.is_over():
                action = queue.peek(copy, seat, self.clocks[copy].decisions + ahead - 1)
                engine.press(
                    NO_KEYS_CHANGE if seat else action, action if seat else NO_KEYS_CHANGE, self.taps
                )
            engine.advance(own.step_ms if ahead else own.late_ms)

    def write_state(self, copy: int, state: Array) -> None:
        clock, fighters = self.clocks[copy], self.fighters[copy]
        time_left = max(0.0, 1 - clock.decisions / self.max_decisions) if self.has_clock else 1.0
        observe(state[copy, 0], state[copy, 1], fighters[0], fighters[1], clock.now, time_left, self.fair)

    def play_decision(self, copy: int, actions: Array, results: Results) -> None:
        before = (self.fighters[copy, 0].life, self.fighters[copy, 1].life)
        first = actions[copy, 0] if self.deciding[copy, 0] else NO_KEYS_CHANGE
        second = actions[copy, 1] if self.deciding[copy, 1] else NO_KEYS_CHANGE
        self.play_part(copy, first, second, 0, self.timing.seats[copy, 0].step_ms)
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
        is_cut = self.cut_steps > 0 and decisions % self.cut_steps == 0
        timed_out = (decisions >= self.step_limit or is_cut) and not knock_out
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
                self.style, own_facts, self.timing.seats[copy, seat].step_ms, self.max_decisions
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
def observe_timed(
    rounds: Rounds, scratch: Scratch, states: Array, places: Array, out: Array, final: bool
) -> None:
    """Writes each place's timing, and its state as it is forecast to be when a new action takes effect."""
    clocks, fighters, unused = scratch
    for index, place in enumerate(places):
        copy, seat, row = place // 2, place % 2, out[index]
        own = rounds.timing.seats[copy, seat]
        delay_ms = rounds.timing.queue.delays[copy, seat] * own.step_ms + own.late_ms
        if delay_ms and not final:
            clocks[0], fighters[0], fighters[1] = (
                rounds.clocks[copy],
                rounds.fighters[copy, 0],
                rounds.fighters[copy, 1],
            )
            rounds.play_pending(copy, seat, RoundEngine(rounds.fair, rounds.wanted, clocks[0], fighters))
            time_left = states[copy, seat, TIME_LEFT]
            observe(row, unused, fighters[seat], fighters[1 - seat], clocks[0].now, time_left, rounds.fair)
        else:
            for number in range(SIZE):
                row[number] = states[copy, seat, number]
        row[DELAY] = min(delay_ms / DELAY_UNIT, 3.0)
        row[PERIOD] = min((own.period_ms - DEFAULT_DECISION_MS) / DELAY_UNIT, 3.0)


@compiled
def play_part(rounds: Rounds, first: int, second: int, begin_ms: int, end_ms: int) -> None:
    rounds.play_part(0, first, second, begin_ms, end_ms)
