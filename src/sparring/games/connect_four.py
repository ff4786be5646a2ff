"""Connect Four, written as any user's game would be."""

from typing import Any

import numpy as np

from sparring.api.compiled import compiled

ROWS, COLUMNS = 6, 7
DIRECTIONS = ((0, 1), (1, 0), (1, 1), (1, -1))
COLOURS = np.array([(245, 245, 245), (220, 60, 50), (245, 200, 40)], np.uint8)


@compiled
class ConnectFour:
    """An action is a column, from 0. A player sees a plane of its own discs, and one of the other's."""

    actions, players, perfect_information = COLUMNS, 2, True

    def reset(self, seed: int) -> Any:
        self.discs = np.zeros((2, ROWS, COLUMNS), np.int8)
        self.heights = np.zeros(COLUMNS, np.int8)
        self.turn = self.moves = 0
        return self.observe()

    def legal(self) -> Any:
        return self.heights < ROWS

    def step(self, column: int) -> tuple[Any, float, bool]:
        assert self.heights[column] < ROWS, "that column is full"
        row = ROWS - 1 - self.heights[column]
        self.discs[self.turn, row, column] = 1
        self.heights[column] += 1
        has_won = any(
            self.count(row, column, down, right) + self.count(row, column, -down, -right) >= 3
            for down, right in DIRECTIONS
        )
        self.turn, self.moves = 1 - self.turn, self.moves + 1
        return self.observe(), float(has_won), has_won or self.moves == ROWS * COLUMNS

    def count(self, row: int, column: int, down: int, right: int) -> int:
        """Counts the mover's discs in an unbroken line, from beside a cell."""
        count, row, column = 0, row + down, column + right
        while 0 <= row < ROWS and 0 <= column < COLUMNS and self.discs[self.turn, row, column]:
            count, row, column = count + 1, row + down, column + right
        return count

    def observe(self) -> Any:
        return np.stack((self.discs[self.turn], self.discs[1 - self.turn]))

    def symmetries(self, observation: Any, actions: Any) -> Any:
        return [(observation[..., ::-1], actions[::-1])]

    def render(self) -> Any:
        cells = COLOURS[self.discs[0] + 2 * self.discs[1]].repeat(48, 0).repeat(48, 1)
        in_disc = np.hypot(*np.ogrid[-23.5:24, -23.5:24]) < 20
        return np.where(
            np.tile(in_disc, (ROWS, COLUMNS))[..., None], cells, np.array((40, 80, 170), np.uint8)
        )
