"""Games written as different people would write them. All must compile unchanged."""

import copy
import enum
import itertools
import math
from collections import namedtuple
from dataclasses import dataclass
from math import cos, pi, sin

import numpy as np
from gymnasium import spaces

import sparring

LINES = [(0, 1, 2), (3, 4, 5), (6, 7, 8), (0, 3, 6), (1, 4, 7), (2, 5, 8), (0, 4, 8), (2, 4, 6)]


@sparring.compiled
class TicTacToe:
    """A beginner's: lists, generator expressions and None."""

    actions, players, perfect_information = 9, 2, True

    def __init__(self):
        self.board = None
        self.winner = None

    def reset(self, seed=None):
        self.board = [0] * 9
        self.turn, self.winner = 0, None
        return self.view()

    @property
    def mark(self):
        return 1 if self.turn == 0 else -1

    def view(self):
        return [cell * self.mark for cell in self.board]

    def legal(self):
        return [cell == 0 for cell in self.board]

    def step(self, action):
        if self.board[action] != 0:
            raise ValueError(f"cell {action} is taken")
        self.board[action] = self.mark
        if any(all(self.board[i] == self.mark for i in line) for line in LINES):
            self.winner = self.turn
        self.turn ^= 1
        if self.winner is not None:
            return self.view(), 1, True
        elif self.board.count(0) == 0:
            return np.zeros(9), 0.0, True
        return self.view(), False, False


def slide(row):
    tiles, merged = [tile for tile in row if tile], np.zeros(4, dtype=np.int64)
    index = score = 0
    while tiles:
        tile = tiles.pop(0)
        if tiles and tiles[0] == tile:
            tile += tiles.pop(0)
            score += tile
        merged[index] = tile
        index += 1
    return merged, score


@sparring.compiled
class Tiles:
    """A NumPy user's 2048: views, replaced arrays, and two names for one generator."""

    actions = 4

    def reset(self, seed):
        self.rng = rng = sparring.Random(seed)
        self.board = np.zeros((4, 4), dtype=int)
        for _ in range(rng.integers(2, 3, endpoint=True)):
            self._spawn()
        return self._observe()

    def _spawn(self):
        row, column = self.rng.choice(np.argwhere(self.board == 0))
        self.board[row][column] = self.rng.choice([2, 4], p=[0.9, 0.1])

    def _observe(self):
        return np.log2(np.maximum(self.board, 1)).astype(np.float32).flatten() / 11

    def step(self, action):
        before, total = self.board, 0
        turned = np.rot90(self.board, action).copy()
        for index in reversed(range(4)):
            turned[index], score = slide(turned[index])
            total += score
        self.board = np.rot90(turned, -action)
        if (before != self.board).any():
            self._spawn()
        return self._observe(), total / 100, bool(np.count_nonzero(self.board) == 16)


class Phase(enum.IntEnum):
    FLYING = 0
    LANDED = 1


@dataclass(frozen=True)
class Physics:
    gravity: float = -1.6
    dt: float = 0.1


class Body:
    REWARDS = {"crash": -1, "land": 10}  # noqa: RUF012

    def __init__(self, mode="easy"):
        self.physics, self.mode = Physics(), mode

    def reset(self, seed):
        self.rng = sparring.Random(seed)
        self.position = np.array([0, 10]) + self.rng.normal(size=2)
        self.velocity: np.ndarray = np.zeros(2)
        self.phase, self.fuel, self.bonus = Phase.FLYING, 100, 0

    @staticmethod
    def direction(angle, length=1.0):
        return np.array([sin(angle), cos(angle)]) * length


@sparring.compiled
class Lander(Body):
    """An engineer's: inheritance, settings objects, vectors and continuous actions."""

    actions = spaces.Box(-1, 1, (2,))

    def reset(self, seed):
        super().reset(seed)
        return self.observe()

    def observe(self):
        return np.concatenate(
            [self.position / 10, self.velocity, [self.fuel / 100, self.phase == Phase.LANDED]]
        )

    def step(self, action):
        throttle, angle = np.clip(action, -1, 1)
        thrust = self.direction(angle * pi / 4, length=max(throttle, 0) * 4)
        self.velocity += (thrust + np.array([0.0, self.physics.gravity])) * self.physics.dt
        self.position = self.position + self.velocity * self.physics.dt
        self.fuel -= abs(throttle)
        if self.mode == "hard":
            self.velocity[0] += self.rng.uniform(-0.1, 0.1)
        if self.position[1] > 10**6:  # play never comes here
            self.bonus = 0.5
        if self.position[1] <= 0 or self.fuel <= 0:
            self.won = math.hypot(self.velocity[0], self.velocity[1]) < 2
            self.phase = Phase.LANDED
            return self.observe(), self.REWARDS["land"] if self.won else self.REWARDS["crash"], True
        return self.observe(), self.bonus - np.linalg.norm(self.velocity) / 100, False


