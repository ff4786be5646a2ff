"""Prioritised sweeping (Moore and Atkeson, 1993): replay the model backward from each surprise."""

from typing import NamedTuple

from sparring.agents.tabular.policies import highest
from sparring.agents.tabular.rules.context import TOLERANCE, LearnerState, Step
from sparring.agents.tabular.rules.explorer import NOTHING, Explorer
from sparring.agents.tabular.rules.model import Model
from sparring.agents.tabular.rules.queue import RowQueue
from sparring.core.jit.compiled import kernel


@kernel
class PrioritizedSweeping(NamedTuple):
    planning: int
    model: Model
    queue: RowQueue
    explorer: Explorer

    def learn(self, learner: LearnerState, step: Step) -> None:
        self.model.remember(learner, step)
        self.back_up(learner, step.row, step.action, step)
        edges = self.model.edges[learner.lane]
        for _ in range(self.planning):
            if not self.queue.length[learner.lane]:
                return
            changed = learner.rows[self.queue.take_first(learner)]
            changed.announced = highest(changed.q)
            index = changed.first_in
            while index:
                self.back_up(learner, edges[index].source, edges[index].action, step)
                index = edges[index].next_in

    def back_up(self, learner: LearnerState, row: int, action: int, step: Step) -> None:
        """Updates one value, and queues its state if the states that lead there should hear of it."""
        here = learner.rows[row]
        learner.update_value(
            here.q, action, self.model.expected_target(learner, row, action, step.gamma), step.alpha
        )
        news = abs(highest(here.q) - here.announced)
        if news > TOLERANCE * abs(here.announced):
            self.queue.offer(learner, row, news)

    def choose(self, learner: LearnerState) -> int:
        action = self.explorer.suggest(learner, self.model) if self.explorer.tries else NOTHING
        if action != NOTHING or (self.planning and self.queue.length[learner.lane]):
            learner.me.quiet_wins = 0
        return learner.draw_action(learner.me.row) if action == NOTHING else action
