"""Rounds as numbers that a page can draw without knowing any rule."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled
from sparring.games.fight.game import Fight
from sparring.games.fight.moves import MOST_TICKS
from sparring.games.fight.render import stance
from sparring.games.fight.settings import FightSettings

FRAME_MS, LONGEST_MS = 50, 60_000
COLUMNS = ("pose", "x", "y", "facing", "life")


def track_rounds(
    settings: FightSettings, seed: int, films: Sequence[Array], frame_ms: int = FRAME_MS
) -> tuple[list[Array], int]:
    """Plays each film's actions[tick, seat] again, where a negative one is no decision.

    Returns [seat, column, frame] for each, and a frame's milliseconds.
    """
    step_ms = (
        math.gcd(settings.decision_ms, frame_ms) if settings.decision_ms > frame_ms else settings.decision_ms
    )
    per_tick, per_frame = settings.decision_ms // step_ms, frame_ms // step_ms
    plain: dict[str, Any] = {"decision_ms": step_ms, "observation": "state", "reward": "vanilla"}
    game = Fight(settings.model_copy(update=plain), len(films))
    game.reset(np.full(len(films), seed, np.uint64))
    ticks = min(max(map(len, films)), -(-LONGEST_MS // settings.decision_ms))
    actions = np.full((ticks, len(films), 2), -1, np.int16)
    for copy, film in enumerate(films):
        actions[: len(film), copy] = film[:ticks]
    frames = np.zeros((ticks * per_tick // per_frame + 1, len(films), 2, len(COLUMNS)), np.int16)
    lengths, playing = np.zeros(len(films), np.int64), np.ones(len(films), np.bool_)
    for step in range(ticks * per_tick):
        game.deciding[:] = (actions[step // per_tick] >= 0) & (step % per_tick == 0)
        game.step(actions[step // per_tick].clip(0).astype(np.int64))
        ended = game.terminated | game.truncated
        _note(game.fighters, game.final_fighters, ended, playing, frames[step // per_frame])
        lengths[playing] = step // per_frame + 1
        playing &= ~ended
    return [
        frames[:length, copy].transpose(1, 2, 0) for copy, length in enumerate(lengths)
    ], step_ms * per_frame


def first_copy_frame(game: Fight, has_ended: bool) -> list[list[int]]:
    """[seat, column] for the first copy: now, or as its round ended."""
    frame, once = np.zeros((1, 2, len(COLUMNS)), np.int16), np.ones(1, np.bool_)
    _note(game.fighters, game.final_fighters, once * has_ended, once, frame)
    return frame[0].tolist()


@compiled
def _note(fighters: Array, final_fighters: Array, ended: Array, playing: Array, frame: Array) -> None:
    for copy in range(len(frame)):
        both = final_fighters[copy] if ended[copy] else fighters[copy]
        for seat in range(2 * playing[copy]):
            me, row = both[seat], frame[copy, seat]
            move, tick, x, y = stance(me, both[1 - seat])
            row[0], row[1], row[2], row[3], row[4] = (
                move * MOST_TICKS + tick,
                x,
                y,
                me.facing,
                math.ceil(me.life),
            )
