"""Sweeps: many repeats of many settings, on every core."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

from sparring.agents.tabular.base import THESIS_EPISODES
from sparring.api.factory import GameFactory
from sparring.api.registry import trust
from sparring.core.errors import InputError, require_count, require_seed
from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.consent import TrustedCode, require_trusted
from sparring.experiments.execution.executor import Executor
from sparring.experiments.sweep.grid import MAX_KEPT_RUNS, expand_grid
from sparring.experiments.sweep.runs import train_runs
from sparring.experiments.sweep.summary import Sweep, read_outcomes, summarise
from sparring.experiments.sweep.tables import train_tables
from sparring.experiments.train.opponents import find_opponents, save_opponents
from sparring.experiments.train.planning import as_player_list, chosen_budget
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SweepPlan
from sparring.runs.stored_games import GameName, find_game, reopen_game, store_game
from sparring.runs.sweep_store import SweepStore

MAX_RUNS = 1_000_000
TABLE_REPEATS, RUN_REPEATS = 10, 5


def sweep(
    *games: GameName,
    grid: Mapping[str, Iterable[Any]] = {},
    agent: str | type | None = None,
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
    require_count("repeats", repeats, maximum=MAX_RUNS)
    executor, factories = Executor(workers, cluster), [find_game(game) for game in games]
    opponents = as_player_list(opponent)
    agent_name = trust(agent) if agent else None
    cells = expand_grid(
        factories, grid, agent_name, preset, settings, chosen_budget(steps, episodes), opponents
    )
    keeps_runs = cells[0].budget is not None
    repeats = repeats or (RUN_REPEATS if keeps_runs else TABLE_REPEATS)
    if len(cells) * repeats > (max_runs := MAX_KEPT_RUNS if keeps_runs else MAX_RUNS):
        raise InputError(f"{len(cells):,} cells of {repeats:,} repeats pass the limit of {max_runs:,} runs.")
    plan = SweepPlan(
        kind=_kind,
        seed=seed,
        repeats=repeats,
        episodes=None if keeps_runs else episodes or THESIS_EPISODES,
        cells=cells,
        games=[store_game(factory) for factory in factories],
    )
    folder = Folder.choose(out, _kind)
    with folder.opened_for(plan, lambda: save_opponents(folder, find_opponents(opponents))), executor:
        return _train_missing(folder, plan, factories, executor, watcher)


def resume_sweep(
    folder: Folder, plan: SweepPlan, trusted: TrustedCode, executor: Executor, watcher: Watcher
) -> Sweep:
    if read_outcomes(folder, plan)[0]["done"].all():
        result = summarise(folder, plan)
        folder.ensure_result(result)
        return result
    factories = [reopen_game(game, trusted.games) for game in plan.games]
    code: dict[str, set[str]] = {}
    for cell in plan.cells:
        for key, name in factories[cell.game].settings_type.read(cell.setup.game_settings).code().items():
            code.setdefault(key, set()).add(name)
    for cell in plan.cells:
        require_trusted(cell.setup)
    opponents = {name for cell in plan.cells for name in cell.opponents}
    trusted.require({key: ",".join(sorted(names)) for key, names in code.items()}, opponents)
    with folder.locked():
        return _train_missing(folder, plan, factories, executor, watcher)


def _train_missing(
    folder: Folder, plan: SweepPlan, factories: Sequence[GameFactory], executor: Executor, watcher: Watcher
) -> Sweep:
    watcher(Progress("Preparing", 0, None, str(folder.path)))
    for game, factory in enumerate(factories):
        cells = [cell for cell in plan.cells if cell.game == game]
        executor.register_files(factory, (cell.setup.game_settings for cell in cells), cells[0].opponents)
    train = train_runs if plan.keeps_runs else train_tables
    failures = train(folder, plan, factories, executor, watcher)
    SweepStore(folder, plan).set_failures(failures)
    result = summarise(folder, plan)
    folder.write_result(result)
    return result
