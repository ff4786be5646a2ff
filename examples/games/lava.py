"""A gridworld: fetch the key and reach the door, on a slippery floor between pools of lava.

sparring train lava:Lava
"""

import numpy as np

import sparring

MAP = (
    "S...~....K",
    ".##.~.##..",
    "....~...~.",
    ".~....#...",
    ".~.##.#.~.",
    "D.........",
)
TILES = np.array([[".#~SKD".index(tile) for tile in row] for row in MAP])
FLOOR, WALL, LAVA, START, KEY, DOOR = range(6)
MOVES = ((-1, 0), (0, 1), (1, 0), (0, -1))
COLOURS = np.uint8(
    [(235, 230, 220), (70, 70, 80), (230, 90, 40), (235, 230, 220), (240, 200, 40), (90, 170, 90)]
)


@sparring.compiled
class Lava:
    actions = 4
    states = 2 * TILES.size

    def __init__(self, slip=0.1):
        self.slip = slip

    def reset(self, seed):
        self.rng = sparring.Random(seed)
        self.row, self.column, self.has_key = 0, 0, False
        return self.observe()

    def step(self, action):
        if self.rng.random() < self.slip:
            action = self.rng.integers(4)
        row, column = self.row + MOVES[action][0], self.column + MOVES[action][1]
        if 0 <= row < TILES.shape[0] and 0 <= column < TILES.shape[1] and TILES[row, column] != WALL:
            self.row, self.column = row, column
        tile = TILES[self.row, self.column]
        finds_key = tile == KEY and not self.has_key
        self.has_key = self.has_key or finds_key
        self.won = tile == DOOR and self.has_key
        if tile == LAVA:
            return self.observe(), -1, True
        return self.observe(), float(finds_key or self.won), self.won

    def observe(self):
        return self.has_key * TILES.size + self.row * TILES.shape[1] + self.column

    def render(self):
        picture = COLOURS[np.where((TILES == KEY) & self.has_key, FLOOR, TILES)]
        picture[self.row, self.column] = (50, 100, 220)
        return picture.repeat(32, 0).repeat(32, 1)
