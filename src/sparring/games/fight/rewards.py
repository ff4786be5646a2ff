"""The four reward styles, from the facts that a user's own reward function gets too."""

import numpy as np

from sparring.core.jit.compiled import Record, inline

STYLES = ("vanilla", "aggro", "kite", "tank")
_AGGRO, _KITE, _TANK = range(1, 4)
THESIS_DECISION_MS = 420

FACTS = np.dtype(
    [
        *((name, "f8") for name in ("life", "opponent_life", "damage_taken", "damage_dealt")),
        *((name, "i4") for name in ("gap", "action", "decisions", "movements", "blocks")),
        *((name, "?") for name in ("won", "lost", "drawn")),
    ],
    align=True,
)
"""The facts of one seat's step. `movements` and `blocks` count the round's actions by their main key."""


@inline
def styled_reward(style: int, facts: Record, decision_ms: int, max_decisions: int) -> float:
    lead = (facts.life - facts.opponent_life) * (1 / 200)
    if not (facts.won | facts.lost | facts.drawn):
        return lead * decision_ms * (1 / 100 / THESIS_DECISION_MS)
    if facts.lost:
        return -1.0
    if style == _AGGRO and facts.won:
        return max_decisions / facts.decisions
    share = 1.0
    if style == _KITE:
        share = facts.movements / facts.decisions
    elif style == _TANK:
        share = facts.blocks / facts.decisions
    return share if facts.won else share * lead
