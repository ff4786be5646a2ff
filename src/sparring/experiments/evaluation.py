"""Playing without learning."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from sparring.agents.base import Player
from sparring.agents.history import MEASURES
from sparring.core.arrays import Array
from sparring.core.compiled import compiled
from sparring.core.errors import InputError
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.rng import Stream, spawn
from sparring.core.settings import Settings, refuse_unknown
from sparring.core.stats import estimate_mean, estimate_share
from sparring.experiments.catalog import (
    GameName,
    find_game,
    is_same_game,
    reopen_game,
    require_count,
    require_seed,
)
from sparring.experiments.saved import Entrant, SavedRun
from sparring.game import Game, Recipe
from sparring.runs.folder import PathLike

DEFAULT_EPISODES = 100
MOST_COPIES = 1024

Interval = tuple[float | None, float | None]


@dataclass(frozen=True)
class Evaluation:
    """Means over episodes, each with its 95% confidence interval."""

    episodes: int
    win_rate: float
    mean_steps: float
    mean_return: float
    win_rate_interval: Interval
    mean_steps_interval: Interval
    mean_return_interval: Interval


def load(player: PathLike, *, game: GameName | None = None, seed: int = 0, **settings: Any) -> Player:
    """A run folder, Q-table file or `bot:NAME`, ready to `act`. A bot needs to be told its `game`."""
    require_seed(seed)
    entrant = Entrant(player)
    refuse_unknown(settings, _play_settings(entrant))
    if game is None and entrant.spec is not None:
        return entrant.player(entrant.spec, settings, seed)
    recipe, game_settings = _venue(entrant, game, {})
    with recipe.make(game_settings) as probe:
        entrant.require_fit(probe.spec, recipe.name)
        return entrant.player(probe.spec, settings, seed)


def evaluate(
    player: PathLike,
    *,
    game: GameName | None = None,
    episodes: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] = {},
    watcher: Watcher = ignore,
) -> Evaluation:
    """Plays a run folder, Q-table file or `bot:NAME`, by default in the game that it was trained on."""
    require_count("episodes", episodes, most=10**7)
    require_seed(seed)
    entrant = Entrant(player)
    recipe, game_settings = _venue(entrant, game, settings)
    refuse_unknown(settings, recipe.settings_type, _play_settings(entrant))
    return evaluate_in(recipe, game_settings, entrant, episodes, seed, settings, watcher)


def evaluate_in(
    recipe: Recipe,
    game_settings: Settings,
    entrant: Entrant,
    episodes: int | None,
    seed: int,
    play_settings: Mapping[str, Any],
    watcher: Watcher,
) -> Evaluation:
    episodes = episodes or _fitting_episodes(entrant.run)
    with recipe.make(game_settings) as single:
        entrant.require_fit(single.spec, recipe.name)
        player = entrant.player(single.spec, play_settings, seed)
        game = single if single.twin is None else recipe.make(game_settings, min(episodes, MOST_COPIES))
        steps, returns, wins = play_episodes(game, player, episodes, seed, watcher).T
    estimates = estimate_share(int(wins.sum()), episodes), estimate_mean(steps), estimate_mean(returns)
    means, intervals = [each.mean for each in estimates], [(each.low, each.high) for each in estimates]
    return Evaluation(episodes, means[0], means[1], means[2], intervals[0], intervals[1], intervals[2])


def play_episodes(game: Game, player: Player, episodes: int, seed: int, watcher: Watcher = ignore) -> Array:
    """The steps, return and win of each episode.

    Each copy plays a fixed share of them. Taking the first to finish would favour short episodes.
    """
    game.reset(spawn(seed, Stream.EVALUATION, game.copies))
    player.sit(spawn(seed, Stream.PLAYER, game.copies))
    results, playing, fresh = np.zeros((episodes, 3)), np.arange(game.copies), np.ones(game.copies, np.bool_)
    finished = rounds = 0
    while finished < episodes:
        game.step(player.act_batch(game.observation[:, 0], fresh)[:, None])
        finished += _tally(game.reward, game.terminated, game.truncated, game.won, playing, fresh, results)
        rounds += 1
        if rounds % 1024 == 0:
            watcher(Progress("Evaluating", finished, episodes))
    return results


@compiled
def _tally(
    reward: Array,
    terminated: Array,
    truncated: Array,
    won: Array,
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
                results[episode, 2] = won[copy, 0]
                playing[copy] += len(playing)
                finished += 1
    return finished


def _fitting_episodes(run: SavedRun | None) -> int:
    """Enough to see through a noisy game's luck, in at most a fifth of the steps that training took."""
    if run is None or run.spec.deterministic or not run.facts["episodes"]:
        return DEFAULT_EPISODES
    length = run.curves.final[0, MEASURES.index("steps")]
    return int(np.clip(min(run.facts["steps"] / 5, 100_000) // length, 10, 50_000))


def _play_settings(entrant: Entrant) -> type[Settings]:
    return entrant.agent.play_settings_type if entrant.agent else Settings


def _venue(entrant: Entrant, game: GameName | None, chosen: Mapping[str, Any]) -> tuple[Recipe, Settings]:
    """Where a player plays. In its own game, the settings that it was trained with still hold."""
    plan = entrant.run.plan if entrant.run else None
    if game is not None:
        recipe = find_game(game)
    elif plan is not None:
        recipe = reopen_game(plan.game)
    else:
        raise InputError(f"{entrant.name} has no game of its own. Name one with --game.")
    inherited = plan.setup.game_settings if plan and is_same_game(plan.game, recipe) else {}
    return recipe, recipe.settings_type.read({**inherited, **chosen})
