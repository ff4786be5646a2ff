"""Playing a policy for a stretch, and keeping what an actor-critic's update needs."""

from typing import TypeVar

import numpy as np

from sparring.agents.deep.algorithms.base import DeepLearner
from sparring.agents.deep.buffers.episode_stats import EpisodeStats, RolloutStats, standardise
from sparring.agents.deep.buffers.returns import generalised_advantages
from sparring.agents.deep.fused.categorical import sample
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.settings import A2cSettings
from sparring.api.game import Game
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR, Stream, spawn

_Settings = TypeVar("_Settings", bound=A2cSettings)


class Rollout:
    """Its arrays are [step, copy], and are reused by every `collect`."""

    def __init__(self, network: Network, settings: A2cSettings, seed: int) -> None:
        self._settings, self._network, seen = settings, network, network.spec.observations
        shape, longer = (settings.horizon, settings.envs), (settings.horizon + 1, settings.envs)
        self.observations = np.zeros(shape + seen.shape, seen.dtype)
        self.actions = np.zeros(shape, np.int64)
        self.log_probs, self.rewards = np.zeros((2, *shape), np.float32)
        self.values, self.episode_start = np.zeros(longer, np.float32), np.ones(longer, np.bool_)
        self.first_memory, self._memory = (network.blank_memory(settings.envs) for _ in range(2))
        self._terminated = np.zeros(shape, np.bool_)
        self._generators = spawn(seed, Stream.LEARNER, settings.envs).astype(GENERATOR)
        self._episode_stats = EpisodeStats(settings.envs, settings.horizon, settings.gamma, settings.shaping)

    def begin(self) -> None:
        self.episode_start[-1] = True
        self._episode_stats.running[:] = 0

    def collect(self, game: Game, totals: Array) -> RolloutStats:
        """`totals` are those of all earlier stretches."""
        network, settings, memory = self._network, self._settings, self._memory
        self.episode_start[0], self.first_memory[:] = self.episode_start[-1], memory
        cut_short = np.zeros_like(self.rewards)
        for step in range(settings.horizon):
            self.observations[step] = game.observation[:, 0]
            outputs = network.action_scores(self.observations[step], memory, self.episode_start[step])
            self.values[step] = outputs["value"]
            sample(outputs, self._generators, self.actions[step], self.log_probs[step])
            game.step(self.actions[step, :, None])
            self._episode_stats.note(game, self.rewards[step], self.episode_start[step + 1])
            self._terminated[step] = game.terminated
            if game.truncated.any():
                cut = np.flatnonzero(game.truncated)
                last = network.action_scores(
                    game.final_observation[cut, 0], memory[cut], np.zeros(len(cut), np.bool_)
                )
                cut_short[step, cut] = last["value"]
        self.values[-1] = network.action_scores(
            game.observation[:, 0], memory.copy(), self.episode_start[-1]
        )["value"]
        stats = self._episode_stats.close(game)
        if not game.spec.scaled:
            standardise(self.rewards, self._terminated, totals + stats.totals, settings.gamma)
        self.rewards += settings.gamma * cut_short
        return stats

    def estimate(self) -> tuple[Array, Array]:
        """Each step's advantage, and the return that its value should have been."""
        settings, advantages = self._settings, np.empty_like(self.rewards)
        generalised_advantages(
            self.rewards, self.values, self.episode_start, settings.gamma, settings.trace_decay, advantages
        )
        returns = advantages + self.values[:-1]
        if settings.normalise and advantages.size > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))
        return advantages, returns

    def state(self) -> Arrays:
        return flatten(
            episode_start=self.episode_start[-1],
            memory=self._memory,
            generators=self._generators,
            running=self._episode_stats.running,
        )


class RolloutLearner(DeepLearner[_Settings]):
    def prepare(self) -> None:
        self.rollout = Rollout(self.network, self.settings, self.seed)

    def begin(self, game: Game) -> None:
        super().begin(game)
        self.rollout.begin()

    def own_state(self) -> Arrays:
        return self.rollout.state()
