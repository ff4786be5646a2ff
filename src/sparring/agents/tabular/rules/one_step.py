"""The one-step learning rules. They differ only in what they take the next state to be worth.

A rule has two methods: `learn` from a step, and `choose` the action for the current state.
"""

from typing import NamedTuple

from sparring.agents.tabular.policies import Greedy, highest, sample
from sparring.agents.tabular.rules.context import LearnerState, Step
from sparring.core.jit.compiled import inline, kernel
from sparring.core.rng import uniform


@inline
def target(step: Step, future: float) -> float:
    return step.reward if step.terminated else step.reward + step.gamma * future


@kernel
class QLearning(NamedTuple):
    """Watkins (1989): the next state is worth its best action."""

    stateless: None = None

    def learn(self, learner: LearnerState, step: Step) -> None:
        future = highest(learner.rows[step.next_row].q)
        learner.update_value(learner.rows[step.row].q, step.action, target(step, future), step.alpha)

    def choose(self, learner: LearnerState) -> int:
        return learner.draw_action(learner.me.row)


@kernel
class Sarsa(NamedTuple):
    """Rummery and Niranjan (1994): the next state is worth the action that will be played there."""

    stateless: None = None

    def learn(self, learner: LearnerState, step: Step) -> None:
        learner.me.action = learner.draw_action(step.next_row)
        future = learner.rows[step.next_row].q[learner.me.action]
        learner.update_value(learner.rows[step.row].q, step.action, target(step, future), step.alpha)

    def choose(self, learner: LearnerState) -> int:
        return learner.me.action if learner.me.episode_steps else learner.draw_action(learner.me.row)


@kernel
class ExpectedSarsa(NamedTuple):
    """Van Seijen et al. (2009): the next state is worth the mean over the policy's chances."""

    stateless: None = None

    def learn(self, learner: LearnerState, step: Step) -> None:
        future = learner.expected_value(step.next_row)
        learner.update_value(learner.rows[step.row].q, step.action, target(step, future), step.alpha)

    def choose(self, learner: LearnerState) -> int:
        return learner.draw_action(learner.me.row)


@kernel
class DoubleQ(NamedTuple):
    """Van Hasselt (2010): one of two tables picks the next action, and the other prices it.

    That removes the bias of taking a maximum over noisy values. `q` holds their mean, for acting.

    One table may pick an action that only the other has found to be bad, and the price is then too low.
    If `optimistic`, `q` holds the lower of an action's two values, and both picks and prices it. That is
    Maxmin Q-learning (Lan et al., 2020) with two tables.
    """

    optimistic: bool

    def learn(self, learner: LearnerState, step: Step) -> None:
        here, there = learner.rows[step.row], learner.rows[step.next_row]
        if uniform(learner.me) < 0.5:
            updated, picker, pricer = here.first, there.first, there.second
        else:
            updated, picker, pricer = here.second, there.second, there.first
        price = highest(there.q) if self.optimistic else pricer[sample(Greedy(None), learner.me, picker, 0.0)]
        learner.update_value(updated, step.action, target(step, price), step.alpha)
        first, second = here.first[step.action], here.second[step.action]
        here.q[step.action] = min(first, second) if self.optimistic else (first + second) / 2

    def choose(self, learner: LearnerState) -> int:
        return learner.draw_action(learner.me.row)
