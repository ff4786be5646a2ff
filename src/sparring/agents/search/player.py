"""The players that search: a trained network's, and `bot:mcts`."""

from typing import Any

import numpy as np
from pydantic import Field

from sparring.agents.bots.random import RandomPlayer
from sparring.agents.search.search import Evaluator, Result, Search
from sparring.api.game import Game, Seeds, Spec
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.errors import InputError
from sparring.core.rng import GENERATOR
from sparring.core.settings import Settings

NETWORK_SIMULATIONS, ROLLOUT_SIMULATIONS = 200, 1000
NOISE_WEIGHT = 0.5
"""Of the Gumbel noise in play. It varies the choice among good moves, so that rounds differ."""


class SearchSettings(Settings):
    simulations: int | None = Field(None, ge=0, le=10**6)
    think_ms: float | None = Field(None, ge=0, le=600_000)
    """The time for each move, in place of a count of simulations."""


class SearchPlayer(Player):
    """Searches from the game's own state. Given observations alone, the `bare` player acts for it."""

    def __init__(
        self, spec: Spec, settings: SearchSettings, evaluator: Evaluator | None, bare: Player
    ) -> None:
        if settings.simulations is not None and settings.think_ms is not None:
            raise InputError("set simulations or think_ms, not both.")
        self.spec, self.bare, self._evaluator, self._settings = spec, bare, evaluator, settings
        self.noise_weight = NOISE_WEIGHT
        self.result: Result | None = None
        """Of its last search."""
        self._search: Search | None = None

    def seed(self, seeds: Seeds) -> None:
        self._generators = seeds.astype(GENERATOR)
        self.bare.seed(seeds)

    def take_seats(self, game: Game, copies: Array) -> None:
        if not game.spec.searchable:
            raise InputError(NOT_SEARCHABLE)
        self._game: Any = game
        self._search, self._copies = Search(game, self._evaluator), copies

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> Array:
        return self.act_where(np.ones(len(obs), np.bool_), obs, episode_start, legal)

    def act_where(self, acting: Array, obs: Array, episode_start: Array, legal: Array | None) -> Array:
        if self._search is None and self._evaluator is None:
            raise InputError("bot:mcts reads the game's state, so it cannot act on an observation alone.")
        if self._search is None:
            return self.bare.act_where(acting, obs, episode_start, legal)
        roots, generators = self._game.positions(self._copies[acting]), self._generators[acting]
        with self._game.naming_lines():
            if self._settings.think_ms:
                self.result = self._search.run_for(roots, generators, self._settings.think_ms)
            else:
                self.result = self._search.run(roots, generators, self._simulations, self.noise_weight)
        self._generators[acting] = generators
        return self.result.actions

    def last_estimates(self) -> tuple[float, Array] | None:
        return self.result and (self.result.values[0], self.result.policy[0])

    def state(self) -> Arrays:
        return flatten(generators=self._generators)

    @property
    def _simulations(self) -> int:
        default = NETWORK_SIMULATIONS if self._evaluator else ROLLOUT_SIMULATIONS
        return default if self._settings.simulations is None else self._settings.simulations


NOT_SEARCHABLE = (
    "search needs a class under @sparring.compiled that declares perfect_information = True, has one choice "
    "for an action, and has one player or two sides that take turns."
)


def make_mcts_bot(spec: Spec, settings: SearchSettings) -> Player:
    if not spec.searchable:
        raise InputError(f"bot:mcts cannot play this game: {NOT_SEARCHABLE}")
    random = RandomPlayer(spec)
    return (
        random
        if 0 in (settings.simulations, settings.think_ms)
        else SearchPlayer(spec, settings, None, random)
    )
