"""The one-step update rules. They differ only in how they estimate the next state's value.

A rule has two methods: `learn` from a step, and `choose` the action for the current state.
"""

from typing import NamedTuple

from sparring.agents.tabular.policies import Greedy, sample
from sparring.agents.tabular.rules.context import LearnerState, Step
from sparring.core.jit.compiled import inline, kernel
from sparring.core.rng import uniform


@inline
def td_target(step: Step, next_value: float) -> float:
    return step.reward if step.terminated else step.reward + step.gamma * next_value


@kernel
class QLearning(NamedTuple):
    """Watkins (1989): bootstraps from the next state's best action."""

    stateless: None = None

    def learn(self, learner: LearnerState, step: Step) -> None:
        next_value = learner.max_value(step.next_row)
        learner.update_value(learner.rows[step.row].q, step.action, td_target(step, next_value), step.alpha)

    def choose(self, learner: LearnerState) -> int:
        return learner.sample_action(learner.progress.row)


@kernel
class Sarsa(NamedTuple):
    """Rummery and Niranjan (1994): bootstraps from the action that will be played next."""

    stateless: None = None

    def learn(self, learner: LearnerState, step: Step) -> None:
        learner.progress.action = learner.sample_action(step.next_row)
        next_value = learner.rows[step.next_row].q[learner.progress.action]
        learner.update_value(learner.rows[step.row].q, step.action, td_target(step, next_value), step.alpha)

    def choose(self, learner: LearnerState) -> int:
        progress = learner.progress
        return progress.action if progress.episode_steps else learner.sample_action(progress.row)


@kernel
class ExpectedSarsa(NamedTuple):
    """Van Seijen et al. (2009): bootstraps from the next state's expected value under the policy."""

    stateless: None = None

    def learn(self, learner: LearnerState, step: Step) -> None:
        next_value = learner.expected_value(step.next_row)
        learner.update_value(learner.rows[step.row].q, step.action, td_target(step, next_value), step.alpha)

    def choose(self, learner: LearnerState) -> int:
        return learner.sample_action(learner.progress.row)


@kernel
class DoubleQ(NamedTuple):
    """Van Hasselt (2010): one of two tables selects the next action, and the other evaluates it.

    That removes the bias of taking a maximum over noisy values. `q` holds their mean, for acting.

    One table may select an action that only the other has found to be bad, and the target is then too low.
    If `optimistic`, `q` holds the lower of an action's two values, and both selects and evaluates it.
    That is Maxmin Q-learning (Lan et al., 2020) with two tables.
    """

    optimistic: bool

    def learn(self, learner: LearnerState, step: Step) -> None:
        current, successor = learner.rows[step.row], learner.rows[step.next_row]
        if uniform(learner.progress) < 0.5:
            updated, selector, evaluator = current.first, successor.first, successor.second
        else:
            updated, selector, evaluator = current.second, successor.second, successor.first
        if self.optimistic:
            next_value = learner.max_value(step.next_row)
        else:
            next_value = evaluator[
                sample(Greedy(None), learner.progress, selector, learner.legal_at(step.next_row), 0.0)
            ]
        learner.update_value(updated, step.action, td_target(step, next_value), step.alpha)
        first, second = current.first[step.action], current.second[step.action]
        current.q[step.action] = min(first, second) if self.optimistic else (first + second) / 2

    def choose(self, learner: LearnerState) -> int:
        return learner.sample_action(learner.progress.row)
