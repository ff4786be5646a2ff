"""The record that holds a fighter's state."""

import numpy as np

from sparring.core.jit.compiled import Record, inline
from sparring.games.fight.moves import MOVE_TABLE

FULL_LIFE = 100.0
BODY_WIDTH = 30
LAST_X = 600 - BODY_WIDTH

FIGHTER = np.dtype(
    [
        ("life", "f8"),
        ("due", "i8"),  # the next tick's time in ms, shifted left by ORDER_BITS, plus an order
        ("echo_due", "i8"),
        ("since", "i4"),  # when its move began
        *((name, "i2") for name in ("x", "y", "feet", "width", "height", "intended_dx")),
        ("facing", "i1"),  # 1 is right, -1 is left
        *(
            (name, "u1")
            for name in ("body", "move", "tick", "last_tick", "echo_move", "intended_strike", "action")
        ),
        ("held", "u2"),  # a bit for each key
        ("locked", "?"),
    ],
    align=True,
)
ORDER_BITS = 24
"""Of two ticks due together, the one that was scheduled first comes first, as with a browser's timers."""
NEVER = 2**62


@inline
def is_above(fighter: Record, other: Record) -> bool:
    """Returns whether a fighter is high enough to pass over the other. A leap halves its height."""
    return fighter.y + (30 if MOVE_TABLE[fighter.move].leaps else 60) <= other.y
