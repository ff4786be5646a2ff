"""A priority queue of table rows: a binary heap in which a row's priority can rise.

Places count from 1, so a row whose `place` is 0 is not in the queue.
"""

from typing import NamedTuple

from sparring.agents.tabular.rules.context import LearnerState
from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel

QUEUE_FIELDS = [("priority", "f8"), ("place", "u4")]


@kernel
class RowQueue(NamedTuple):
    heap: Array
    length: Array

    def push_row(self, learner: LearnerState, row: int, priority: float) -> None:
        heap, rows = self.heap[learner.lane], learner.rows
        place = int(rows[row].place)
        if not place:
            self.length[learner.lane] += 1
            place = self.length[learner.lane]
        elif priority <= rows[row].priority:
            return
        rows[row].priority = priority
        while place > 1 and rows[heap[place // 2]].priority < priority:
            self.set_position(learner, heap[place // 2], place)
            place //= 2
        self.set_position(learner, row, place)

    def pop_row(self, learner: LearnerState) -> int:
        heap, rows = self.heap[learner.lane], learner.rows
        first, last = heap[1], heap[self.length[learner.lane]]
        self.length[learner.lane] -= 1
        length, place = self.length[learner.lane], 1
        while 2 * place <= length:
            child = 2 * place
            if child < length and rows[heap[child + 1]].priority > rows[heap[child]].priority:
                child += 1
            if rows[heap[child]].priority <= rows[last].priority:
                break
            self.set_position(learner, heap[child], place)
            place = child
        self.set_position(learner, last, place)
        rows[first].place = 0
        return first

    def set_position(self, learner: LearnerState, row: int, place: int) -> None:
        self.heap[learner.lane, place] = row
        learner.rows[row].place = place
