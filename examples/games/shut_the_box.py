"""A dice game with masks: roll two dice, and shut one or two open tiles that add up to the roll.

sparring train shut_the_box:ShutTheBox
"""

import numpy as np

import sparring

# An action shuts a pair of tiles, where 0 stands for no tile.
PAIRS = tuple((low, high) for high in range(1, 10) for low in range(high) if low + high <= 12)


@sparring.compiled
class ShutTheBox:
    actions = len(PAIRS)

    def reset(self, seed):
        self.rng = sparring.Random(seed)
        self.is_open = np.ones(10, bool)
        self.roll_dice()
        return self.observe()

    def legal(self):
        return np.array(
            [low + high == self.roll and self.is_open[low] and self.is_open[high] for low, high in PAIRS]
        )

    def step(self, action):
        low, high = PAIRS[action]
        self.is_open[high] = False
        self.is_open[low] = low == 0
        self.won = not self.is_open[1:].any()
        self.roll_dice()
        return self.observe(), low + high, not self.legal().any()

    def roll_dice(self):
        self.roll = self.rng.integers(1, 7) + self.rng.integers(1, 7)

    def observe(self):
        return self.roll, sum(2**tile for tile in range(1, 10) if self.is_open[tile])
