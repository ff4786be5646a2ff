"""A softmax policy over a network's logits, in compiled code."""

import math

from sparring.core.arrays import Array
from sparring.core.compiled import compiled, inline
from sparring.core.rng import uniform
from sparring.core.vectors import Vector, added, at_least, largest, last, position, running_sum, vector


@inline
def odds(logits: Vector) -> Vector:
    """exp of logits up to 30, as the 64th power of a short series. That stays in SIMD registers.

    It is within 0.01% from -14 to 14.
    """
    x = at_least(logits, -30.0) * (1 / 64)
    y = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    y = y * y
    y = y * y
    y = y * y
    y = y * y
    y = y * y
    return y * y


@inline
def centred(logits: Array) -> Vector:
    return vector(logits) - largest(vector(logits))


@compiled
def sample(outputs: Array, generators: Array, actions: Array, log_chances: Array) -> None:
    for copy in range(len(outputs)):
        logits = outputs[copy].logits
        bounds = running_sum(odds(centred(logits)))
        actions[copy] = position(bounds, uniform(generators[copy]) * last(bounds))
        log_chances[copy] = logits[actions[copy]] - largest(vector(logits)) - math.log(last(bounds))


@inline
def softmax(logits: Array) -> tuple[Vector, float]:
    """The chances, and what to take from a logit to get the log of its chance."""
    weights = odds(centred(logits))
    total = added(weights)
    return weights * (1 / total), largest(vector(logits)) + math.log(total)
