"""The 2015 maze study, over the whole grid that its authors could only sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from sparring.api.history import point_ends
from sparring.core.errors import InputError
from sparring.core.progress import Watcher
from sparring.experiments.sweep.summary import Sweep
from sparring.experiments.sweep.sweep import sweep
from sparring.experiments.sweep.table_job import CURVE_POINTS
from sparring.games.maze.files import BUILT_IN
from sparring.games.maze.game import MazeFactory, thesis_level
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import SweepPlan
from sparring.runs.stored_games import reopen_game, short_name
from sparring.runs.sweep_store import SweepStore
from sparring.studies.claims import Finding
from sparring.studies.mazes.claims import RATES, REWARDS, MazeData, check_claims
from sparring.studies.mazes.marine_claims import Comparison


@dataclass(frozen=True)
class Study(Sweep):
    findings: list[Finding]


def study_mazes(mazes: Sequence[PathLike], **options: Any) -> Sweep:
    games = [f"maze:{str(maze).removeprefix('maze:')}" for maze in mazes or BUILT_IN]
    grid: dict[str, Sequence[Any]] = {"alpha": RATES, "gamma": RATES, "reward": REWARDS}
    return sweep(*games, grid=grid, preset="thesis", _kind="maze-study", **options)


def complete_study(result: Sweep, workers: int | None, cluster: str | None, watcher: Watcher) -> Study:
    """Runs the marine comparison and checks the claims, once the study's main sweep has finished."""
    folder = Folder(result)
    plan = folder.read_plan_of(SweepPlan)
    with folder.locked():
        Comparison.of(folder).complete(plan, workers=workers, cluster=cluster, watcher=watcher)
        study = Study(**vars(result), findings=read_findings(folder, plan))
        folder.write_result(study)
    return study


def read_findings(folder: Folder, plan: SweepPlan) -> list[Finding]:
    shape = (len(plan.games), len(RATES), len(RATES), len(REWARDS))
    found, _ = SweepStore(folder, plan).read("curves", "final", "spread")
    arrays = {name: array.reshape(shape + array.shape[1:]) for name, array in found.items()}
    mazes = []
    for index, game in enumerate(plan.games):
        factory = reopen_game(game)
        if not isinstance(factory, MazeFactory):
            raise InputError(f"{folder.plan_file} is damaged: {game.name} is not a maze.")
        mazes.append(
            MazeData(
                short_name(game.name),
                thesis_level(factory.maze),
                factory.maze.optimal_steps or 0,
                point_ends(plan.episodes or 0, CURVE_POINTS),
                *(arrays[name][index] for name in ("curves", "final", "spread")),
            )
        )
    return [*check_claims(mazes), *Comparison.of(folder).findings()]
