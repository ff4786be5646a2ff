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
from sparring.experiments.league.jobs import evaluate_pair, train_member
from sparring.experiments.league.state import PHASES, SHARES, LeagueSettings, LeagueState
from sparring.experiments.setup import complete_game_settings, complete_setup
from sparring.experiments.train.exploit import attack_schedules
from sparring.experiments.train.opponents import fit_envs_to_seats
from sparring.play.players import RANDOM
from sparring.ranking.ratings import fit_ratings
from sparring.runs.checkpoint import reporting_damage
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SELF, LeaguePlan, RunPlan
from sparring.runs.results import FolderResult
from sparring.runs.saved_run import freeze, is_kept_in_player
from sparring.runs.stored_games import GameName, find_game, reopen_game, short_name, store_game
from sparring.wrappers.base import WrapperSettings

AGENT = "ppo"
MAX_PLAYERS = 2000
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
    """A league's result. It can be passed wherever its folder or its champion is asked for."""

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
    factory = find_game(game)
    refuse_unknown(
        settings, LeagueSettings, factory.settings_type, find_algorithm(AGENT).settings_type, WrapperSettings
    )
    chosen = {key: value for key, value in trust_settings(settings).items() if not LeagueSettings.takes(key)}
    given = {**factory.league_settings, **chosen}
    game_settings = factory.resolve(complete_game_settings(factory, None, given, training=True), False)
    with factory.make(game_settings, training=True) as probe:
        if (teams := len(set(probe.spec.team_of))) != 2:
            raise InputError(
                f"a league needs a game with two seats or teams, and {factory.name} has {teams}."
            )
    suggested = factory.defaults(probe.spec, AGENT)
    steps = steps or 2 * suggested.get("steps", 0) or LEAGUE_STEPS
    main_defaults = _main_defaults(steps) | {key: suggested[key] for key in suggested.keys() & {"minibatch"}}
    main = complete_setup(factory, probe.spec, game_settings, AGENT, None, main_defaults | given)
    life = main.wrapper_settings["pool_steps"] * LeagueSettings.read(settings).exploiter_generations
    attack = {
        **attack_schedules(life),
        **factory.league_settings,
        **factory.attack_settings,
        **chosen,
        "magnet": 0,
    }
    attack_game = factory.settings_type.read(game_settings.plain() | attack)
    exploiter = complete_setup(factory, probe.spec, attack_game, AGENT, None, attack)
    fit_envs_to_seats(main, SHARES, False)
    fit_envs_to_seats(exploiter, 2, False)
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
    with folder.created(), executor:
        state = _require_pool_fits(LeagueState(folder, plan))
        folder.write_plan(plan)
        return _train(state, factory, executor, watcher)


def resume_league(
    folder: Folder,
    plan: LeaguePlan,
    steps: int | None,
    trusted: TrustedCode,
    executor: Executor,
    watcher: Watcher,
) -> League:
    require_count("steps", steps)
    plan = plan.model_copy(update={"steps": steps or plan.steps})
    state = _require_pool_fits(LeagueState(folder, plan))
    if state.meta.legs > state.total_phases:
        raise InputError(f"each member has already played {state.steps:,} steps. --steps is the new total.")
    if state.meta.legs == state.total_phases:
        folder.ensure_result(result := league_result(state))
        return result
    with folder.locked():
        state = LeagueState(folder, plan)  # another process may have gone on meanwhile
        factory = reopen_game(plan.game, trusted.games)
        require_trusted(plan.main)
        trusted.require(factory.settings_type.read(plan.main.game_settings).code())
        remove(folder.result_file)
        folder.write_plan(state.plan)
        return _train(state, factory, executor, watcher)


def league_result(state: LeagueState) -> League:
    pool, fit = state.pool, fit_ratings(state.pool.counts())
    figures = zip(pool.names, fit.ratings.tolist(), fit.margins.tolist(), strict=True)
    active = pool.active
    players = [
        Rating(name, rating, rating - margin, rating + margin, number in active)
        for number, (name, rating, margin) in enumerate(figures)
    ]
    players.sort(key=lambda each: -each.rating)
    steps = state.steps * len(state.members)
    return League(state.folder.path, state.folder.champion.path, steps, state.meta.seconds, players)


def _main_defaults(steps: int) -> dict[str, Any]:
    """Returns what main agents change of PPO's settings."""
    schedules = {
        "learning_rate": f"linear:0.002:0.0001:{steps}:steps",
        "entropy": f"linear:0.04:0.005:{steps}:steps",
    }
    return schedules | {"minibatch": 4096, "pool": 40, "pool_steps": max(1, steps // 25)}


def _require_pool_fits(state: LeagueState) -> LeagueState:
    if (players := state.total_phases // PHASES * len(state.members)) > MAX_PLAYERS:
        raise InputError(f"{players:,} players would join the pool, over {MAX_PLAYERS:,}. Raise pool_steps.")
    return state


def _train(state: LeagueState, factory: GameFactory, executor: Executor, watcher: Watcher) -> League:
    watcher(Progress("Preparing", 0, None, str(state.folder.path)))
    executor.register_files(factory, [state.plan.main.game_settings])
    with deferred_interrupt() as interrupted, reporting_damage(state.folder.checkpoint):
        while state.meta.legs < state.total_phases:
            watcher(_progress(state))
            began = time.perf_counter()
            _train_phase(state, factory, executor, interrupted)
            if interrupted.is_set():
                break
            state.meta.seconds += time.perf_counter() - began
            state.save()
    state.folder.write_result(result := league_result(state))
    return result


def _train_phase(
    state: LeagueState, factory: GameFactory, executor: Executor, interrupted: threading.Event
) -> None:
    jobs = list(state.training_jobs(factory))
    for finished in executor.run(train_member, jobs, interrupted, len(state.members)):
        for index, arrays, episodes in finished:
            state.states[index], state.members[index].episodes = arrays, episodes
    state.meta.legs += 1
    if state.meta.legs % PHASES == 0:
        batches = executor.run(evaluate_pair, state.evaluation_jobs(factory), interrupted, len(state.members))
        results = [rows for batch in batches for rows in batch]
        if not interrupted.is_set():
            state.close_generation(np.concatenate(results))
            for index, main in enumerate(state.mains):
                if main.copies[-1] == state.meta.champion:
                    _save_champion(state, index)


def _save_champion(state: LeagueState, index: int) -> None:
    """Writes a main agent's current policy to the champion's run folder."""
    plan, folder = state.plan, state.folder.champion
    facts = {"steps": state.steps, "episodes": state.members[index].episodes, "seconds": state.meta.seconds}
    algorithm = find_algorithm(AGENT)
    arrays = {
        name: array for name, array in state.states[index].items() if is_kept_in_player(algorithm, name)
    }
    budget, opponents = Budget(state.steps), [SELF, *plan.bots]
    run = RunPlan(seed=plan.seed, budget=budget, opponents=opponents, setup=plan.main, game=plan.game)
    freeze(folder, run, arrays, facts | {"converged": None})


def _progress(state: LeagueState) -> Progress:
    detail = f"generation {state.meta.legs // PHASES + 1} of {state.total_phases // PHASES}"
    if state.meta.legs >= PHASES:
        detail += f"\nits rounds against itself are {state.rates_against_target(0)[-1, 1]:.0%} draws"
        if exploiters := range(len(state.mains), len(state.members)):
            win_rate = max(state.rates_against_target(each)[-1, 0] for each in exploiters)
            detail += f", and exploiters win {win_rate:.0%}"
    return Progress("Training", state.meta.legs, state.total_phases, detail)
