"""What deep learners share: the network, the optimiser, the bookkeeping and the checkpoint."""

import math
from abc import abstractmethod
from types import SimpleNamespace

import numpy as np
import torch
from torch import Tensor

from sparring.agents.base import Budget, Learner
from sparring.agents.deep.network import Network
from sparring.agents.deep.optimiser import Adam
from sparring.agents.deep.pool import Pool
from sparring.agents.deep.rollout import Rollout
from sparring.agents.deep.settings import PpoSettings
from sparring.agents.history import history_state, make_history, restore_history
from sparring.agents.metrics import Measures, Metrics
from sparring.agents.schedules import parse_schedule
from sparring.core.arrays import Arrays, fill, flatten, section
from sparring.core.errors import InputError
from sparring.game import Game, Spec
from sparring.player import Player


class DeepLearner(Learner):
    """It works in whole rollouts, so it may pass its budget by less than one."""

    metrics: Metrics

    def __init__(self, spec: Spec, settings: PpoSettings, seed: int, budget: Budget, points: int) -> None:
        self.settings, self._seed, self._budget = settings, seed, budget
        self.copies = settings.envs
        self.network = Network(spec, settings, seed)
        self._optimiser = Adam(self.network)
        self._history = make_history(1, points, spec.max_steps)
        self.rollout = Rollout(spec, settings, self.network, self._history, seed)
        self._pool = Pool(spec, settings)
        self.metrics = Metrics()
        self._learning_rate = 0.0

    @abstractmethod
    def iterate(self, game: Game, chance: np.random.Generator) -> Measures:
        """Collects one rollout and learns from it."""

    @property
    def steps(self) -> int:
        return int(self.rollout.totals["steps"][0])

    @property
    def episodes(self) -> int:
        return int(self.rollout.totals["episodes"][0])

    @property
    def finished(self) -> bool:
        return self.steps >= (self._budget.steps or math.inf) or self.episodes >= (
            self._budget.episodes or math.inf
        )

    def use_device(self, name: str) -> None:
        try:
            self.network.to(torch.device(name))
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"device {name!r} is not available: {str(error).splitlines()[0]}") from None
        self._optimiser = Adam(self.network)

    def past_self(self) -> Player:
        return self._pool.add_stand_in()

    def begin(self, game: Game) -> None:
        self.rollout.begin()

    def advance(self, game: Game, steps: int) -> None:
        if not steps or self.finished:
            return
        rollouts = self.steps // self.rollout.rewards.size
        chance = np.random.default_rng([self._seed, rollouts])  # so that there is no generator to save
        self._learning_rate = self.now(self.settings.learning_rate)
        self._pool.refresh(self.network, rollouts, chance)
        measures = self.iterate(game, chance)
        self.network.standardise_by(self.rollout.observations)
        if not all(parameter.isfinite().all() for parameter in self.network.state_dict().values()):
            raise InputError(
                f"the network's weights stopped being numbers after {self.steps:,} steps. The last save is "
                "intact. Check the game's observations, or lower learning_rate."
            )
        self.metrics.add(rollouts, self.steps, self.rollout.wins(game) | measures)

    def now(self, schedule: float | str) -> float:
        clock = SimpleNamespace(episodes=self.episodes, earlier_steps=self.steps, episode_steps=0)
        return parse_schedule(schedule).now(clock, self.steps)

    def descend(self, outputs: Tensor, gradient: Tensor) -> None:
        """One optimiser step, given the loss's gradient with respect to the network's outputs."""
        self._optimiser.step(
            outputs, gradient.to(outputs.device), self._learning_rate, self.settings.max_gradient
        )

    def state(self) -> Arrays:
        return self.network.state() | flatten(
            optimiser=self._optimiser.state(),
            rollout=self.rollout.state(),
            pool=self._pool.state(),
            history=history_state(self._history, self.episodes),
            metrics=self.metrics.state(),
        )

    def restore(self, state: Arrays) -> None:
        self.network.restore(state)
        self._optimiser.restore(section(state, "optimiser"))
        fill(self.rollout.state(), section(state, "rollout"), exactly=True)
        self._pool.restore(section(state, "pool"), self.network)
        restore_history(self._history, section(state, "history"), self.rollout.totals["episodes"])
        self.metrics = Metrics(section(state, "metrics"))

    def adopt(self, state: Arrays) -> None:
        self.network.restore(state)
