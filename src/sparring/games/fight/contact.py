"""How bodies push each other and how far blows reach: the geometry of the two rule sets."""

from sparring.core.jit.compiled import Record, inline
from sparring.games.fight.fighter import BODY_WIDTH, LAST_X, is_above
from sparring.games.fight.moves import MOVE_TABLE


@inline
def reaches(attacker: Record, defender: Record, reach: float, fair: bool) -> bool:
    """Whether the middles of the two pictures are within `reach` times the defender's width.

    mk.js anchors pictures at their left edge, so a limb adds reach toward the right and costs it toward
    the left. The fair rules give every blow the geometry of one struck toward the right.
    """
    gap = (defender.x - attacker.x) * (attacker.facing if fair else 1)
    return abs(gap + (defender.width - attacker.width) / 2) <= defender.width * reach


@inline
def move_alone(me: Record, other: Record, dx: int) -> None:
    """mk.js: one fighter moves, and pushes the other if it is in the way."""
    x, push, snaps = _make_way(me, other, me.x + dx)
    if push:
        pushed_x, _, pushed_snaps = _make_way(other, me, other.x + push)
        other.x = _snap(me, pushed_x) if pushed_snaps else pushed_x
    if snaps:
        x = _snap(other, x)
    me.facing = 1 if me.x < other.x else -1  # judged from where it stood, so it turns one move late
    other.facing = -me.facing
    me.x = x


@inline
def _make_way(me: Record, other: Record, x: int) -> tuple[int, int, bool]:
    """Where a fighter that heads for `x` gets to, how far it pushes the other, and whether it may snap."""
    x = min(max(x, 0), LAST_X)
    if (other.x - x) * me.facing >= BODY_WIDTH or is_above(me, other):
        return x, 0, False
    if MOVE_TABLE[me.move].leaps:
        return me.x, 0, False
    if me.facing > 0:
        dx = min(LAST_X - BODY_WIDTH - other.x, x - me.x)
        return me.x + dx, max(dx, 0), False
    dx = min(max(-other.x, x - me.x), 0)
    return me.x + dx, dx, True


@inline
def _snap(left: Record, x: int) -> int:
    """A fighter that runs into the other from the right ends up touching it."""
    return left.x + BODY_WIDTH if left.x + left.width > x else x


@inline
def move_together(one: Record, two: Record) -> None:
    """The fair rules: both move at once. Where they meet, the one that did not advance gives way."""
    if one.facing > 0:
        left, right = one, two
    else:
        left, right = two, one
    left_x = min(max(left.x + left.intended_dx, 0), LAST_X)
    right_x = min(max(right.x + right.intended_dx, 0), LAST_X)
    overlap = BODY_WIDTH - (right_x - left_x)
    passing = (MOVE_TABLE[one.move].airborne and is_above(one, two)) or (
        MOVE_TABLE[two.move].airborne and is_above(two, one)
    )
    if overlap > 0 and not passing:
        left_pushes, right_pushes = left.intended_dx > 0, right.intended_dx < 0
        if left_pushes == right_pushes:
            left_x, right_x = left_x - (overlap + 1) // 2, right_x + (overlap + 1) // 2
        elif left_pushes:
            right_x += overlap
        else:
            left_x -= overlap
        left_x = min(max(left_x, 0), LAST_X - BODY_WIDTH)
        right_x = min(max(right_x, BODY_WIDTH), LAST_X)
    if left_x > right_x:
        left.facing, right.facing = -1, 1
    left.x, right.x = left_x, right_x
    one.intended_dx = two.intended_dx = 0
