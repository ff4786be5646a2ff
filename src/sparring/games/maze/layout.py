"""A maze's cells, the moves between them, and its shortest path."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sparring.core.arrays import Array
from sparring.core.compiled import compiled

EMPTY, WALL, START, GOAL, TRAP = range(5)
SYMBOLS = ".#SGX"
MAX_SIDE = 2048

MOVES = ((0, -1), (1, 0), (0, 1), (-1, 0), (-1, -1), (1, -1), (-1, 1), (1, 1))
"""(dx, dy) of each action: up, right, down, left, up-left, up-right, down-left, down-right."""


@dataclass(frozen=True, eq=False)
class Maze:
    """`cells[y, x]` holds a code from EMPTY to TRAP. The state of that cell is `y * width + x`."""

    cells: Array

    @property
    def height(self) -> int:
        return self.cells.shape[0]

    @property
    def width(self) -> int:
        return self.cells.shape[1]

    @cached_property
    def start(self) -> int:
        return int(np.argmax(self.cells == START))

    @cached_property
    def strides(self) -> Array:
        """`strides[exits, action]` is what the action adds to the state: 0 where that exit is shut."""
        is_open = np.arange(256)[:, None] >> np.arange(len(MOVES)) & 1
        return (is_open * [dy * self.width + dx for dx, dy in MOVES]).astype(np.int16)

    @cached_property
    def exits(self) -> Array:
        """For each state, one bit for each action that meets neither a wall nor the edge."""
        free = np.pad(self.cells != WALL, 1).astype(np.uint8)
        bits = np.zeros_like(self.cells)
        for action, (dx, dy) in enumerate(MOVES):
            bits |= free[1 + dy : 1 + dy + self.height, 1 + dx : 1 + dx + self.width] << action
        return bits.ravel()

    @cached_property
    def _search(self) -> tuple[Array, Array]:
        came_from = np.full(self.cells.size, -1, np.int32)
        order = np.empty_like(came_from)
        count = _breadth_first(self.cells.ravel(), self.exits, self.strides, self.start, came_from, order)
        return came_from, order[:count]

    @property
    def reachable(self) -> Array:
        """The states that an agent can enter, nearest first."""
        return self._search[1]

    @cached_property
    def shortest_path(self) -> list[int] | None:
        """The states from the start to the nearest goal, or None if no safe path exists."""
        came_from, order = self._search
        goals = order[self.cells.flat[order] == GOAL]
        if not len(goals):
            return None
        path = [int(goals[0])]
        while path[-1] != self.start:
            path.append(int(came_from[path[-1]]))
        return path[::-1]

    @property
    def optimal_steps(self) -> int | None:
        return len(self.shortest_path) - 1 if self.shortest_path else None

    def follow(self, actions: Array) -> list[int]:
        """The states on the way from the start, until an ending, a repeat or a negative action."""
        path = {self.start: None}
        state = self.start
        while actions[state] >= 0 and self.cells.flat[state] < GOAL:
            state += int(self.strides[self.exits[state], actions[state]])
            if state in path:
                break
            path[state] = None
        return list(path)

    @cached_property
    def goal_distance(self) -> Array:
        """For each state, the straight-line distance to the nearest goal."""
        from scipy.ndimage import distance_transform_edt

        return distance_transform_edt(self.cells != GOAL).ravel()


@compiled
def _breadth_first(
    cells: Array, exits: Array, strides: Array, start: int, came_from: Array, order: Array
) -> int:
    order[0] = came_from[start] = start
    done, count = 0, 1
    while done < count:
        here = order[done]
        done += 1
        if cells[here] == GOAL or cells[here] == TRAP:
            continue
        for action in range(len(MOVES)):
            there = here + strides[exits[here], action]
            if came_from[there] < 0:
                came_from[there] = here
                order[count] = there
                count += 1
    return count
