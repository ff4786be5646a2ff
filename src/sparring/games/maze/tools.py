"""Checking, making and converting maze files."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from sparring.core.files import new_file, write_text
from sparring.games.maze.files import as_codes, as_drawing, load_maze
from sparring.games.maze.generate import generate
from sparring.games.maze.layout import GOAL, TRAP, Maze


@dataclass(frozen=True)
class MazeFacts:
    width: int
    height: int
    goals: int
    traps: int
    reachable: int
    optimal_steps: int | None
    """None where no safe path exists."""


def maze_check(maze: str | Path) -> MazeFacts:
    """Reads a built-in maze or a file, and measures it."""
    layout = load_maze(str(maze).removeprefix("maze:"))
    goals, traps = (int(np.count_nonzero(layout.cells == code)) for code in (GOAL, TRAP))
    return MazeFacts(layout.width, layout.height, goals, traps, len(layout.reachable), layout.optimal_steps)


def maze_new(
    to: str | Path | None = None,
    *,
    width: int = 31,
    height: int = 21,
    loops: float = 0.0,
    traps: int = 0,
    seed: int = 0,
    codes: bool = False,
    overwrite: bool = False,
) -> str:
    """Generates a maze, writes it if `to` is given, and returns its text."""
    return _deliver(generate(width, height, loops, traps, seed), to, codes, overwrite)


def maze_convert(
    maze: str | Path, to: str | Path | None = None, *, codes: bool = False, overwrite: bool = False
) -> str:
    """A maze as a drawing, or with `codes` or a `.csv` ending in the thesis's format."""
    return _deliver(load_maze(str(maze).removeprefix("maze:")), to, codes, overwrite)


def _deliver(maze: Maze, to: str | Path | None, codes: bool, overwrite: bool) -> str:
    text = as_codes(maze) if codes or str(to).lower().endswith(".csv") else as_drawing(maze)
    if to is not None:
        write_text(new_file(to, overwrite), text)
    return text
