"""A player, a game and perhaps an opponent, brought together to play without learning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparring.core.arrays import Array
from sparring.core.compiled import compiled
from sparring.core.errors import InputError
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.rng import Stream, spawn
from sparring.core.settings import Settings, refuse_unknown
from sparring.experiments.catalog import GameName, require_seed, store_game
from sparring.experiments.entrants import RANDOM, Entrant, find_venue
from sparring.game import Game, Recipe, Seeds
from sparring.player import Player
from sparring.runs.folder import PathLike
from sparring.runs.replay import Replay
from sparring.versus import Versus

MOST_COPIES = 1024


@dataclass
class Match:
    recipe: Recipe
    settings: Settings
    entrant: Entrant
    opponent: Entrant | None = None
    seed: int = 0
    play_settings: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def arrange(
        cls,
        player: PathLike,
        opponent: PathLike | None,
        game: GameName | None,
        seed: int,
        chosen: Mapping[str, Any],
    ) -> "Match":
        require_seed(seed)
        entrants = [Entrant(name) for name in (player, opponent) if name is not None]
        recipe, settings = find_venue(entrants, game, chosen)
        refuse_unknown(chosen, recipe.settings_type, entrants[0].play_settings_type)
        if opponent is None and recipe.examiner:
            entrants.append(Entrant(recipe.examiner))
        return cls(recipe, settings, entrants[0], entrants[1] if len(entrants) > 1 else None, seed, chosen)

    def seat(self, wanted_copies: int) -> tuple[Game, Player]:
        """The game, reset, as its one player sees it. Copies come in pairs that swap seats on one seed."""
        game = self.recipe.make(self.settings)
        if game.is_compiled and wanted_copies > 1:
            game = self.recipe.make(
                self.settings, min(wanted_copies, MOST_COPIES >> 4 * game.spec.observations.is_picture)
            )
        self.entrant.require_fit(game.spec, self.recipe.name)
        player = self.entrant.player(game.spec, self.play_settings, self.seed, self.recipe)
        seeds = self.game_seeds(game.copies)
        if game.spec.seats == 2:
            opponent = self.opponent or Entrant(RANDOM)
            game = Versus(
                game,
                [(opponent.name, opponent.opponent(self.recipe, game))],
                observations=player.spec.observations,
            )
            seeds = seeds.repeat(2)[: game.copies]
        elif self.opponent is not None:
            raise InputError(f"{self.recipe.name} has one seat, so it takes no --opponent.")
        game.reset(seeds)
        player.sit(spawn(self.seed, Stream.PLAYER, game.copies))
        return game, player

    def game_seeds(self, copies: int) -> Seeds:
        return spawn(self.seed, Stream.EVALUATION, copies)

    def play(self, episodes: int, watcher: Watcher = ignore) -> Array:
        """The steps, return, win and loss of each episode.

        Each copy plays a fixed share of them. Taking the first to finish would favour short episodes.
        """
        game, player = self.seat(episodes)
        results, playing, fresh = (
            np.zeros((episodes, 4)),
            np.arange(game.copies),
            np.ones(game.copies, np.bool_),
        )
        lost = game.lost if isinstance(game, Versus) else np.zeros_like(fresh)
        finished = rounds = 0
        with game:
            while finished < episodes:
                game.step(player.act_batch(game.observation[:, 0], fresh)[:, None])
                finished += _tally(
                    game.reward, game.terminated, game.truncated, game.won, lost, playing, fresh, results
                )
                rounds += 1
                if rounds % 1024 == 0:
                    watcher(Progress("Evaluating", finished, episodes))
        return results

    def record(self) -> Replay:
        """One episode, with the player in the first seat."""
        game, player = self.seat(1)
        actions: list[list[int]] = []
        with game:
            while not (actions and (game.terminated[0] or game.truncated[0])):
                chosen = player.act_batch(game.observation[:, 0], np.array([not actions]))[:, None]
                game.step(chosen)
                actions.append((game.joint_actions if isinstance(game, Versus) else chosen)[0].tolist())
        outcome = (
            "won"
            if game.won.item()
            else "drawn"
            if isinstance(game, Versus) and not game.lost.item()
            else "lost"
        )
        names = [self.entrant.name, *(game.names if isinstance(game, Versus) else [])]
        seed = int(self.game_seeds(1)[0])
        return Replay(
            players=names,
            outcome=outcome,
            game=store_game(self.recipe),
            settings=self.settings.plain(),
            seed=seed,
            actions=actions,
        )


@compiled
def _tally(
    reward: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
    lost: Array,
    playing: Array,
    fresh: Array,
    results: Array,
) -> int:
    finished = 0
    for copy in range(len(playing)):
        episode = playing[copy]
        fresh[copy] = terminated[copy] or truncated[copy]
        if episode < len(results):
            results[episode, 0] += 1
            results[episode, 1] += reward[copy, 0]
            if fresh[copy]:
                results[episode, 2], results[episode, 3] = won[copy, 0], lost[copy]
                playing[copy] += len(playing)
                finished += 1
    return finished
