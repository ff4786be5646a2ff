"""Sweeps: many repeats of many settings, on every core."""

import dataclasses
import math
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sparring.agents.history import MEASURES
from sparring.agents.tabular.agents import THESIS_EPISODES
from sparring.core.arrays import Array
from sparring.core.errors import InputError, require_count
from sparring.core.processes import count_cores
from sparring.core.progress import Progress, Watcher, deferred_interrupt, ignore
from sparring.core.rng import Stream, spawn
from sparring.core.stats import estimate_mean
from sparring.experiments.catalog import (
    GameName,
    find_game,
    reopen_game,
    require_seed,
    store_game,
)
from sparring.experiments.evaluation import Interval
from sparring.experiments.executor import Executor
from sparring.experiments.grid import lay_out
from sparring.experiments.sweep_job import Job, run_job
from sparring.game import Recipe
from sparring.runs.folder import Folder, PathLike, SaveTimer
from sparring.runs.plans import SweepPlan
from sparring.runs.sweep_store import Footprints, Outcomes, SweepStore

MOST_RUNS = 1_000_000
MOST_LANES = 10
JOB_VALUES = 2**21
"""A job takes fewer lanes where their tables together would hold more values than this."""


@dataclass(frozen=True)
class Row:
    """One cell. Its figures cover the last 100 training episodes, and its 95% intervals the repeats."""

    game: str
    settings: dict[str, Any]
    """Those that the grid varies."""
    repeats: int
    final_steps: float
    """A failed episode counts as `max_steps`."""
    final_win_rate: float
    final_return: float
    final_steps_interval: Interval
    final_win_rate_interval: Interval
    final_return_interval: Interval


@dataclass(frozen=True)
class Sweep:
    """A finished sweep. It can stand wherever a run folder is asked for."""

    run: Path
    steps: int
    seconds: float
    """On the clock, without start-up."""
    rows: list[Row]

    def __fspath__(self) -> str:
        return str(self.run)

    def plain(self) -> dict[str, Any]:
        return dataclasses.asdict(self) | {"run": str(self.run)}


def sweep(
    *games: GameName,
    grid: Mapping[str, Iterable[Any]] = {},
    agent: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    repeats: int = 10,
    episodes: int = THESIS_EPISODES,
    seed: int = 0,
    workers: int | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
    kind: Literal["sweep", "maze-study"] = "sweep",
) -> Sweep:
    """Trains every combination of games and `grid` values, `repeats` times each.

    Repeat `i` has the same seed in every cell. Called again with the same `out`, a sweep goes on.
    """
    require_seed(seed)
    require_count("episodes", episodes)
    require_count("repeats", repeats, most=MOST_RUNS)
    require_count("workers", workers, most=1024)
    recipes = [find_game(game) for game in games]
    cells = lay_out(recipes, grid, agent, preset, settings)
    if len(cells) * repeats > MOST_RUNS:
        raise InputError(f"{len(cells):,} cells of {repeats:,} repeats pass the limit of {MOST_RUNS:,} runs.")
    stored = [store_game(recipe) for recipe in recipes]
    plan = SweepPlan(kind=kind, seed=seed, repeats=repeats, episodes=episodes, cells=cells, games=stored)
    folder = Folder.choose(out, kind)
    with folder.opened_for(plan):
        return _complete(folder, plan, recipes, workers, watcher)


def resume_sweep(
    folder: Folder, plan: SweepPlan, vouched: Sequence[Recipe], workers: int | None, watcher: Watcher
) -> Sweep:
    require_count("workers", workers, most=1024)
    if SweepStore(folder, plan).read()[0]["done"].all():
        return summarise(folder, plan)
    recipes = [reopen_game(game, vouched) for game in plan.games]
    with folder.held():
        return _complete(folder, plan, recipes, workers, watcher)


def repeat_seeds(plan: SweepPlan) -> list[int]:
    """`train --seed` with one of these replays that repeat. They are short enough for a spreadsheet cell."""
    return (spawn(plan.seed, Stream.REPEATS, plan.repeats) >> np.uint64(16)).tolist()


