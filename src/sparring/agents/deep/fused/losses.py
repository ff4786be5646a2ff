"""The gradients of the algorithms' losses by the network's outputs, written out and compiled.

Each makes one pass over the logits, where autograd makes a dozen. Outputs and gradients are records with
the fields `logits` and `value`.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sparring.agents.deep.fused.categorical import log_normaliser, policy_gradient
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, compiled, inline
from sparring.core.jit.simd import largest, store, total, vector

Gradient: TypeAlias = tuple[Array, dict[str, float]]
"""The gradient by the outputs, and the scalars that the loss would log."""
FusedGradient: TypeAlias = Callable[[Array, Any, Any, float], Gradient]
"""It takes the outputs, the minibatch, the settings and the entropy's present weight."""
_SCALARS = ("policy_loss", "value_loss", "entropy", "clipped_share")
_NO_CLIP = 0.0


def ppo_gradient(outputs: Array, batch: Any, settings: Any, entropy_weight: float) -> Gradient:
    gradient, sums = np.empty_like(outputs), np.zeros(4)
    _actor_critic(outputs, batch, settings.clip, settings.value_weight, entropy_weight, gradient, sums)
    return gradient, dict(zip(_SCALARS, sums / len(outputs), strict=True))


def a2c_gradient(outputs: Array, batch: Any, settings: Any, entropy_weight: float) -> Gradient:
    gradient, sums = np.empty_like(outputs), np.zeros(4)
    _actor_critic(outputs, batch, _NO_CLIP, settings.value_weight, entropy_weight, gradient, sums)
    return gradient, dict(zip(_SCALARS[:-1], sums / len(outputs), strict=False))


@compiled
def _actor_critic(
    outputs: Array,
    batch: Any,
    clip: float,
    value_weight: float,
    entropy_weight: float,
    gradient: Array,
    sums: Array,
) -> None:
    share = 1 / len(outputs)
    for index in range(len(outputs)):
        logits, action, advantage = outputs[index].logits, batch.actions[index], batch.advantages[index]
        normaliser = log_normaliser(logits)
        if clip == _NO_CLIP:
            ratio, is_clipped, objective = 1.0, False, advantage * (logits[action] - normaliser)
        else:
            ratio = math.exp(logits[action] - normaliser - batch.log_probs[index])
            is_clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
            objective = min(ratio * advantage, min(max(ratio, 1 - clip), 1 + clip) * advantage)
        weight = share * ratio * advantage * (not is_clipped)
        entropy = policy_gradient(
            logits, normaliser, action, weight, share * entropy_weight, gradient[index].logits
        )
        error = outputs[index].value - batch.returns[index]
        gradient[index].value = share * value_weight * error
        terms = -1.0 * objective, 0.5 * error * error, 1.0 * entropy, 1.0 * is_clipped  # all as floats
        for scalar, term in enumerate(terms):
            sums[scalar] += term


def drqn_gradient(
    online: Array, target: Array, steps: Array, returns: Array, weights: Array, settings: Any
) -> tuple[Array, Array, Array]:
    """Takes the arguments of `DRQN.loss`. Returns the gradient, the TD errors and the chosen Q-values."""
    gradient, (td_errors, q_values) = np.zeros_like(online), np.zeros((2, *returns.shape))
    double, dueling = settings.double, settings.dueling
    _q_learning(online, target, steps, returns, weights, double, dueling, gradient, td_errors, q_values)
    return gradient, td_errors, q_values


@compiled
def _q_learning(
    online: Array,
    target: Array,
    steps: Array,
    returns: Array,
    weights: Array,
    double: bool,
    dueling: bool,
    gradient: Array,
    td_errors: Array,
    q_values: Array,
) -> None:
    for step in range(returns.shape[0]):
        for window in range(returns.shape[1]):
            if not steps[step, window].played:
                continue
            action, n_step = steps[step, window].action, returns[step, window]
            best = _best_action((online if double else target)[n_step.step, window])
            td_target = n_step.reward + n_step.discount * _q_value(target[n_step.step, window], best, dueling)
            q_values[step, window] = _q_value(online[step, window], action, dueling)
            td_errors[step, window] = q_values[step, window] - td_target
            q_grad = weights[window] * min(1.0, max(-1.0, td_errors[step, window])) / returns.size
            row = gradient[step, window]
            if dueling:
                store(row.logits, vector(row.logits) - q_grad / len(row.logits))
                row.value = q_grad
            row.logits[action] += q_grad


@inline
def _q_value(output: Record, action: int, dueling: bool) -> float:
    mean = total(vector(output.logits)) / len(output.logits)
    return output.logits[action] + (output.value - mean if dueling else 0.0)


@inline
def _best_action(output: Record) -> int:
    best = largest(vector(output.logits))
    for action in range(len(output.logits)):
        if output.logits[action] == best:
            return action
    return 0
