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

# After a forecast of the state:
DELAY, PERIOD = SIZE, SIZE + 1

STATE = ObservationSpace((SIZE,), "float32")
TIMED = ObservationSpace((SIZE + 2,), "float32", timing=2)
DEFAULT_DECISION_MS, DELAY_UNIT = 100, 200

DISTANCE_UNIT, RANGE_UNIT, TIME_UNIT = 200, 30, 400
ARENA = 600
_PUNCH = NAMES.index("high-punch")


@inline
def observe(
    first: Array, second: Array, one: Record, two: Record, now: int, time_left: float, fair: bool
) -> None:
    """Writes both seats' state vectors into `first` and `second`."""
    for index in range(SIZE):
        first[index] = second[index] = 0
    _write_fighter(first, second, one, now)
    _write_fighter(second, first, two, now)
    _write_relative(first, second, one, two, time_left, fair)
    _write_relative(second, first, two, one, time_left, fair)


@inline
def _write_fighter(own: Array, other: Array, fighter: Record, now: int) -> None:
    move = MOVE_TABLE[fighter.move]
    next_tick = (fighter.due >> ORDER_BITS) - now
    threat = (fighter.tick < move.strike_tick) & (move.strike_tick <= fighter.last_tick)
    own[X] = other[OTHER + X] = fighter.x * (2 / LAST_X) - 1
    own[HEIGHT] = other[OTHER + HEIGHT] = min(200, max(-200, GROUND - fighter.y)) * 0.01
    own[LIFE] = other[OTHER + LIFE] = fighter.life * (1 / FULL_LIFE)
    busy_ms = fighter.locked * (next_tick + (int(fighter.last_tick) - fighter.tick - 1) * move.period)
    own[BUSY] = other[OTHER + BUSY] = busy_ms * (1 / TIME_UNIT)
    own[THREAT] = other[OTHER + THREAT] = threat
    threat_ms = threat * (next_tick + (move.strike_tick - fighter.tick - 1) * move.period)
    own[THREAT_TIME] = other[OTHER + THREAT_TIME] = threat_ms * (1 / TIME_UNIT)
    own[AGE] = other[OTHER + AGE] = min(now - fighter.since, 6000) * (1 / 3000)
    own[MOVE + fighter.move] = other[OTHER + MOVE + fighter.move] = 1


@inline
def _write_relative(
    own: Array, others: Array, fighter: Record, other: Record, time_left: float, fair: bool
) -> None:
    offset = min(ARENA, max(-ARENA, other.x - fighter.x))  # under mkjs one can be pushed past the wall
    gap = abs(offset)
    fist = TICK_TABLE[fighter.body, _PUNCH, MOVE_TABLE[_PUNCH].strike_tick].width
    target = TICK_TABLE[other.body, STAND, 0].width
    longest_gap = target + (fist - target) * (0.5 if fair else 0.5 * fighter.facing)
    own[FACING] = fighter.facing
    own[OFFSET] = offset * (1 / DISTANCE_UNIT)
    own[GAP] = gap * (1 / DISTANCE_UNIT)
    own[CLOSENESS] = max(0, 130 - gap) * 0.02
    own[OWN_RANGE] = others[OTHER_RANGE] = min(2.0, max(-2.0, (longest_gap - gap) * (1 / RANGE_UNIT)))
    room = LAST_X // 2 + (fighter.x - LAST_X // 2) * fighter.facing
    own[ROOM_BEHIND] = min(room, DISTANCE_UNIT) * (1 / DISTANCE_UNIT)
    own[TIME_LEFT] = time_left
