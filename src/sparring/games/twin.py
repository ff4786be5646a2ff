"""The game interface over compiled rules."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Game, Seeds, Spec
from sparring.api.protocols import Twin
from sparring.core.arrays import Array, Arrays, fill, flatten, require_below
from sparring.core.jit.compiled import bind, compiled

COPY = np.dtype([("steps", "i8"), ("random", "u8"), ("state", "u4")], align=True)
"""The record that every twin keeps for each copy."""


class TwinGame(Game):
    """Runs a compiled `Twin` as a game.

    `positions` are the twin's `COPY` records, and `memory` holds any other arrays that stepping changes.
    """

    is_compiled, max_copies = True, 1024
    twin: Twin

    def __init__(self, spec: Spec, twin: Twin, positions: Array, **memory: Array) -> None:
        super().__init__(spec, len(positions))
        self.twin = twin
        self._positions = positions
        self._memory = memory
        endings = self.terminated, self.truncated, self.won
        self._results = self.observation, self.final_observation, self.reward, *endings

    def reset(self, seeds: Seeds) -> None:
        self._positions["random"] = seeds
        _start_all(self.twin, self.observation)

    def step(self, actions: NDArray[np.int64]) -> None:
        refused = self._play(self.twin, actions, self.spec.actions.n, *self._results)
        if refused >= 0:
            raise self.spec.actions.error(actions[refused, 0])

    @cached_property
    def _play(self) -> Callable[..., int]:
        return bind(_play_all, self.twin, np.zeros((1, 1), np.int64), self.spec.actions.n, *self._results)

    def state(self) -> Arrays:
        return flatten(positions=self._positions, **self._memory)

    def restore(self, state: Arrays) -> bool:
        fill(self.state(), state)
        require_below("the game's state", self._positions["state"], self.spec.observations.states or 0)
        self.observation[:, 0] = self._positions["state"]
        return True


@compiled
def _start_all(twin: Twin, observation: Array) -> None:
    for copy in range(len(observation)):
        observation[copy, 0] = twin.start(copy)


@compiled
def _play_all(
    twin: Twin,
    actions: Array,
    action_count: int,
    observation: Array,
    final_observation: Array,
    reward: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
) -> int:
    """Steps every copy and returns -1. If an action is out of range, only returns its copy."""
    for copy in range(len(observation)):
        if not 0 <= actions[copy, 0] < action_count:
            return copy
    for copy in range(len(observation)):
        result = twin.play(copy, actions[copy, 0])
        state, reward[copy, 0], terminated[copy], truncated[copy], won[copy, 0] = result
        if terminated[copy] or truncated[copy]:
            final_observation[copy, 0] = state
            state = twin.start(copy)
        observation[copy, 0] = state
    return -1
