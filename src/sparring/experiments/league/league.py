"""Setting up and running a league, new or resumed."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sparring.api.algorithm import Budget
from sparring.api.factory import GameFactory
from sparring.api.registry import find_algorithm, trust_settings
from sparring.core.errors import InputError, require_count, require_seed
from sparring.core.io.files import remove
from sparring.core.progress import Progress, Watcher, deferred_interrupt, ignore
from sparring.core.settings import refuse_unknown
from sparring.experiments.consent import TrustedCode, require_trusted
from sparring.experiments.execution.executor import Executor
from sparring.experiments.league.jobs import sit_exam, train_leg
from sparring.experiments.league.state import LEGS, SHARES, LeagueSettings, LeagueState
from sparring.experiments.setup import complete_game_settings, complete_setup
from sparring.play.players import RANDOM
from sparring.ranking.ratings import fit_ratings
from sparring.runs.checkpoint import reporting_damage
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SELF, LeaguePlan, RunPlan
from sparring.runs.results import FolderResult
from sparring.runs.saved_run import freeze, is_reported
from sparring.runs.stored_games import GameName, find_game, reopen_game, short_name, store_game
from sparring.wrappers.base import WrapperSettings

AGENT = "ppo"
MOST_PLAYERS = 2000
LEAGUE_STEPS = 50_000_000


@dataclass(frozen=True)
class Rating:
    name: str
    rating: float
    low: float
    high: float
    in_pool: bool


@dataclass(frozen=True)
class League(FolderResult):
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
    factory, steps = find_game(game), steps or LEAGUE_STEPS
    refuse_unknown(
        settings, LeagueSettings, factory.settings_type, find_algorithm(AGENT).settings_type, WrapperSettings
    )
    chosen = {key: value for key, value in trust_settings(settings).items() if not LeagueSettings.takes(key)}
    game_settings = complete_game_settings(factory, None, chosen)
    with factory.make(game_settings, training=True) as probe:
        if probe.spec.seats != 2:
            raise InputError(f"a league needs a game with two seats, and {factory.name} has one.")
    main, exploiter = (
        complete_setup(factory, probe.spec, game_settings, AGENT, None, usual | chosen)
        for usual in (_main_defaults(steps), {})
    )
    if main.agent_settings["envs"] < SHARES:
        raise InputError(f"a main agent meets {SHARES} opponents at once. Set envs={SHARES} or more.")
    plan = LeaguePlan(
        seed=seed,
        steps=steps,
        settings=LeagueSettings.read(settings).plain(),
        bots=[RANDOM, *(f"bot:{name}" for name in factory.bots)],
        main=main,
        exploiter=exploiter,
        game=store_game(factory),
    )
    folder = Folder.choose(out, f"league {short_name(factory.name)}")
    with folder.claimed(), executor:
        league_state = _require_small(LeagueState(folder, plan))
        folder.write_plan(plan)
        return _play(league_state, factory, executor, watcher)


def resume_league(
    folder: Folder,
    plan: LeaguePlan,
    steps: int | None,
    named: TrustedCode,
    executor: Executor,
    watcher: Watcher,
) -> League:
    require_count("steps", steps)
    plan = plan.model_copy(update={"steps": steps or plan.steps})
    league_state = _require_small(LeagueState(folder, plan))
    if league_state.books.legs > league_state.last_leg:
        raise InputError(
            f"each member has already played {league_state.steps:,} steps. --steps is the new total."
        )
    if league_state.books.legs == league_state.last_leg:
        folder.ensure_result(result := standing(league_state))
        return result
    with folder.held():
        league_state = LeagueState(folder, plan)  # another process may have gone on meanwhile
        factory = reopen_game(plan.game, named.games)
        require_trusted(plan.main)
        named.require(factory.settings_type.read(plan.main.game_settings).code())
        remove(folder.result_file)
        folder.write_plan(league_state.plan)
        return _play(league_state, factory, executor, watcher)


def standing(league_state: LeagueState) -> League:
    pool, rated = league_state.pool, fit_ratings(league_state.pool.counts())
    figures, active = (
        zip(pool.names, rated.ratings.tolist(), rated.margins.tolist(), strict=True),
        pool.active,
    )
    players = [
        Rating(name, rating, rating - margin, rating + margin, number in active)
        for number, (name, rating, margin) in enumerate(figures)
    ]
    return League(
        league_state.folder.path,
        league_state.folder.champion.path,
        league_state.steps * len(league_state.members),
        league_state.books.seconds,
        sorted(players, key=lambda each: -each.rating),
    )


def _main_defaults(steps: int) -> dict[str, Any]:
    """Returns what main agents change of PPO's settings. Exploiters change nothing.

    The schedules outlast the budget, since a main agent must keep up with exploiters to the end.
    """
    span = steps * 8 // 5
    schedules = {
        "learning_rate": f"linear:0.0015:5e-05:{span}:steps",
        "entropy": f"linear:0.025:0.01:{span}:steps",
    }
    return schedules | {"minibatch": 4096, "pool": 40, "pool_steps": max(1, steps // 25)}


def _require_small(league_state: LeagueState) -> LeagueState:
    if (players := league_state.last_leg // LEGS * len(league_state.members)) > MOST_PLAYERS:
        raise InputError(f"{players:,} players would join the pool, over {MOST_PLAYERS:,}. Raise pool_steps.")
    return league_state


def _play(league_state: LeagueState, factory: GameFactory, executor: Executor, watcher: Watcher) -> League:
    watcher(Progress("Preparing", 0, None, str(league_state.folder.path)))
    executor.bring(factory, [league_state.plan.main.game_settings])
    with deferred_interrupt() as interrupted, reporting_damage(league_state.folder.checkpoint):
        while league_state.books.legs < league_state.last_leg:
            watcher(_progress(league_state))
            began = time.perf_counter()
            _play_leg(league_state, factory, executor, interrupted)
            if interrupted.is_set():
                break
            league_state.books.seconds += time.perf_counter() - began
            league_state.save()
    league_state.folder.write_result(result := standing(league_state))
    return result


def _play_leg(
    league_state: LeagueState, factory: GameFactory, executor: Executor, interrupted: threading.Event
) -> None:
    for finished in executor.run(
        train_leg, list(league_state.legs(factory)), interrupted, len(league_state.members)
    ):
        for index, arrays, episodes in finished:
            league_state.states[index], league_state.members[index].episodes = arrays, episodes
    league_state.books.legs += 1
    if league_state.books.legs % LEGS == 0:
        results = [
            rows
            for done in executor.run(
                sit_exam, league_state.exams(factory), interrupted, len(league_state.members)
            )
            for rows in done
        ]
        if not interrupted.is_set():
            league_state.close_generation(np.concatenate(results))
            for index, main in enumerate(league_state.mains):
                if main.copies[-1] == league_state.books.champion:
                    _crown(league_state, index)


def _crown(league_state: LeagueState, index: int) -> None:
    """That main agent, as it is now, becomes a run folder of its own."""
    plan, folder = league_state.plan, league_state.folder.champion
    facts = {
        "steps": league_state.steps,
        "episodes": league_state.members[index].episodes,
        "seconds": league_state.books.seconds,
    }
    shown = {
        name: array
        for name, array in league_state.states[index].items()
        if is_reported(find_algorithm(AGENT), name)
    }
    met = [SELF, *plan.bots]
    run = RunPlan(
        seed=plan.seed, budget=Budget(league_state.steps), opponents=met, setup=plan.main, game=plan.game
    )
    freeze(folder, run, shown, facts | {"converged": None})


def _progress(league_state: LeagueState) -> Progress:
    detail = f"generation {league_state.books.legs // LEGS + 1} of {league_state.last_leg // LEGS}"
    if league_state.books.legs >= LEGS:
        detail += f"\nits rounds against itself are {league_state.exploits(0)[-1, 1]:.0%} draws"
        if hunters := range(len(league_state.mains), len(league_state.members)):
            detail += (
                f", and exploiters win {max(league_state.exploits(each)[-1, 0] for each in hunters):.0%}"
            )
    return Progress("Training", league_state.books.legs, league_state.last_leg, detail)
