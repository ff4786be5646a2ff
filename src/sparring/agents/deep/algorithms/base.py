"""What deep learners share: the network, the optimiser, the curves, the past selves and the checkpoint."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
import torch

from sparring.agents.deep.buffers.episode_stats import EPISODES, STEPS, TOTALS, RolloutStats, clock
from sparring.agents.deep.networks.network import NOT_NUMBERS, Network
from sparring.agents.deep.opponent_pool import OpponentPool
from sparring.agents.deep.optimiser import Adam
from sparring.agents.deep.player import NetworkPlayer
from sparring.agents.deep.settings import DeepSettings
from sparring.agents.schedules import value_at
from sparring.api.algorithm import Budget, Learner
from sparring.api.game import Game, Spec
from sparring.api.history import History, history_state, make_history, restore_history
from sparring.api.metrics import Metrics
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, fill, flatten, require_below, section
from sparring.core.errors import InputError
from sparring.core.jit.compiled import compiled

_Settings = TypeVar("_Settings", bound=DeepSettings)


class DeepLearner(Learner, Generic[_Settings]):
    """It works in whole stretches of `envs` x `horizon` steps, so it may pass its budget by less than one."""

    metrics: Metrics
    player: Callable[[Network], NetworkPlayer] = NetworkPlayer
    """How its networks play as opponents."""

    def __init__(self, spec: Spec, settings: _Settings, seed: int, budget: Budget, points: int) -> None:
        self.settings, self.seed, self.budget = settings, seed, budget
        self.copies, self.seat = settings.envs, settings.seat
        self.network = Network(spec, settings, seed)
        self.optimiser = Adam(self.network, settings.max_gradient)
        self.totals = np.zeros(len(TOTALS))
        self.metrics = Metrics()
        self._history = make_history(1, points, spec.max_steps)
        self._pool = OpponentPool(self.network, settings)
        self._is_blank = True
        self.prepare()

    @abstractmethod
    def prepare(self) -> None:
        """Makes the algorithm's own parts."""

    @abstractmethod
    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        """Plays one stretch and learns."""

    def own_state(self) -> Arrays:
        """Views of what changes in the algorithm's own parts."""
        return {}

    @property
    def steps(self) -> int:
        return int(self.totals[STEPS])

    @property
    def episodes(self) -> int:
        return int(self.totals[EPISODES])

    @property
    def stretches(self) -> int:
        return self.steps // (self.settings.envs * self.settings.horizon)

    @property
    def finished(self) -> bool:
        return self.budget.spent(self.steps, self.episodes) >= 1

    def now(self, schedule: float | str) -> float:
        return value_at(schedule, clock(self.totals))

    def use_device(self, name: str) -> None:
        try:
            for block in (self.network.block, self.optimiser.block):
                block.move_to(torch.device(name))
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"device {name!r} is not available: {str(error).splitlines()[0]}") from None

    def past_self(self) -> Player:
        return self.player(self._pool.add_stand_in())

    def present_self(self) -> Player:
        return self.player(self.network)

    def begin(self, game: Game) -> None:
        if self._is_blank:
            self.network.settle_on(game.observation[:, 0])

    def advance(self, game: Game, steps: int) -> None:
        for _ in range(0, steps, self.settings.horizon):
            if self.finished:
                break
            number = self.stretches
            rng = np.random.default_rng([self.seed, number])  # so that there is no generator to save
            self._pool.refresh(number, rng)
            stats = self.iterate(game, rng)
            _log(self._history, self.episodes, stats.episodes)
            self.totals += stats.totals
            self.metrics.add(number, self.steps, stats.measures)
        if not self.network.block.flat.sum().isfinite():
            raise InputError(NOT_NUMBERS)

    def state(self) -> Arrays:
        return self.network.state() | flatten(
            optimiser=self.optimiser.state(),
            totals=self.totals,
            own=self.own_state(),
            pool=self._pool.state(),
            history=history_state(self._history, self.episodes),
            metrics=self.metrics.state(),
        )

    def restore(self, state: Arrays) -> None:
        self.adopt(state)
        self.optimiser.restore(section(state, "optimiser"))
        fill(flatten(totals=self.totals, own=self.own_state()), state, exactly=True)
        require_below("a count", np.nan_to_num(self.totals[[STEPS, EPISODES]], nan=-1), 2**53)
        self._pool.restore(section(state, "pool"))
        restore_history(self._history, section(state, "history"), np.array([self.episodes]))
        self.metrics = Metrics(section(state, "metrics"))

    def adopt(self, state: Arrays) -> None:
        self.network.restore(state)
        self._is_blank = False


@compiled
def _log(history: History, earlier: int, episodes: Array) -> None:
    for index, episode in enumerate(episodes):
        history.log_episode(0, earlier + index, episode.steps, episode["return"], episode.won)
