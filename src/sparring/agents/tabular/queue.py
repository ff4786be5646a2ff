"""A priority queue of table rows: a binary heap in which a row's priority can rise.

Places count from 1, so a row whose `place` is 0 is not in the queue.
"""

from typing import NamedTuple

from sparring.agents.tabular.mind import Mind
from sparring.core.arrays import Array
from sparring.core.compiled import kernel

QUEUE_FIELDS = [("priority", "f8"), ("place", "u4")]


@kernel
class RowQueue(NamedTuple):
    heap: Array
    length: Array

    def offer(self, mind: Mind, row: int, priority: float) -> None:
        heap, rows = self.heap[mind.lane], mind.rows
        place = int(rows[row].place)
        if not place:
            self.length[mind.lane] += 1
            place = self.length[mind.lane]
        elif priority <= rows[row].priority:
            return
        rows[row].priority = priority
        while place > 1 and rows[heap[place // 2]].priority < priority:
            self.put(mind, heap[place // 2], place)
            place //= 2
        self.put(mind, row, place)

    def take_first(self, mind: Mind) -> int:
        heap, rows = self.heap[mind.lane], mind.rows
        first, last = heap[1], heap[self.length[mind.lane]]
        self.length[mind.lane] -= 1
        length, place = self.length[mind.lane], 1
        while 2 * place <= length:
            child = 2 * place
            if child < length and rows[heap[child + 1]].priority > rows[heap[child]].priority:
                child += 1
            if rows[heap[child]].priority <= rows[last].priority:
                break
            self.put(mind, heap[child], place)
            place = child
        self.put(mind, last, place)
        rows[first].place = 0
        return first

    def put(self, mind: Mind, row: int, place: int) -> None:
        self.heap[mind.lane, place] = row
        mind.rows[row].place = place
