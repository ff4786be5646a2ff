"""The gradients of the algorithms' losses by the network's outputs, written out and compiled.

Each makes one pass over the logits, where autograd makes a dozen. Outputs and gradients are records with
the fields `logits` and `value`.
"""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from sparring.agents.deep.fused.categorical import best_action, legal_actions, mask_outputs
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, compiled, inline
from sparring.core.jit.simd import store, total, vector

Gradient: TypeAlias = tuple[Array, dict[str, float]]
"""The gradient by the outputs, and the scalars that the loss would log."""
FusedGradient: TypeAlias = Callable[[Any, Array, Any, Array, Any, float], Gradient]
"""It takes the policy, the outputs, the minibatch, `acting`, the settings and the entropy's weight."""
_SCALARS = ("policy_loss", "value_loss", "entropy", "clipped_share")
_NO_CLIP = 0.0


def ppo_gradient(
    policy: Any, outputs: Array, batch: Any, acting: Array, settings: Any, entropy_weight: float
) -> Gradient:
    gradient, means = np.empty_like(outputs), np.zeros(4)
    weights = settings.value_weight, entropy_weight
    _actor_critic(policy, outputs, batch, acting, settings.clip, *weights, gradient, means)
    return gradient, dict(zip(_SCALARS, means.tolist(), strict=True))


def a2c_gradient(
    policy: Any, outputs: Array, batch: Any, acting: Array, settings: Any, entropy_weight: float
) -> Gradient:
    gradient, means = np.empty_like(outputs), np.zeros(4)
    weights = settings.value_weight, entropy_weight
    _actor_critic(policy, outputs, batch, acting, _NO_CLIP, *weights, gradient, means)
    return gradient, dict(zip(_SCALARS[:-1], means.tolist(), strict=False))


@compiled
def _actor_critic(
    policy: Any,
    outputs: Array,
    batch: Any,
    acting: Array,
    clip: float,
    value_weight: float,
    entropy_weight: float,
    gradient: Array,
    means: Array,
) -> None:
    steps = acting.sum()
    for index in range(len(outputs)):
        logits, action, advantage = outputs[index].logits, batch.actions[index], batch.advantages[index]
        share, log_prob = acting[index] / steps, policy.log_prob_of(logits, action)
        if clip == _NO_CLIP:
            ratio, is_clipped, objective = 1.0, False, advantage * log_prob
        else:
            ratio = math.exp(log_prob - batch.log_probs[index])
            is_clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
            objective = min(ratio * advantage, min(max(ratio, 1 - clip), 1 + clip) * advantage)
        weight = share * ratio * advantage * (not is_clipped)
        entropy = policy.gradient_of(
            logits, action, log_prob, weight, share * entropy_weight, gradient[index].logits
        )
        error = outputs[index].value - batch.returns[index]
        gradient[index].value = share * value_weight * error
        terms = -1.0 * objective, 0.5 * error * error, 1.0 * entropy, 1.0 * is_clipped  # all as floats
        for scalar, term in enumerate(terms):
            means[scalar] += share * term


def drqn_gradient(
    online: Array, target: Array, steps: Array, returns: Array, weights: Array, settings: Any
) -> tuple[Array, Array, Array]:
    """Takes the arguments of `DRQN.loss`. Returns the gradient, the TD errors and the chosen Q-values."""
    gradient, (td_errors, q_values) = np.zeros_like(online), np.zeros((2, *returns.shape))
    selector = online if settings.double else target
    if (legal := legal_actions(steps)) is not None:
        selector = mask_outputs(selector.copy(), legal)
    _q_learning(
        online, target, selector, steps, returns, weights, settings.dueling, gradient, td_errors, q_values
    )
    return gradient, td_errors, q_values


@compiled
def _q_learning(
    online: Array,
    target: Array,
    selector: Array,
    steps: Array,
    returns: Array,
    weights: Array,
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
            best = best_action(selector[n_step.step, window].logits)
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
