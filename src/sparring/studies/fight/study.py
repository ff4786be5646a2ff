"""The 2019 study: trains its agents, plays their tournaments, and checks its claims."""

import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.api.algorithm import Budget
from sparring.api.registry import find_algorithm, trust_settings
from sparring.core.arrays import Arrays
from sparring.core.errors import InputError, require_count, require_seed
from sparring.core.io.files import remove
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.rng import Stream, spawn
from sparring.core.settings import refuse_unknown
from sparring.core.stats import estimate_share
from sparring.experiments.consent import TrustedCode
from sparring.experiments.execution.executor import Executor
from sparring.experiments.setup import complete_game_settings, complete_setup
from sparring.experiments.tournament.standings import SavedTournament
from sparring.experiments.tournament.tournament import resume_tournament, run_tournament
from sparring.experiments.train.planning import chosen_budget
from sparring.experiments.train.run_jobs import RunJob, max_parallel_runs, train_run_jobs
from sparring.games.fight.game import FightFactory
from sparring.games.fight.rewards import STYLES
from sparring.games.fight.settings import THESIS
from sparring.play.players import RANDOM, PlayerRef
from sparring.reports.styles import styles
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import FightStudyPlan, TournamentPlan
from sparring.runs.results import FolderResult
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import store_game
from sparring.studies.claims import Finding
from sparring.studies.fight.agents import ALGORITHMS, TEAMS, Forecast, Team, pairing_job, repeat_folder
from sparring.studies.fight.claims import PLAYERS, RULES, Repeat, check_claims
from sparring.studies.fight.style_trial import OPPONENTS, REPEATS_FOR_EACH, trial_folder, trial_jobs
from sparring.wrappers.base import WrapperSettings

STEPS = {"state": 1_000_000, "pixels": 2_000_000}
PACE = {"decision_ms": THESIS["decision_ms"]}
"""In rounds this short, what a style pays at the end can reach the actions that earned it."""
STATE_SETTINGS = {"shaping": 2, "gamma": 0.97}
"""The same for both algorithms. More shaping would drown the styles."""
RANDOM_ROUNDS = 40
"""The rounds between random players, for each round of the agents' pairings."""
_RANDOM_SETTINGS = {key: THESIS[key] for key in ("keys", "decision_ms", "round_seconds", "start_variation")}
_FORECAST_SECONDS = 2


@dataclass(frozen=True)
class StudyAgent:
    name: str
    repeat: int
    run: Path
    rating: float
    wins: int
    """Against `bot:random`, as are the draws and losses."""
    draws: int
    losses: int
    beats_random: bool
    """Whether it surely wins more than half of those rounds."""


@dataclass(frozen=True)
class FightStudy(FolderResult):
    run: Path
    steps: int
    seconds: float
    """Of learning, summed over all agents."""
    agents: list[StudyAgent]
    findings: list[Finding]


def study_fight(
    *,
    repeats: int = 3,
    steps: int | None = None,
    episodes: int | None = None,
    rounds: int = 25,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
) -> FightStudy:
    require_seed(seed)
    require_count("repeats", repeats, maximum=100)
    require_count("rounds", rounds, maximum=10_000)
    executor = Executor(workers, cluster)
    if "reward" in settings:
        raise InputError("the study compares the reward styles, so it takes no reward.")
    factory, kinds = FightFactory(), {name: find_algorithm(name).settings_type for name in ALGORITHMS}
    refuse_unknown(settings, factory.settings_type, WrapperSettings, *kinds.values())
    game_settings, agent_settings = complete_game_settings(factory, preset, {**PACE, **settings}), {}
    observation = game_settings.plain()["observation"]
    budget = chosen_budget(steps, episodes) or Budget(None if preset else STEPS[observation])
    with factory.make(game_settings) as probe:  # type: ignore[arg-type]
        for name, kind in kinds.items():
            overrides = (STATE_SETTINGS if observation == "state" and not preset else {}) | {
                key: value
                for key, value in trust_settings(settings).items()
                if kind.takes(key) or WrapperSettings.takes(key)
            }
            setup = complete_setup(
                factory.name, probe.spec, game_settings, name, preset, overrides, budget=budget
            )
            agent_settings[name] = setup.agent_settings | setup.wrapper_settings
    plan = FightStudyPlan(
        seed=seed,
        repeats=repeats,
        budget=budget,
        rounds=rounds,
        style_repeats=REPEATS_FOR_EACH * repeats,
        preset=preset,
        game_settings=game_settings.plain(),
        agent_settings=agent_settings,
        game=store_game(factory),
    )
    with executor:
        return run_fight_study(Folder.choose(out, "study fight"), plan, executor, watcher)


def run_fight_study(folder: Folder, plan: FightStudyPlan, executor: Executor, watcher: Watcher) -> FightStudy:
    with folder.opened_for(plan):
        watcher(Progress("Preparing", 0, None, str(folder.path)))
        seeds = spawn(plan.seed, Stream.REPEATS, plan.repeats * len(TEAMS)).reshape(plan.repeats, -1).tolist()
        jobs = [
            (team, pairing_job(plan, repeat_folder(folder, repeat), team, seed))
            for repeat, row in enumerate(seeds)
            for team, seed in zip(TEAMS, row, strict=True)
        ]
        _train(plan, jobs, executor, watcher)
        for repeat, row in enumerate(seeds):
            watcher(Progress("Holding tournaments", repeat, plan.repeats))
            _play_tournaments(plan, repeat_folder(folder, repeat), row[0], executor)
        _run_style_trial(folder, plan, executor, watcher)
        result = summarise_study(folder, read_repeats(folder, plan), read_style_trial(folder, plan))
        folder.write_result(result)
        return result


