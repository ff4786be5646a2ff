"""The episode statistics that a deep algorithm gathers as it plays."""

from typing import NamedTuple

import numpy as np

from sparring.agents.schedules import Clock
from sparring.api.game import Game
from sparring.api.history import EPISODE
from sparring.api.metrics import Measures
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled
from sparring.wrappers.seating import Versus

TOTALS = STEPS, EPISODES, TERMINATIONS, REWARDS, SQUARED_RETURNS = range(5)
_RUNNING = np.dtype([("steps", "i8"), ("return", "f8"), ("discounted", "f8")])


class RolloutStats(NamedTuple):
    """The statistics of the steps between two updates."""

    totals: Array
    episodes: Array
    """The episodes that ended, in order."""
    measures: Measures


class EpisodeStats:
    def __init__(self, copies: int, horizon: int, gamma: float) -> None:
        self._gamma = gamma
        self.running = np.zeros(copies, _RUNNING)
        self._totals, self._episodes = np.zeros(len(TOTALS)), np.zeros(copies * horizon, EPISODE)

    def record_step(self, game: Game, rewards: Array, ended: Array) -> None:
        """Counts the last step, and fills rewards[copy] (shaped) and ended[copy]."""
        outcome = game.reward, game.shaped_reward, game.terminated, game.truncated, game.won, game.lost
        _record_step(*outcome, self._gamma, rewards, ended, self.running, self._totals, self._episodes)

    def end_rollout(self, game: Game) -> RolloutStats:
        totals, episodes = self._totals.copy(), self._episodes[: int(self._totals[EPISODES])].copy()
        self._totals[:] = 0
        measures: Measures = {
            "episode_return": (episodes["return"].sum(), len(episodes)),
            "episode_length": (episodes["steps"].sum(), len(episodes)),
        }
        if isinstance(game, Versus) and game.names:
            opponents = game.opponent_index[episodes["copy"]]
            wins = np.bincount(opponents, episodes["won"], len(game.names)).tolist()
            rounds = np.bincount(opponents, minlength=len(game.names)).tolist()
            for name, won, played in zip(game.names, wins, rounds, strict=True):
                measures[f"win_rate/{name}"] = won, played
        elif game.reports_wins:
            measures["win_rate"] = episodes["won"].sum(), len(episodes)
        return RolloutStats(totals, episodes, measures)


def clock(totals: Array, seconds: float) -> Clock:
    return Clock(int(totals[EPISODES]), int(totals[STEPS]), seconds=seconds)


def standardise(rewards: Array, terminated: Array, totals: Array, gamma: float) -> float:
    """Shifts every state's value by the same amount, to around 0, and scales it to around 1.

    That changes no policy's rank. Without the shift, a network on its way to a large common value
    gets there unevenly, and the policy mistakes those errors for advantages.
    It returns the new value of a state after which nothing is earned.
    """
    steps, _, terminations, reward_sum, squared_returns = totals.tolist()
    typical_value = reward_sum / steps / max(1 - gamma * (1 - terminations / steps), 1e-4)
    rewards -= typical_value * (1 - gamma * ~terminated)
    rewards /= (scale := (squared_returns / steps + 1e-8) ** 0.5)
    return -typical_value / scale


@compiled
def _record_step(
    reward: Array,
    shaped_reward: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
    lost: Array,
    gamma: float,
    rewards: Array,
    ended: Array,
    running: Array,
    totals: Array,
    episodes: Array,
) -> None:
    for copy in range(len(running)):
        rewards[copy] = shaped_reward[copy, 0]
        ended[copy] = terminated[copy] or truncated[copy]
        episode = running[copy]
        episode.steps += 1
        episode["return"] += reward[copy, 0]
        episode.discounted = gamma * episode.discounted + rewards[copy]
        totals[STEPS] += 1
        totals[TERMINATIONS] += terminated[copy]
        totals[REWARDS] += rewards[copy]
        totals[SQUARED_RETURNS] += episode.discounted**2
        if ended[copy]:
            entry = episodes[int(totals[EPISODES])]
            entry["copy"], entry.steps, entry["return"] = copy, episode.steps, episode["return"]
            entry.won, entry.lost = won[copy, 0], lost[copy, 0]
            totals[EPISODES] += 1
            episode.steps = episode["return"] = episode.discounted = 0
