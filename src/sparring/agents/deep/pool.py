"""A learner's past selves, as opponents."""

import numpy as np

from sparring.agents.deep.network import Network
from sparring.agents.deep.player import NetworkPlayer
from sparring.agents.deep.settings import PpoSettings
from sparring.core.arrays import Arrays, fill, flatten, section
from sparring.game import Spec

ROLLOUTS_PER_DRAW = 8


class Pool:
    """Keeps copies of the network as it learns. Every few rollouts each stand-in takes on one of them.

    The first stand-in is always the present self, which keeps the learner honest about its own habits.
    """

    def __init__(self, spec: Spec, settings: PpoSettings) -> None:
        self._spec, self._settings = spec, settings
        self._selves: list[Arrays] = []
        self._stand_ins: list[NetworkPlayer] = []

    def add_stand_in(self) -> NetworkPlayer:
        self._stand_ins.append(NetworkPlayer(self._spec, self._settings, "sample"))
        return self._stand_ins[-1]

    def refresh(self, network: Network, rollouts: int, chance: np.random.Generator) -> None:
        if not self._stand_ins:
            return
        size = self._settings.envs * self._settings.horizon
        if rollouts % max(1, self._settings.pool_steps // size) == 0:
            if len(self._selves) == self._settings.pool:  # dropping at random lets a few old ones live on
                del self._selves[chance.integers(len(self._selves))]
            self._selves.append(network.state())
        if rollouts % ROLLOUTS_PER_DRAW == 0:
            for index, player in enumerate(self._stand_ins):
                player.network.restore(
                    self._selves[chance.integers(len(self._selves))] if index else network.state()
                )

    def state(self) -> Arrays:
        selves = {str(index): each for index, each in enumerate(self._selves)}
        return flatten(
            selves=selves,
            playing={str(index): each.network.state() for index, each in enumerate(self._stand_ins)},
        )

    def restore(self, state: Arrays, network: Network) -> None:
        self._selves = []
        while saved := section(state, f"selves.{len(self._selves)}"):
            self._selves.append(network.state())
            fill(self._selves[-1], saved, exactly=True)
        for index, player in enumerate(self._stand_ins):
            player.network.restore(section(state, f"playing.{index}"))
