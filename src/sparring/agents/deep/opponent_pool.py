"""A learner's past selves, as opponents."""

import numpy as np
import torch

from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.settings import DeepSettings
from sparring.core.arrays import Array, Arrays, fill, flatten

STEPS_PER_DRAW = 256
"""In each copy, which is about a round of the fight."""


class OpponentPool:
    """Keeps copies of a network's weights as it learns. Now and then each stand-in takes on one of them.

    The first stand-in always takes the latest weights, which keeps the learner honest about its own habits.
    """

    def __init__(self, network: Network, settings: DeepSettings) -> None:
        self._network, self._settings = network, settings
        self._selves: list[Array] = []
        self._stand_ins: list[Network] = []

    def add_stand_in(self) -> Network:
        self._stand_ins.append(Network(self._network.spec, self._settings))
        return self._stand_ins[-1]

    def refresh(self, stretches: int, rng: np.random.Generator) -> None:
        settings = self._settings
        if not self._stand_ins:
            return
        between = max(1, settings.pool_steps // (settings.envs * settings.horizon))
        if stretches % between == 0 or not self._selves:
            if len(self._selves) == settings.pool:  # dropping at random lets a few old ones live on
                del self._selves[rng.integers(len(self._selves))]
            self._selves.append(self._weights())
        if stretches % max(1, STEPS_PER_DRAW // settings.horizon) == 0:
            for index, network in enumerate(self._stand_ins):
                weights = self._selves[rng.integers(len(self._selves))] if index else self._weights()
                network.block.flat.copy_(torch.as_tensor(weights))

    def state(self) -> Arrays:
        return flatten(
            selves={str(index): weights for index, weights in enumerate(self._selves)},
            playing={str(index): each.block.flat.numpy() for index, each in enumerate(self._stand_ins)},
        )

    def restore(self, state: Arrays) -> None:
        kept = sum(name.startswith("selves.") for name in state)
        self._selves = [self._weights() for _ in range(kept)]
        fill(self.state(), state, exactly=True)

    def _weights(self) -> Array:
        return self._network.block.flat.cpu().numpy().copy()
