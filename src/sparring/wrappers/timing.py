"""Reaction delays: an action takes effect some steps after it was chosen."""

from typing import NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel

NO_ACTION = -1
"""In place of an action, where a seat takes no new one in a step."""


@kernel
class DelayQueue(NamedTuple):
    """A ring of pending actions for each seat of each copy."""

    pending: Array
    """[copy, slot, seat]"""
    delays: Array
    """[copy, seat], in steps."""
    idle_action: int
    """What takes effect before the first delayed action does."""

    def exchange(self, copy: int, seat: int, step: int, action: int) -> int:
        """Queues the action chosen at `step`, and returns the one that takes effect then."""
        if self.delays[copy, seat]:
            slot = step % self.delays[copy, seat]
            self.pending[copy, slot, seat], action = action, self.pending[copy, slot, seat]
        return action

    def peek(self, copy: int, seat: int, step: int) -> int:
        """Returns the action that is waiting to take effect at `step`."""
        return self.pending[copy, step % self.delays[copy, seat], seat]

    def drop_pending(self, copy: int) -> None:
        for slot in range(self.pending.shape[1]):
            for seat in range(self.pending.shape[2]):
                self.pending[copy, slot, seat] = self.idle_action


def make_delay_queue(delays: Array, slots: int, idle_action: int) -> DelayQueue:
    return DelayQueue(np.full((len(delays), slots, delays.shape[1]), idle_action), delays, idle_action)
