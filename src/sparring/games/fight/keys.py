"""The 82 actions, and which move a set of held keys asks for."""

import functools
import itertools
from collections.abc import Sequence

import numpy as np

from sparring.games.fight.moves import MOVES, NAMES, NOTHING

KEYS = ("right", "left", "up", "down", "block", "high-punch", "low-punch", "low-kick", "high-kick")
RIGHT, LEFT, UP, DOWN, GUARD, HIGH_PUNCH, LOW_PUNCH, LOW_KICK, HIGH_KICK = range(len(KEYS))

ACTIONS: tuple[tuple[int, ...], ...] = (
    (),
    *((key,) for key in range(9)),
    *itertools.permutations(range(9), 2),
)
"""The keys of each action, in the order in which they go down. The first is its main key."""

ACTION_KEYS = np.array([[*(1 << key for key in keys), 0, 0][:2] for keys in ACTIONS], np.uint16)
"""The same keys as bit masks, [action, 2], padded with zeros."""


NO_KEYS_CHANGE = len(ACTIONS)
"""Stands in for the action of a seat that is not deciding."""

KINDS = {
    kind: [action for action, keys in enumerate(ACTIONS) if keys and keys[0] in main_keys]
    for kind, main_keys in (
        ("Moving", range(GUARD)),
        ("Blocking", [GUARD]),
        ("Attacking", range(HIGH_PUNCH, len(KEYS))),
    )
}


def action_of(*keys: int) -> int:
    return ACTIONS.index(keys)


def _wanted(move: str, faces_right: bool, held: set[int]) -> str | None:
    if move == "squat" and DOWN not in held:
        return "stand-up"
    if move == "block" and GUARD not in held:
        return "stand"
    if GUARD in held:
        return "block"
    for key, side, is_away in ((LEFT, "left", faces_right), (RIGHT, "right", not faces_right)):
        if key in held:
            if UP in held:
                return f"leap-{side}"
            return "spin-kick" if is_away and HIGH_KICK in held else f"walk-{side}"
    if DOWN in held:
        choices = {
            HIGH_PUNCH: "uppercut",
            LOW_KICK: "squat-low-kick",
            HIGH_KICK: "squat-high-kick",
            LOW_PUNCH: "squat-punch",
        }
        return next((name for key, name in choices.items() if key in held), "squat")
    for key in (HIGH_KICK, UP, LOW_KICK, LOW_PUNCH, HIGH_PUNCH):
        if key in held:
            if key != UP and move.startswith("leap"):
                return move.replace("leap", "jump-" + KEYS[key].split("-")[1])
            return "jump" if key == UP else KEYS[key]
    return None


@functools.cache
def wanted_moves(mirrored: bool) -> np.ndarray:
    """Returns the move that the keys ask for, as [current move, faces right, held keys as bits].

    In mk.js left wins over right when both are held. `mirrored` lets the key that points away win instead.
    """
    table = np.full((len(NAMES), 2, 2 ** len(KEYS)), NOTHING, np.int8)
    for (index, move), faces_right, keys in itertools.product(enumerate(NAMES), (0, 1), ACTIONS):
        held = set(keys)
        if mirrored and held == {LEFT, RIGHT}:
            held = {LEFT if faces_right else RIGHT}
        wanted = _wanted(move, bool(faces_right), held)
        table[index, faces_right, sum(1 << key for key in keys)] = NAMES.index(wanted) if wanted else NOTHING
    return table


def action_of_held(held: Sequence[int], move: int, faces_right: bool) -> int:
    """Returns the action that a person means by these keys, given in the order in which they went down.

    Under the rules a held direction swallows an attack. A person expects the attack, so the direction is left
    out unless it is part of the move.
    """
    attacks = [key for key in held if key >= HIGH_PUNCH]
    if GUARD in held:
        return action_of(DOWN, GUARD) if DOWN in held else action_of(GUARD)
    if not attacks:
        return action_of(*dict.fromkeys(held[-2:]))
    away, is_grounded = LEFT if faces_right else RIGHT, not MOVES[move].airborne
    if is_grounded and DOWN in held:
        return action_of(DOWN, attacks[-1])
    if is_grounded and away in held and attacks[-1] == HIGH_KICK:
        return action_of(away, HIGH_KICK)
    return action_of(attacks[-1])
