"""A sweep of whole runs, as networks need. Each is trained and evaluated as `train` does, and is kept."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from sparring.api.factory import GameFactory
from sparring.api.history import MEASURES, Curves
from sparring.core.arrays import Array, Arrays
from sparring.core.errors import InputError
from sparring.core.progress import Progress, Watcher
from sparring.experiments.execution.executor import Executor
from sparring.experiments.sweep.table_job import repeat_seeds
from sparring.experiments.train.opponents import load_opponent
from sparring.experiments.train.planning import PlannedRun
from sparring.experiments.train.result import stored_result
from sparring.experiments.train.run_jobs import RunJob, max_parallel_runs, train_run_jobs
from sparring.play.evaluation import Evaluation
from sparring.runs.folder import Folder
from sparring.runs.plans import LEARNERS, Cell, RunPlan, SweepPlan
from sparring.runs.saved_run import SavedRun

RUN_POINTS = 32
"""Of each curve. With more, a point of a short run would be a single episode's luck."""


def run_folder(sweep: Folder, cell: int, repeat: int) -> Folder:
    return Folder(sweep.runs / f"cell-{cell + 1}-repeat-{repeat + 1}")


def train_runs(
    folder: Folder, plan: SweepPlan, factories: Sequence[GameFactory], executor: Executor, watcher: Watcher
) -> dict[tuple[int, int], str]:
    """Trains the runs that are missing. Returns why any failed, by cell and repeat."""
    run_jobs = [
        RunJob(
            factories[cell.game],
            [run_folder(folder, index, repeat)],
            partial(_draft, folder, plan, cell, seed),
        )
        for repeat, seed in enumerate(repeat_seeds(plan))
        for index, cell in enumerate(plan.cells)
    ]
    failures: dict[int, str] = {}
    most = max_parallel_runs(executor, ([cell.setup] for cell in plan.cells))
    for done in train_run_jobs(run_jobs, executor, most, failures):
        watcher(Progress("Sweeping", done, len(run_jobs), f"{done:,} of {len(run_jobs):,} runs"))
    return {
        (number % len(plan.cells), number // len(plan.cells)): message for number, message in failures.items()
    }


def read_runs(folder: Folder, plan: SweepPlan) -> tuple[Arrays, float]:
    """As `SweepStore.read` gives them, and `evaluated`: each evaluation's steps, win rate and return."""
    shape, measures = (len(plan.cells), plan.repeats), len(MEASURES)
    found: Arrays = {"done": np.zeros(shape, np.bool_), "steps": np.zeros(shape, np.int64)}
    for name, rest in (("final", [measures]), ("curves", [RUN_POINTS, measures]), ("evaluated", [3])):
        found[name] = np.full((*shape, *rest), np.nan)
    seconds = 0.0
    for place in np.ndindex(shape):
        if (home := run_folder(folder, *place)).plan_file.exists():
            if (result := stored_result(run := SavedRun(home.path))) is None:
                raise InputError(
                    f"{home.result_file} is damaged. Delete its folder, and `resume` runs it again."
                )
            found["done"][place], found["steps"][place] = True, result.steps
            found["evaluated"][place] = _figures(result.eval, run.spec.max_steps)
            seconds += result.seconds
            if result.episodes:
                found["final"][place] = run.curves.final[0]
                found["curves"][place] = _resampled(run.curves, by_steps=not run.plan.budget.episodes)
    return found, seconds


def _figures(played: Evaluation, max_steps: int) -> tuple[float, float, float]:
    """Its steps, in which a failure counts as `max_steps`, its win rate and its return."""
    if played.win_rate is None:
        return played.mean_steps, np.nan, played.mean_return
    to_win = played.mean_steps_to_win or played.mean_steps
    return played.win_rate * to_win + (1 - played.win_rate) * max_steps, played.win_rate, played.mean_return


def _draft(folder: Folder, plan: SweepPlan, cell: Cell, seed: int) -> list[PlannedRun]:
    assert cell.budget is not None
    run = RunPlan(
        seed=seed, budget=cell.budget, opponents=cell.opponents, setup=cell.setup, game=plan.games[cell.game]
    )
    opponents = [
        name if name in LEARNERS else load_opponent(folder, index, name)
        for index, name in enumerate(cell.opponents)
    ]
    return [PlannedRun(run, None, opponents)]


def _resampled(curves: Curves, by_steps: bool) -> Array:
    """Runs play unequally many episodes, so each curve is cut anew into equal shares of its run.

    A point is the mean of the episodes in its share, and one that spans several counts in part in each.
    """
    counts = np.diff(curves.episodes, prepend=0)
    sums = np.vstack([np.zeros(len(MEASURES)), (curves.means[0] * counts[:, None]).cumsum(axis=0)])
    episodes = np.append(0, curves.episodes)
    clock = sums[:, MEASURES.index("steps")] if by_steps else episodes
    edges = np.linspace(0, clock[-1], RUN_POINTS + 1)
    shares = np.diff([np.interp(edges, clock, column) for column in (episodes, *sums.T)])
    return (shares[1:] / shares[0]).T
