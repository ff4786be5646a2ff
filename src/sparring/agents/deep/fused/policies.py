"""Each policy's log probability and entropy, and their gradients, for the compiled losses.

`gradient_of` writes the gradient, by the logits, of -weight * log_prob - entropy_weight * entropy, and
returns the entropy.
"""

import math
from typing import NamedTuple, TypeAlias

from sparring.agents.deep.fused.categorical import fast_exp, minus_max
from sparring.agents.deep.fused.sampling import LOG_ROOT_TWO_PI
from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel
from sparring.core.jit.simd import largest, store, total, vector


@kernel
class FusedCategorical(NamedTuple):
    log_std_grad: Array
    """It is empty."""

    def log_prob_of(self, logits: Array, action: int) -> float:
        return logits[action] - largest(vector(logits)) - math.log(total(fast_exp(minus_max(logits))))

    def gradient_of(
        self, logits: Array, action: int, log_prob: float, weight: float, entropy_weight: float, out: Array
    ) -> float:
        log_probs = vector(logits) - (logits[action] - log_prob)
        probs = fast_exp(log_probs)
        entropy = -total(probs * log_probs)
        store(out, probs * (weight + entropy_weight * (log_probs + entropy)))
        out[action] -= weight
        return entropy


@kernel
class FusedGaussian(NamedTuple):
    log_std: Array
    log_std_grad: Array
    """`gradient_of` adds to it."""

    def log_prob_of(self, logits: Array, action: Array) -> float:
        log_prob = 0.0
        for index, log_std in enumerate(self.log_std):
            noise = (action[index] - logits[index]) * math.exp(-log_std)
            log_prob -= 0.5 * noise**2 + log_std + LOG_ROOT_TWO_PI
        return log_prob

    def gradient_of(
        self, logits: Array, action: Array, log_prob: float, weight: float, entropy_weight: float, out: Array
    ) -> float:
        entropy = 0.0
        for index, log_std in enumerate(self.log_std):
            noise = (action[index] - logits[index]) * math.exp(-log_std)
            out[index] = -weight * noise * math.exp(-log_std)
            self.log_std_grad[index] += weight * (1 - noise**2) - entropy_weight
            entropy += 0.5 + log_std + LOG_ROOT_TWO_PI
        return entropy


FusedPolicy: TypeAlias = FusedCategorical | FusedGaussian
