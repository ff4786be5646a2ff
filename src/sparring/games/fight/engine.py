"""Runs two fighters' moves through time, under either rule set.

Under `mkjs` each thing happens at once, one after another, so whoever comes first has an edge. Under
`fair` a fighter only *intends* to move or strike, and `settle` then carries out both intentions together.
"""

from typing import NamedTuple

from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, kernel
from sparring.games.fight.contact import move_alone, move_together, reaches
from sparring.games.fight.fighter import FULL_LIFE, NEVER, ORDER_BITS
from sparring.games.fight.keys import ACTION_KEYS, NO_KEYS_CHANGE
from sparring.games.fight.moves import (
    AGAIN,
    BLOCK,
    GETTING_UP,
    GROUND,
    HOLD,
    KNOCKED_DOWN,
    LEAP_TICKS,
    MOVE_TABLE,
    NOTHING,
    SQUAT,
    SQUAT_STUNNED,
    STAND,
    STAND_UP,
    STUNNED,
    TICK_TABLE,
)

BLOCKED_SHARE = 0.2
_ORDER_MASK = 2**ORDER_BITS - 1


@kernel
class Bout(NamedTuple):
    """One round in progress. `fighters` holds two `FIGHTER` records."""

    fair: bool
    wanted: Array
    clock: Record
    fighters: Array

    def place(self, x_one: int, x_two: int) -> None:
        self.clock.now = self.clock.timers_set = 0
        for seat in range(2):
            me = self.fighters[seat]
            me.x, me.facing = (x_two if seat else x_one), 1 if (x_one <= x_two) != (seat == 1) else -1
            me.body = 0 if self.fair else seat
            me.life, me.echo_due = FULL_LIFE, NEVER
            me.held = me.action = me.intended_dx = me.intended_strike = 0
            self.enter(me, STAND, 0)

    def is_over(self) -> bool:
        return self.fighters[0].life == 0 or self.fighters[1].life == 0

    def press(self, first_action: int, second_action: int, taps: bool) -> None:
        """Both decisions: keys that are no longer wanted go up, then the action's go down in order."""
        for seat in range(2):
            me, action = self.fighters[seat], second_action if seat else first_action
            if action == NO_KEYS_CHANGE:
                continue
            first, second = ACTION_KEYS[action, 0], ACTION_KEYS[action, 1]
            # Key events: up to two releases, two presses and, if keys are tapped, two more releases.
            for event in range(6 if taps else 4):
                key = ACTION_KEYS[me.action if event < 2 else action, event & 1]
                if key == 0 or (event < 2 and (key == first or key == second)):
                    continue
                me.held = me.held | key if 2 <= event < 4 else me.held & ~key
                for reader in range(seat if self.fair else 0, seat + 1 if self.fair else 2):
                    self.read_keys(reader)
            me.action = 0 if taps else action
        self.settle()

    def read_keys(self, seat: int) -> None:
        me, other = self.fighters[seat], self.fighters[1 - seat]
        move = self.wanted[me.move, int(me.facing > 0), me.held]
        # mk.js stops a fighter only when *neither* player holds a key.
        if move == NOTHING and (self.fair or other.held == 0):
            move = STAND
        if move == NOTHING or move == me.move:
            return
        dives = MOVE_TABLE[move].dives
        ticks_left = LEAP_TICKS - 1 - me.tick
        if (dives and ticks_left <= LEAP_TICKS // 2) or not me.locked:
            self.enter(me, move, 0)
            if dives:  # it takes over what is left of the leap
                me.last_tick = ticks_left - 1
            self.stride(me, other)
            if me.last_tick == 0 and dives:
                self.enter(me, STAND, 0)
                if not self.fair:
                    me.echo_move, me.echo_due = move, self.after(MOVE_TABLE[move].period)

    def advance(self, ms: int) -> None:
        """Plays every tick that falls due, or until a knock-out."""
        one, two = self.fighters[0], self.fighters[1]
        end = self.clock.now + ms
        while not self.is_over():
            due = min(one.due, two.due) if self.fair else min(one.due, two.due, one.echo_due, two.echo_due)
            if due >> ORDER_BITS > end:
                self.clock.now = end
                return
            self.clock.now = due >> ORDER_BITS
            for seat in range(2):
                me, other = self.fighters[seat], self.fighters[1 - seat]
                if me.due >> ORDER_BITS == self.clock.now if self.fair else me.due == due:
                    self.play_tick(me, other)
                elif not self.fair and me.echo_due == due:
                    self.echo(me, other)
            self.settle()

    def play_tick(self, me: Record, other: Record) -> None:
        move = MOVE_TABLE[me.move]
        me.due = self.after(move.period)
        me.tick += move.then != AGAIN
        self.show(me, me.move, me.tick)
        if me.tick == move.strike_tick:
            if self.fair:
                me.intended_strike = me.move
            elif self.lands(me, other, me.move):
                self.suffer(other, me, me.move)
        self.stride(me, other)
        if me.tick == me.last_tick and move.then != AGAIN:
            if move.then == HOLD:
                me.locked, me.due = False, NEVER
            else:
                feet, was_rising = me.feet, me.move == STAND_UP
                self.enter(me, move.then, move.then_tick)
                # mk.js leaves its feet where they were, a little off the ground.
                if was_rising and not self.fair:
                    me.y = feet - me.height

    def enter(self, me: Record, index: int, tick: int) -> None:
        """Starts a move. The caller takes its first `stride`."""
        move = MOVE_TABLE[index]
        if me.move == GETTING_UP and not self.fair:
            me.y = GROUND
        me.move, me.tick, me.last_tick, me.feet = index, tick, move.last_tick, me.y + me.height
        me.locked, me.since = move.locks and tick < move.last_tick, self.clock.now
        me.due = self.after(move.period)
        # Standing changes nothing, except in mk.js to clear the picture that an echo leaves.
        if (move.then == HOLD and not me.locked) or (self.fair and index == STAND):
            me.due = NEVER
        if index == STAND:
            me.y = GROUND
        self.show(me, index, tick)

    def after(self, ms: int) -> int:
        self.clock.timers_set += 1
        return (self.clock.now + ms << ORDER_BITS) + (self.clock.timers_set & _ORDER_MASK)

    def show(self, me: Record, move: int, tick: int) -> None:
        picture = TICK_TABLE[me.body, move, tick]
        me.width, me.height = picture.width, picture.height
        if MOVE_TABLE[move].planted:
            me.y = me.feet - me.height

    def stride(self, me: Record, other: Record) -> None:
        tick = TICK_TABLE[me.body, me.move, me.tick]
        me.y += tick.dy
        dx = tick.dx * (me.facing if me.move == KNOCKED_DOWN else 1)
        if self.fair:
            me.intended_dx += dx
        elif dx:
            move_alone(me, other, dx)
        if dx and not MOVE_TABLE[me.move].locks:  # a walk from a squat takes its first stride low down
            me.y = GROUND

    def echo(self, me: Record, other: Record) -> None:
        """In mk.js a jump attack begun just before landing ticks once more, and cancels whatever followed."""
        me.echo_due = NEVER
        self.show(me, me.echo_move, 1)
        tick = TICK_TABLE[me.body, me.echo_move, 1]
        me.y += tick.dy
        move_alone(me, other, tick.dx)
        me.y = GROUND
        if me.move != STAND:
            self.enter(me, STAND, 0)

    def lands(self, attacker: Record, defender: Record, blow: int) -> bool:
        ducked = defender.move == SQUAT and not MOVE_TABLE[blow].hits_squatters
        return not ducked and reaches(attacker, defender, MOVE_TABLE[blow].reach, self.fair)

    def suffer(self, me: Record, attacker: Record, blow: int) -> None:
        damage = float(MOVE_TABLE[blow].damage)
        reaction = (
            SQUAT_STUNNED if me.move == SQUAT else KNOCKED_DOWN if MOVE_TABLE[blow].knocks_down else STUNNED
        )
        if me.move == BLOCK:
            damage *= BLOCKED_SHARE
        elif me.move == reaction:
            me.locked = False  # a second blow of the same kind frees the fighter
        else:
            self.enter(me, reaction, 0)
            self.stride(me, attacker)
        # Fifths do not add up exactly in floating point, and mk.js lets a fighter live on the error.
        me.life = me.life - damage if me.life - damage > (1e-9 if self.fair else 0) else 0.0

    def settle(self) -> None:
        if not self.fair:
            return
        one, two = self.fighters[0], self.fighters[1]
        if one.intended_strike or two.intended_strike:
            first_lands = one.intended_strike and self.lands(one, two, one.intended_strike)
            second_lands = two.intended_strike and self.lands(two, one, two.intended_strike)
            if first_lands:
                self.suffer(two, one, one.intended_strike)
            if second_lands:
                self.suffer(one, two, two.intended_strike)
            one.intended_strike = two.intended_strike = 0
        if one.intended_dx or two.intended_dx:
            move_together(one, two)
