"""An arcade game: a snake that turns left, goes on or turns right, and grows as it eats.

sparring train snake:Snake
"""

import numpy as np

import sparring

HEADINGS = ((-1, 0), (0, 1), (1, 0), (0, -1))


@sparring.compiled
class Snake:
    actions = 3

    def __init__(self, size=10):
        self.size = size

    def reset(self, seed):
        self.rng = sparring.Random(seed)
        self.body = np.zeros((self.size, self.size), int)  # each cell's steps until the tail has left it
        self.head, self.heading, self.length, self.hunger = (self.size // 2, self.size // 2), 0, 3, 0
        self.body[self.head] = self.length
        self.place_food()
        return self.observe()

    def step(self, action):
        self.heading = (self.heading + action - 1) % 4
        self.hunger += 1
        if self.free_cells(0) == 0 or self.hunger > self.body.size:
            return self.observe(), -1, True
        self.head = self.head[0] + HEADINGS[self.heading][0], self.head[1] + HEADINGS[self.heading][1]
        ate = self.head == self.food
        if ate:
            self.length, self.hunger = self.length + 1, 0
        else:
            self.body -= self.body > 0
        self.body[self.head] = self.length
        is_full = self.length == self.body.size
        if ate and not is_full:
            self.place_food()
        return self.observe(), float(ate), is_full

    def place_food(self):
        self.food = divmod(self.rng.choice(np.flatnonzero(self.body == 0)), self.size)

    def free_cells(self, turn):
        """Counts the cells before the first obstacle, in a direction relative to the heading."""
        (down, right), (row, column), count = HEADINGS[(self.heading + turn) % 4], self.head, 0
        while True:
            row, column = row + down, column + right
            if not (0 <= row < self.size and 0 <= column < self.size) or self.body[row, column] > count + 1:
                return count
            count += 1

    def observe(self):
        down, right = HEADINGS[self.heading]
        rows, columns = self.food[0] - self.head[0], self.food[1] - self.head[1]
        ahead, aside = rows * down + columns * right, rows * right - columns * down
        nearness = [1 / (1 + self.free_cells(turn)) for turn in (-1, 0, 1)]
        return np.array([*nearness, np.sign(ahead), np.sign(aside), ahead, aside, self.length], np.float32)

    def render(self):
        picture = np.full((self.size, self.size, 3), 30, np.uint8)
        picture[self.body > 0], picture[self.head], picture[self.food] = (
            (70, 170, 90),
            (170, 240, 170),
            (230, 70, 60),
        )
        return picture.repeat(24, 0).repeat(24, 1)