Cell = namedtuple("Cell", "row column")
LEVEL = ["#####", "#..G#", "#.#.#", "#...#", "#####"]
NEIGHBOURS = ((1,), (0, 2), (1, 3, 0), (2,))
HOLES = {(3, 3), (3, 2)}


def reachable(seen, row, column):
    if LEVEL[row][column] == "#" or seen[row, column]:
        return 0
    seen[row, column] = True
    return 1 + reachable(seen, row + 1, column) + reachable(seen, row, column + 1)


def move(game, down, right):
    target = Cell(game.position[0] + down, game.position[1] + right)
    if LEVEL[target.row][target.column] != "#":
        game.position = (target.row, target.column)


@sparring.compiled
class Dungeon:
    """A scripter's: text maps, tuples, sets, recursion, and functions that take the game."""

    actions = spaces.Discrete(4, start=1)

    def __init__(self):
        self.moves = [(-1, 0), (0, 1), (1, 0), (0, -1)]

    def reset(self, seed):
        self.position, self.room, self.best = (3, 1), 0, float("-inf")
        return self.position

    def step(self, action):
        move(self, *self.moves[action - 1])
        self.room = NEIGHBOURS[self.room][action % len(NEIGHBOURS[self.room])]
        self.best = max(self.best, reachable(np.zeros((5, 5), bool), *self.position))
        match action:
            case 1 | 2:
                cost = 0.1
            case _:
                cost = 1
        row, column = self.position
        return (
            self.position,
            5 if LEVEL[row][column] == "G" else -cost,
            self.position in HOLES or (row, column) == (1, 3),
        )


@sparring.compiled
class Auction:
    """A card player's: a shuffled deck, teams that move at once, and several choices with masks."""

    actions, players, teams = spaces.MultiDiscrete([3, 2]), 4, (0, 0, 1, 1)

    def reset(self, seed):
        self.rng = sparring.Random(seed)
        self.deck = list(range(1, 13))
        self.rng.shuffle(self.deck)
        self.hands = self.rng.permutation(12).reshape(4, 3)
        self.played = [[False] * 3 for _ in range(4)]
        self.trumps = self.rng.choice(4, size=2, replace=False)
        self.round, self.scores = 0, [0, 0]
        return self.observe()

    def observe(self):
        return [
            np.array([*self.hands[player], self.deck[self.round], player in self.trumps])
            for player in range(4)
        ]

    def legal(self):
        return [[not used for used in row] + [True, self.round > 0] for row in self.played]

    def step(self, actions):
        bids = np.zeros(4)
        for player, (card, doubles) in enumerate(actions):
            self.played[player][card] = True
            bids[player] = self.hands[player, card] * (1 + doubles)
        winner = int(np.argmax(bids)) // 2
        self.scores[winner] += self.deck[self.round] / 2
        self.round += 1
        return (
            self.observe(),
            [self.deck[self.round - 1] * (1 if player // 2 == winner else -1) for player in range(4)],
            self.round == 3,
        )


STEPS = {0: (-1, 0), 1: (0, 1), 2: (1, 0), 3: (0, -1)}


@sparring.compiled
class Crates:
    """A Python user's, new to NumPy: lists of tuples and of lists, mixed freely with arrays."""

    actions, headless = 4, True

    def reset(self, random_seed):
        self.__position, self.crates = np.array([1, 1]), [(1, 2), (2, 1)]
        self.floor, self.marks, self.last = np.zeros((4, 4)), copy.deepcopy([[0, 1], [2, 3]]), Cell(0, 0)
        return self.observe()

    @property
    def legal(self):
        return [
            0 <= self.__position[0] + down < 4 and 0 <= self.__position[1] + right < 4
            for down, right in STEPS.values()
        ]

    def move(self, action):
        self.__position = self.__position + STEPS[action]

    def step(self, action):
        before = self.__position
        self.move(action)
        place = tuple(self.__position)
        self.floor[place] += 2**-action
        self.floor[self.floor > 2] = 0
        for index, crate in enumerate(self.crates):
            if crate == place:
                self.crates[index] = min(
                    itertools.product(range(4), range(4)), key=lambda cell: self.floor[cell]
                )
        self.marks[0], self.marks[1] = self.marks[1], self.marks[0]
        self.last = Cell(before[0], self.marks[0].count(1))
        if not self.headless:
            self.window.draw()
        is_over = (self.floor > 0).all(axis=0).any() or (0, 0) in self.crates
        return self.observe(), np.abs(self.__position - before).sum(), is_over

    def observe(self):
        picture = np.zeros((4, 4, 3))
        picture[np.roll(self.floor, 1, axis=0) > 0] = (0, 1, 0)
        return {"picture": picture, "things": (self.last, *self.crates)}