def summarise(folder: Folder, plan: SweepPlan) -> Sweep:
    found, seconds = SweepStore(folder, plan).read("steps", "final")
    if not found["done"].all():
        raise InputError(
            f"{folder.path} has finished {found['done'].sum():,} of its {found['done'].size:,} runs. "
            f"Complete it with `sparring resume {folder.path}`."
        )
    rows = []
    for cell, finals in zip(plan.cells, found["final"], strict=True):
        final = dict(zip(MEASURES, finals.T, strict=True))
        steps = estimate_mean(final["steps_to_win"], lowest=0, highest=cell.setup.spec.max_steps)
        wins, returns = estimate_mean(final["win_rate"], lowest=0, highest=1), estimate_mean(final["return"])
        name = plan.games[cell.game].name
        rows.append(
            Row(
                name,
                cell.varied,
                plan.repeats,
                steps.mean,
                wins.mean,
                returns.mean,
                steps[1:],
                wins[1:],
                returns[1:],
            )
        )
    return Sweep(folder.path, int(found["steps"].sum()), seconds, rows)


def _complete(
    folder: Folder, plan: SweepPlan, recipes: Sequence[Recipe], workers: int | None, watcher: Watcher
) -> Sweep:
    watcher(Progress("Preparing", 0, None, str(folder.path)))
    store, workers = SweepStore(folder, plan), workers or count_cores()
    done = store.read()[0]["done"]
    compiled = _warm_up(plan, recipes)
    jobs = _jobs(plan, recipes, done, compiled, workers)
    outcomes: list[Outcomes] = []
    footprints: list[Footprints] = []
    finished, steps, timer = int(done.sum()), 0, SaveTimer()
    began = saved_at = time.perf_counter()

    def save() -> None:
        nonlocal saved_at
        if outcomes:
            now = time.perf_counter()
            store.add(outcomes, footprints, now - saved_at)
            saved_at = now
            del outcomes[:], footprints[:]

    with deferred_interrupt() as interrupted, Executor(workers, all(compiled)) as executor:
        try:
            for results in executor.run(run_job, jobs, interrupted):
                for outcome, footprint in results:
                    outcomes.append(outcome)
                    footprints.append(footprint)
                    finished, steps = finished + len(outcome.steps), steps + int(outcome.steps.sum())
                speed = steps / (time.perf_counter() - began)
                watcher(
                    Progress(
                        "Sweeping",
                        finished,
                        done.size,
                        f"{finished:,} of {done.size:,} runs, {speed:,.0f} steps/s",
                    )
                )
                if timer.due:
                    with timer.saving():
                        save()
        finally:
            save()
    result = summarise(folder, plan)
    folder.write_result(result.plain())
    return result


def _warm_up(plan: SweepPlan, recipes: Sequence[Recipe]) -> list[bool]:
    """Compiles before the clock starts, and tells for each cell whether its game is compiled."""
    is_compiled: dict[str, bool] = {}
    keys = []
    for index, cell in enumerate(plan.cells):
        # Numbers do not change what is compiled, but names and schedules may.
        settings = [
            *cell.setup.agent_settings.values(),
            cell.setup.game_settings.get("twin"),
            cell.setup.game_settings.get("env"),
        ]
        keys.append(
            repr([cell.game, cell.setup.agent, [value for value in settings if not isinstance(value, float)]])
        )
        if keys[-1] not in is_compiled:
            job = Job(recipes[cell.game], cell.setup, plan.episodes, index, [0], [0])
            with job.make_game() as game:
                learner = job.make_learner(game)
                learner.advance(game, 0)
                learner.visits()
                is_compiled[keys[-1]] = game.twin is not None
    return [is_compiled[key] for key in keys]


def _jobs(
    plan: SweepPlan, recipes: Sequence[Recipe], done: Array, compiled: list[bool], workers: int
) -> Iterator[Job]:
    seeds, fair_share = repeat_seeds(plan), math.ceil(np.count_nonzero(~done) / workers)
    for index, cell in enumerate(plan.cells):
        missing = np.flatnonzero(~done[index])
        if len(missing):
            values = (cell.setup.spec.observations.states or JOB_VALUES) * cell.setup.spec.actions
            lanes = max(1, min(MOST_LANES, fair_share, JOB_VALUES // values)) if compiled[index] else 1
            for repeats in np.array_split(missing, math.ceil(len(missing) / lanes)):
                yield Job(
                    recipes[cell.game],
                    cell.setup,
                    plan.episodes,
                    index,
                    repeats.tolist(),
                    [seeds[i] for i in repeats],
                )
