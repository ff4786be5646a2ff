"""Every move as data. A move is a list of *ticks*, one every `period` ms, the first as it starts."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.games.fight.bodies import body_size

NOTHING = -1
GROUND = 230
"""The y of a standing fighter's head. y grows downward."""


class Tick(NamedTuple):
    frame: int
    dx: int = 0
    dy: int = 0
    strikes: bool = False


class Move(NamedTuple):
    name: str
    period: int
    ticks: Sequence[Tick]
    then: str | None = "stand"
    """What starts at the last tick. `again` repeats the move, and None holds its last frame, unlocked."""
    pictures: str = ""
    damage: int = 0
    reach: float = 1.0
    knocks_down: bool = False
    hits_squatters: bool = False
    airborne: bool = False
    planted: bool = True
    """Whether the feet stay put as the sprite's height changes."""


def _frames(count: int) -> list[Tick]:
    return [Tick(frame) for frame in range(count)]


def _swing(frames: int) -> list[Tick]:
    """Returns the ticks of an attack that extends and retracts. It strikes halfway out."""
    out = [Tick(frame, strikes=frame == (frames + 1) // 2) for frame in range(frames)]
    return out + _frames(frames)[:0:-1]


def _sideways(side: str, sign: int) -> list[Move]:
    leap = [Tick(frame, 23 * sign, -26 if frame < 4 else 26) for frame in range(8)]
    dive = [Tick(min(index, 2), 23 * sign, 26, strikes=index == 2) for index in range(4)]
    flying = {"airborne": True, "planted": False}
    return [
        Move(f"walk-{side}", 80, [Tick(0, 10 * sign)], "again", "walk", planted=False),
        Move(f"leap-{side}", 80, leap, "stand", "leap", **flying),
        Move(f"jump-kick-{side}", 80, dive, "stand", "jump-kick", 10, 1.5, **flying),
        Move(f"jump-punch-{side}", 80, dive, "stand", "jump-punch", 9, 1.5, **flying),
    ]


_JUMP = [
    Tick(frame, dy=dy)
    for frame, dy in zip((0, 1, 2, 3, 4, 5, 5, 4, 3, 2, 1), (20, *[-20] * 6, *[25] * 4), strict=True)
]
_SLIDE = [*(Tick(frame, -25, 10) for frame in range(9)), Tick(9)]  # this dx is along the way that it faces

MOVES = (
    Move("stand", 80, _frames(1), "again", planted=False),
    Move("squat", 40, _frames(3), None),
    Move("stand-up", 100, _frames(3)),
    Move("block", 40, _frames(3), None),
    Move("jump", 60, _JUMP, airborne=True, planted=False),
    *_sideways("right", 1),
    *_sideways("left", -1),
    Move("high-punch", 40, _swing(5), damage=8),
    Move("low-punch", 40, _swing(5), damage=5, hits_squatters=True),
    Move("low-kick", 40, _swing(6), damage=6, hits_squatters=True),
    Move("high-kick", 40, _swing(7), damage=10),
    Move("spin-kick", 60, _swing(8)[:8], damage=13, knocks_down=True),
    Move("uppercut", 60, _swing(5), damage=13, reach=1.2, knocks_down=True),
    Move("squat-punch", 70, _swing(3), "squat", damage=4),
    Move("squat-low-kick", 70, _swing(3), "squat", damage=4),
    Move("squat-high-kick", 70, _swing(4), "squat", damage=6),
    Move("stunned", 80, _frames(3), planted=False),
    Move("squat-stunned", 80, _frames(3), "squat"),
    Move("knocked-down", 80, _SLIDE, "getting-up", planted=False),
    Move("getting-up", 100, _frames(4)),
)
NAMES = tuple(move.name for move in MOVES)

STAND, SQUAT, BLOCK = map(NAMES.index, ("stand", "squat", "block"))
STUNNED, SQUAT_STUNNED, KNOCKED_DOWN = map(NAMES.index, ("stunned", "squat-stunned", "knocked-down"))
STAND_UP, GETTING_UP = NAMES.index("stand-up"), NAMES.index("getting-up")
LEAP_TICKS = 8
AGAIN, HOLD = -1, -2

MOVE = np.dtype(
    [
        ("reach", "f8"),
        *((name, "i2") for name in ("period", "last_tick", "then", "then_tick", "strike_tick", "damage")),
        *(
            (name, "?")
            for name in ("locks", "knocks_down", "hits_squatters", "airborne", "planted", "leaps", "dives")
        ),
    ],
    align=True,
)
TICK = np.dtype([("dx", "i2"), ("dy", "i2"), ("width", "i2"), ("height", "i2")])
MAX_TICKS = 16


def _move_record(move: Move) -> tuple[float, ...]:
    then = AGAIN if move.then == "again" else HOLD if move.then is None else NAMES.index(move.then)
    then_tick = 2 if then == SQUAT and move.damage else 0  # an attack from a squat returns fully down
    strike = next((index for index, tick in enumerate(move.ticks) if tick.strikes), NOTHING)
    numbers = move.period, len(move.ticks) - 1, then, then_tick, strike, move.damage
    flags = then != AGAIN, move.knocks_down, move.hits_squatters, move.airborne, move.planted
    leaps, dives = move.pictures == "leap", move.airborne and move.damage > 0
    return move.reach, *numbers, *flags, leaps, dives


def _tick_table() -> np.ndarray:
    table = np.zeros((2, len(MOVES), MAX_TICKS), TICK)
    for body in range(2):
        for row, move in zip(table[body], MOVES, strict=True):
            row[: len(move.ticks)] = [
                (tick.dx, tick.dy, *body_size(body, move.pictures or move.name, tick.frame))
                for tick in move.ticks
            ]
    return table


MOVE_TABLE = np.array([_move_record(move) for move in MOVES], MOVE)
TICK_TABLE = _tick_table()
"""The `TICK` records, as [body, move, tick]."""
