"""Kuhn poker: three cards, one each, and one round of betting. Good play bluffs at random.

sparring train kuhn_poker:KuhnPoker --opponent self --set magnet=1
"""

import numpy as np

import sparring

PASS, BET = 0, 1
START, AFTER_PASS, AFTER_BET, AFTER_PASS_AND_BET = range(4)


def observation(card, history):
    both = np.zeros(7, np.float32)
    both[card] = both[3 + history] = 1
    return both


@sparring.compiled
class KuhnPoker:
    actions, players = 2, 2

    def reset(self, seed):
        self.cards = np.arange(3)
        sparring.Random(seed).shuffle(self.cards)
        self.turn, self.history = 0, START
        return observation(self.cards[0], START)

    def step(self, action):
        showdown = 1.0 if self.cards[self.turn] > self.cards[1 - self.turn] else -1.0
        reward, is_over = 0.0, True
        if self.history >= AFTER_BET:  # call or fold
            reward = 2 * showdown if action == BET else -1.0
        elif self.history == AFTER_PASS and action == PASS:
            reward = showdown
        else:
            self.history, is_over = self.history + (2 if action == BET else 1), False
        self.turn = 1 - self.turn
        return observation(self.cards[self.turn], self.history), reward, is_over
