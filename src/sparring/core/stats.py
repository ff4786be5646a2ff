"""95% confidence intervals."""

import math
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array


class Estimate(NamedTuple):
    """A mean and the ends of its interval, which are None where there is a single sample."""

    mean: float
    low: float | None
    high: float | None


def margin(samples: Array) -> Array:
    """Half the width of Student's interval for the mean over the first axis. NaN for a single sample."""
    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    error = samples.std(axis=0, ddof=1) / math.sqrt(count)
    if not error.any():
        return error
    from scipy.special import stdtrit  # slow to import, and a solved maze never needs it

    return stdtrit(count - 1, 0.975) * error


def estimate_mean(samples: Array, lowest: float = -math.inf, highest: float = math.inf) -> Estimate:
    mean, half = float(samples.mean()), float(margin(samples))
    if math.isnan(half):
        return Estimate(mean, None, None)
    return Estimate(mean, max(lowest, mean - half), min(highest, mean + half))


def estimate_share(successes: float, trials: float) -> Estimate:
    """Wilson's interval, which stays honest at 0% and 100%."""
    z, share = NormalDist().inv_cdf(0.975), successes / trials
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(trials * share * (1 - share) + z * z / 4) / (trials + z * z)
    return Estimate(share, min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half)))
