"""Q(lambda): eligibility traces spread each TD error over the greedy steps that led to it."""

from typing import NamedTuple

import numpy as np

from sparring.agents.tabular.rules.context import LearnerState, Step
from sparring.agents.tabular.rules.one_step import td_target
from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel

TRACE = np.dtype([("row", "u4"), ("action", "u4"), ("strength", "f8")], align=True)
MAX_TRACES = 1024
MIN_TRACE = 1e-4


@kernel
class QLambda(NamedTuple):
    """Watkins's Q(lambda) with replacing traces. Only the live traces are kept, oldest first.

    Its traces blame earlier steps for a bad action even where a better one was on offer. If `optimistic`,
    a step is corrected only by as much as the best value of the state that it led to has changed.
    """

    trace_decay: float
    optimistic: bool
    traces: Array
    live: Array

    def learn(self, learner: LearnerState, step: Step) -> None:
        values, traces = learner.rows[step.row].q, self.traces[learner.lane]
        target = td_target(step, learner.max_value(step.next_row))
        td_error, best_before = target - values[step.action], learner.max_value(step.row)
        live, kept = self.live[learner.lane], 0
        for index in range(int(live == len(traces)), live):  # a full list drops its oldest
            row, action = traces[index].row, traces[index].action
            strength = traces[index].strength * step.gamma * self.trace_decay
            # `propagate_change` needs every step in order, so it keeps a repeated one.
            if strength >= MIN_TRACE and (self.optimistic or row != step.row or action != step.action):
                if not self.optimistic:
                    earlier = learner.rows[row].q
                    learner.update_value(earlier, action, earlier[action] + strength * td_error, step.alpha)
                traces[kept].row, traces[kept].action, traces[kept].strength = row, action, strength
                kept += 1
        learner.update_value(values, step.action, target, step.alpha)
        if self.optimistic:
            self.propagate_change(learner, kept, learner.max_value(step.row) - best_before, step.gamma)
        traces[kept].row, traces[kept].action, traces[kept].strength = step.row, step.action, 1.0
        self.live[learner.lane] = kept + 1

    def propagate_change(self, learner: LearnerState, count: int, change: float, gamma: float) -> None:
        """Carries the change in a state's best value back through the first `count` traces, newest first."""
        while count and change:
            count -= 1
            trace = self.traces[learner.lane, count]
            values = learner.rows[trace.row].q
            best_before = learner.max_value(trace.row)
            target = values[trace.action] + gamma * self.trace_decay * change
            learner.update_value(values, trace.action, target, 1.0)
            change = learner.max_value(trace.row) - best_before

    def choose(self, learner: LearnerState) -> int:
        values = learner.rows[learner.progress.row].q
        action = learner.sample_action(learner.progress.row)
        # What follows an exploring action says nothing of the greedy policy.
        if learner.progress.episode_steps == 0 or values[action] < learner.max_value(learner.progress.row):
            self.live[learner.lane] = 0
        return action
