"""Samples several choices or continuous numbers, in compiled code."""

import math

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled
from sparring.core.rng import normal, uniform

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)


@compiled
def sample_choices(
    outputs: Array, counts: Array, generators: Array, actions: Array, log_probs: Array
) -> None:
    """Fills actions[copy, choice], each from the softmax of its `counts[choice]` logits."""
    for copy in range(len(outputs)):
        logits, first, log_probs[copy] = outputs[copy].logits, 0, 0
        for choice, count in enumerate(counts):
            highest, total, chosen = logits[first], 0.0, first
            for option in range(first, first + count):
                highest = max(highest, logits[option])
            # Each option replaces the choice with a probability of its share of the sum so far.
            for option in range(first, first + count):
                weight = math.exp(logits[option] - highest)
                total += weight
                if weight and uniform(generators[copy]) * total < weight:
                    chosen = option
            actions[copy, choice] = chosen - first
            log_probs[copy] += logits[chosen] - highest - math.log(total)
            first += count


@compiled
def sample_gaussian(
    outputs: Array, log_std: Array, generators: Array, actions: Array, log_probs: Array
) -> None:
    """Fills actions[copy, number]."""
    for copy in range(len(outputs)):
        log_probs[copy] = 0
        for index in range(len(log_std)):
            noise = normal(generators[copy])
            actions[copy, index] = outputs[copy].logits[index] + math.exp(log_std[index]) * noise
            log_probs[copy] -= 0.5 * noise**2 + log_std[index] + LOG_ROOT_TWO_PI
