"""The state vector: a round as one fighter sees it. Positive directions are to the right."""

from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline
from sparring.games.fight.fighter import FULL_LIFE, LAST_X, ORDER_BITS
from sparring.games.fight.moves import GROUND, MOVE_TABLE, NAMES, STAND, TICK_TABLE

# For each fighter, counted from OWN or from OTHER:
X, HEIGHT, LIFE, BUSY, THREAT, THREAT_TIME, AGE, MOVE = range(8)
OWN, OTHER = 0, MOVE + len(NAMES)
# For the round:
FACING, OFFSET, GAP, CLOSENESS, OWN_RANGE, OTHER_RANGE, ROOM_BEHIND, TIME_LEFT, SIZE = range(
    2 * OTHER, 2 * OTHER + 9
)

STATE = ObservationSpace((SIZE,), "float32")

DISTANCE_UNIT, RANGE_UNIT, TIME_UNIT = 200, 30, 400
ARENA = 600
_PUNCH = NAMES.index("high-punch")


@inline
def observe(
    first: Array, second: Array, one: Record, two: Record, now: int, time_left: float, fair: bool
) -> None:
    """Fills both seats' vectors."""
    for index in range(SIZE):
        first[index] = second[index] = 0
    _describe(first, second, one, now)
    _describe(second, first, two, now)
    _relate(first, second, one, two, time_left, fair)
    _relate(second, first, two, one, time_left, fair)


@inline
def _describe(own: Array, other: Array, me: Record, now: int) -> None:
    move = MOVE_TABLE[me.move]
    next_tick = (me.due >> ORDER_BITS) - now
    threat = (me.tick < move.strike_tick) & (move.strike_tick <= me.last_tick)
    own[X] = other[OTHER + X] = me.x * (2 / LAST_X) - 1
    own[HEIGHT] = other[OTHER + HEIGHT] = min(200, max(-200, GROUND - me.y)) * 0.01
    own[LIFE] = other[OTHER + LIFE] = me.life * (1 / FULL_LIFE)
    own[BUSY] = other[OTHER + BUSY] = (
        me.locked * (next_tick + (int(me.last_tick) - me.tick - 1) * move.period) * (1 / TIME_UNIT)
    )
    own[THREAT] = other[OTHER + THREAT] = threat
    own[THREAT_TIME] = other[OTHER + THREAT_TIME] = (
        threat * (next_tick + (move.strike_tick - me.tick - 1) * move.period) * (1 / TIME_UNIT)
    )
    own[AGE] = other[OTHER + AGE] = min(now - me.since, 6000) * (1 / 3000)
    own[MOVE + me.move] = other[OTHER + MOVE + me.move] = 1


@inline
def _relate(own: Array, others: Array, me: Record, other: Record, time_left: float, fair: bool) -> None:
    offset = min(ARENA, max(-ARENA, other.x - me.x))  # under mkjs one can be pushed past the wall
    gap = abs(offset)
    fist = TICK_TABLE[me.body, _PUNCH, MOVE_TABLE[_PUNCH].strike_tick].width
    target = TICK_TABLE[other.body, STAND, 0].width
    longest_gap = target + (fist - target) * (0.5 if fair else 0.5 * me.facing)
    own[FACING] = me.facing
    own[OFFSET] = offset * (1 / DISTANCE_UNIT)
    own[GAP] = gap * (1 / DISTANCE_UNIT)
    own[CLOSENESS] = max(0, 130 - gap) * 0.02
    own[OWN_RANGE] = others[OTHER_RANGE] = min(2.0, max(-2.0, (longest_gap - gap) * (1 / RANGE_UNIT)))
    own[ROOM_BEHIND] = min(LAST_X // 2 + (me.x - LAST_X // 2) * me.facing, DISTANCE_UNIT) * (
        1 / DISTANCE_UNIT
    )
    own[TIME_LEFT] = time_left
