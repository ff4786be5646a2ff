"""Detects the order of the diagonal actions in a Q-table file of the thesis, which does not state it."""

from typing import Literal

import numpy as np

from sparring.core.arrays import Array
from sparring.games.maze.layout import GOAL, Maze

ActionOrder = Literal["auto", "maze", "starcraft"]

_FROM_STARCRAFT = [0, 1, 2, 3, 6, 4, 7, 5]
"""For each of our actions, its column where the diagonals are up-right, down-right, up-left, down-left."""


def in_our_order(values: Array, maze: Maze, order: ActionOrder) -> Array:
    if values.shape != (maze.cells.size, len(_FROM_STARCRAFT)) or order == "maze":
        return values
    other = values.take(_FROM_STARCRAFT, axis=1)
    return (
        other
        if order == "starcraft" or _count_improving(other, maze) > _count_improving(values, maze)
        else values
    )


def _count_improving(values: Array, maze: Maze) -> int:
    """Counts the states whose greedy action leads to a goal or to a state of higher value."""
    best, states = values.max(axis=1), np.arange(len(values))
    there = states + maze.strides[maze.exits, values.argmax(axis=1)]
    is_clear = (values == best[:, None]).sum(axis=1) == 1
    return int((is_clear & ((best[there] > best) | (maze.cells.flat[there] == GOAL))).sum())
