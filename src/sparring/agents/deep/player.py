"""The player that acts from a network, without training it."""

import numpy as np
import torch

from sparring.agents.deep.distributions import OneChoice
from sparring.agents.deep.fused.categorical import MASKED, epsilon_greedy
from sparring.agents.deep.networks.network import Network
from sparring.api.game import Seeds
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR


class NetworkPlayer(Player):
    """Samples from the network's policy. Given an `epsilon`, it is epsilon-greedy instead."""

    def __init__(self, network: Network, epsilon: float | None = None) -> None:
        self.spec, self.network, self.epsilon = network.spec, network, epsilon

    def seed(self, seeds: Seeds) -> None:
        self._generators = seeds.astype(GENERATOR)
        self.memory = self.network.blank_memory(len(seeds))

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> Array:
        outputs = self._outputs = self.network.action_scores(obs, self.memory, episode_start, legal)
        policy, copies = self.network.policy, len(outputs)
        actions = policy.zeros(copies)
        if self.epsilon is None:
            policy.sample(outputs, self._generators, actions, np.empty(copies, np.float32))
        elif isinstance(policy, OneChoice):
            epsilon_greedy(outputs, self.epsilon, self._generators, actions)
        else:
            actions = policy.mode(torch.as_tensor(outputs["logits"])).numpy()
        return policy.for_game(actions)

    def last_estimates(self) -> tuple[float, Array] | None:
        if not self.spec.actions.is_discrete:
            return None
        logits, value = self._outputs[0].item()
        if self.epsilon is None:
            probs = np.exp(logits - logits.max())
        else:
            is_legal = logits > MASKED
            probs = self.epsilon * is_legal / is_legal.sum() + (1 - self.epsilon) * (logits == logits.max())
        return value, probs / probs.sum()

    def state(self) -> Arrays:
        return flatten(generators=self._generators, memory=self.memory)
