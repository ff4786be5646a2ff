"""Collects epsilon-greedy experience into a replay buffer."""

import numpy as np
from pydantic import Field

from sparring.agents.deep.buffers.episode_stats import STEPS, EpisodeStats, RolloutStats, clock
from sparring.agents.deep.buffers.replay import Replay, step_type
from sparring.agents.deep.fused.categorical import legal_actions
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.player import NetworkPlayer
from sparring.agents.deep.settings import DeepSettings, Share
from sparring.agents.schedules import value_at
from sparring.api.game import Game
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.rng import Stream, spawn
from sparring.wrappers.seating import AllSeats, OneSeat

_STALEMATE = np.dtype([("draws", "i8"), ("raised_until", "i8")])


class ExplorationSettings(DeepSettings):
    warm_up: int = Field(1000, ge=0)
    """Steps before learning begins."""
    epsilon: Share = "linear:1:0.02:20000:steps"
    """The probability of a random action. Its clock of steps starts after the warm-up."""
    draws: int = Field(0, ge=0)
    """If not 0, so many drawn rounds in a row raise epsilon."""
    raised_epsilon: float = Field(0.3, ge=0, le=1)
    """The value to which it is raised."""
    raised_steps: int = Field(6400, ge=1)
    """The steps over which it falls back."""


class ReplayCollector:
    def __init__(self, network: Network, settings: ExplorationSettings, seed: int) -> None:
        self._settings, self._player = settings, NetworkPlayer(network)
        self._player.seed(spawn(seed, Stream.LEARNER, settings.envs))
        self._episode_stats = EpisodeStats(settings.envs, settings.horizon, settings.gamma)
        self._episode_start, self._stalemate = np.ones(settings.envs, np.bool_), np.zeros(1, _STALEMATE)
        space = network.spec.observations
        self.observations = np.zeros((settings.horizon, settings.envs, *space.shape), space.dtype)

    def begin(self, replay: Replay) -> None:
        """Starts new episodes. An unfinished one counts as truncated at its last decision."""
        replay.drop_last(np.flatnonzero(~self._episode_start))
        self._episode_start[:] = True
        self._episode_stats.running[:] = 0

    def epsilon(self, totals: Array, seconds: float = 0) -> float:
        settings, now = self._settings, clock(totals, seconds)
        steps_after_warm_up = max(0, now.earlier_steps - settings.warm_up)
        scheduled = value_at(settings.epsilon, now._replace(earlier_steps=steps_after_warm_up))
        raised = max(0, self._stalemate["raised_until"].item() - now.earlier_steps) / settings.raised_steps
        return scheduled + raised * max(0.0, settings.raised_epsilon - scheduled)

    def play(self, game: Game, replay: Replay, totals: Array, seconds: float = 0) -> RolloutStats:
        player, copies = self._player, np.arange(game.copies)
        steps, rewards = np.zeros(game.copies, step_type(player.spec)), np.empty(game.copies, np.float32)
        player.epsilon, steps["played"] = self.epsilon(totals, seconds), True
        legal = legal_actions(steps)
        for obs in self.observations:
            obs[:], steps["episode_start"] = game.observation[:, 0], self._episode_start
            memory = player.memory.copy()
            if legal is not None and game.legal is not None:
                legal[:] = game.legal[:, 0]
            actions = player.act_batch(obs, self._episode_start, legal)
            game.step(actions[:, None])
            self._episode_stats.record_step(game, rewards, self._episode_start)
            steps["action"], steps["reward"], steps["terminated"] = actions, rewards, game.terminated
            replay.add(copies, obs, memory, steps)
            if game.truncated.any():
                truncated = np.flatnonzero(game.truncated)
                last_steps: Array = np.zeros(len(truncated), steps.dtype)
                if legal is not None and game.final_legal is not None:
                    last_steps["legal"] = game.final_legal[truncated, 0]
                replay.add(
                    truncated, game.final_observation[truncated, 0], player.memory[truncated], last_steps
                )
        stats = self._episode_stats.end_rollout(game)
        stats.measures["epsilon"] = player.epsilon, 1
        if self._settings.draws and isinstance(game, OneSeat):
            seats = (
                game.game.spec.seats if isinstance(game, AllSeats) else 1
            )  # a round ends once for each of ours
            rounds = stats.episodes[::seats]
            self._count_draws(rounds, int(totals[STEPS] + stats.totals[STEPS]))
        return stats

    def _count_draws(self, rounds: Array, steps: int) -> None:
        stalemate = self._stalemate[0]
        for decided in rounds["won"] | rounds["lost"]:
            stalemate["draws"] = 0 if decided else stalemate["draws"] + 1
            if stalemate["draws"] == self._settings.draws:
                stalemate["draws"], stalemate["raised_until"] = 0, steps + self._settings.raised_steps

    def state(self) -> Arrays:
        return flatten(
            player=self._player.state(),
            episode_start=self._episode_start,
            running=self._episode_stats.running,
            stalemate=self._stalemate,
        )
