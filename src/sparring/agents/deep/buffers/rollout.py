"""The rollout buffer: `horizon` steps of the current policy in every copy, and their advantages."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
from torch import Tensor

from sparring.agents.deep.buffers.episode_stats import EpisodeStats, RolloutStats, standardise
from sparring.agents.deep.buffers.returns import generalised_advantages
from sparring.agents.deep.fused.categorical import sample
from sparring.agents.deep.networks.network import Network
from sparring.api.game import Game
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR, Stream, spawn

_Values = TypeVar("_Values", Array, Tensor)


class Minibatch(NamedTuple, Generic[_Values]):
    """What a loss needs to know of some steps. Each field has one entry for each step."""

    actions: _Values
    log_probs: _Values
    """Of those actions, under the policy that played them."""
    advantages: _Values
    returns: _Values
    """The targets of the value function."""


class Rollout:
    """Stores one rollout. Its arrays are [step, copy], and every `collect` reuses them."""

    def __init__(self, network: Network, envs: int, horizon: int, gamma: float, seed: int) -> None:
        self._network, self._gamma, space = network, gamma, network.spec.observations
        shape, with_last = (horizon, envs), (horizon + 1, envs)
        self.obs, self.actions = np.zeros(shape + space.shape, space.dtype), np.zeros(shape, np.int64)
        self.log_probs, self.rewards, self.advantages, self.returns = np.zeros((4, *shape), np.float32)
        self.values, self.episode_start = np.zeros(with_last, np.float32), np.ones(with_last, np.bool_)
        self.first_memory, self._memory = network.blank_memory(envs), network.blank_memory(envs)
        self._terminated = np.zeros(shape, np.bool_)
        self._generators = spawn(seed, Stream.LEARNER, envs).astype(GENERATOR)
        self._episode_stats = EpisodeStats(envs, horizon, gamma)

    def begin(self) -> None:
        """Starts a new episode in every copy."""
        self.episode_start[-1] = True
        self._episode_stats.running[:] = 0

    def collect(self, game: Game, totals: Array) -> RolloutStats:
        """Fills the buffer by sampling from the policy. `totals` are those of all earlier rollouts."""
        network, memory, episode_start = self._network, self._memory, self.episode_start
        episode_start[0], self.first_memory[:] = episode_start[-1], memory
        final_values = np.zeros_like(self.rewards)
        for step in range(len(self.obs)):
            self.obs[step] = game.observation[:, 0]
            outputs = network.action_scores(self.obs[step], memory, episode_start[step])
            self.values[step] = outputs["value"]
            sample(outputs, self._generators, self.actions[step], self.log_probs[step])
            game.step(self.actions[step, :, None])
            self._episode_stats.record_step(game, self.rewards[step], episode_start[step + 1])
            self._terminated[step] = game.terminated
            if game.truncated.any():  # a time limit is no true ending, so bootstrap from the last observation
                truncated = np.flatnonzero(game.truncated)
                final_obs, no_start = game.final_observation[truncated, 0], np.zeros(len(truncated), np.bool_)
                outputs = network.action_scores(final_obs, memory[truncated], no_start)
                final_values[step, truncated] = outputs["value"]
        last_outputs = network.action_scores(game.observation[:, 0], memory.copy(), episode_start[-1])
        self.values[-1] = last_outputs["value"]
        stats = self._episode_stats.end_rollout(game)
        if not game.spec.scaled:
            standardise(self.rewards, self._terminated, totals + stats.totals, self._gamma)
        self.rewards += self._gamma * final_values
        return stats

    def estimate_advantages(self, gae_lambda: float, normalise: bool) -> None:
        """Fills `advantages` and `returns`."""
        advantages = self.advantages
        generalised_advantages(
            self.rewards, self.values, self.episode_start, self._gamma, gae_lambda, advantages
        )
        np.add(advantages, self.values[:-1], out=self.returns)
        if normalise and advantages.size > 1:
            advantages[:] = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))

    def take(self, copies: Array) -> tuple[tuple[Array, Array, Array], Minibatch[Array]]:
        """Returns the network's inputs and the minibatch for the whole rollout of some copies."""
        obs, episode_start = self.obs.take(copies, axis=1), self.episode_start[:-1].take(copies, axis=1)
        fields = self.actions, self.log_probs, self.advantages, self.returns
        batch = Minibatch(*(array.take(copies, axis=1).ravel() for array in fields))
        return (obs, self.first_memory[copies], episode_start), batch

    def state(self) -> Arrays:
        start, running = self.episode_start[-1], self._episode_stats.running
        return flatten(episode_start=start, memory=self._memory, generators=self._generators, running=running)
