"""Each seat's decision period and reaction delay, and how training varies them."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, kernel
from sparring.core.rng import below, uniform
from sparring.games.fight.keys import NO_KEYS_CHANGE
from sparring.wrappers.timing import DelayQueue, make_delay_queue

SEAT_TIMING = np.dtype([("step_ms", "i4"), ("period_ms", "i4"), ("late_ms", "i4")])
"""A copy's two seats share `step_ms`. `late_ms` is the part of the delay that is less than a step."""
MIN_VARIED_STEP_MS, MAX_VARIED_STEP_MS, MAX_VARIED_DELAY_MS = 50, 420, 500
OTHER_STEP_SHARE, OTHER_DELAY_SHARE, UNDELAYED_SHARE = 0.3, 0.5, 0.2
"""Of varied rounds, those with another step and those with two delays; of delays, those that are 0."""


@kernel
class Timing(NamedTuple):
    seats: Array
    """[copy, seat]: `SEAT_TIMING` records."""
    queue: DelayQueue
    """It holds actions for the whole steps of each delay."""
    decision_ms: int
    reaction_ms: int
    varied_share: float
    """The share of rounds that draw their timing. The others have the two above."""

    def draw_for_round(self, copy: int, generator: Record) -> None:
        self.queue.drop_pending(copy)
        if not self.varied_share:
            return
        step_ms, first_ms, second_ms = self.decision_ms, self.reaction_ms, self.reaction_ms
        if uniform(generator) < self.varied_share:
            if uniform(generator) < OTHER_STEP_SHARE:
                choices = (MAX_VARIED_STEP_MS - MIN_VARIED_STEP_MS) // 10 + 1
                step_ms = MIN_VARIED_STEP_MS + 10 * int(choices * uniform(generator) ** 2)
            first_ms = second_ms = self.draw_delay(generator)
            if uniform(generator) < OTHER_DELAY_SHARE:
                second_ms = self.draw_delay(generator)
        for seat in range(2):
            own, delay_ms = self.seats[copy, seat], second_ms if seat else first_ms
            own.step_ms = own.period_ms = step_ms
            self.queue.delays[copy, seat], own.late_ms = divmod(delay_ms, step_ms)

    def draw_delay(self, generator: Record) -> int:
        is_delayed = uniform(generator) >= UNDELAYED_SHARE
        return is_delayed * 10 * below(generator, MAX_VARIED_DELAY_MS // 10 + 1)


def make_timing(copies: int, decision_ms: int, reaction_ms: int, varied_share: float) -> Timing:
    seats = np.zeros((copies, 2), SEAT_TIMING)
    steps, seats["late_ms"] = divmod(reaction_ms, decision_ms)
    seats["step_ms"] = seats["period_ms"] = decision_ms
    varied_steps = MAX_VARIED_DELAY_MS // min(MIN_VARIED_STEP_MS, decision_ms) if varied_share else 0
    queue = make_delay_queue(np.full((copies, 2), steps), max(steps, varied_steps), NO_KEYS_CHANGE)
    return Timing(seats, queue, decision_ms, reaction_ms, float(varied_share))


def with_seat_timing(timing: Timing, places: Array, period: int, delay: int) -> Timing:
    """Returns the timing in which `places` have that period and that further delay, both in steps."""
    delays = timing.queue.delays
    timing.seats.reshape(-1)["period_ms"][places] = period * timing.decision_ms
    delays.flat[places] = timing.reaction_ms // timing.decision_ms + delay
    if delays.max() <= timing.queue.pending.shape[1]:
        return timing
    return timing._replace(queue=make_delay_queue(delays, delays.max(), NO_KEYS_CHANGE))
