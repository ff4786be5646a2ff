"""Playing a policy for a stretch, and keeping what an actor-critic's update needs."""

from typing import TypeVar

import numpy as np

from sparring.agents.deep.categorical import sample
from sparring.agents.deep.learner import DeepLearner
from sparring.agents.deep.ledger import Ledger, Stretch, standardise
from sparring.agents.deep.network import Network
from sparring.agents.deep.returns import generalised_advantages
from sparring.agents.deep.settings import A2cSettings
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR, Stream, spawn
from sparring.game import Game

_Settings = TypeVar("_Settings", bound=A2cSettings)


class Rollout:
    """Its arrays are [step, copy], and are reused by every `collect`."""

    def __init__(self, network: Network, settings: A2cSettings, seed: int) -> None:
        self._settings, self._network, seen = settings, network, network.spec.observations
        shape, longer = (settings.horizon, settings.envs), (settings.horizon + 1, settings.envs)
        self.observations = np.zeros(shape + seen.shape, seen.dtype)
        self.actions = np.zeros(shape, np.int64)
        self.log_chances, self.rewards = np.zeros((2, *shape), np.float32)
        self.values, self.fresh = np.zeros(longer, np.float32), np.ones(longer, np.bool_)
        self.first_memory, self._memory = (network.blank_memory(settings.envs) for _ in range(2))
        self._terminated = np.zeros(shape, np.bool_)
        self._generators = spawn(seed, Stream.LEARNER, settings.envs).astype(GENERATOR)
        self._ledger = Ledger(settings.envs, settings.horizon, settings.gamma, settings.shaping)

    def begin(self) -> None:
        self.fresh[-1] = True
        self._ledger.running[:] = 0

    def collect(self, game: Game, totals: Array) -> Stretch:
        """`totals` are those of all earlier stretches."""
        network, settings, memory = self._network, self._settings, self._memory
        self.fresh[0], self.first_memory[:] = self.fresh[-1], memory
        cut_short = np.zeros_like(self.rewards)
        for step in range(settings.horizon):
            self.observations[step] = game.observation[:, 0]
            outputs = network.think(self.observations[step], memory, self.fresh[step])
            self.values[step] = outputs["value"]
            sample(outputs, self._generators, self.actions[step], self.log_chances[step])
            game.step(self.actions[step, :, None])
            self._ledger.note(game, self.rewards[step], self.fresh[step + 1])
            self._terminated[step] = game.terminated
            if game.truncated.any():
                cut = np.flatnonzero(game.truncated)
                last = network.think(
                    game.final_observation[cut, 0], memory[cut], np.zeros(len(cut), np.bool_)
                )
                cut_short[step, cut] = last["value"]
        self.values[-1] = network.think(game.observation[:, 0], memory.copy(), self.fresh[-1])["value"]
        stretch = self._ledger.close(game)
        if not game.spec.scaled:
            standardise(self.rewards, self._terminated, totals + stretch.totals, settings.gamma)
        self.rewards += settings.gamma * cut_short
        return stretch

    def estimate(self) -> tuple[Array, Array]:
        """Each step's advantage, and the return that its value should have been."""
        settings, advantages = self._settings, np.empty_like(self.rewards)
        generalised_advantages(
            self.rewards, self.values, self.fresh, settings.gamma, settings.trace_decay, advantages
        )
        returns = advantages + self.values[:-1]
        if settings.normalise and advantages.size > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))
        return advantages, returns

    def state(self) -> Arrays:
        return flatten(
            fresh=self.fresh[-1],
            memory=self._memory,
            generators=self._generators,
            running=self._ledger.running,
        )


class RolloutLearner(DeepLearner[_Settings]):
    def prepare(self) -> None:
        self.rollout = Rollout(self.network, self.settings, self.seed)

    def begin(self, game: Game) -> None:
        super().begin(game)
        self.rollout.begin()

    def own_state(self) -> Arrays:
        return self.rollout.state()
