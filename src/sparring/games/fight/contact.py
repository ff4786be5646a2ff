"""How bodies push each other and how far blows reach: the geometry of the two rule sets."""

from sparring.core.jit.compiled import Record, inline
from sparring.games.fight.fighter import BODY_WIDTH, LAST_X, is_above
from sparring.games.fight.moves import MOVE_TABLE


@inline
def reaches(attacker: Record, defender: Record, reach: float, fair: bool) -> bool:
    """Returns whether the centres of the two sprites are within `reach` times the defender's width.

    mk.js anchors sprites at their left edge, so a limb adds reach toward the right and costs it toward
    the left. The fair rules give every blow the geometry of one struck toward the right.
    """
    gap = (defender.x - attacker.x) * (attacker.facing if fair else 1)
    return abs(gap + (defender.width - attacker.width) / 2) <= defender.width * reach


@inline
def move_alone(fighter: Record, other: Record, dx: int) -> None:
    """Moves one fighter under the mk.js rules, and pushes the other if it is in the way."""
    x, push, snaps = _resolve_collision(fighter, other, fighter.x + dx)
    if push:
        pushed_x, _, pushed_snaps = _resolve_collision(other, fighter, other.x + push)
        other.x = _snap(fighter, pushed_x) if pushed_snaps else pushed_x
    if snaps:
        x = _snap(other, x)
    fighter.facing = 1 if fighter.x < other.x else -1  # judged from where it stood, so it turns one move late
    other.facing = -fighter.facing
    fighter.x = x


@inline
def _resolve_collision(fighter: Record, other: Record, x: int) -> tuple[int, int, bool]:
    """Returns where a fighter heading for `x` stops, how far it pushes the other, and whether it snaps."""
    x = min(max(x, 0), LAST_X)
    if (other.x - x) * fighter.facing >= BODY_WIDTH or is_above(fighter, other):
        return x, 0, False
    if MOVE_TABLE[fighter.move].leaps:
        return fighter.x, 0, False
    if fighter.facing > 0:
        dx = min(LAST_X - BODY_WIDTH - other.x, x - fighter.x)
        return fighter.x + dx, max(dx, 0), False
    dx = min(max(-other.x, x - fighter.x), 0)
    return fighter.x + dx, dx, True


@inline
def _snap(left: Record, x: int) -> int:
    """Returns the x of a fighter that runs into `left` from the right, and so ends up touching it."""
    return left.x + BODY_WIDTH if left.x + left.width > x else x


@inline
def move_together(one: Record, two: Record) -> None:
    """Moves both fighters at once (fair rules). Where they meet, the one that did not advance yields."""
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
