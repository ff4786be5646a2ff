"""A sweep of tabular agents. Their runs are so quick that several share a loop, and only results are kept."""

import math
import threading
import time
from collections.abc import Iterator, Sequence

import numpy as np

from sparring.api.factory import GameFactory
from sparring.api.protocols import HasTwin
from sparring.core.arrays import Array
from sparring.core.errors import describe_error
from sparring.core.progress import Progress, Watcher, deferred_interrupt
from sparring.experiments.execution.executor import Executor
from sparring.experiments.sweep.table_job import Job, repeat_seeds, run_job
from sparring.runs.folder import Folder, SaveTimer
from sparring.runs.plans import SweepPlan
from sparring.runs.sweep_store import Outcomes, SweepStore, VisitCounts

MAX_LANES = 10
"""The most repeats that one job trains side by side."""
MAX_JOB_VALUES = 2**21
"""A job takes fewer repeats where their tables together would hold more values than this."""


def train_tables(
    folder: Folder, plan: SweepPlan, factories: Sequence[GameFactory], executor: Executor, watcher: Watcher
) -> dict[tuple[int, int], str]:
    """Trains the runs that are missing. Returns why any failed, by cell and repeat."""
    failures: dict[tuple[int, int], str] = {}
    store = SweepStore(folder, plan)
    done = store.read()[0]["done"]
    if done.all():
        return failures
    compiled = _compile_cells(plan, factories)
    jobs = _jobs(plan, factories, done, compiled, executor.count_workers())
    outcomes: list[Outcomes] = []
    visit_counts: list[VisitCounts] = []
    finished, steps, timer = int(done.sum()), 0, SaveTimer()
    began = saved_at = time.perf_counter()

    def save() -> None:
        nonlocal saved_at
        if outcomes:
            now = time.perf_counter()
            store.add(outcomes, visit_counts, now - saved_at)
            saved_at = now
            del outcomes[:], visit_counts[:]

    with deferred_interrupt() as interrupted:
        try:
            for results in executor.run(_try_job, jobs, interrupted, in_threads=all(compiled)):
                for result in results:
                    if isinstance(result, dict):
                        failures |= result
                        continue
                    outcome, visits = result
                    outcomes.append(outcome)
                    visit_counts.append(visits)
                    finished, steps = finished + len(outcome.steps), steps + int(outcome.steps.sum())
                speed = steps / (time.perf_counter() - began)
                detail = f"{finished:,} of {done.size:,} runs, {speed:,.0f} steps/s"
                watcher(Progress("Sweeping", finished, done.size, detail))
                if timer.due:
                    with timer.saving():
                        save()
        finally:
            save()
    return failures


def _try_job(
    job: Job, abandoned: threading.Event | None
) -> tuple[Outcomes, VisitCounts] | dict[tuple[int, int], str]:
    try:
        return run_job(job, abandoned)
    except OSError:
        raise
    except Exception as error:
        return {(job.cell, repeat): describe_error(error) for repeat in job.repeats}


def _compile_cells(plan: SweepPlan, factories: Sequence[GameFactory]) -> list[bool]:
    """Compiles before the clock starts, and tells for each cell whether its game is compiled."""
    is_compiled: dict[str, bool] = {}
    keys = []
    for index, cell in enumerate(plan.cells):
        # Numbers do not change what is compiled, but names and schedules may.
        game_settings = cell.setup.game_settings
        settings = [*cell.setup.agent_settings.values(), game_settings.get("twin"), game_settings.get("env")]
        names = [value for value in settings if not isinstance(value, float)]
        keys.append(repr([cell.game, cell.setup.agent, names]))
        if keys[-1] not in is_compiled:
            job = Job(factories[cell.game], cell.setup, 1, index, [0], [0])
            with job.make_game() as game:
                learner = job.make_learner(game)
                learner.advance(game, 0)
                learner.visits()
                is_compiled[keys[-1]] = isinstance(game, HasTwin)
    return [is_compiled[key] for key in keys]


def _jobs(
    plan: SweepPlan, factories: Sequence[GameFactory], done: Array, compiled: list[bool], workers: int
) -> Iterator[Job]:
    seeds, fair_share = repeat_seeds(plan), math.ceil(np.count_nonzero(~done) / workers)
    for index, cell in enumerate(plan.cells):
        missing = np.flatnonzero(~done[index])
        if len(missing):
            values = (cell.setup.spec.observations.states or MAX_JOB_VALUES) * cell.setup.spec.actions.n
            lanes = max(1, min(MAX_LANES, fair_share, MAX_JOB_VALUES // values)) if compiled[index] else 1
            for chunk in np.array_split(missing, math.ceil(len(missing) / lanes)):
                repeats, job_seeds = chunk.tolist(), [seeds[i] for i in chunk]
                yield Job(factories[cell.game], cell.setup, plan.episodes or 0, index, repeats, job_seeds)
