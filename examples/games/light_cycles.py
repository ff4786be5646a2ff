"""A game for two who move at once: each leaves a wall behind, and whoever hits a wall first loses.

sparring train light_cycles:LightCycles
"""

import numpy as np

import sparring

SIZE, SIGHT = 11, 2
HEADINGS = np.array([(-1, 0), (0, 1), (1, 0), (0, -1)])
COLOURS = np.uint8([(20, 20, 30), (60, 130, 240), (240, 120, 40)])


def is_free(walls, row, column):
    return 0 <= row < SIZE and 0 <= column < SIZE and walls[row, column] == 0


@sparring.compiled
class LightCycles:
    actions = 3  # left, straight on, right
    players = 2

    def reset(self, seed):
        row = sparring.Random(seed).integers(1, SIZE - 1)
        self.walls = np.zeros((SIZE, SIZE), np.int8)
        self.heads, self.headings = np.array([[row, 1], [SIZE - 1 - row, SIZE - 2]]), np.array([1, 3])
        self.lay_walls()
        return self.observe()

    def step(self, actions):
        for player in range(2):
            self.headings[player] = (self.headings[player] + actions[player] - 1) % 4
            self.heads[player] += HEADINGS[self.headings[player]]
        (row, column), (other_row, other_column) = self.heads
        have_met = row == other_row and column == other_column
        first_lives = is_free(self.walls, row, column) and not have_met
        second_lives = is_free(self.walls, other_row, other_column) and not have_met
        if first_lives and second_lives:
            self.lay_walls()
        lead = int(first_lives) - int(second_lives)
        return self.observe(), (lead, -lead), not (first_lives and second_lives)

    def lay_walls(self):
        for player in range(2):
            self.walls[self.heads[player, 0], self.heads[player, 1]] = player + 1

    def observe(self):
        """Each player sees the cells around it and the way to the other, turned so that it faces up."""
        views = np.zeros((2, (2 * SIGHT + 1) ** 2 + 2), np.float32)
        for player in range(2):
            (row, column), (down, right), index = self.heads[player], HEADINGS[self.headings[player]], 0
            for ahead in range(-SIGHT, SIGHT + 1):
                for aside in range(-SIGHT, SIGHT + 1):
                    cell = row + ahead * down + aside * right, column + ahead * right - aside * down
                    views[player, index] = is_free(self.walls, *cell)
                    index += 1
            rows, columns = self.heads[1 - player, 0] - row, self.heads[1 - player, 1] - column
            views[player, -2], views[player, -1] = (
                rows * down + columns * right,
                rows * right - columns * down,
            )
        return views

    def render(self):
        return COLOURS[self.walls].repeat(24, 0).repeat(24, 1)
