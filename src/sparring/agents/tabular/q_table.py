"""The base for a user's tabular algorithm, in plain Python."""

from abc import abstractmethod
from typing import Any

import numpy as np

from sparring.agents.tabular.base import Tabular
from sparring.agents.tabular.compiled import MAX_DENSE_SIZE
from sparring.agents.tabular.tables import read_table
from sparring.api.algorithm import Budget
from sparring.api.game import Game, Spec
from sparring.api.history import EPISODE, history_state, log_episodes, make_history, restore_history
from sparring.core.arrays import Arrays, attribute_state, fill, flatten, restore_attributes, section
from sparring.core.errors import InputError
from sparring.core.settings import Settings


class QTableAlgorithm(Tabular):
    """A subclass defines `choose` and `learn` over `self.q[state, action]`, and draws from `self.rng`.

    `self.legal[state, action]` holds each state's latest action mask.
    Its attributes that are numbers or NumPy arrays are saved and restored.
    """

    settings_type = Settings

    def __init__(self, spec: Spec, settings: Any, seed: int, budget: Budget, curve_points: int) -> None:
        super().__init__(spec, settings, seed, budget, curve_points)
        self.q = np.zeros((spec.observations.states or 0, spec.actions.n))
        self.visits = np.zeros_like(self.q)
        self.legal = np.ones(self.q.shape, np.bool_)
        self.rng = np.random.Generator(np.random.SFC64(seed))
        self._counts, self._episode = np.zeros(2, np.int64), np.zeros(1, EPISODE)
        self._history = make_history(1, curve_points, spec.max_steps)
        self._built_in = {*vars(self), "_built_in", "seconds"}
        self.prepare()

    def prepare(self) -> None:
        """Sets the first values of `q`, and makes any other arrays."""

    @abstractmethod
    def choose(self, state: int) -> int:
        """Returns the action to take."""

    @abstractmethod
    def learn(self, state: int, action: int, reward: float, next_state: int, terminated: bool) -> None:
        """Updates `q` from one step. `terminated` is false at a time limit, where the future still counts."""

    @classmethod
    def check_game(cls, spec: Spec, game: str) -> None:
        super().check_game(spec, game)
        if not 0 < (spec.observations.states or 0) * spec.actions.n <= MAX_DENSE_SIZE:
            raise InputError(f"this agent needs a row for every state, but {game} has {spec.observations}.")

    @classmethod
    def default_settings(cls, spec: Spec, preset: str | None) -> dict[str, Any]:
        return {}

    @classmethod
    def default_budget(cls, game: Game, preset: str | None) -> Budget:
        return Budget(steps=100_000)

    @property
    def steps(self) -> int:
        return self._counts.item(0)

    @property
    def episodes(self) -> int:
        return self._counts.item(1)

    def begin(self, game: Game) -> None:
        self._episode[:] = 0

    def advance(self, game: Game, steps: int) -> None:
        for _ in range(steps):
            if self.finished:
                return
            state = game.observation.item()
            if game.legal is not None:
                self.legal[state] = game.legal[0, 0]
            action = self.choose(state)
            if 0 <= action < self.spec.actions.n and not self.legal[state, action]:
                raise InputError(f"choose({state}) returned {action}, which self.legal[{state}] forbids.")
            game.step(np.array([[action]], np.int64))
            has_ended = game.terminated.item() or game.truncated.item()
            next_state = (game.final_observation if has_ended else game.observation).item()
            if (
                legal := game.final_legal if has_ended else game.legal
            ) is not None and not game.terminated.item():
                self.legal[next_state] = legal[0, 0]
            self.learn(state, action, game.shaped_reward.item(), next_state, game.terminated.item())
            self.visits[state, action] += 1
            self._episode["steps"] += 1
            self._episode["return"] += game.reward.item()
            if has_ended:
                self._episode["won"] = game.won.item()
                log_episodes(self._history, self.episodes, self._episode)
                self._episode[:] = 0
            self._counts += 1, has_ended

    def state(self) -> Arrays:
        rng = self.rng.bit_generator.state
        words = np.array([*rng["state"]["state"], rng["has_uint32"], rng["uinteger"]], np.uint64)
        history, attributes = (
            history_state(self._history, self.episodes),
            attribute_state(self, self._built_in),
        )
        return self._arrays() | flatten(rng=words, history=history, attributes=attributes)

    def restore(self, state: Arrays) -> None:
        words = np.zeros(6, np.uint64)
        fill(self._arrays() | {"rng": words}, state, exactly=True)
        rng = {"state": {"state": words[:4]}, "has_uint32": words.item(4), "uinteger": words.item(5)}
        self.rng.bit_generator.state = {"bit_generator": "SFC64", **rng}
        restore_attributes(self, section(state, "attributes"), self._built_in)
        restore_history(self._history, section(state, "history"), self._counts[1:])

    def adopt(self, state: Arrays) -> None:
        states, values = read_table(state, self.spec)
        self.q[states] = values

    def _arrays(self) -> Arrays:
        rows = {"q": self.q[None], "visits": self.visits[None]}
        return flatten(
            rows=rows | ({"legal": self.legal[None]} if self.spec.masked else {}),
            counts=self._counts,
            episode=self._episode,
        )
