"""Bradley-Terry ratings with Davidson's (1970) draws and a seat term, fitted to all rounds at once.

With a lead of d = first's rating - second's + the seat's advantage, the odds of a win, a draw and a loss are
exp(d / 2) : exp(draw_term) : exp(-d / 2).
"""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array

ELO = 400 / math.log(10)
"""Points for each unit of d. A lead of 400 points wins ten decided rounds in eleven."""
MEAN_RATING = 1000
PRIOR_STD = 800 / ELO
"""Of a normal prior on every term. It keeps an unbeaten player finite, and hardly moves the others."""


class RatingFit(NamedTuple):
    """Estimates, and half the widths of their 95% intervals, in points."""

    ratings: Array
    margins: Array
    seat: float
    seat_margin: float


def fit_ratings(counts: Array, dispersion: float = 1.0) -> RatingFit:
    """Fits the ratings. `dispersion` is how many rounds are worth one independent round."""
    players = len(counts)
    terms = np.zeros(players + 2)  # the ratings, the seat's worth and the draw_term
    for _ in range(200):  # Newton's method, on a concave function
        gradient, curvature = _derivatives(terms, counts / dispersion)
        step = np.linalg.solve(curvature, gradient)
        terms += step / max(1.0, np.abs(step).max())
        if np.abs(step).max() < 1e-9:
            break
    # Only differences are known, so each rating is given against the mean of all.
    covariance, centering = np.linalg.inv(curvature), np.eye(players) - 1 / players
    variances = np.diag(centering @ covariance[:players, :players] @ centering)
    scale = ELO * NormalDist().inv_cdf(0.975)
    return RatingFit(
        MEAN_RATING + ELO * centering @ terms[:players],
        scale * np.sqrt(variances),
        float(ELO * terms[players]),
        scale * math.sqrt(covariance[players, players]),
    )


def _derivatives(terms: Array, counts: Array) -> tuple[Array, Array]:
    """Returns the log posterior's gradient, and its negated Hessian."""
    ratings, (seat, draw_term) = terms[:-2], terms[-2:]
    lead = ratings[:, None] - ratings + seat
    odds = np.stack([np.exp(lead / 2), np.full_like(lead, np.exp(draw_term)), np.exp(-lead / 2)])
    win, draw, loss = odds / odds.sum(axis=0)
    wins, draws, losses = counts.transpose(2, 0, 1)
    rounds, edge = counts.sum(axis=2), (win - loss) / 2

    def by_ratings_and_seat(by_lead: Array) -> Array:
        return np.append(by_lead.sum(axis=1) - by_lead.sum(axis=0), by_lead.sum())

    by_lead = (wins - losses) / 2 - rounds * edge
    gradient = np.append(by_ratings_and_seat(by_lead), (draws - rounds * draw).sum())
    information = rounds * ((win + loss) / 4 - edge**2)
    curvature, both = np.zeros((len(terms), len(terms))), information + information.T
    curvature[:-2, :-2] = np.diag(both.sum(axis=1)) - both
    curvature[-2, :-1] = curvature[:-1, -2] = by_ratings_and_seat(information)
    curvature[-1, :-1] = curvature[:-1, -1] = by_ratings_and_seat(-rounds * edge * draw)
    curvature[-1, -1] = (rounds * draw * (1 - draw)).sum()
    return gradient - terms / PRIOR_STD**2, curvature + np.eye(len(terms)) / PRIOR_STD**2


def mirrored_dispersion(scores: Array) -> float:
    """Returns the ratings' dispersion from `scores[first, second, seed]`, NaN where there was no round.

    Two rounds that swap seats on one seed tend to have the same winner. At worst they are one round twice.
    """
    residuals = _residuals(scores)
    sum_of_squares = (residuals**2).sum()
    return (
        1 + max(0.0, float(-(residuals * residuals.transpose(1, 0, 2)).sum() / sum_of_squares))
        if sum_of_squares
        else 1.0
    )


def seat_dispersion(scores: Array) -> float:
    """Returns the seat term's dispersion. All pairings share the seeds, and a seed may favour one seat."""
    residuals = _residuals(scores)
    sum_of_squares = (residuals**2).sum()
    return (
        max(1.0, float((residuals.sum(axis=(0, 1)) ** 2).sum() / sum_of_squares)) if sum_of_squares else 1.0
    )


def _residuals(scores: Array) -> Array:
    return np.nan_to_num(scores - scores.mean(axis=2, keepdims=True))
