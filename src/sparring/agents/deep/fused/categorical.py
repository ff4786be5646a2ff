"""Policies over a network's outputs, in compiled code."""

import math

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, inline
from sparring.core.jit.simd import (
    Vector,
    at_least,
    largest,
    last,
    position,
    running_sum,
    store,
    total,
    vector,
)
from sparring.core.rng import uniform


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
def sample(outputs: Array, generators: Array, actions: Array, log_probs: Array) -> None:
    for copy in range(len(outputs)):
        logits = outputs[copy].logits
        bounds = running_sum(odds(centred(logits)))
        actions[copy] = position(bounds, uniform(generators[copy]) * last(bounds))
        log_probs[copy] = logits[actions[copy]] - largest(vector(logits)) - math.log(last(bounds))


@compiled
def epsilon_greedy(outputs: Array, epsilon: float, generators: Array, actions: Array) -> None:
    for copy in range(len(outputs)):
        values = vector(outputs[copy].logits)
        is_best = values == largest(values)
        bounds = running_sum(is_best * ((1 - epsilon) / total(is_best)) + epsilon / len(outputs[copy].logits))
        actions[copy] = position(bounds, uniform(generators[copy]) * last(bounds))


@inline
def log_normaliser(logits: Array) -> float:
    """What to take from a logit to get the log of its chance."""
    return largest(vector(logits)) + math.log(total(odds(centred(logits))))


@inline
def policy_gradient(
    logits: Array, normaliser: float, action: int, pull: float, entropy_weight: float, gradient: Array
) -> float:
    """The gradient, by the logits, of -pull * log chance(action) - entropy_weight * entropy.

    It returns the entropy.
    """
    log_probs = vector(logits) - normaliser
    probs = odds(log_probs)
    entropy = -total(probs * log_probs)
    store(gradient, probs * (pull + entropy_weight * (log_probs + entropy)))
    gradient[action] -= pull
    return entropy
