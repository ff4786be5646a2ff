"""`bot:random`, which can play any game."""

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Seeds, Spec
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.jit.compiled import compiled
from sparring.core.rng import GENERATOR, below


class RandomPlayer(Player):
    is_blind = True

    def __init__(self, spec: Spec) -> None:
        self.spec = spec

    def seed(self, seeds: Seeds) -> None:
        self._generators = seeds.astype(GENERATOR)

    def act_batch(self, observations: Array, episode_start: NDArray[np.bool_]) -> NDArray[np.int64]:
        actions = np.empty(len(self._generators), np.int64)
        _draw(self._generators, self.spec.actions, actions)
        return actions

    def state(self) -> Arrays:
        return flatten(generators=self._generators)


@compiled
def _draw(generators: Array, action_count: int, actions: Array) -> None:
    for copy in range(len(actions)):
        actions[copy] = below(generators[copy], action_count)
