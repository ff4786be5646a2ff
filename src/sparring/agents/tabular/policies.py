"""Tabular policies. Each weighs a state's legal actions, and draws one in proportion to its weight."""

from typing import NamedTuple

from sparring.agents.schedules import Schedule
from sparring.agents.tabular.masks import max_legal, only_legal
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline, kernel
from sparring.core.jit.simd import Vector, exp, last, position, running_sum, smallest, total, vector
from sparring.core.rng import uniform


@kernel
class Greedy(NamedTuple):
    """Takes the best action, and breaks ties at random."""

    stateless: None = None

    def action_weights(self, progress: Record, values: Array, legal: Vector, visits: float) -> Vector:
        return only_legal(values, legal) == max_legal(values, legal)


@kernel
class EpsilonGreedy(NamedTuple):
    """Takes a random action with probability epsilon, and otherwise the best."""

    epsilon: Schedule

    def action_weights(self, progress: Record, values: Array, legal: Vector, visits: float) -> Vector:
        epsilon = self.epsilon.current_value(progress, visits)
        is_best = only_legal(values, legal) == max_legal(values, legal)
        return (1 - epsilon) * is_best + epsilon / total(legal) * total(is_best) * legal


@kernel
class Softmax(NamedTuple):
    """Samples in proportion to exp(value / temperature)."""

    temperature: Schedule

    def action_weights(self, progress: Record, values: Array, legal: Vector, visits: float) -> Vector:
        temperature = self.temperature.current_value(progress, visits)
        return exp((only_legal(values, legal) - max_legal(values, legal)) / temperature)


@kernel
class Proportional(NamedTuple):
    """Samples in proportion to the values. A row with negative ones is first shifted to a minimum of 0."""

    may_be_negative: bool

    def action_weights(self, progress: Record, values: Array, legal: Vector, visits: float) -> Vector:
        if self.may_be_negative:
            return (vector(values) - min(0.0, smallest(vector(values) * legal))) * legal
        return vector(values) * legal


Policy = Greedy | EpsilonGreedy | Softmax | Proportional


@inline
def sample(policy: Policy, progress: Record, values: Array, legal: Vector, visits: float) -> int:
    """Draws an action. If all weights are zero, all legal actions are equally likely."""
    draw = uniform(progress)
    cumulative = running_sum(policy.action_weights(progress, values, legal, visits))
    if last(cumulative) == 0:
        return position(running_sum(legal), draw * total(legal))
    return position(cumulative, draw * last(cumulative))


@inline
def expectation(policy: Policy, progress: Record, values: Array, legal: Vector, visits: float) -> float:
    """Returns the expected value of the action that `sample` draws."""
    weights = policy.action_weights(progress, values, legal, visits)
    if total(weights) == 0:
        return max_legal(values, legal)  # then the values are all equal
    return total(weights / total(weights) * vector(values))
