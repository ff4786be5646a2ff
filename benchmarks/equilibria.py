"""How exploitable self-play is in games that can be solved exactly: python benchmarks/equilibria.py

Exploitability is what a best response wins on average over the two seats, and is 0 at an equilibrium.
"""

import itertools
import sys
import tempfile
from pathlib import Path

import numpy as np

import sparring

sys.path.append(str(Path(__file__).parents[1] / "examples" / "games"))
from biased_hands import PAYOFFS, BiasedHands
from kuhn_poker import KuhnPoker, observation


def probabilities(player, obs):
    player.act(obs)
    return player.last_estimates()[1]


def hands_exploitability(player):
    return (PAYOFFS @ probabilities(player, np.ones(1))).max()


def kuhn_value(first, second):
    """Returns the first seat's mean winnings, given each seat's probability of betting[card, history]."""
    total = 0
    for own, other in itertools.permutations(range(3), 2):
        showdown = 1 if own > other else -1
        bet = second[other, 2] * 2 * showdown + 1 - second[other, 2]
        raised = first[own, 3] * 2 * showdown - (1 - first[own, 3])
        passed = second[other, 1] * raised + (1 - second[other, 1]) * showdown
        total += first[own, 0] * bet + (1 - first[own, 0]) * passed
    return total / 6


def kuhn_exploitability(player):
    bets = np.array(
        [[probabilities(player, observation(card, at))[1] for at in range(4)] for card in range(3)]
    )
    # A seat decides after two of the four histories, so a pure strategy is six bits.
    pure = [np.reshape(bits, (3, 2))[:, [0, 0, 1, 1]] for bits in itertools.product((0, 1), repeat=6)]
    return (max(kuhn_value(each, bets) for each in pure) - min(kuhn_value(bets, each) for each in pure)) / 2


GAMES = {BiasedHands: hands_exploitability, KuhnPoker: kuhn_exploitability}
STEPS = 2_000_000
METHODS = {
    "Self-play": ("self", 0),
    "With past selves and random play": ((), 0),
    "With a magnet": ("self", 1),
}


def exploitability_of(game, method, seed):
    opponent, magnet = METHODS[method]
    settings = {"magnet": magnet, "hidden": 32, "learning_rate": f"linear:0.003:0.0001:{STEPS}:steps"}
    with tempfile.TemporaryDirectory() as folder:
        run = sparring.train(game, opponent=opponent, settings=settings, steps=STEPS, seed=seed, out=folder)
        return GAMES[game](sparring.load(run))


if __name__ == "__main__":
    for game, method in itertools.product(GAMES, METHODS):
        figures = ", ".join(f"{exploitability_of(game, method, seed):.3f}" for seed in range(3))
        print(f"| {game.__name__} | {method} | {figures} |", flush=True)
