"""Rock, paper, scissors in which some wins pay more. The equilibrium is 1/16, 10/16 and 5/16.

sparring train biased_hands:BiasedHands --opponent self --set magnet=1
"""

import numpy as np

import sparring

PAYOFFS = np.array([[0, -0.25, 0.5], [0.25, 0, -0.05], [-0.5, 0.05, 0]])
"""[own hand, other hand]"""


@sparring.compiled
class BiasedHands:
    actions, players = 3, 2

    def reset(self, seed):
        return np.ones((2, 1), np.float32)

    def step(self, hands):
        payoff = PAYOFFS[hands[0], hands[1]]
        return np.ones((2, 1), np.float32), np.array([payoff, -payoff]), True
