"""Rounds as numbers that a page can draw without knowing any rule."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled
from sparring.games.fight.game import Fight
from sparring.games.fight.moves import MAX_TICKS
from sparring.games.fight.render import stance
from sparring.games.fight.settings import FightSettings

FRAME_MS, MAX_MS = 50, 60_000
COLUMNS = ("pose", "x", "y", "facing", "life")


def track_rounds(
    settings: FightSettings, seed: int, recordings: Sequence[Array], frame_ms: int = FRAME_MS
) -> tuple[list[Array], int]:
    """Replays each round's actions [tick, seat], where a negative action means no decision.

    Returns [seat, column, frame] for each, and a frame's milliseconds.
    """
    step_ms = settings.decision_ms
    if step_ms > frame_ms:
        step_ms = math.gcd(step_ms, frame_ms)
    per_tick, per_frame = settings.decision_ms // step_ms, frame_ms // step_ms
    overrides: dict[str, Any] = {"decision_ms": step_ms, "observation": "state", "reward": "vanilla"}
    game = Fight(settings.model_copy(update=overrides), len(recordings))
    game.reset(np.full(len(recordings), seed, np.uint64))
    ticks = min(max(map(len, recordings)), -(-MAX_MS // settings.decision_ms))
    actions = np.full((ticks, len(recordings), 2), -1, np.int16)
    for copy, recording in enumerate(recordings):
        actions[: len(recording), copy] = recording[:ticks]
    frames = np.zeros((ticks * per_tick // per_frame + 1, len(recordings), 2, len(COLUMNS)), np.int16)
    lengths, playing = np.zeros(len(recordings), np.int64), np.ones(len(recordings), np.bool_)
    for step in range(ticks * per_tick):
        game.deciding[:] = (actions[step // per_tick] >= 0) & (step % per_tick == 0)
        game.step(actions[step // per_tick].clip(0).astype(np.int64))
        ended = game.terminated | game.truncated
        _write_frames(game.fighters, game.final_fighters, ended, playing, frames[step // per_frame])
        lengths[playing] = step // per_frame + 1
        playing &= ~ended
    tracks = [frames[:length, copy].transpose(1, 2, 0) for copy, length in enumerate(lengths)]
    return tracks, step_ms * per_frame


def first_copy_frame(game: Fight, has_ended: bool) -> list[list[int]]:
    """Returns the first copy's frame, [seat, column]; with `has_ended`, the round's last."""
    frame, once = np.zeros((1, 2, len(COLUMNS)), np.int16), np.ones(1, np.bool_)
    _write_frames(game.fighters, game.final_fighters, once * has_ended, once, frame)
    return frame[0].tolist()


@compiled
def _write_frames(fighters: Array, final_fighters: Array, ended: Array, playing: Array, frame: Array) -> None:
    for copy in range(len(frame)):
        both = final_fighters[copy] if ended[copy] else fighters[copy]
        for seat in range(2 * playing[copy]):
            fighter, row = both[seat], frame[copy, seat]
            move, tick, x, y = stance(fighter, both[1 - seat])
            row[0], row[1], row[2] = move * MAX_TICKS + tick, x, y
            row[3], row[4] = fighter.facing, math.ceil(fighter.life)
