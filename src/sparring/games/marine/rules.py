"""The marine's compiled rules: a step is a move from one tile's centre to the next."""

from typing import NamedTuple

from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel
from sparring.games.marine.field import Field, centre
from sparring.games.maze.layout import EMPTY, GOAL, TRAP
from sparring.games.maze.rewards import Rewards

MOVE_TIMEOUT = 48
"""Frames, after the latency. A move takes 8, or up to 16 around a corner."""


@kernel
class MarineRules(NamedTuple):
    field: Field
    exits: Array
    strides: Array
    first_state: int
    max_steps: int
    rewards: Rewards
    loses_on_waking: bool

    def start(self, copy: int) -> int:
        marine = self.field.marines[copy]
        marine.state, marine.steps = self.first_state, 0
        self.field.deploy(copy, self.first_state)
        self.rewards.begin_episode(copy, marine.state)
        return marine.state

    def play(self, copy: int, action: int) -> tuple[int, float, bool, bool, bool]:
        self.order_step(copy, action)
        for _ in range(self.field.latency + MOVE_TIMEOUT):
            self.field.play_frame(copy)
            if not self.field.is_busy(copy):
                break
        marine, cells = self.field.marines[copy], self.field.cells
        here, there = marine.state, self.field.tile_of(copy)
        marine.state, marine.steps = there, marine.steps + 1
        is_at_goal = cells[there // cells.shape[1], there % cells.shape[1]] == GOAL
        has_lost = marine.hit_points <= 0 or (self.loses_on_waking and marine.has_stirred and not is_at_goal)
        ending = TRAP if has_lost else GOAL if is_at_goal else EMPTY
        reward = self.rewards.for_step(copy, here, there, ending, marine.steps, self.max_steps)
        return (
            there,
            reward,
            ending != EMPTY,
            ending == EMPTY and marine.steps >= self.max_steps,
            ending == GOAL,
        )

    def order_step(self, copy: int, action: int) -> None:
        """Orders a move to the next tile. A move into a wall gives no order, and takes one frame."""
        here, width = self.field.tile_of(copy), self.field.cells.shape[1]
        there = here + self.strides[self.exits[here], action]
        if there != here:
            self.field.order_move(copy, centre(there % width), centre(there // width))
