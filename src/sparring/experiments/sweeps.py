"""Sweeps: many repeats of many settings, on every core."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

import numpy as np

from sparring.agents.history import MEASURES
from sparring.agents.tabular.agents import THESIS_EPISODES
from sparring.core.arrays import Array, Arrays
from sparring.core.errors import InputError, require_count
from sparring.core.progress import Progress, Watcher, ignore
from sparring.core.shell import quoted
from sparring.core.stats import estimate_mean, interquartile_means
from sparring.experiments.arena import find_opponents, keep_opponents
from sparring.experiments.catalog import (
    GameName,
    find_game,
    reopen_game,
    require_seed,
    store_game,
)
from sparring.experiments.consent import Named
from sparring.experiments.drafts import chosen_budget, listed
from sparring.experiments.evaluation import Interval
from sparring.experiments.executor import Executor
from sparring.experiments.grid import MOST_KEPT_RUNS, lay_out
from sparring.experiments.results import Kept
from sparring.experiments.sweep_lanes import train_lanes
from sparring.experiments.sweep_runs import read_runs, train_runs
from sparring.game import Recipe
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SweepPlan
from sparring.runs.sweep_store import SweepStore

MOST_RUNS = 1_000_000
TABLE_REPEATS, RUN_REPEATS = 10, 5


@dataclass(frozen=True)
class Row:
    """One cell. Its 95% intervals are over the repeats."""

    game: str
    settings: dict[str, Any]
    """Those that the grid varies."""
    repeats: int
    final_steps: float | None
    """Means over the last 100 training episodes, if any has ended. A failed one counts as `max_steps`."""
    final_win_rate: float | None
    final_return: float | None
    iqm_win_rate: float
    """Interquartile means: of the evaluations in a sweep of whole runs, and else of those last episodes."""
    iqm_return: float
    final_steps_interval: Interval
    final_win_rate_interval: Interval
    final_return_interval: Interval
    iqm_win_rate_interval: Interval
    iqm_return_interval: Interval


@dataclass(frozen=True)
class Sweep(Kept):
    run: Path
    steps: int
    seconds: float
    """Without start-up: on the clock or, where runs are kept, their learning summed."""
    keeps_runs: bool
    rows: list[Row]


def sweep(
    *games: GameName,
    grid: Mapping[str, Iterable[Any]] = {},
    agent: str | None = None,
    preset: str | None = None,
    settings: Mapping[str, Any] = {},
    opponent: PathLike | Sequence[PathLike] = (),
    repeats: int | None = None,
    steps: int | None = None,
    episodes: int | None = None,
    seed: int = 0,
    workers: int | None = None,
    cluster: str | None = None,
    out: PathLike | None = None,
    watcher: Watcher = ignore,
    _kind: Literal["sweep", "maze-study"] = "sweep",
) -> Sweep:
    """Trains every combination of games and `grid` values, `repeats` times each.

    Repeat `i` has the same seed in every cell. Called again with the same `out`, a sweep goes on.
    """
    require_seed(seed)
    require_count("repeats", repeats, most=MOST_RUNS)
    executor, recipes = Executor(workers, cluster), [find_game(game) for game in games]
    opponents = listed(opponent)
    cells = lay_out(recipes, grid, agent, preset, settings, chosen_budget(steps, episodes), opponents)
    keeps_runs = cells[0].budget is not None
    repeats = repeats or (RUN_REPEATS if keeps_runs else TABLE_REPEATS)
    if len(cells) * repeats > (most := MOST_KEPT_RUNS if keeps_runs else MOST_RUNS):
        raise InputError(f"{len(cells):,} cells of {repeats:,} repeats pass the limit of {most:,} runs.")
    plan = SweepPlan(
        kind=_kind,
        seed=seed,
        repeats=repeats,
        episodes=None if keeps_runs else episodes or THESIS_EPISODES,
        cells=cells,
        games=[store_game(recipe) for recipe in recipes],
    )
    folder = Folder.choose(out, _kind)
    with folder.opened_for(plan, lambda: keep_opponents(folder, find_opponents(opponents))), executor:
        return _complete(folder, plan, recipes, executor, watcher)


def resume_sweep(
    folder: Folder, plan: SweepPlan, named: Named, executor: Executor, watcher: Watcher
) -> Sweep:
    if read_outcomes(folder, plan)[0]["done"].all():
        result = summarise(folder, plan)
        folder.ensure_result(result)
        return result
    recipes = [reopen_game(game, named.games) for game in plan.games]
    code: dict[str, set[str]] = {}
    for cell in plan.cells:
        for key, name in recipes[cell.game].settings_type.read(cell.setup.game_settings).code().items():
            code.setdefault(key, set()).add(name)
    opponents = {name for cell in plan.cells for name in cell.opponents}
    named.require({key: ",".join(sorted(names)) for key, names in code.items()}, opponents)
    with folder.held():
        return _complete(folder, plan, recipes, executor, watcher)


def read_outcomes(folder: Folder, plan: SweepPlan, *fields: str) -> tuple[Arrays, float]:
    """Those fields as [cell, repeat, ...], with the mask `done`, and the seconds spent."""
    return read_runs(folder, plan) if plan.keeps_runs else SweepStore(folder, plan).read(*fields)


def summarise(folder: Folder, plan: SweepPlan) -> Sweep:
    found, seconds = read_outcomes(folder, plan, "steps", "final")
    if not found["done"].all():
        raise InputError(
            f"{folder.path} has finished {found['done'].sum():,} of its {found['done'].size:,} runs. "
            f"Complete it with `sparring resume {quoted(folder.path)}`."
        )
    steps, wins, returns = (
        found["final"][..., MEASURES.index(name)] for name in ("steps_to_win", "win_rate", "return")
    )
    judged = (
        found["evaluated"].transpose(1, 0, 2) if plan.keeps_runs else np.stack([wins.T, returns.T], axis=2)
    )
    middles = np.stack(interquartile_means(judged), axis=2)
    middles[:, 0] = middles[:, 0].clip(0, 1)
    rows = []
    for index, cell in enumerate(plan.cells):
        figures: list[Any] = [
            _mean(steps[index], 0, cell.setup.spec.max_steps),
            _mean(wins[index], 0, 1),
            _mean(returns[index]),
            *(tuple(None if math.isnan(end) else end for end in each) for each in middles[index].tolist()),
        ]
        means, intervals = [each[0] for each in figures], [each[1:] for each in figures]
        rows.append(Row(plan.games[cell.game].name, cell.varied, plan.repeats, *(means + intervals)))
    return Sweep(folder.path, int(found["steps"].sum()), seconds, plan.keeps_runs, rows)


def _mean(samples: Array, *limits: float) -> tuple[float | None, ...]:
    return (None, None, None) if np.isnan(samples).any() else estimate_mean(samples, *limits)


def _complete(
    folder: Folder, plan: SweepPlan, recipes: Sequence[Recipe], executor: Executor, watcher: Watcher
) -> Sweep:
    watcher(Progress("Preparing", 0, None, str(folder.path)))
    for game, recipe in enumerate(recipes):
        cells = [cell for cell in plan.cells if cell.game == game]
        executor.bring(recipe, (cell.setup.game_settings for cell in cells), cells[0].opponents)
    (train_runs if plan.keeps_runs else train_lanes)(folder, plan, recipes, executor, watcher)
    result = summarise(folder, plan)
    folder.write_result(result)
    return result