def _train(
    plan: FightStudyPlan, jobs: list[tuple[Team, RunJob]], executor: Executor, watcher: Watcher
) -> None:
    forecast, due, task = Forecast(jobs), 0.0, f"Training {len(PLAYERS) * plan.repeats} agents"
    max_parallel = max_parallel_runs(executor, [[planned.plan.setup for planned in jobs[0][1].make_plans()]])
    if plan.preset and executor.shares_disk and not executor.workers:
        max_parallel = 1  # the thesis's networks take gigabytes besides their replay buffers
    for _ in train_run_jobs([run_job for _, run_job in jobs], executor, max_parallel):
        if time.monotonic() > due:
            due, (done, left) = time.monotonic() + _FORECAST_SECONDS, forecast.update()
            detail = (
                "measuring how long it will take" if left is None else f"about {_format_duration(left)} to go"
            )
            watcher(Progress(task, int(1000 * done), 1000, detail))


def _format_duration(seconds: float) -> str:
    for unit, length in (("days", 86_400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:.0f} {unit}"
    return f"{seconds:.0f} s"


def _play_tournaments(plan: FightStudyPlan, repeat_dir: Folder, seed: int, executor: Executor) -> None:
    agents = [*(PlayerRef(repeat_dir.path / name, name) for name, _, _ in PLAYERS), PlayerRef(RANDOM)]
    shared = FightFactory().shared_settings(plan.game_settings)
    shared |= FightFactory.tournament_preset if plan.preset else {}
    for rules in RULES:
        for kind, players, rounds, preset, settings in (
            ("agents", agents, plan.rounds, plan.preset, shared),
            ("tappers", agents[-1:] * 2, RANDOM_ROUNDS * plan.rounds, None, _RANDOM_SETTINGS),
        ):
            folder = _tournament_folder(repeat_dir, kind, rules)
            _finish_tournament(folder, players, rounds, preset, settings | {"rules": rules}, seed, executor)


def _run_style_trial(study: Folder, plan: FightStudyPlan, executor: Executor, watcher: Watcher) -> None:
    seeds = spawn(plan.seed, Stream.LEARNER, plan.style_repeats).tolist()
    repeats = [(trial_folder(study, repeat), seed) for repeat, seed in enumerate(seeds)]
    jobs = [job for folder, seed in repeats for job in trial_jobs(plan, folder, seed)]
    for done in train_run_jobs(jobs, executor):
        watcher(Progress("Trying the styles", done, len(jobs)))
    shared = FightFactory().shared_settings(plan.game_settings)
    for folder, seed in repeats:
        players = [*(PlayerRef(folder.path / style, style) for style in STYLES), *map(PlayerRef, OPPONENTS)]
        tournament = Folder(folder.path / "tournament")
        _finish_tournament(tournament, players, plan.rounds, None, shared, seed, executor)


def _finish_tournament(
    folder: Folder,
    players: list[PlayerRef],
    rounds: int,
    preset: str | None,
    settings: dict[str, Any],
    seed: int,
    executor: Executor,
) -> None:
    if folder.plan_file.exists():
        resume_tournament(folder, folder.read_plan_of(TournamentPlan), TrustedCode(), executor, ignore)
    else:
        remove(folder.path)
        run_tournament(FightFactory(), players, rounds, preset, settings, seed, folder.path, executor, ignore)


def _tournament_folder(repeat_dir: Folder, kind: str, rules: str) -> Folder:
    return Folder(repeat_dir.path / f"tournament-{kind}-{rules}")


def _open_tournament(folder: Folder) -> SavedTournament:
    if not folder.result_file.exists():
        raise InputError(f"{folder.path.parents[1]} has not finished. Go on with `sparring resume`.")
    return SavedTournament(folder, folder.read_plan_of(TournamentPlan))


def read_repeats(folder: Folder, plan: FightStudyPlan) -> list[Repeat]:
    repeat_dirs = [repeat_folder(folder, repeat) for repeat in range(plan.repeats)]

    def tournaments(repeat_dir: Folder, kind: str) -> dict[str, SavedTournament]:
        return {rules: _open_tournament(_tournament_folder(repeat_dir, kind, rules)) for rules in RULES}

    rules = plan.game_settings["rules"]
    return [Repeat(tournaments(each, "agents"), tournaments(each, "tappers"), rules) for each in repeat_dirs]


def read_style_trial(study: Folder, plan: FightStudyPlan) -> list[Arrays]:
    """Returns the measures of style in each repeat's tournament."""
    folders = (
        Folder(trial_folder(study, repeat).path / "tournament") for repeat in range(plan.style_repeats)
    )
    return [styles(_open_tournament(folder)) for folder in folders]


def summarise_study(folder: Folder, repeats: list[Repeat], trial: list[Arrays]) -> FightStudy:
    agents, steps, seconds = [], 0, 0.0
    for index, repeat in enumerate(repeats):
        ratings = {each.name: each.rating for each in repeat.main_tournament.result.players}
        for (name, team, _), record in zip(PLAYERS, repeat.records[:-1, -1].tolist(), strict=True):
            run = SavedRun(repeat_folder(folder, index).path / name)
            steps, seconds = steps + run.facts["steps"], seconds + run.facts["seconds"] / len(team.styles)
            beats = any(record) and (estimate_share(record[0], sum(record)).low or 0) > 0.5
            wins, draws, losses = record
            agents.append(
                StudyAgent(name, index + 1, run.folder.path, ratings[name], wins, draws, losses, beats)
            )
    return FightStudy(folder.path, steps, seconds, agents, list(check_claims(repeats, trial)))
