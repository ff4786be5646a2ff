import sys

import numpy as np
import pytest
from conftest import ROOT

sys.path.append(str(ROOT / "benchmarks"))
from equilibria import BiasedHands, exploitability_of, kuhn_value


def test_kuhn_poker_s_known_equilibrium_has_its_known_value():
    bets = np.array([[0, 1 / 3, 0, 0], [0, 0, 1 / 3, 1 / 3], [0, 1, 1, 1]])
    assert kuhn_value(bets, bets) == pytest.approx(-1 / 18)


def test_a_magnet_makes_self_play_converge():
    assert (
        exploitability_of(BiasedHands, "With a magnet", 0)
        < 0.03
        < exploitability_of(BiasedHands, "Self-play", 0)
    )
