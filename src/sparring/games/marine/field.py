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
    """The `MINE` records, as [copy, mine]."""
    initial_mines: Array
    """The mines as they start."""
    cells: Array
    is_near_mine: Array
    latency: int
    is_instant: bool
    """Whether waking a mine is death at once. The real game has no such rule; it is a control."""

    def deploy(self, copy: int, state: int) -> None:
        marine, width = self.marines[copy], self.cells.shape[1]
        marine.x, marine.y, marine.hit_points = centre(state % width), centre(state // width), FULL_HIT_POINTS
        marine.delay, marine.is_moving = 0, False
        if marine.has_stirred:
            for index in range(len(self.initial_mines)):
                self.mines[copy, index] = self.initial_mines[index]
        marine.has_stirred = False

    def order_move(self, copy: int, x: float, y: float) -> None:
        marine = self.marines[copy]
        marine.next_x, marine.next_y, marine.delay = x, y, self.latency + 1

    def is_busy(self, copy: int) -> bool:
        marine = self.marines[copy]
        return marine.hit_points > 0 and (marine.is_moving or marine.delay > 0)

    def tile_of(self, copy: int) -> int:
        return int(self.marines[copy].y) // TILE * self.cells.shape[1] + int(self.marines[copy].x) // TILE

    def play_frame(self, copy: int) -> None:
        marine = self.marines[copy]
        if marine.delay:
            marine.delay -= 1
            if not marine.delay:
                marine.to_x, marine.to_y, marine.is_moving = marine.next_x, marine.next_y, True
        if marine.is_moving:
            is_blocked = self.move_toward(marine, MARINE_BOX, marine.to_x, marine.to_y, MARINE_SPEED) == 0
            marine.is_moving = not is_blocked and (marine.x != marine.to_x or marine.y != marine.to_y)
        if marine.has_stirred or self.is_near_mine[int(marine.y) // TILE, int(marine.x) // TILE]:
            for index in range(len(self.initial_mines)):
                self.move_mine(self.mines[copy, index], marine)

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
        elif gap > CHASING_RANGE or self.move_toward(mine, MINE_BOX, marine.x, marine.y, MINE_SPEED) == 0:
            mine.phase, mine.timer = BURYING, REBURYING_FRAMES

    def move_toward(
        self, unit: Record, box: tuple[int, int, int, int], x: float, y: float, speed: int
    ) -> float:
        """Moves a unit straight toward (x, y), or else along a wall, and returns the distance moved."""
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
    """Returns the distance from a square around the mine to the marine's bounding box."""
    left, up, right, down = MARINE_BOX
    across = max(0.0, marine.x - left - mine.x - half_side, mine.x - half_side - marine.x - right)
    along = max(0.0, marine.y - up - mine.y - half_side, mine.y - half_side - marine.y - down)
    return math.sqrt(across * across + along * along)


def make_field(maze: Maze, copies: int, latency: int, is_instant: bool = False) -> Field:
    rows, columns = np.nonzero(maze.cells == TRAP)
    initial_mines = np.zeros(len(rows), MINE)
    initial_mines["x"], initial_mines["y"] = TILE * (columns + 0.5), TILE * (rows + 0.5)
    near = np.ascontiguousarray(maze.near_traps())
    marines, mines = np.zeros(copies, MARINE), np.tile(initial_mines, (copies, 1))
    return Field(marines, mines, initial_mines, maze.cells, near, latency, is_instant)
