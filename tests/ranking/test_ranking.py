"""Ratings, Nash averages and cycles, on results whose truth is known."""

import numpy as np
import pytest

from sparring.ranking.anchored import AnchoredRating
from sparring.ranking.cycles import find_cycles
from sparring.ranking.nash import nash_mix
from sparring.ranking.ratings import fit_ratings, mirrored_dispersion


def simulate(rng, ratings, seat, draw_odds, rounds):
    odds = 10 ** ((ratings[:, None] - ratings + seat) / 800)
    probs = np.stack([odds, np.full_like(odds, draw_odds), 1 / odds], axis=2)
    counts = rng.multinomial(rounds, probs / probs.sum(axis=2, keepdims=True))
    return counts * ~np.eye(len(ratings), dtype=bool)[..., None]


def from_wins(wins):
    """`wins[a][b]` rounds won by a against b in each seat."""
    wins = np.array(wins)
    return np.stack([wins, 0 * wins, wins.T], axis=2)


@pytest.mark.parametrize(
    ("players", "spread", "draw_odds", "rounds"), [(6, 150, 0.5, 25), (20, 400, 0, 25), (4, 100, 3, 10)]
)
def test_intervals_cover_the_truth_95_times_in_100(players, spread, draw_odds, rounds):
    rng, covered, seats = np.random.default_rng(0), [], []
    for _ in range(600):
        truth = rng.normal(0, spread, players)
        rated = fit_ratings(simulate(rng, truth, 60, draw_odds, rounds))
        covered.append(abs(rated.ratings - 1000 - (truth - truth.mean())) <= rated.margins)
        seats.append(abs(rated.seat - 60) <= rated.seat_margin)
    print(f"ratings {np.mean(covered):.1%}, seat {np.mean(seats):.1%}")
    assert np.mean(covered) == pytest.approx(0.95, abs=0.015)
    assert np.mean(seats) == pytest.approx(0.95, abs=0.025)


def test_400_points_are_odds_of_ten_to_one():
    rated = fit_ratings(from_wins([[0, 10_000], [1000, 0]]))
    assert (*rated.ratings, rated.seat) == pytest.approx([1200, 800, 0], abs=0.1)


def test_an_unbeaten_player_and_all_draws_stay_finite():
    rated = fit_ratings(from_wins([[0, 25, 25], [0, 0, 25], [0, 0, 0]]))
    assert np.isfinite([rated.ratings, rated.margins]).all()
    assert list(rated.ratings) == sorted(rated.ratings, reverse=True)
    assert fit_ratings(np.array([[[0, 0, 0], [0, 25, 0]], [[0, 25, 0], [0, 0, 0]]])).ratings.tolist() == [
        1000,
        1000,
    ]


def test_one_round_played_from_both_seats_counts_once():
    won = np.random.default_rng(0).integers(2, size=(2, 400)).astype(float)
    scores = np.full((2, 2, 400), np.nan)
    scores[0, 1], scores[1, 0] = won[0], 1 - won[0]
    assert mirrored_dispersion(scores) == pytest.approx(2)
    scores[1, 0] = won[1]
    assert mirrored_dispersion(scores) == pytest.approx(1, abs=0.1)
    counts = from_wins([[0, 300], [100, 0]])
    assert fit_ratings(2 * counts, dispersion=2).margins == pytest.approx(fit_ratings(counts).margins)


def test_rock_paper_scissors_are_equal_and_a_cycle():
    counts = from_wins([[0, 0, 25], [25, 0, 0], [0, 25, 0]])
    assert fit_ratings(counts).ratings == pytest.approx([1000] * 3)
    assert find_cycles(counts) == [[0, 2, 1]]


def test_a_cycle_needs_clear_wins_and_may_be_long():
    assert find_cycles(from_wins([[0, 12, 13], [13, 0, 12], [12, 13, 0]])) == []
    assert find_cycles(from_wins([[0, 9, 9], [0, 0, 9], [0, 0, 0]])) == []
    assert find_cycles(from_wins(9 * np.roll(np.eye(5, dtype=int), 1, axis=1))) == [[0, 1, 2, 3, 4]]


def test_known_equilibria():
    assert nash_mix(np.array([[0, -1, 3], [1, 0, -2], [-3, 2, 0]]) / 6) == pytest.approx(
        [2 / 6, 3 / 6, 1 / 6], abs=1e-4
    )
    assert nash_mix(np.array([[0, 1, 1], [-1, 0, 1], [-1, -1, 0]]) / 50) == pytest.approx([1, 0, 0], abs=1e-4)


@pytest.mark.parametrize(("players", "coarseness"), [(4, 1), (7, 1), (20, 50), (80, 50)])
def test_the_mix_cannot_be_exploited_and_ignores_a_twin(players, coarseness):
    wins = np.random.default_rng(players).integers(coarseness + 1, size=(players, players)) / coarseness
    payoffs, entered = (wins - wins.T) / 2, [*range(players), 1]
    mix, twinned = nash_mix(payoffs), nash_mix(payoffs[np.ix_(entered, entered)])
    assert (payoffs @ mix).max() < 1e-5
    assert twinned[1] == twinned[-1]
    assert np.bincount(entered, twinned) == pytest.approx(mix, abs=1e-4)


def test_an_anchored_rating_never_falls_by_a_win_or_rises_by_a_loss():
    rng, rating = np.random.default_rng(0), AnchoredRating()
    for opponent, has_won in zip(rng.uniform(0, 2500, 300), rng.random(300) < 0.1, strict=True):
        before = rating.estimate()[0]
        rating.add(opponent, int(has_won), 0, int(not has_won))
        assert (rating.estimate()[0] > before) == has_won
        assert rating.estimate()[0] > 0


def test_an_anchored_rating_finds_a_known_lead():
    rating = AnchoredRating()
    rating.add(1000, 10_000, 0, 1000)
    assert rating.estimate()[0] == pytest.approx(1400, abs=3)
