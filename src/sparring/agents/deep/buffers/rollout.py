"""The rollout buffer: `horizon` steps of the current policy in every copy, and their advantages."""

from typing import Generic, NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from sparring.agents.deep.buffers.episode_stats import EpisodeStats, RolloutStats, standardise
from sparring.agents.deep.buffers.returns import generalised_advantages
from sparring.agents.deep.networks.network import Network
from sparring.api.game import Game
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import GENERATOR, Stream, spawn
from sparring.wrappers.seating import OneSeat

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
    """Stores one rollout. Its arrays are [step, copy], and every `collect` reuses them.

    A copy that is not `acting` adds no loss. It waits for its episode to begin, or is a seat that has left
    its team's episode, whose earlier steps still get the team's later rewards.
    """

    def __init__(self, network: Network, envs: int, horizon: int, gamma: float, seed: int) -> None:
        self._network, self._gamma, spec = network, gamma, network.spec
        shape, with_last = (horizon, envs), (horizon + 1, envs)
        self.every_step = np.arange(horizon * envs).reshape(shape)
        """The numbers by which minibatches name steps."""
        self.obs = np.zeros(shape + spec.observations.shape, spec.observations.dtype)
        self.legal = np.ones((*shape, spec.actions.width), np.bool_) if spec.masked else None
        self.actions = network.policy.zeros(*shape)
        self.log_probs, self.rewards, self.advantages, self.returns = np.zeros((4, *shape), np.float32)
        self.values = np.zeros(with_last, np.float32)
        self.episode_start, self.acting = np.ones((2, *with_last), np.bool_)
        self.first_memory, self._memory = network.blank_memory(envs), network.blank_memory(envs)
        self.team_index, self.unscaled_rewards = np.arange(envs), self.rewards
        self.terminated, self._final_values = np.zeros(shape, np.bool_), np.zeros(shape, np.float32)
        self._generators = spawn(seed, Stream.LEARNER, envs).astype(GENERATOR)
        self._episode_stats = EpisodeStats(envs, horizon, gamma)

    def begin(self) -> None:
        """Starts a new episode in every copy."""
        self.episode_start[-1] = True
        self._episode_stats.running[:] = 0

    def collect(self, game: Game, totals: Array) -> RolloutStats:
        """Fills the buffer by sampling from the policy. `totals` are those of all earlier rollouts."""
        if isinstance(game, OneSeat):
            self.team_index = game.team_index
        self.episode_start[0], self.first_memory[:] = self.episode_start[-1], self._memory
        self._final_values[:] = 0
        for step in range(len(self.obs)):
            self._play_step(game, step)
        self.acting[-1] = game.acting[:, 0]
        self.values[-1] = self._values_of(
            game.observation[:, 0], np.arange(game.copies), self.episode_start[-1]
        )
        if self._network.critic:  # acting does not need it, so it takes all steps in one batch
            self.values[:-1] = self._critic_values(self.obs, self.team_index)
        stats, value_of_nothing = self._episode_stats.end_rollout(game), 0.0
        if not game.spec.scaled:
            self.unscaled_rewards = self.rewards.copy()
            value_of_nothing = standardise(self.rewards, self.terminated, totals + stats.totals, self._gamma)
        if not self.acting.all():
            self._value_absent_seats(value_of_nothing)
        self.rewards += self._gamma * self._final_values
        return stats

    def estimate_advantages(self, gae_lambda: float, normalise: bool) -> None:
        """Fills `advantages` and `returns`."""
        advantages = self.advantages
        generalised_advantages(
            self.rewards, self.values, self.episode_start, self._gamma, gae_lambda, advantages
        )
        np.add(advantages, self.values[:-1], out=self.returns)
        played = advantages[self.acting[:-1]]
        if normalise and played.size > 1:
            advantages[:] = (advantages - played.mean()) / (played.std() + np.float32(1e-8))

    def shuffled_minibatches(self, count: int, rng: np.random.Generator) -> list[Array]:
        """Divides `every_step` among at most `count` minibatches.

        A recurrent network needs a copy's steps in order, and a team's critic needs teammates together.
        Otherwise steps are drawn singly, since those of one copy are much alike.
        """
        if not self._network.core.size and self._network.settings.critic != "team":
            steps = rng.permutation(self.every_step.size)
            return np.array_split(steps[None], min(count, len(steps)), axis=1)
        teams = rng.permutation(self.team_index[-1] + 1)
        groups = np.array_split(teams, min(count, len(teams)))
        if len(teams) < len(self.team_index):
            groups = [np.flatnonzero(np.isin(self.team_index, group)) for group in groups]
        return [self.every_step.take(copies, axis=1) for copies in groups]

    def minibatch(self, steps: Array) -> tuple[tuple[Array, ...], Array | None, Minibatch[Array], Array]:
        """Returns the network's inputs for a part of `every_step`, and its masks, minibatch and `acting`."""

        def take(array: Array, index: Array) -> Array:
            return array.reshape(array.shape[0] * array.shape[1], *array.shape[2:]).take(index, axis=0)

        copies, flat = steps[0] % len(self.team_index), steps.ravel()
        obs, starts = take(self.obs, steps), take(self.episode_start, steps)
        columns = self.actions, self.log_probs, self.advantages, self.returns
        return (
            (obs, self.first_memory[copies], starts, self.team_index[copies]),
            None if self.legal is None else take(self.legal, flat),
            Minibatch(*(take(array, flat) for array in columns)),
            take(self.acting, flat),
        )

    def state(self) -> Arrays:
        start, running = self.episode_start[-1], self._episode_stats.running
        return flatten(episode_start=start, memory=self._memory, generators=self._generators, running=running)

    def _play_step(self, game: Game, step: int) -> None:
        policy, legal = self._network.policy, None
        self.obs[step], self.acting[step] = game.observation[:, 0], game.acting[:, 0]
        if self.legal is not None and game.legal is not None:
            legal = self.legal[step] = game.legal[:, 0]
        outputs = self._network.action_scores(self.obs[step], self._memory, self.episode_start[step], legal)
        self.values[step] = outputs["value"]
        policy.sample(outputs, self._generators, self.actions[step], self.log_probs[step])
        game.step(policy.for_game(self.actions[step])[:, None])
        self._episode_stats.record_step(game, self.rewards[step], self.episode_start[step + 1])
        if not self.acting[step].all():  # a copy's episode begins when it first acts
            is_waiting = self.episode_start[step] & ~self.acting[step]
            self.episode_start[step + 1] |= is_waiting
            self._episode_stats.running["steps"][is_waiting] = 0
        self.terminated[step] = game.terminated
        if game.truncated.any():  # a time limit is no true ending, so bootstrap from the last observation
            cut = np.flatnonzero(game.truncated)
            self._final_values[step, cut] = self._values_of(
                game.final_observation[cut, 0], cut, np.zeros(len(cut), np.bool_)
            )

    def _values_of(self, obs: Array, copies: Array, episode_start: Array) -> Array:
        """Returns the values of those copies' next observations, and leaves their memory as it is."""
        if self._network.critic:
            return self._critic_values(obs[None], self.team_index[copies])[0]
        return self._network.action_scores(obs, self._memory[copies], episode_start)["value"]

    @torch.inference_mode()
    def _critic_values(self, obs: Array, team_index: Array) -> Array:
        assert self._network.critic is not None
        return self._network.critic(obs, team_index).cpu().numpy().reshape(obs.shape[:2])

    def _value_absent_seats(self, value_of_nothing: float) -> None:
        """Gives them the mean value of their teammates, with whom they share all later rewards."""
        firsts = np.flatnonzero(np.diff(self.team_index, prepend=-1))
        is_cut = self.episode_start[1:] & ~self.terminated
        for values, acting, is_used in (
            (self.values, self.acting, True),
            (self._final_values, self.acting[:-1], is_cut),
        ):
            sums, counts = (
                np.add.reduceat(each, firsts, axis=1, dtype=float) for each in (values * acting, acting)
            )
            means = np.where(counts, sums / counts.clip(1), value_of_nothing)
            np.copyto(values, means[:, self.team_index], where=~acting & is_used, casting="same_kind")
