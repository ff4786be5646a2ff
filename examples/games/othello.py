"""Othello, on six squares a side. A player who cannot move is skipped, so the other moves twice.

sparring train othello:Othello
"""

import numpy as np

import sparring

DIRECTIONS = ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1))


@sparring.compiled
class Othello:
    players, perfect_information = 2, True

    def __init__(self, size=6):
        self.size, self.actions = size, size * size

    def reset(self, seed):
        self.board, self.turn, middle = np.zeros((self.size, self.size), np.int8), 0, self.size // 2
        self.board[middle - 1, middle] = self.board[middle, middle - 1] = 1
        self.board[middle - 1, middle - 1] = self.board[middle, middle] = 2
        self.moves = np.zeros(self.actions, bool)
        self.find_moves()
        return self.observe()

    def legal(self):
        return self.moves

    def step(self, action):
        (row, column), own = divmod(action, self.size), 1 + self.turn
        for down, right in DIRECTIONS:
            for distance in range(1 + self.captures(row, column, down, right)):
                self.board[row + distance * down, column + distance * right] = own
        for _ in range(2):
            self.turn = 1 - self.turn
            if self.find_moves():
                return self.observe(), 0, False
        return self.observe(), np.sign(np.sum(self.board == own) - np.sum(self.board == 3 - own)), True

    def captures(self, row, column, down, right):
        """Counts the other's discs that a disc here would enclose in one direction."""
        count, row, column = 0, row + down, column + right
        while 0 <= row < self.size and 0 <= column < self.size and self.board[row, column]:
            if self.board[row, column] == 1 + self.turn:
                return count
            count, row, column = count + 1, row + down, column + right
        return 0

    def find_moves(self):
        for action in range(self.actions):
            row, column = divmod(action, self.size)
            self.moves[action] = self.board[row, column] == 0 and any(
                self.captures(row, column, *each) for each in DIRECTIONS
            )
        return self.moves.any()

    def observe(self):
        return np.stack((self.board == 1 + self.turn, self.board == 2 - self.turn))

    def symmetries(self, observation, actions):
        grids = observation, actions.reshape(self.size, self.size)
        turned = [[np.rot90(each, turns, (-2, -1)) for each in grids] for turns in range(4)]
        return turned[1:] + [[each[..., ::-1] for each in pair] for pair in turned]

    def render(self):
        return (
            np.uint8([(40, 130, 80), (20, 20, 20), (240, 240, 240)])[self.board].repeat(40, 0).repeat(40, 1)
        )
