"""95% confidence intervals."""

import math
from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array

RESAMPLES, MIN_BOOTSTRAP_SAMPLES = 2000, 5


class Estimate(NamedTuple):
    """A mean and the ends of its interval, which are None where there is a single sample."""

    mean: float
    low: float | None
    high: float | None


def margin(samples: Array) -> Array:
    """Returns half the width of Student's interval for the mean over the first axis. NaN for one sample."""
    count = len(samples)
    if count < 2:
        return np.full(samples.shape[1:], np.nan)
    error = samples.std(axis=0, ddof=1) / math.sqrt(count)
    return _t_quantile(count) * error if error.any() else error


def estimate_mean(samples: Array, lowest: float = -math.inf, highest: float = math.inf) -> Estimate:
    mean, half = float(samples.mean()), float(margin(samples))
    if math.isnan(half):
        return Estimate(mean, None, None)
    return Estimate(mean, max(lowest, mean - half), min(highest, mean + half))


def is_surely_positive(differences: Array) -> Array:
    """Whether paired differences, along the first axis, lie above 0 by Student's test or the sign test.

    One outlier widens Student's interval, but does not fool the sign test. A single pair goes by its sign.
    """
    tolerance, count = 1e-9, len(differences)
    lowest = differences.mean(axis=0) - np.nan_to_num(margin(differences))
    return (lowest > tolerance) | ((2 * 0.5**count < 0.05) & (differences > tolerance).all(axis=0))


def interquartile_means(samples: Array) -> tuple[Array, Array, Array]:
    """Returns the mean of the middle half over the first axis, and the ends of its bootstrap interval.

    One lucky or failed seed moves it less than it moves the mean (Agarwal et al., 2021). The percentiles
    are widened as Student's interval is (Hesterberg, 2015), since plain ones are too narrow for few seeds.
    """
    count, cut = len(samples), len(samples) // 4
    ordered = np.sort(samples.reshape(count, -1), axis=0)
    middle = np.where(np.isnan(ordered[-1]), np.nan, ordered[cut : count - cut].mean(axis=0))
    ends = np.full((2, len(middle)), np.nan) if count < 2 else np.stack([middle, middle])
    if len(varied := np.flatnonzero(ordered[0] < ordered[-1])):
        tail = NormalDist().cdf(-_t_quantile(count) * math.sqrt(count / (count - 1)))
        for columns in np.array_split(varied, -(-len(varied) // 2048)):
            resampled = np.concatenate([weights @ ordered[:, columns] for weights in _middle_weights(count)])
            ends[:, columns] = np.quantile(resampled, (tail, 1 - tail), axis=0)
    # No resample can pass the samples' own range, which for so few holds the truth too rarely.
    half = margin(ordered) if count < MIN_BOOTSTRAP_SAMPLES else 0
    low, high = np.minimum(ends[0], middle - half), np.maximum(ends[1], middle + half)
    shape = samples.shape[1:]
    return middle.reshape(shape), low.reshape(shape), high.reshape(shape)


def _middle_weights(count: int) -> Iterator[Array]:
    """Yields weights[resample, rank]: each sorted sample's weight in a resample's interquartile mean.

    With these, one matrix product resamples every cell of a sweep. SciPy would sort each resample of each.
    """
    rng, cut, batches = np.random.default_rng(0), count // 4, -(-count // 1000)
    for _ in range(min(batches, RESAMPLES)):
        drawn = rng.multinomial(count, np.full(count, 1 / count), -(-RESAMPLES // batches))
        yield np.diff(drawn.cumsum(axis=1).clip(cut, count - cut), prepend=cut) / (count - 2 * cut)


def _t_quantile(count: int) -> float:
    from scipy.special import stdtrit  # slow to import, and a solved maze never needs it

    return stdtrit(count - 1, 0.975)


def estimate_share(successes: float, trials: float) -> Estimate:
    """Returns a proportion with Wilson's interval, which stays valid at 0% and 100%."""
    z, share = NormalDist().inv_cdf(0.975), successes / trials
    centre = (successes + z * z / 2) / (trials + z * z)
    half = z * math.sqrt(trials * share * (1 - share) + z * z / 4) / (trials + z * z)
    return Estimate(share, min(share, max(0.0, centre - half)), max(share, min(1.0, centre + half)))
