"""Policies. Each weighs a state's actions, and an action's chance is its share of the total weight."""

from typing import NamedTuple

from sparring.agents.schedules import Schedule
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline, kernel
from sparring.core.jit.simd import Vector, exp, largest, last, position, running_sum, smallest, total, vector
from sparring.core.rng import uniform


@inline
def highest(values: Array) -> float:
    return largest(vector(values))


@kernel
class Greedy(NamedTuple):
    """The best action. Ties break at random."""

    stateless: None = None

    def weigh(self, me: Record, values: Array, visits: float) -> Vector:
        return vector(values) == highest(values)


@kernel
class EpsilonGreedy(NamedTuple):
    """Any action with chance epsilon, and otherwise the best."""

    epsilon: Schedule

    def weigh(self, me: Record, values: Array, visits: float) -> Vector:
        epsilon = self.epsilon.now(me, visits)
        is_best = vector(values) == highest(values)
        return (1 - epsilon) * is_best + epsilon / len(values) * total(is_best)


@kernel
class Softmax(NamedTuple):
    """Chances in proportion to exp(value / temperature)."""

    temperature: Schedule

    def weigh(self, me: Record, values: Array, visits: float) -> Vector:
        return exp((vector(values) - highest(values)) / self.temperature.now(me, visits))


@kernel
class Proportional(NamedTuple):
    """Chances in proportion to the values. A row with negative ones is first raised until its lowest is 0."""

    may_be_negative: bool

    def weigh(self, me: Record, values: Array, visits: float) -> Vector:
        if self.may_be_negative:
            return vector(values) - min(0.0, smallest(vector(values)))
        return vector(values)


Policy = Greedy | EpsilonGreedy | Softmax | Proportional


@inline
def sample(policy: Policy, me: Record, values: Array, visits: float) -> int:
    """Draws an action. If all weights are zero, all actions are equally likely."""
    chance = uniform(me)
    bounds = running_sum(policy.weigh(me, values, visits))
    if last(bounds) == 0:
        return int(chance * len(values))
    return position(bounds, chance * last(bounds))


@inline
def expectation(policy: Policy, me: Record, values: Array, visits: float) -> float:
    """The mean value of the action that `sample` draws."""
    weights = policy.weigh(me, values, visits)
    if total(weights) == 0:
        return values[0]  # then the values are all equal
    return total(weights / total(weights) * vector(values))
