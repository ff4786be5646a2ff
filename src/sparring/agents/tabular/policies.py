"""Tabular policies. Each weighs a state's actions, and probabilities are proportional to the weights."""

from typing import NamedTuple

from sparring.agents.schedules import Schedule
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline, kernel
from sparring.core.jit.simd import Vector, exp, largest, last, position, running_sum, smallest, total, vector
from sparring.core.rng import uniform


@inline
def max_value(values: Array) -> float:
    return largest(vector(values))


@kernel
class Greedy(NamedTuple):
    """Takes the best action, and breaks ties at random."""

    stateless: None = None

    def action_weights(self, progress: Record, values: Array, visits: float) -> Vector:
        return vector(values) == max_value(values)


@kernel
class EpsilonGreedy(NamedTuple):
    """Takes a random action with probability epsilon, and otherwise the best."""

    epsilon: Schedule

    def action_weights(self, progress: Record, values: Array, visits: float) -> Vector:
        epsilon = self.epsilon.current_value(progress, visits)
        is_best = vector(values) == max_value(values)
        return (1 - epsilon) * is_best + epsilon / len(values) * total(is_best)


@kernel
class Softmax(NamedTuple):
    """Samples in proportion to exp(value / temperature)."""

    temperature: Schedule

    def action_weights(self, progress: Record, values: Array, visits: float) -> Vector:
        return exp((vector(values) - max_value(values)) / self.temperature.current_value(progress, visits))


@kernel
class Proportional(NamedTuple):
    """Samples in proportion to the values. A row with negative ones is first shifted to a minimum of 0."""

    may_be_negative: bool

    def action_weights(self, progress: Record, values: Array, visits: float) -> Vector:
        if self.may_be_negative:
            return vector(values) - min(0.0, smallest(vector(values)))
        return vector(values)


Policy = Greedy | EpsilonGreedy | Softmax | Proportional


@inline
def sample(policy: Policy, progress: Record, values: Array, visits: float) -> int:
    """Draws an action. If all weights are zero, all actions are equally likely."""
    draw = uniform(progress)
    cumulative = running_sum(policy.action_weights(progress, values, visits))
    if last(cumulative) == 0:
        return int(draw * len(values))
    return position(cumulative, draw * last(cumulative))


@inline
def expectation(policy: Policy, progress: Record, values: Array, visits: float) -> float:
    """Returns the expected value of the action that `sample` draws."""
    weights = policy.action_weights(progress, values, visits)
    if total(weights) == 0:
        return values[0]  # then the values are all equal
    return total(weights / total(weights) * vector(values))
