"""A whole run as a job. What comes back is its player's folder, as bytes, since replays are large."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sparring.api.factory import GameFactory
from sparring.core.errors import InputError, describe_error
from sparring.core.io.files import make_folder, remove, write_bytes
from sparring.core.io.ownership import Ownership, owned, owning, require_owned
from sparring.core.progress import deferred_interrupt, ignore
from sparring.experiments.execution.executor import Executor
from sparring.experiments.train.loop import RunOptions
from sparring.experiments.train.planning import PlannedRun, count_fitting, write_planned_runs
from sparring.experiments.train.result import train_and_evaluate
from sparring.runs.folder import Folder
from sparring.runs.lock import locked
from sparring.runs.plans import Setup
from sparring.runs.saved_run import SavedRun, freeze

_Files: TypeAlias = dict[str, bytes]


@dataclass
class RunJob:
    factory: GameFactory
    homes: list[Folder]
    """Where its player goes, and its rival's."""
    planned: Callable[[], list[PlannedRun]]

    @property
    def workshop(self) -> Folder:
        """Where a worker on this machine trains it, so that it can be resumed halfway."""
        return Folder(self.homes[0].path.with_name(f"training-{self.homes[0].path.name}"))

    @property
    def is_done(self) -> bool:
        return all(home.plan_file.exists() for home in self.homes)

    def progress(self) -> tuple[float, float]:
        """The share of its budget that it has spent, and the seconds of learning that this took."""
        folder = self.homes[0] if self.is_done else self.workshop
        try:
            if folder.checkpoint.exists():
                run = SavedRun(folder.path)
                share = run.plan.budget.spent(run.facts["steps"], run.facts["episodes"])
                return min(1, share), run.facts["seconds"]
        except (OSError, ValueError):  # it is just being cleared away
            pass
        return 0, 0


class _Job(NamedTuple):
    number: int
    factory: GameFactory
    planned_runs: list[PlannedRun]
    homes: list[Path]
    workshop: Path | None
    owned: tuple[Ownership, ...]


def train_run_jobs(
    run_jobs: list[RunJob],
    executor: Executor,
    most: int | None = None,
    failures: dict[int, str] | None = None,
) -> Iterator[int]:
    """Does those that are not done, and several times a second yields how many are.

    One that fails, as when its network diverges or its game raises, does not stop the others. Its number and
    a one-line message go into `failures`. Without that, the first failure is raised at the end.
    """
    left = [number for number, run_job in enumerate(run_jobs) if not run_job.is_done]
    done, failed = len(run_jobs) - len(left), {} if failures is None else failures
    # A kill may have come between saving one and clearing up.
    remove(*(run_job.workshop.path for run_job in run_jobs if run_job.is_done))
    jobs, most = _jobs(run_jobs, left, executor.shares_disk), min(len(left), most or len(left))
    with deferred_interrupt() as interrupted:
        for finished in executor.run(_attempt, jobs, interrupted, most) if left else ():
            require_owned()  # the loss of our folder is no failure of one run
            for number, players in finished:
                if isinstance(players, str):
                    failed[number] = players
                    continue
                for home, files in zip(run_jobs[number].homes, players, strict=True):
                    _unpack(files, home)
                remove(run_jobs[number].workshop.path)
                done += 1
            yield done
    if failed and failures is None:
        first = min(failed)
        raise InputError(
            f"{run_jobs[first].homes[0].path} failed: {failed[first]} "
            f"({done:,} of the {len(run_jobs):,} runs have finished.)"
        )


def max_parallel_runs(executor: Executor, runs: Iterable[Sequence[Setup]]) -> int | None:
    """How many of such runs, each of one or two learners, this machine has memory for."""
    if not executor.shares_disk:
        return None
    fitting = min(filter(None, map(count_fitting, runs)), default=None)
    return None if executor.workers else fitting


def _jobs(run_jobs: list[RunJob], numbers: Iterable[int], shares_disk: bool) -> Iterator[_Job]:
    for number in numbers:
        run_job = run_jobs[number]
        homes, workshop = [home.path for home in run_job.homes], run_job.workshop.path.absolute()
        place = (workshop, owned()) if shares_disk else (None, ())
        yield _Job(number, run_job.factory, run_job.planned(), homes, *place)


def _attempt(job: _Job, stop: threading.Event | None) -> tuple[int, list[_Files] | str]:
    """Returns the job's number, with its players' files or the reason why it failed."""
    try:
        with owning(job.owned):
            return job.number, _carry_out(job)
    except (Exception, SystemExit) as error:
        return job.number, describe_error(error)


def _carry_out(job: _Job) -> list[_Files]:
    with tempfile.TemporaryDirectory(prefix="sparring-") as scratch:
        workshop = Folder(job.workshop or Path(scratch, "training"))
        if not (workshop.plan_file.exists() and workshop.holds(job.planned_runs[0].plan)):
            remove(workshop.path)
        make_folder(workshop.path)
        with locked(workshop.path):
            write_planned_runs(
                workshop, job.planned_runs
            )  # even over its own, so that a stranger's names no code
            result = train_and_evaluate(
                SavedRun(workshop.path), job.factory, RunOptions("cpu", False, ignore)
            )
        players = []
        for index, (each, home) in enumerate(zip((result, result.rival), job.homes, strict=False)):
            assert each is not None
            run, folder = SavedRun(each.run), Folder(Path(scratch, str(index)))
            freeze(folder, run.plan, *run.read(run.is_reported))
            folder.write_result(replace(each, run=home, rival=None))
            replays = [*run.folder.replays.glob("*.json"), *run.folder.incidents.glob("*.json")]
            players.append(_read(replays, run.folder) | _read(folder.path.iterdir(), folder))
    return players


def _read(files: Iterable[Path], folder: Folder) -> _Files:
    return {file.relative_to(folder.path).as_posix(): file.read_bytes() for file in files}


def _unpack(files: _Files, home: Folder) -> None:
    """Its plan comes last, so one that has a plan is whole."""
    for name in sorted(files, key=home.plan_file.name.__eq__):
        make_folder((home.path / name).parent)
        write_bytes(home.path / name, files[name])
