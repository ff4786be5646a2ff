"""Playing a network for a stretch, and keeping what an update needs."""

import numpy as np

from sparring.agents.deep.categorical import sample
from sparring.agents.deep.network import Network
from sparring.agents.deep.settings import PpoSettings
from sparring.agents.history import History
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.compiled import compiled
from sparring.core.rng import GENERATOR, Stream, spawn
from sparring.game import Game, Spec
from sparring.versus import Versus

_RUNNING = np.dtype([("steps", "i8"), ("return", "f8"), ("discounted", "f8")])
_TOTALS = np.dtype(
    [
        ("episodes", "i8"),
        ("steps", "i8"),
        ("terminations", "i8"),
        ("rewards", "f8"),
        ("squared_returns", "f8"),
    ]
)


class Rollout:
    """Its arrays are [step, copy], and are reused by every `collect`."""

    def __init__(
        self, spec: Spec, settings: PpoSettings, network: Network, history: History, seed: int
    ) -> None:
        self._settings, self._network, self._history, self._scaled = settings, network, history, spec.scaled
        shape, longer = (settings.horizon, settings.envs), (settings.horizon + 1, settings.envs)
        self.observations = np.zeros(shape + spec.observations.shape, spec.observations.dtype)
        self.actions = np.zeros(shape, np.int64)
        self.log_chances, self.rewards = np.zeros((2, *shape), np.float32)
        self.values, self.fresh = np.zeros(longer, np.float32), np.ones(longer, np.bool_)
        self.first_memory, self._memory = (network.blank_memory(settings.envs) for _ in range(2))
        self._won, self._terminated = np.zeros((2, *shape), np.bool_)
        self._generators = spawn(seed, Stream.LEARNER, settings.envs).astype(GENERATOR)
        self._running = np.zeros(settings.envs, _RUNNING)
        self.totals = np.zeros(1, _TOTALS)

    def begin(self) -> None:
        self.fresh[-1] = True
        self._running[:] = 0

    def collect(self, game: Game) -> None:
        network, settings, memory = self._network, self._settings, self._memory
        self.fresh[0], self.first_memory[:] = self.fresh[-1], memory
        cut_short = np.zeros_like(self.rewards)
        for step in range(settings.horizon):
            self.observations[step] = game.observation[:, 0]
            outputs = network.think(self.observations[step], memory, self.fresh[step])
            self.values[step] = outputs["value"]
            sample(outputs, self._generators, self.actions[step], self.log_chances[step])
            game.step(self.actions[step, :, None])
            self.rewards[step], self._won[step] = (
                game.reward[:, 0] + settings.shaping * game.progress[:, 0],
                game.won[:, 0],
            )
            self._terminated[step] = game.terminated
            ended = np.logical_or(game.terminated, game.truncated, out=self.fresh[step + 1])
            _keep_books(
                game.reward, ended, game.won, settings.gamma, self._running, self.totals, self._history
            )
            if game.truncated.any():
                cut = np.flatnonzero(game.truncated)
                cut_short[step, cut] = network.think(
                    game.final_observation[cut, 0], memory[cut], ~ended[cut]
                )["value"]
        self.values[-1] = network.think(game.observation[:, 0], memory.copy(), self.fresh[-1])["value"]
        if not self._scaled:
            self._standardise_rewards()
        self.rewards += settings.gamma * cut_short

    def _standardise_rewards(self) -> None:
        """Shifts every state's value by the same amount, to around 0, and scales it to around 1.

        That changes no policy's rank. Without the shift, a network on its way to a large common value
        gets there unevenly, and the policy chases the bumps.
        """
        totals, gamma = self.totals[0], self._settings.gamma
        totals["rewards"] += self.rewards.sum(dtype=np.float64)
        totals["terminations"] += self._terminated.sum()
        survival = gamma * (1 - totals["terminations"] / totals["steps"])
        typical_value = totals["rewards"] / totals["steps"] / max(1 - survival, 1e-4)
        self.rewards -= typical_value * (1 - gamma * ~self._terminated)
        self.rewards /= np.sqrt(totals["squared_returns"] / totals["steps"] + 1e-8)

    def wins(self, game: Game) -> dict[str, tuple[float, float]]:
        """Wins and episodes in the last stretch, against each opponent."""
        counts: dict[str, tuple[float, float]] = {}
        for name, share in zip(game.names, game.shares, strict=True) if isinstance(game, Versus) else ():
            wins, episodes = counts.get(f"win_rate/{name}", (0, 0))
            counts[f"win_rate/{name}"] = (
                wins + self._won[:, share].sum(),
                episodes + self.fresh[1:, share].sum(),
            )
        return counts or {"win_rate": (self._won.sum(), self.fresh[1:].sum())}

    def state(self) -> Arrays:
        return flatten(
            fresh=self.fresh[-1],
            memory=self._memory,
            generators=self._generators,
            running=self._running,
            totals=self.totals,
        )


@compiled
def _keep_books(
    reward: Array, ended: Array, won: Array, gamma: float, running: Array, totals: Array, history: History
) -> None:
    total = totals[0]
    for copy in range(len(running)):
        episode = running[copy]
        episode.steps += 1
        episode["return"] += reward[copy, 0]
        episode.discounted = gamma * episode.discounted + reward[copy, 0]
        total.steps += 1
        total.squared_returns += episode.discounted**2
        if ended[copy]:
            history.log_episode(0, total.episodes, episode.steps, episode["return"], won[copy, 0])
            total.episodes += 1
            episode.steps = episode["return"] = episode.discounted = 0
