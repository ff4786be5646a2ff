"""Runs two fighters' moves through time, under either rule set.

Under `mkjs` each thing happens at once, one after another, so whoever comes first has an edge. Under
`fair` a fighter only *intends* to move or strike, and `resolve_intents` then carries out both at once.
"""

from typing import NamedTuple

from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, kernel
from sparring.games.fight import moves
from sparring.games.fight.contact import move_alone, move_together, reaches
from sparring.games.fight.fighter import FULL_LIFE, NEVER, ORDER_BITS
from sparring.games.fight.keys import ACTION_KEYS, NO_KEYS_CHANGE
from sparring.games.fight.moves import AGAIN, GROUND, HOLD, LEAP_TICKS, MOVE_TABLE, NOTHING, TICK_TABLE

BLOCKED_SHARE = 0.2
_ORDER_MASK = 2**ORDER_BITS - 1


@kernel
class RoundEngine(NamedTuple):
    """Simulates one round. `fighters` holds two `FIGHTER` records."""

    fair: bool
    wanted: Array
    clock: Record
    fighters: Array

    def place(self, x_one: int, x_two: int) -> None:
        self.clock.now = self.clock.timers_set = 0
        for seat in range(2):
            fighter = self.fighters[seat]
            fighter.x = x_two if seat else x_one
            fighter.facing = 1 if (x_one <= x_two) != (seat == 1) else -1
            fighter.body = 0 if self.fair else seat
            fighter.life, fighter.echo_due = FULL_LIFE, NEVER
            fighter.held = fighter.action = fighter.intended_dx = fighter.intended_strike = 0
            self.start_move(fighter, moves.STAND, 0)

    def is_over(self) -> bool:
        return self.fighters[0].life == 0 or self.fighters[1].life == 0

    def press(self, first_action: int, second_action: int, taps: bool) -> None:
        """Applies both actions: releases the keys that are no longer wanted, then presses the new ones."""
        for seat in range(2):
            fighter, action = self.fighters[seat], second_action if seat else first_action
            if action == NO_KEYS_CHANGE:
                continue
            first, second = ACTION_KEYS[action, 0], ACTION_KEYS[action, 1]
            # Key events: up to two releases, two presses and, if keys are tapped, two more releases.
            for event in range(6 if taps else 4):
                key = ACTION_KEYS[fighter.action if event < 2 else action, event & 1]
                if key == 0 or (event < 2 and (key == first or key == second)):
                    continue
                fighter.held = fighter.held | key if 2 <= event < 4 else fighter.held & ~key
                for reader in range(seat if self.fair else 0, seat + 1 if self.fair else 2):
                    self.read_keys(reader)
            fighter.action = 0 if taps else action
        self.resolve_intents()

    def read_keys(self, seat: int) -> None:
        fighter, other = self.fighters[seat], self.fighters[1 - seat]
        move = self.wanted[fighter.move, int(fighter.facing > 0), fighter.held]
        # mk.js stops a fighter only when *neither* player holds a key.
        if move == NOTHING and (self.fair or other.held == 0):
            move = moves.STAND
        if move == NOTHING or move == fighter.move:
            return
        dives = MOVE_TABLE[move].dives
        ticks_left = LEAP_TICKS - 1 - fighter.tick
        if (dives and ticks_left <= LEAP_TICKS // 2) or not fighter.locked:
            self.start_move(fighter, move, 0)
            if dives:  # it takes over what is left of the leap
                fighter.last_tick = ticks_left - 1
            self.apply_motion(fighter, other)
            if fighter.last_tick == 0 and dives:
                self.start_move(fighter, moves.STAND, 0)
                if not self.fair:
                    fighter.echo_move, fighter.echo_due = move, self.timer_in(MOVE_TABLE[move].period)

    def advance(self, ms: int) -> None:
        """Plays every tick that falls due in the next `ms`, stopping at a knock-out."""
        one, two = self.fighters[0], self.fighters[1]
        end = self.clock.now + ms
        while not self.is_over():
            due = min(one.due, two.due) if self.fair else min(one.due, two.due, one.echo_due, two.echo_due)
            if due >> ORDER_BITS > end:
                self.clock.now = end
                return
            self.clock.now = due >> ORDER_BITS
            for seat in range(2):
                fighter, other = self.fighters[seat], self.fighters[1 - seat]
                is_due = fighter.due >> ORDER_BITS == self.clock.now if self.fair else fighter.due == due
                if is_due:
                    self.play_tick(fighter, other)
                elif not self.fair and fighter.echo_due == due:
                    self.play_echo(fighter, other)
            self.resolve_intents()

    def play_tick(self, fighter: Record, other: Record) -> None:
        move = MOVE_TABLE[fighter.move]
        fighter.due = self.timer_in(move.period)
        fighter.tick += move.then != AGAIN
        self.set_sprite(fighter, fighter.move, fighter.tick)
        if fighter.tick == move.strike_tick:
            if self.fair:
                fighter.intended_strike = fighter.move
            elif self.blow_lands(fighter, other, fighter.move):
                self.take_hit(other, fighter, fighter.move)
        self.apply_motion(fighter, other)
        if fighter.tick == fighter.last_tick and move.then != AGAIN:
            if move.then == HOLD:
                fighter.locked, fighter.due = False, NEVER
            else:
                feet, was_rising = fighter.feet, fighter.move == moves.STAND_UP
                self.start_move(fighter, move.then, move.then_tick)
                # mk.js leaves its feet where they were, a little off the ground.
                if was_rising and not self.fair:
                    fighter.y = feet - fighter.height

    def start_move(self, fighter: Record, index: int, tick: int) -> None:
        """Starts a move. The caller applies its first tick's motion."""
        move = MOVE_TABLE[index]
        if fighter.move == moves.GETTING_UP and not self.fair:
            fighter.y = GROUND
        fighter.move, fighter.tick, fighter.last_tick = index, tick, move.last_tick
        fighter.feet = fighter.y + fighter.height
        fighter.locked, fighter.since = move.locks and tick < move.last_tick, self.clock.now
        fighter.due = self.timer_in(move.period)
        # Standing changes nothing, except in mk.js to clear the sprite that an echo leaves.
        if (move.then == HOLD and not fighter.locked) or (self.fair and index == moves.STAND):
            fighter.due = NEVER
        if index == moves.STAND:
            fighter.y = GROUND
        self.set_sprite(fighter, index, tick)

    def timer_in(self, ms: int) -> int:
        self.clock.timers_set += 1
        return (self.clock.now + ms << ORDER_BITS) + (self.clock.timers_set & _ORDER_MASK)

    def set_sprite(self, fighter: Record, move: int, tick: int) -> None:
        sprite = TICK_TABLE[fighter.body, move, tick]
        fighter.width, fighter.height = sprite.width, sprite.height
        if MOVE_TABLE[move].planted:
            fighter.y = fighter.feet - fighter.height

    def apply_motion(self, fighter: Record, other: Record) -> None:
        tick = TICK_TABLE[fighter.body, fighter.move, fighter.tick]
        fighter.y += tick.dy
        dx = tick.dx * (fighter.facing if fighter.move == moves.KNOCKED_DOWN else 1)
        if self.fair:
            fighter.intended_dx += dx
        elif dx:
            move_alone(fighter, other, dx)
        if dx and not MOVE_TABLE[fighter.move].locks:  # a walk from a squat takes its first stride low down
            fighter.y = GROUND

    def play_echo(self, fighter: Record, other: Record) -> None:
        """Plays mk.js's extra tick of a jump attack begun just before landing. It cancels the next move."""
        fighter.echo_due = NEVER
        self.set_sprite(fighter, fighter.echo_move, 1)
        tick = TICK_TABLE[fighter.body, fighter.echo_move, 1]
        fighter.y += tick.dy
        move_alone(fighter, other, tick.dx)
        fighter.y = GROUND
        if fighter.move != moves.STAND:
            self.start_move(fighter, moves.STAND, 0)

    def blow_lands(self, attacker: Record, defender: Record, blow: int) -> bool:
        ducked = defender.move == moves.SQUAT and not MOVE_TABLE[blow].hits_squatters
        return not ducked and reaches(attacker, defender, MOVE_TABLE[blow].reach, self.fair)

    def take_hit(self, fighter: Record, attacker: Record, blow: int) -> None:
        damage = float(MOVE_TABLE[blow].damage)
        standing_reaction = moves.KNOCKED_DOWN if MOVE_TABLE[blow].knocks_down else moves.STUNNED
        reaction = moves.SQUAT_STUNNED if fighter.move == moves.SQUAT else standing_reaction
        if fighter.move == moves.BLOCK:
            damage *= BLOCKED_SHARE
        elif fighter.move == reaction:
            fighter.locked = False  # a second blow of the same kind frees the fighter
        else:
            self.start_move(fighter, reaction, 0)
            self.apply_motion(fighter, attacker)
        # Fifths do not add up exactly in floating point, and mk.js lets a fighter live on the error.
        fighter.life = fighter.life - damage if fighter.life - damage > (1e-9 if self.fair else 0) else 0.0

    def resolve_intents(self) -> None:
        if not self.fair:
            return
        one, two = self.fighters[0], self.fighters[1]
        if one.intended_strike or two.intended_strike:
            first_lands = one.intended_strike and self.blow_lands(one, two, one.intended_strike)
            second_lands = two.intended_strike and self.blow_lands(two, one, two.intended_strike)
            if first_lands:
                self.take_hit(two, one, one.intended_strike)
            if second_lands:
                self.take_hit(one, two, two.intended_strike)
            one.intended_strike = two.intended_strike = 0
        if one.intended_dx or two.intended_dx:
            move_together(one, two)
