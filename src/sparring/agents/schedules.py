"""Numbers that change as learning goes on, such as alpha, epsilon or a learning rate."""

import functools
import math
import re
from typing import Any, NamedTuple

from pydantic import PlainValidator

from sparring.core.jit.compiled import Record, kernel

SHAPES = LINEAR, EXPONENTIAL, INVERSE = ("linear", "exponential", "inverse")
CLOCKS = EPISODES, STEPS, VISITS, SECONDS = ("episodes", "steps", "visits", "seconds")
SYNTAX = "SHAPE:START:END:SPAN[:CLOCK], such as linear:1:0.05:500"

_LINEAR, _EXPONENTIAL = SHAPES.index(LINEAR), SHAPES.index(EXPONENTIAL)
_EPISODES, _STEPS = CLOCKS.index(EPISODES), CLOCKS.index(STEPS)


@kernel
class Constant(NamedTuple):
    value: float

    def current_value(self, progress: Record, visits: float) -> float:
        return self.value


@kernel
class Decay(NamedTuple):
    """A decaying schedule. Linear and exponential ones reach `last` after `span`, an inverse one halfway."""

    curve: int
    first: float
    last: float
    span: float
    clock: int

    def current_value(self, progress: Record, visits: float) -> float:
        if self.clock == _EPISODES:
            elapsed = progress.episodes / self.span
        elif self.clock == _STEPS:
            elapsed = (progress.earlier_steps + progress.episode_steps) / self.span
        else:
            elapsed = visits / self.span
        if self.curve == _LINEAR:
            return self.first + (self.last - self.first) * min(elapsed, 1.0)
        if self.curve == _EXPONENTIAL:
            return self.first * (self.last / self.first) ** min(elapsed, 1.0)
        return self.last + (self.first - self.last) / (1 + elapsed)


Schedule = Constant | Decay


class Clock(NamedTuple):
    """The counts that a schedule reads, for algorithms that have no `PROGRESS` record."""

    episodes: int
    earlier_steps: int
    episode_steps: int = 0
    seconds: float = 0


def value_at(setting: float | str, clock: Clock) -> float:
    return parse_schedule(setting).current_value(
        clock, clock.seconds if _is_timed(setting) else clock.earlier_steps
    )


def timed(setting: Any, seconds: float) -> Any:
    """Makes a schedule over steps last for those seconds instead. Any other setting is returned as it is."""
    return (
        re.sub(f":[^:]+:{STEPS}$", f":{seconds:g}:{SECONDS}", setting)
        if isinstance(setting, str)
        else setting
    )


def _is_timed(setting: float | str) -> bool:
    return isinstance(setting, str) and setting.endswith(SECONDS)


@functools.lru_cache(256)
def parse_schedule(setting: float | str) -> Schedule:
    if not isinstance(setting, str):
        return Constant(float(setting))
    shape, *parts = setting.split(":")
    if not parts:
        try:
            return Constant(float(shape))
        except ValueError:
            raise ValueError(f"it should be a number with a decimal point, or a schedule: {SYNTAX}") from None
    clock = parts.pop() if len(parts) == 4 else EPISODES
    if shape not in SHAPES or clock not in CLOCKS:
        raise ValueError(
            f"a schedule's shape is one of {', '.join(SHAPES)}, its clock one of {', '.join(CLOCKS)}"
        )
    try:
        first, last, span = map(float, parts)
    except ValueError:
        raise ValueError(f"a schedule is written {SYNTAX}") from None
    if not span > 0 or (shape == EXPONENTIAL and min(first, last) <= 0):
        raise ValueError("a schedule's span, and both ends of an exponential one, should be above 0")
    return Decay(SHAPES.index(shape), first, last, span, CLOCKS.index(clock))


def scheduled(*, zero_allowed: bool, maximum: float, may_be_timed: bool = False) -> PlainValidator:
    """Returns a validator for a number, or a schedule between two numbers, within a range."""
    bounds = "at least 0" if zero_allowed else "above 0"
    if maximum < math.inf:
        bounds += f" and at most {maximum:g}"

    def check(setting: Any) -> float | str:
        if isinstance(setting, bool) or not isinstance(setting, str | int | float):
            raise ValueError("it should be a number or a schedule")
        if _is_timed(setting) and not may_be_timed:
            raise ValueError("only a deep agent's schedules can count seconds")
        schedule = parse_schedule(setting)
        ends = [schedule.value] if isinstance(schedule, Constant) else [schedule.first, schedule.last]
        if not all(0 <= end <= maximum and math.isfinite(end) and (zero_allowed or end > 0) for end in ends):
            raise ValueError(f"it should be {bounds}")
        return schedule.value if isinstance(schedule, Constant) else str(setting)

    return PlainValidator(check)
