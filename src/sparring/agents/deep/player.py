"""The player that acts from a network, without training it."""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.deep.fused.categorical import epsilon_greedy, sample
from sparring.agents.deep.networks.network import Network
from sparring.api.game import Seeds
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR


class NetworkPlayer(Player):
    """Samples from the softmax of the network's outputs. Given an `epsilon`, it is epsilon-greedy instead."""

    def __init__(self, network: Network, epsilon: float | None = None) -> None:
        self.spec, self.network, self.epsilon = network.spec, network, epsilon

    def seed(self, seeds: Seeds) -> None:
        self._generators = seeds.astype(GENERATOR)
        self.memory = self.network.blank_memory(len(seeds))

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> NDArray[np.int64]:
        outputs = self._outputs = self.network.action_scores(obs, self.memory, episode_start)
        actions = np.empty(len(outputs), np.int64)
        if self.epsilon is None:
            sample(outputs, self._generators, actions, np.empty(len(outputs), np.float32))
        else:
            epsilon_greedy(outputs, self.epsilon, self._generators, actions)
        return actions

    def last_estimates(self) -> tuple[float, Array]:
        logits, value = self._outputs[0].item()
        if self.epsilon is None:
            probs = np.exp(logits - logits.max())
        else:
            probs = self.epsilon / len(logits) + (1 - self.epsilon) * (logits == logits.max())
        return value, probs / probs.sum()

    def state(self) -> Arrays:
        return flatten(generators=self._generators, memory=self.memory)
