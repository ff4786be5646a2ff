"""Directed exploration: walk, along what the model knows, to the nearest action not yet tried.

The idea is the "explore" half of Kearns and Singh's E3 (2002). It covers a maze in time that grows with
its area, where waiting for optimistic values to wear down takes time that grows with the square.
"""

from typing import NamedTuple

import numpy as np

from sparring.agents.tabular.rules.context import LearnerState
from sparring.agents.tabular.rules.model import Model
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, inline, kernel
from sparring.core.rng import below

EXPLORER_FIELDS = [("exhausted_at", "u4")]
"""The size of the model when an episode that began in this state found nothing to try."""
NOTHING = -1
RARE = 8
"""A route that counted on an outcome rarer than one in so many could fail for ever, so none does."""

_CURSOR = np.dtype([("done", "i8"), ("count", "i8")])
_MARK = np.dtype([("edge", "u4"), ("steps", "u4")])


@inline
def is_untried(learner: LearnerState, row: Record, action: int, tries: int) -> bool:
    return row.visits[action] < tries and learner.masks.allows(row, action)


@inline
def count_untried(learner: LearnerState, row: Record, tries: int) -> int:
    count = 0
    for action in range(len(row.visits)):
        count += is_untried(learner, row, action, tries)
    return count


@kernel
class Search(NamedTuple):
    """A breadth-first search of the model that can go on from where it last stopped."""

    found: Array
    marks: Array
    """For each row found, the edge that led there, and the steps needed to try one of its actions."""
    cursors: Array

    def restart(self, lane: int, origin: int) -> None:
        cursor = self.cursors[lane]
        for index in range(cursor.count):
            self.marks[lane, self.found[lane, index]].steps = 0
        cursor.done, cursor.count = 0, 1
        self.found[lane, 0] = origin
        self.marks[lane, origin].steps = 1

    def find_route(
        self, learner: LearnerState, edges: Array, tries: int, steps_left: int, route: Array
    ) -> int:
        """Fills `route` with the edges to the nearest untried action, last first. Returns how many."""
        found, marks, cursor = self.found[learner.lane], self.marks[learner.lane], self.cursors[learner.lane]
        while cursor.done < cursor.count and marks[found[cursor.done]].steps <= steps_left:
            row = found[cursor.done]
            steps = marks[row].steps
            if count_untried(learner, learner.rows[row], tries):
                for position in range(steps - 1):
                    route[position] = marks[row].edge
                    row = edges[marks[row].edge].source
                return steps - 1
            for action in range(len(learner.rows[row].visits)):
                index = learner.rows[row].first_out[action]
                while index:
                    edge = edges[index]
                    is_rare = edge.seen * RARE < learner.rows[row].visits[action]
                    if not (edge.terminal or marks[edge.target].steps or is_rare):
                        marks[edge.target].edge, marks[edge.target].steps = index, steps + 1
                        found[cursor.count] = edge.target
                        cursor.count += 1
                    index = edge.next_out
            cursor.done += 1
        return NOTHING


def make_search(lanes: int, rows: int) -> Search:
    found, marks = np.zeros((lanes, rows), np.uint32), np.zeros((lanes, rows), _MARK)
    return Search(found, marks, np.zeros(lanes, _CURSOR))


@kernel
class Explorer(NamedTuple):
    tries: int
    max_steps: int
    deterministic: bool
    from_start: Search
    from_current: Search
    route: Array
    remaining: Array
    """The edges of `route` still to walk, or NOTHING for the rest of an episode in which a search failed."""

    def exploring_action(self, learner: LearnerState, model: Model) -> int:
        """Returns an action that explores, or NOTHING."""
        lane, progress = learner.lane, learner.progress
        current, first_step = learner.rows[progress.row], progress.episode_steps == 0
        edges, route, size = model.edges[lane], self.route[lane], model.last_edge[lane] + 1
        if first_step:
            self.remaining[lane] = NOTHING if current.exhausted_at == size else 0
        untried = count_untried(learner, current, self.tries)
        if untried:
            self.remaining[lane] = 0
            return self.nth_untried(learner, current, below(progress, untried))
        remaining = self.remaining[lane]
        if remaining == 0 or (remaining > 0 and edges[route[remaining - 1]].source != progress.row):
            search = self.from_start if first_step else self.from_current
            # In a deterministic game, what the last search from the start passed over has not changed.
            if not (first_step and self.deterministic and search.cursors[lane].count):
                search.restart(lane, progress.row)
            steps_left = self.max_steps - progress.episode_steps
            remaining = search.find_route(learner, edges, self.tries, steps_left, route)
            if remaining == NOTHING and first_step:
                current.exhausted_at = size
        if remaining == NOTHING:
            self.remaining[lane] = NOTHING
            return NOTHING
        self.remaining[lane] = remaining - 1
        return edges[route[remaining - 1]].action

    def nth_untried(self, learner: LearnerState, row: Record, skip: int) -> int:
        for action in range(len(row.visits)):
            skip -= is_untried(learner, row, action, self.tries)
            if skip < 0:
                return action
        return NOTHING
