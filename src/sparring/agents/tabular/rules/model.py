"""A model of the game, built from nothing but the steps that were played.

Each outcome seen is an edge. Edges are chained into two lists: those that leave a state by one action,
and those that enter a state. Edge 0 is never used, so 0 ends a list.
"""

from typing import Any, NamedTuple

import numpy as np

from sparring.agents.tabular.rules.context import LearnerState, Step
from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel

EDGE = np.dtype(
    [
        ("reward", "f8"),  # the mean so far
        ("seen", "i8"),
        ("source", "u4"),
        ("target", "u4"),
        ("next_out", "u4"),
        ("next_in", "u4"),
        ("action", "u4"),
        ("terminal", "?"),
    ],
    align=True,
)


def model_fields(actions: int) -> list[Any]:
    return [("first_out", "u4", (actions,)), ("first_in", "u4")]


@kernel
class Model(NamedTuple):
    edges: Array
    last_edge: Array

    def add_transition(self, learner: LearnerState, step: Step) -> None:
        edges = self.edges[learner.lane]
        current, successor = learner.rows[step.row], learner.rows[step.next_row]
        index = current.first_out[step.action]
        while index and (edges[index].target != step.next_row or edges[index].terminal != step.terminated):
            index = edges[index].next_out
        if not index:
            self.last_edge[learner.lane] += 1
            index = self.last_edge[learner.lane]
            new = edges[index]
            new.source, new.action = step.row, step.action
            new.target, new.terminal = step.next_row, step.terminated
            new.next_out, current.first_out[step.action] = current.first_out[step.action], index
            new.next_in, successor.first_in = successor.first_in, index
        edge = edges[index]
        edge.seen += 1
        edge.reward += (step.reward - edge.reward) / edge.seen

    def expected_target(self, learner: LearnerState, row: int, action: int, gamma: float) -> float:
        """Returns Q-learning's target, averaged over every observed outcome."""
        edges, current = self.edges[learner.lane], learner.rows[row]
        mean = 0.0
        index = current.first_out[action]
        while index:
            edge = edges[index]
            next_value = 0.0 if edge.terminal else learner.max_value(edge.target)
            mean += edge.seen / current.visits[action] * (edge.reward + gamma * next_value)
            index = edge.next_out
        return mean
