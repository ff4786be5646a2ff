"""Policies over a network's outputs, in compiled code."""

import math

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, inline
from sparring.core.jit.simd import (
    Vector,
    at_least,
    largest,
    last,
    position,
    running_sum,
    total,
    vector,
)
from sparring.core.rng import uniform

MASKED = -1e4
"""The logit of an illegal action. It is finite, so that its probability times its logarithm is 0, not NaN."""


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
        if logits[actions[copy]] == MASKED:  # by rounding, once in millions of draws
            actions[copy] = best_action(logits)
        log_probs[copy] = logits[actions[copy]] - largest(vector(logits)) - math.log(last(cumulative))


@compiled
def epsilon_greedy(outputs: Array, epsilon: float, generators: Array, actions: Array) -> None:
    for copy in range(len(outputs)):
        values = vector(outputs[copy].logits)
        is_best, is_legal = values == largest(values), 1 - (values == MASKED)
        cumulative = running_sum(
            is_best * ((1 - epsilon) / total(is_best)) + is_legal * (epsilon / total(is_legal))
        )
        actions[copy] = position(cumulative, uniform(generators[copy]) * last(cumulative))
        if outputs[copy].logits[actions[copy]] == MASKED:
            actions[copy] = best_action(outputs[copy].logits)


@inline
def best_action(logits: Array) -> int:
    best = largest(vector(logits))
    for action in range(len(logits)):
        if logits[action] == best:
            return action
    return 0


def mask_outputs(outputs: Array, legal: Array | None) -> Array:
    """Overwrites the logits of illegal actions in `output` records, and returns those."""
    if legal is not None:
        np.putmask(outputs["logits"], ~legal, MASKED)
    return outputs


def legal_actions(steps: Array) -> Array | None:
    """Returns the action masks of a replay's steps, if they have any."""
    return steps["legal"].view(np.bool_) if "legal" in (steps.dtype.names or ()) else None
