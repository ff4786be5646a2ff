"""An algorithm's past policies, as opponents for self-play."""

import numpy as np
import torch

from sparring.agents.deep.networks.network import Network
from sparring.core.arrays import Array, Arrays, fill, flatten

STEPS_PER_DRAW = 256
"""The steps in each copy after which the opponents draw new weights."""


class OpponentPool:
    """Keeps snapshots of a network's weights as it learns. Now and then each opponent loads one of them.

    The first opponent always loads the latest weights, so that the learner also meets its current policy.
    """

    def __init__(self, network: Network, envs: int, horizon: int) -> None:
        self._network, self._envs, self._horizon = network, envs, horizon
        self._snapshots: list[Array] = []
        self._opponents: list[Network] = []

    def add_opponent(self, size: int, period: int) -> Network:
        """Returns a network that `refresh` fills from `size` snapshots, taken every `period` steps."""
        self._size, self._period = size, max(1, period // (self._envs * self._horizon))
        self._opponents.append(Network(self._network.spec, self._network.settings))
        return self._opponents[-1]

    def refresh(self, iteration: int, rng: np.random.Generator) -> None:
        if not self._opponents:
            return
        if iteration % self._period == 0 or not self._snapshots:
            if len(self._snapshots) == self._size:  # dropping at random lets a few old ones live on
                del self._snapshots[rng.integers(len(self._snapshots))]
            self._snapshots.append(self._weights())
        if iteration % max(1, STEPS_PER_DRAW // self._horizon) == 0:
            for index, network in enumerate(self._opponents):
                weights = self._snapshots[rng.integers(len(self._snapshots))] if index else self._weights()
                network.tensors.flat.copy_(torch.as_tensor(weights))

    def state(self) -> Arrays:
        return flatten(
            selves={str(index): weights for index, weights in enumerate(self._snapshots)},
            playing={str(index): each.tensors.flat.numpy() for index, each in enumerate(self._opponents)},
        )

    def restore(self, state: Arrays) -> None:
        count = sum(name.startswith("selves.") for name in state)
        self._snapshots = [self._weights() for _ in range(count)]
        fill(self.state(), state, exactly=True)

    def _weights(self) -> Array:
        return self._network.tensors.flat.cpu().numpy().copy()
