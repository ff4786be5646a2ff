"""Setting up and running a league, new or resumed."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.agents.base import Budget
from sparring.agents.deep.defaults import LEAGUE_STEPS, league_main
from sparring.core.errors import InputError, require_count
from sparring.core.files import remove
from sparring.core.progress import Progress, Watcher, deferred_interrupt, ignore
from sparring.core.settings import refuse_unknown
from sparring.experiments.catalog import (
    GameName,
    complete_game_settings,
    complete_setup,
    find_agent,
    find_game,
    reopen_game,
    require_seed,
    short_name,
    store_game,
)
from sparring.experiments.consent import Named
from sparring.experiments.entrants import RANDOM
from sparring.experiments.executor import Executor
from sparring.experiments.league_jobs import sit_exam, train_leg
from sparring.experiments.league_season import LEGS, SHARES, LeagueSettings, Season
from sparring.experiments.results import Kept
from sparring.experiments.saved import freeze, is_shown
from sparring.game import Recipe
from sparring.ranking.ratings import fit_ratings
from sparring.runs.checkpoint import blaming
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SELF, LeaguePlan, RunPlan

AGENT = "ppo"
MOST_PLAYERS = 2000


@dataclass(frozen=True)
class Rating:
    name: str
    rating: float
    low: float
    high: float
    in_pool: bool


@dataclass(frozen=True)
class League(Kept):
    """It can stand wherever its folder or its champion is asked for."""

    run: Path
    champion: Path
    steps: int
    """Of all members."""
    seconds: float
    players: list[Rating]
    """All that have been in the pool, from the highest rating down."""


def league(
    game: GameName,
    *,
    steps: int | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> League:
    """Trains main agents and their exploiters, each for `steps`, and keeps the best as `champion`."""
    require_seed(seed)
    require_count("steps", steps)
    executor = Executor(workers, cluster)
    recipe, steps = find_game(game), steps or LEAGUE_STEPS
    refuse_unknown(settings, LeagueSettings, recipe.settings_type, find_agent(AGENT).settings_type)
    chosen = {key: value for key, value in settings.items() if not LeagueSettings.takes(key)}
    game_settings = complete_game_settings(recipe, None, chosen)
    with recipe.make(game_settings, training=True) as probe:
        if probe.spec.seats != 2:
            raise InputError(f"a league needs a game with two seats, and {recipe.name} has one.")
    main, exploiter = (
        complete_setup(recipe, probe.spec, game_settings, AGENT, None, usual | chosen)
        for usual in (league_main(steps), {})
    )
    if main.agent_settings["envs"] < SHARES:
        raise InputError(f"a main agent meets {SHARES} opponents at once. Set envs={SHARES} or more.")
    plan = LeaguePlan(
        seed=seed,
        steps=steps,
        settings=LeagueSettings.read(settings).plain(),
        bots=[RANDOM, *(f"bot:{name}" for name in recipe.bots)],
        main=main,
        exploiter=exploiter,
        game=store_game(recipe),
    )
    folder = Folder.choose(out, f"league {short_name(recipe.name)}")
    with folder.claimed(), executor:
        season = _require_small(Season(folder, plan))
        folder.write_plan(plan)
        return _play(season, recipe, executor, watcher)


def resume_league(
    folder: Folder,
    plan: LeaguePlan,
    steps: int | None,
    named: Named,
    executor: Executor,
    watcher: Watcher,
) -> League:
    require_count("steps", steps)
    plan = plan.model_copy(update={"steps": steps or plan.steps})
    season = _require_small(Season(folder, plan))
    if season.books.legs > season.last_leg:
        raise InputError(f"each member has already played {season.steps:,} steps. --steps is the new total.")
    if season.books.legs == season.last_leg:
        folder.ensure_result(result := standing(season))
        return result
    with folder.held():
        season = Season(folder, plan)  # another process may have gone on meanwhile
        recipe = reopen_game(plan.game, named.games)
        named.require(recipe.settings_type.read(plan.main.game_settings).code())
        remove(folder.result_file)
        folder.write_plan(season.plan)
        return _play(season, recipe, executor, watcher)


def standing(season: Season) -> League:
    pool, rated = season.pool, fit_ratings(season.pool.counts())
    figures, active = (
        zip(pool.names, rated.ratings.tolist(), rated.margins.tolist(), strict=True),
        pool.active,
    )
    players = [
        Rating(name, rating, rating - margin, rating + margin, number in active)
        for number, (name, rating, margin) in enumerate(figures)
    ]
    return League(
        season.folder.path,
        season.folder.champion.path,
        season.steps * len(season.members),
        season.books.seconds,
        sorted(players, key=lambda each: -each.rating),
    )


def _require_small(season: Season) -> Season:
    if (players := season.last_leg // LEGS * len(season.members)) > MOST_PLAYERS:
        raise InputError(f"{players:,} players would join the pool, over {MOST_PLAYERS:,}. Raise pool_steps.")
    return season


def _play(season: Season, recipe: Recipe, executor: Executor, watcher: Watcher) -> League:
    watcher(Progress("Preparing", 0, None, str(season.folder.path)))
    executor.bring(recipe, [season.plan.main.game_settings])
    with (
        deferred_interrupt() as interrupted,
        blaming(season.folder.checkpoint),
    ):
        while season.books.legs < season.last_leg:
            watcher(_progress(season))
            began = time.perf_counter()
            _play_leg(season, recipe, executor, interrupted)
            if interrupted.is_set():
                break
            season.books.seconds += time.perf_counter() - began
            season.save()
    season.folder.write_result(result := standing(season))
    return result


def _play_leg(season: Season, recipe: Recipe, executor: Executor, interrupted: threading.Event) -> None:
    for finished in executor.run(train_leg, list(season.legs(recipe)), interrupted, len(season.members)):
        for index, state, episodes in finished:
            season.states[index], season.members[index].episodes = state, episodes
    season.books.legs += 1
    if season.books.legs % LEGS == 0:
        results = [
            rows
            for done in executor.run(sit_exam, season.exams(recipe), interrupted, len(season.members))
            for rows in done
        ]
        if not interrupted.is_set():
            season.close_generation(np.concatenate(results))
            for index, main in enumerate(season.mains):
                if main.copies[-1] == season.books.champion:
                    _crown(season, index)


def _crown(season: Season, index: int) -> None:
    """That main agent, as it is now, becomes a run folder of its own."""
    plan, folder = season.plan, season.folder.champion
    facts = {
        "steps": season.steps,
        "episodes": season.members[index].episodes,
        "seconds": season.books.seconds,
    }
    shown = {name: array for name, array in season.states[index].items() if is_shown(find_agent(AGENT), name)}
    met = [SELF, *plan.bots]
    run = RunPlan(seed=plan.seed, budget=Budget(season.steps), opponents=met, setup=plan.main, game=plan.game)
    freeze(folder, run, shown, facts | {"converged": None})


def _progress(season: Season) -> Progress:
    detail = f"generation {season.books.legs // LEGS + 1} of {season.last_leg // LEGS}"
    if season.books.legs >= LEGS:
        detail += f"\nits rounds against itself are {season.exploits(0)[-1, 1]:.0%} draws"
        if hunters := range(len(season.mains), len(season.members)):
            detail += f", and exploiters win {max(season.exploits(each)[-1, 0] for each in hunters):.0%}"
    return Progress("Training", season.books.legs, season.last_leg, detail)
