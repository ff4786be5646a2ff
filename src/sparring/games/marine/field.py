"""The marine and the mines, pixel by pixel and frame by frame."""

import math
from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline, kernel
from sparring.core.rng import below
from sparring.games.maze.layout import MINE_REACH, TRAP, WALL, Maze

TILE, FRAME_MS = 32, 42
MARINE_BOX, MINE_BOX = (8, 9, 8, 10), (7, 7, 7, 7)
"""Pixels from the centre: left, up, right, down."""
MARINE_SPEED, MINE_SPEED, FULL_HIT_POINTS = 4, 16, 40
WAKING_RANGE, BLAST_RANGE, CHASING_RANGE = MINE_REACH * TILE, 30, 576
SOONEST_RISE, LATEST_RISE, REBURYING_FRAMES = 9, 18, 60
SPLASH = ((50, 62.5), (75, 31.25), (100, 15.625))
"""The damage to a marine within each distance."""

BURIED, RISING, CHASING, BURYING, GONE = range(5)
MINE = np.dtype([("x", "f4"), ("y", "f4"), ("timer", "i2"), ("phase", "i2")], align=True)
MARINE = np.dtype(
    [
        # These come first, or Numba takes the record for a subtype of a maze's, and warns.
        *((name, "f8") for name in ("x", "y", "to_x", "to_y", "next_x", "next_y", "hit_points")),
        ("steps", "i8"),
        ("random", "u8"),
        ("state", "u4"),
        ("delay", "i4"),  # frames until the last order, to go to `next`, takes effect
        ("is_moving", "?"),
        ("has_stirred", "?"),  # whether any mine has woken
    ],
    align=True,
)


@inline
def centre(tile: int) -> float:
    return TILE * tile + TILE / 2


@kernel
class Field(NamedTuple):
    marines: Array
    mines: Array
    """[copy, mine]"""
    laid: Array
    """The mines as they start."""
    cells: Array
    is_near_mine: Array
    latency: int
    is_instant: bool
    """Whether waking a mine is death at once. The real game has no such rule; it is a control."""

    def deploy(self, copy: int, state: int) -> None:
        me, width = self.marines[copy], self.cells.shape[1]
        me.x, me.y, me.hit_points = centre(state % width), centre(state // width), FULL_HIT_POINTS
        me.delay, me.is_moving = 0, False
        if me.has_stirred:
            for index in range(len(self.laid)):
                self.mines[copy, index] = self.laid[index]
        me.has_stirred = False

    def order_move(self, copy: int, x: float, y: float) -> None:
        me = self.marines[copy]
        me.next_x, me.next_y, me.delay = x, y, self.latency + 1

    def is_busy(self, copy: int) -> bool:
        me = self.marines[copy]
        return me.hit_points > 0 and (me.is_moving or me.delay > 0)

    def tile_of(self, copy: int) -> int:
        return int(self.marines[copy].y) // TILE * self.cells.shape[1] + int(self.marines[copy].x) // TILE

    def play_frame(self, copy: int) -> None:
        me = self.marines[copy]
        if me.delay:
            me.delay -= 1
            if not me.delay:
                me.to_x, me.to_y, me.is_moving = me.next_x, me.next_y, True
        if me.is_moving:
            is_blocked = self.head_for(me, MARINE_BOX, me.to_x, me.to_y, MARINE_SPEED) == 0
            me.is_moving = not is_blocked and (me.x != me.to_x or me.y != me.to_y)
        if me.has_stirred or self.is_near_mine[int(me.y) // TILE, int(me.x) // TILE]:
            for index in range(len(self.laid)):
                self.move_mine(self.mines[copy, index], me)

    def move_mine(self, mine: Record, marine: Record) -> None:
        if mine.phase == BURIED:
            if max(abs(mine.x - marine.x), abs(mine.y - marine.y)) <= WAKING_RANGE:
                mine.phase, mine.timer = RISING, SOONEST_RISE + below(marine, LATEST_RISE - SOONEST_RISE + 1)
                marine.has_stirred = True
                marine.hit_points *= not self.is_instant
        elif mine.phase == CHASING:
            self.chase(mine, marine)
        elif mine.phase != GONE:
            mine.timer -= 1
            if not mine.timer:
                mine.phase = CHASING if mine.phase == RISING else BURIED

    def chase(self, mine: Record, marine: Record) -> None:
        gap = _gap(mine, MINE_BOX[0], marine)
        if gap <= BLAST_RANGE:
            mine.phase, distance = GONE, _gap(mine, 0, marine)
            for radius, damage in SPLASH:
                if distance <= radius:
                    marine.hit_points = max(0.0, marine.hit_points - damage)
                    break
        elif gap > CHASING_RANGE or self.head_for(mine, MINE_BOX, marine.x, marine.y, MINE_SPEED) == 0:
            mine.phase, mine.timer = BURYING, REBURYING_FRAMES

    def head_for(self, unit: Record, box: tuple[int, int, int, int], x: float, y: float, speed: int) -> float:
        """Goes straight, or else slides along a wall. Returns how far it got."""
        dx, dy = x - unit.x, y - unit.y
        distance = math.sqrt(dx * dx + dy * dy)
        if distance <= speed and self.fits(box, x, y):
            unit.x, unit.y = x, y
            return distance
        for way in range(3):
            if way == 0:
                move_x, move_y = dx * speed / distance, dy * speed / distance
            else:
                move_x = min(max(dx, -speed), speed) * (way == 1)
                move_y = min(max(dy, -speed), speed) * (way == 2)
            if (move_x or move_y) and self.fits(box, unit.x + move_x, unit.y + move_y):
                unit.x += move_x
                unit.y += move_y
                return math.sqrt(move_x * move_x + move_y * move_y)
        return 0.0

    def fits(self, box: tuple[int, int, int, int], x: float, y: float) -> bool:
        left, top = int(x + TILE - box[0]) // TILE - 1, int(y + TILE - box[1]) // TILE - 1
        right, bottom = int(x + box[2]) // TILE, int(y + box[3]) // TILE
        if min(left, top) < 0 or bottom >= self.cells.shape[0] or right >= self.cells.shape[1]:
            return False
        cells = self.cells
        return not (
            (cells[top, left] == WALL)
            | (cells[top, right] == WALL)
            | (cells[bottom, left] == WALL)
            | (cells[bottom, right] == WALL)
        )


@inline
def _gap(mine: Record, half_side: int, marine: Record) -> float:
    """From the edge of a square around the mine to that of the marine's box."""
    left, up, right, down = MARINE_BOX
    across = max(0.0, marine.x - left - mine.x - half_side, mine.x - half_side - marine.x - right)
    along = max(0.0, marine.y - up - mine.y - half_side, mine.y - half_side - marine.y - down)
    return math.sqrt(across * across + along * along)


def make_field(maze: Maze, copies: int, latency: int, is_instant: bool = False) -> Field:
    rows, columns = np.nonzero(maze.cells == TRAP)
    laid = np.zeros(len(rows), MINE)
    laid["x"], laid["y"] = TILE * (columns + 0.5), TILE * (rows + 0.5)
    near = np.ascontiguousarray(maze.near_traps())
    return Field(
        np.zeros(copies, MARINE), np.tile(laid, (copies, 1)), laid, maze.cells, near, latency, is_instant
    )
