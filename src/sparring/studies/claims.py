"""A thesis's claim, as a test of a study's data.

A test gives a number for each repeat, and a range in which the claim puts its mean. The claim
*held* if the mean's whole 95% interval lies in that range, and *failed* if none of it does. Otherwise the
effect is *small* if the interval is narrow enough to bound it, and *unclear* if not.
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.stats import Estimate, estimate_mean

Verdict = Literal["held", "failed", "small", "unclear"]


class Evidence(NamedTuple):
    what: str
    samples: Array
    """NaN for a repeat in which there was nothing to measure."""
    above: float = -math.inf
    below: float = math.inf
    small: float = 0
    """An effect within this of 0 is too small to matter."""


@dataclass(frozen=True)
class Finding:
    claim: str
    case: str
    """Where it was tested, such as a maze."""
    verdict: Verdict
    measured: str
    mean: float | None
    interval: tuple[float | None, float | None]
    needed: str


def judge(estimate: Estimate, above: float, below: float, small: float = 0) -> Verdict:
    if estimate.low is None or estimate.high is None:
        return "unclear"
    if above < estimate.low and estimate.high < below:
        return "held"
    if estimate.high <= above or estimate.low >= below:
        return "failed"
    return "small" if -small < estimate.low and estimate.high < small else "unclear"


def check_claim(claim: str, case: str, evidence: Evidence) -> Finding:
    what, samples, above, below, small = evidence
    limits = (("above", above), ("below", below))
    needed = " and ".join(f"{word} {limit:g}" for word, limit in limits if math.isfinite(limit))
    samples = samples[~np.isnan(samples)].astype(np.float64)
    if not len(samples):
        return Finding(claim, case, "unclear", what, None, (None, None), needed)
    estimate = estimate_mean(samples)
    return Finding(
        claim, case, judge(estimate, above, below, small), what, estimate.mean, estimate[1:], needed
    )
