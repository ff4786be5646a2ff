"""Weakens a player by making it decide less often, as a beginner does."""

import numpy as np

from sparring.api.game import Seeds
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.jit.compiled import compiled
from sparring.core.rng import Stream, derive, uniform

_MEMORY = np.dtype([("action", "i8"), ("mean_wait", "f8"), ("random", "u8")])


class HesitantPlayer(Player):
    """After each decision it keeps its action for a random number of further steps.

    Their mean is drawn for each episode, between `waits` and evenly in its logarithm. So two such players
    whose ranges overlap each win some rounds, even in a game that small differences decide.
    """

    def __init__(self, player: Player, waits: tuple[float, float]) -> None:
        self.spec, self._player, self._waits = player.spec, player, waits

    def seed(self, seeds: Seeds) -> None:
        self._player.seed(seeds)
        self._memories = np.zeros(len(seeds), _MEMORY)
        self._memories["random"] = derive(seeds, Stream.PLAYER)

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> Array:
        actions = self._player.act_batch(obs, episode_start, legal)
        _hesitate(*self._waits, episode_start, self._memories, actions)
        return actions

    def last_estimates(self) -> tuple[float, Array] | None:
        return self._player.last_estimates()

    def state(self) -> Arrays:
        return flatten(player=self._player.state(), memories=self._memories)


@compiled
def _hesitate(least: float, most: float, episode_start: Array, memories: Array, actions: Array) -> None:
    for copy in range(len(actions)):
        memory = memories[copy]
        if episode_start[copy]:
            memory.mean_wait = least * (most / least) ** uniform(memory)
        if episode_start[copy] or uniform(memory) * (1 + memory.mean_wait) < 1:
            memory.action = actions[copy]
        actions[copy] = memory.action
