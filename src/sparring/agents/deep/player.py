"""Plays from a network that no longer changes."""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.deep.categorical import sample
from sparring.agents.deep.network import Network
from sparring.agents.deep.settings import NetworkSettings
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR
from sparring.game import Seeds, Spec
from sparring.player import Player


class NetworkPlayer(Player):
    def __init__(self, spec: Spec, settings: NetworkSettings, policy: str) -> None:
        self.spec = spec
        self.network = Network(spec, settings)
        self._samples = policy == "sample"

    def sit(self, seeds: Seeds) -> None:
        self._generators = seeds.astype(GENERATOR)
        self._memory = self.network.blank_memory(len(seeds))

    def act_batch(self, observations: Array, fresh: NDArray[np.bool_]) -> NDArray[np.int64]:
        outputs = self.network.think(observations, self._memory, fresh)
        if not self._samples:
            return outputs["logits"].argmax(axis=1)
        actions = np.empty(len(outputs), np.int64)
        sample(outputs, self._generators, actions, np.empty(len(outputs), np.float32))
        return actions

    def state(self) -> Arrays:
        return flatten(generators=self._generators, memory=self._memory)
