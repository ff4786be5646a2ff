"""The five maze rewards. Each is a choice among three extras on top of `basic`."""

from typing import Literal, NamedTuple

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel
from sparring.games.maze.layout import GOAL, TRAP, Maze

RewardName = Literal["basic", "euclidean", "less-steps", "euclidean-less-steps", "repeated-states"]

GOAL_REWARD = 1000.0
SLOWEST_GOAL_REWARD = 10.0
TRAP_REWARD = -1.0
REVISIT_REWARD = -0.01


@kernel
class Rewards(NamedTuple):
    pays_haste: bool
    pays_approach: bool
    charges_revisits: bool
    distance: Array
    """To the nearest goal, as a share of the start's distance."""
    last_seen: Array
    """For each copy and state, the last episode that visited it. The extra column counts episodes."""

    def begin_episode(self, copy: int, start: int) -> None:
        if self.charges_revisits:
            self.last_seen[copy, -1] += 1
            self.last_seen[copy, start] = self.last_seen[copy, -1]

    def for_step(self, copy: int, here: int, there: int, ending: int, steps: int, max_steps: int) -> float:
        """`ending` is GOAL, TRAP or, if the episode goes on, any other cell."""
        if ending == GOAL:
            return self.for_goal(steps, max_steps)
        return TRAP_REWARD if ending == TRAP else self.for_move(copy, here, there)

    def for_goal(self, steps: int, max_steps: int) -> float:
        if self.pays_haste:
            return SLOWEST_GOAL_REWARD + (GOAL_REWARD - SLOWEST_GOAL_REWARD) * (1 - steps / max_steps) ** 2
        return GOAL_REWARD

    def for_move(self, copy: int, here: int, there: int) -> float:
        if self.pays_approach:
            return (self.distance[there] < self.distance[here]) * max(0.0, 1 - self.distance[there])
        if self.charges_revisits:
            episode = self.last_seen[copy, -1]
            seen = self.last_seen[copy, there] == episode
            self.last_seen[copy, there] = episode
            return REVISIT_REWARD if seen else 0.0
        return 0.0


def make_rewards(name: RewardName, maze: Maze, copies: int) -> Rewards:
    approach, revisits = "euclidean" in name, name == "repeated-states"
    return Rewards(
        pays_haste="less-steps" in name,
        pays_approach=approach,
        charges_revisits=revisits,
        distance=maze.goal_distance / maze.goal_distance[maze.start] if approach else np.zeros(0),
        last_seen=np.zeros((copies, maze.cells.size + 1 if revisits else 0), np.uint32),
    )
