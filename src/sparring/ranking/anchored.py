"""Rates one player against opponents whose ratings are taken as known.

The belief is a posterior over a grid of ratings. A win multiplies it by a rising function, so it can only
raise the mean, and a loss can only lower it. A joint fit of all players promises neither.
"""

import numpy as np

from sparring.ranking.ratings import ELO

RATINGS = np.arange(0, 3001, 5.0)
PRIOR_MEAN, PRIOR_STD = 800, 400


class AnchoredRating:
    def __init__(self) -> None:
        self._log_posterior = -0.5 * ((RATINGS - PRIOR_MEAN) / PRIOR_STD) ** 2

    def add(self, opponent: float, wins: float, draws: float, losses: float) -> None:
        """Takes in some rounds against an opponent of that rating. A draw is half a win and half a loss."""
        lead = (RATINGS - opponent) / ELO
        self._log_posterior -= (wins + draws / 2) * np.logaddexp(0, -lead)
        self._log_posterior -= (losses + draws / 2) * np.logaddexp(0, lead)

    def estimate(self) -> tuple[float, float]:
        """Returns the rating, and half the width of its 95% interval."""
        weights = np.exp(self._log_posterior - self._log_posterior.max())
        mean = np.average(RATINGS, weights=weights)
        return float(mean), 1.96 * float(np.average((RATINGS - mean) ** 2, weights=weights)) ** 0.5
