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
def fast_exp(logits: Vector) -> Vector:
    """Approximates exp(logits) up to 30, as the 64th power of a short series that stays in SIMD registers.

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
def minus_max(logits: Array) -> Vector:
    return vector(logits) - largest(vector(logits))


@compiled
def sample(outputs: Array, generators: Array, actions: Array, log_probs: Array) -> None:
    for copy in range(len(outputs)):
        logits = outputs[copy].logits
        cumulative = running_sum(fast_exp(minus_max(logits)))
        actions[copy] = position(cumulative, uniform(generators[copy]) * last(cumulative))
        log_probs[copy] = logits[actions[copy]] - largest(vector(logits)) - math.log(last(cumulative))


@compiled
def epsilon_greedy(outputs: Array, epsilon: float, generators: Array, actions: Array) -> None:
    for copy in range(len(outputs)):
        values = vector(outputs[copy].logits)
        is_best = values == largest(values)
        cumulative = running_sum(
            is_best * ((1 - epsilon) / total(is_best)) + epsilon / len(outputs[copy].logits)
        )
        actions[copy] = position(cumulative, uniform(generators[copy]) * last(cumulative))


@inline
def log_normaliser(logits: Array) -> float:
    """Returns the log-sum-exp of the logits. A logit minus this is its action's log probability."""
    return largest(vector(logits)) + math.log(total(fast_exp(minus_max(logits))))


@inline
def policy_gradient(
    logits: Array, normaliser: float, action: int, weight: float, entropy_weight: float, gradient: Array
) -> float:
    """Writes the gradient, by the logits, of -weight * log_prob(action) - entropy_weight * entropy.

    It returns the entropy.
    """
    log_probs = vector(logits) - normaliser
    probs = fast_exp(log_probs)
    entropy = -total(probs * log_probs)
    store(gradient, probs * (weight + entropy_weight * (log_probs + entropy)))
    gradient[action] -= weight
    return entropy
