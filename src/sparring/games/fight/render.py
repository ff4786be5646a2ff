"""Draws rounds at any size. The blue fighter has its life bar on the left."""

import functools
import math
from typing import Any, NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, compiled, inline, kernel
from sparring.games.fight import backdrops, moves, observation
from sparring.games.fight.fighter import BODY_WIDTH, FULL_LIFE
from sparring.games.fight.moves import GROUND, KNOCKED_DOWN, MAX_TICKS, MOVE_TABLE, SQUAT_STUNNED, STUNNED
from sparring.games.fight.poses import JOINTS, pose_table

# The part of the world that is shown, in its own pixels. A margin keeps a fighter at a wall in view.
_LEFT, _WIDTH, _HEIGHT, _FLOOR = -30, 660, 360, 322

_SHADED, _CLOTH, _GLOVE, _SKIN = range(4)
_COLOURS = np.array(
    [
        [(30, 104, 190), (64, 164, 255), (226, 242, 255), (150, 208, 255)],
        [(186, 54, 36), (255, 98, 62), (255, 214, 90), (255, 170, 136)],
    ],
    np.float32,
)
_SHADOW, _FRAME, _LOST_LIFE, _FLASH, _CLOCK = np.array(
    [(44, 38, 56), (12, 12, 22), (70, 62, 80), (255, 255, 236), (220, 220, 230)], np.float32
)
_BONES = np.array(
    [
        (JOINTS.index(start), JOINTS.index(end), radius, colour)
        for start, end, radius, colour in (  # from the back to the front
            ("neck", "back_elbow", 5, _SHADED),
            ("back_elbow", "back_hand", 5, _SHADED),
            ("hip", "back_knee", 8, _SHADED),
            ("back_knee", "back_foot", 6, _SHADED),
            ("back_foot", "back_foot", 7, _GLOVE),
            ("hip", "neck", 11, _CLOTH),
            ("head", "head", 12, _SKIN),
            ("back_hand", "back_hand", 7, _GLOVE),
            ("hip", "front_knee", 8, _CLOTH),
            ("front_knee", "front_foot", 6, _CLOTH),
            ("front_foot", "front_foot", 7, _GLOVE),
            ("neck", "front_elbow", 5, _SKIN),
            ("front_elbow", "front_hand", 5, _SKIN),
            ("front_hand", "front_hand", 7, _GLOVE),
        )
    ]
)
_HEAD = JOINTS.index("head")


@inline
def stance(fighter: Record, other: Record) -> tuple[Any, Any, float, int]:
    """Returns the move and tick whose pose a fighter is drawn in, and the x and y of its feet."""
    move, tick = np.int64(fighter.move), np.int64(fighter.tick)
    if fighter.life == 0:
        move, tick = np.int64(KNOCKED_DOWN), np.int64(3)
    elif move != moves.STAND and not MOVE_TABLE[move].locks:
        tick = (fighter.x - 285) * fighter.facing // 10 * 4 % MAX_TICKS
    # Figures are wider than the bodies that the rules push about, so up close they stand back.
    offset = fighter.x - other.x
    x = fighter.x + BODY_WIDTH / 2 + offset * max(0.0, 1 - abs(offset) / 90) / 2
    return move, tick, x, _FLOOR - (max(0, GROUND - fighter.y) if MOVE_TABLE[move].airborne else 0)


def art() -> dict[str, Any]:
    """Returns the data that a page needs to draw the same figures."""
    return {
        "poses": _poses().reshape(-1, len(JOINTS), 2).round().astype(int).tolist(),
        "bones": _BONES.tolist(),
        "colours": _COLOURS.astype(int).tolist(),
        "sky": backdrops.PLAIN_SKY,
        "ground": backdrops.PLAIN_FLOOR,
        "left": _LEFT,
        "floor": _FLOOR,
    }


