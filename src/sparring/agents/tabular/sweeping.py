"""Prioritised sweeping (Moore and Atkeson, 1993): replay the model backward from each surprise."""

from typing import NamedTuple

from sparring.agents.tabular.explorer import NOTHING, Explorer
from sparring.agents.tabular.mind import TOLERANCE, Mind, Step
from sparring.agents.tabular.model import Model
from sparring.agents.tabular.policies import highest
from sparring.agents.tabular.queue import RowQueue
from sparring.core.compiled import kernel


@kernel
class PrioritizedSweeping(NamedTuple):
    planning: int
    model: Model
    queue: RowQueue
    explorer: Explorer

    def learn(self, mind: Mind, step: Step) -> None:
        self.model.remember(mind, step)
        self.back_up(mind, step.row, step.action, step)
        edges = self.model.edges[mind.lane]
        for _ in range(self.planning):
            if not self.queue.length[mind.lane]:
                return
            changed = mind.rows[self.queue.take_first(mind)]
            changed.announced = highest(changed.q)
            index = changed.first_in
            while index:
                self.back_up(mind, edges[index].source, edges[index].action, step)
                index = edges[index].next_in

    def back_up(self, mind: Mind, row: int, action: int, step: Step) -> None:
        """Updates one value, and queues its state if the states that lead there should hear of it."""
        here = mind.rows[row]
        mind.nudge(here.q, action, self.model.expected_target(mind, row, action, step.gamma), step.alpha)
        news = abs(highest(here.q) - here.announced)
        if news > TOLERANCE * abs(here.announced):
            self.queue.offer(mind, row, news)

    def choose(self, mind: Mind) -> int:
        action = self.explorer.suggest(mind, self.model) if self.explorer.tries else NOTHING
        if action != NOTHING or (self.planning and self.queue.length[mind.lane]):
            mind.me.quiet_wins = 0
        return mind.draw_action(mind.me.row) if action == NOTHING else action
