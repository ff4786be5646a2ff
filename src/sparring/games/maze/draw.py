"""Draws a maze, with an agent's values, policy and path."""

import math
from collections.abc import Sequence
from typing import Self

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from sparring.core.arrays import Array
from sparring.games.maze.layout import EMPTY, GOAL, MOVES, START, TRAP, WALL, Maze

COLOURS = {
    EMPTY: (247, 246, 241),
    WALL: (47, 54, 69),
    START: (0, 114, 178),
    GOAL: (0, 140, 100),
    TRAP: (200, 60, 30),
}
LEARNED, SHORTEST = (230, 110, 0), (0, 114, 178)
_DANGER = (247, 200, 186)
_SHADES = np.array([(222, 235, 247), (158, 213, 205), (250, 226, 120)])
_MIN_DETAILED_CELL = 7


def bounds(maze: Maze) -> tuple[slice, slice]:
    """Returns the rows and columns to draw: every reachable cell, and a border."""
    y, x = np.divmod(maze.reachable, maze.width)
    rows = slice(max(0, int(y.min()) - 1), min(maze.height, int(y.max()) + 2))
    return rows, slice(max(0, int(x.min()) - 1), min(maze.width, int(x.max()) + 2))


class Canvas:
    """Draws a maze at most `size` pixels wide and high, or at one pixel a cell if that is larger.

    Cells with a `shading` from 0 to 1 are tinted from pale blue to yellow. Those with NaN are not.
    """

    def __init__(self, maze: Maze, size: int, shading: Array | None = None) -> None:
        self._maze = maze
        self._rows, self._columns = bounds(maze)
        self._cells = maze.cells[self._rows, self._columns]
        cell = self.cell_size = max(1, min(40, size // max(self._cells.shape)))
        self.detailed = cell >= _MIN_DETAILED_CELL
        self._oversampling = 2 if self.detailed else 1
        self._cell = cell * self._oversampling
        pixels = np.array([COLOURS[code] for code in sorted(COLOURS)], np.uint8)[self._cells]
        if shading is not None:
            shade = shading.reshape(maze.cells.shape)[self._rows, self._columns]
            tinted = ~np.isnan(shade) & (self._cells == EMPTY)
            for channel in range(3):
                pixels[tinted, channel] = np.interp(shade[tinted], (0, 0.5, 1), _SHADES[:, channel])
        self._danger = maze.danger[self._rows, self._columns]
        pixels[self._danger] = _DANGER
        height, width = self._cells.shape
        scaled_size = width * self._cell, height * self._cell
        self._image = Image.fromarray(pixels).resize(scaled_size, Image.Resampling.NEAREST)
        self._pen = ImageDraw.Draw(self._image)
        # Dangerous cells are also hatched, for colour-blind readers.
        for y, x in (np.argwhere(self._danger & self.detailed) * self._cell).tolist():
            self._pen.line((x, y + self._cell, x + self._cell, y), (226, 150, 130), self._oversampling)

    def path(self, states: Sequence[int], colour: tuple[int, int, int]) -> Self:
        points = [self._centre(state) for state in states]
        width = max(1, round(0.28 * self._cell))
        self._pen.line(points, colour, width, joint="curve" if self.detailed else None)
        return self

    def arrows(self, actions: Array) -> Self:
        """Draws an arrow for each state whose action is not negative. It needs a `detailed` canvas."""
        for state in np.flatnonzero((actions >= 0) & (self._maze.cells.ravel() == EMPTY)).tolist():
            (x, y), move = self._centre(state), MOVES[actions[state]]
            dx, dy = (part * self._cell / math.hypot(*move) for part in move)
            outline = ((0.38, 0), (-0.3, 0.22), (-0.14, 0), (-0.3, -0.22))
            points = [(x + dx * along - dy * aside, y + dy * along + dx * aside) for along, aside in outline]
            self._pen.polygon(points, COLOURS[WALL])
        return self

    def marks(self) -> Self:
        """Draws letters on the start, goals and traps, so that colour is not their only sign."""
        if self.detailed:
            font = ImageFont.load_default(self._cell * 0.8)
            for code, letter in {START: "S", GOAL: "G", TRAP: "X"}.items():
                for y, x in (np.argwhere(self._cells == code) * self._cell).tolist():
                    self._pen.rectangle((x, y, x + self._cell - 1, y + self._cell - 1), COLOURS[code])
                    centre = x + self._cell / 2, y + self._cell / 2
                    self._pen.text(centre, letter, "white", font, anchor="mm")
        return self

    def walker(self, state: int) -> Self:
        (x, y), radius = self._centre(state), max(2, self._cell * 0.45)
        box = x - radius, y - radius, x + radius, y + radius
        self._pen.ellipse(box, LEARNED, "white", self._cell // 10)
        return self

    def place(self, x: float, y: float) -> tuple[float, float]:
        """Converts a point from cell coordinates to pixels of the finished image."""
        return (x - self._columns.start) * self.cell_size, (y - self._rows.start) * self.cell_size

    def image(self) -> Image.Image:
        return self._image.reduce(self._oversampling)

    def _centre(self, state: int) -> tuple[float, float]:
        y, x = divmod(state, self._maze.width)
        half = self._cell // 2
        return (x - self._columns.start) * self._cell + half, (y - self._rows.start) * self._cell + half