@kernel
class Painter(NamedTuple):
    picture: Array
    poses: Array
    x_scale: float
    y_scale: float

    def stroke(self, x0: float, y0: float, x1: float, y1: float, radius: float, colour: Array) -> None:
        """Draws an antialiased line with round ends, in world coordinates."""
        x0, x1 = (x0 - _LEFT) * self.x_scale, (x1 - _LEFT) * self.x_scale
        y0, y1 = y0 * self.y_scale, y1 * self.y_scale
        edge = radius * (self.x_scale + self.y_scale) / 2 + 0.5
        dx, dy = x1 - x0, y1 - y0
        inverse_length = 1 / max(dx * dx + dy * dy, 1e-6)
        top, bottom = int(min(y0, y1) - edge + 0.5), int(max(y0, y1) + edge + 0.5)
        left, right = int(min(x0, x1) - edge + 0.5), int(max(x0, x1) + edge + 0.5)
        for row in range(max(0, top), min(self.picture.shape[0], bottom)):
            for column in range(max(0, left), min(self.picture.shape[1], right)):
                x, y = column + 0.5 - x0, row + 0.5 - y0
                along = min(1.0, max(0.0, (x * dx + y * dy) * inverse_length))
                cover = min(1.0, edge - math.sqrt((x - along * dx) ** 2 + (y - along * dy) ** 2))
                if cover > 0:
                    pixel = self.picture[row, column]
                    for channel in range(3):
                        pixel[channel] = pixel[channel] + cover * (colour[channel] - pixel[channel])

    def figure(self, fighter: Record, other: Record, colours: Array) -> None:
        move, tick, x, y = stance(fighter, other)
        pose = self.poses[move, tick]
        self.stroke(x - 22, _FLOOR + 3, x + 22, _FLOOR + 3, 4, _SHADOW)
        for bone in range(len(_BONES)):
            start, end = pose[_BONES[bone, 0]], pose[_BONES[bone, 1]]
            x0, x1 = x + fighter.facing * start[0], x + fighter.facing * end[0]
            self.stroke(x0, y - start[1], x1, y - end[1], _BONES[bone, 2], colours[_BONES[bone, 3]])
        head_x, head_y = x + fighter.facing * pose[_HEAD, 0], y - pose[_HEAD, 1]
        visor_y = head_y - 2
        self.stroke(head_x + fighter.facing * 2, visor_y, head_x + fighter.facing * 10, visor_y, 2.5, _FRAME)
        if move == moves.BLOCK:
            self.stroke(
                x + fighter.facing * 27, y - 128, x + fighter.facing * 27, y - 72, 2.5, colours[_GLOVE]
            )
        if fighter.life == 0 or (
            tick == 0 and (move == STUNNED or move == SQUAT_STUNNED or move == KNOCKED_DOWN)
        ):
            for dx, dy in ((15, 3), (-3, 15), (9, -9), (-9, -9)):
                spark_x, spark_y = head_x + fighter.facing * 24, head_y + 14
                self.stroke(spark_x - dx, spark_y - dy, spark_x + dx, spark_y + dy, 1.8, _FLASH)

    def gauge(self, outer: float, inner: float, y: float, radius: float, share: float, colour: Array) -> None:
        self.stroke(outer, y, inner, y, radius, _LOST_LIFE)
        if share > 0:
            self.stroke(outer, y, outer + (inner - outer) * share, y, radius, colour)


@compiled
def _draw_all(
    backdrop: Array,
    poses: Array,
    fighters: Array,
    states: Array,
    places: Array,
    pictures: Array,
    as_bytes: Array,
) -> None:
    for index, place in enumerate(places):
        copy, seat, picture, flat = place // 2, place % 2, pictures[index], as_bytes[index]
        fighter, other = fighters[copy, seat], fighters[copy, 1 - seat]
        for byte in range(len(backdrop)):
            flat[byte] = backdrop[byte]
        painter = Painter(picture, poses, picture.shape[1] / _WIDTH, picture.shape[0] / _HEIGHT)
        painter.figure(other, fighter, _COLOURS[1])
        painter.figure(fighter, other, _COLOURS[0])
        painter.gauge(0, 270, 24, 7, fighter.life / FULL_LIFE, _COLOURS[0, _CLOTH])
        painter.gauge(600, 330, 24, 7, other.life / FULL_LIFE, _COLOURS[1, _CLOTH])
        painter.gauge(240, 360, 46, 2.5, states[copy, seat, observation.TIME_LEFT], _CLOCK)


def paint_life_bars(picture: Array, lives: Array) -> list[list[float]]:
    """Paints mk.js's life bars over ours, and returns each one's x, y, width and height."""
    picture[:60] = picture[0, 0]
    bars: list[list[float]] = []
    for seat, (x, life) in enumerate(zip((20, 380), lives.tolist(), strict=True)):
        bar = picture[30:45, x : x + 200][:, :: -1 if seat else 1]
        bar[:] = (255, 0, 0)
        bar[:, : math.ceil(2 * life - 1e-6) or int(life > 0)] = (60, 212, 0)
        bars.append([x, 30, 200, 15])
    return bars


BACKDROPS = {"": backdrops.plain, "thesis": backdrops.flat, "film": backdrops.rooftop}
"""Each look's backdrop. In the default look each seat sees itself in blue; in the others seat 0 is blue."""


class Renderer:
    def __init__(self, width: int, height: int, look: str) -> None:
        self._backdrop = BACKDROPS[look](width, height, _FLOOR / _HEIGHT * height).ravel()
        self._is_first_blue = bool(look)

    def draw(self, fighters: Array, states: Array, places: Array, pictures: Array) -> None:
        """Draws into `pictures` one image for each of `places`, where a place is 2 * copy + seat."""
        places = places & ~1 if self._is_first_blue else places
        as_bytes = pictures.reshape(len(places), -1)
        _draw_all(self._backdrop, _poses(), fighters, states, places, pictures, as_bytes)


_poses = functools.cache(pose_table)
