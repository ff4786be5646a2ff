"""Trains whole runs as jobs. A job returns its player's files alone, since replay buffers are large."""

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
from sparring.experiments.train.planning import PlannedRun, count_runs_that_fit, write_planned_runs
from sparring.experiments.train.result import train_and_evaluate
from sparring.runs.folder import Folder
from sparring.runs.lock import locked
from sparring.runs.plans import Setup
from sparring.runs.saved_run import SavedRun, freeze

_Files: TypeAlias = dict[str, bytes]


@dataclass
class RunJob:
    factory: GameFactory
    out_dirs: list[Folder]
    """The folders that receive the trained player and its rival."""
    make_plans: Callable[[], list[PlannedRun]]

    @property
    def work_dir(self) -> Folder:
        """Returns the folder where a local worker trains the run, so that it can be resumed halfway."""
        return Folder(self.out_dirs[0].path.with_name(f"training-{self.out_dirs[0].path.name}"))

    @property
    def is_done(self) -> bool:
        return all(out_dir.plan_file.exists() for out_dir in self.out_dirs)

    def progress(self) -> tuple[float, float]:
        """Returns the share of the budget that is spent, and the seconds of training that this took."""
        folder = self.out_dirs[0] if self.is_done else self.work_dir
        try:
            if folder.checkpoint.exists():
                run = SavedRun(folder.path)
                share = run.plan.budget.spent(run.facts["steps"], run.facts["episodes"], run.facts["seconds"])
                return min(1, share), run.facts["seconds"]
        except (OSError, ValueError):  # it is just being cleared away
            pass
        return 0, 0


class _Payload(NamedTuple):
    number: int
    factory: GameFactory
    planned_runs: list[PlannedRun]
    out_dirs: list[Path]
    work_dir: Path | None
    owned: tuple[Ownership, ...]


def train_run_jobs(
    run_jobs: list[RunJob],
    executor: Executor,
    max_parallel: int | None = None,
    failures: dict[int, str] | None = None,
) -> Iterator[int]:
    """Trains the unfinished runs, and several times a second yields how many are done.

    One that fails, as when its network diverges or its game raises, does not stop the others. Its number and
    a one-line message go into `failures`. Without that, the first failure is raised at the end.
    """
    pending = [number for number, run_job in enumerate(run_jobs) if not run_job.is_done]
    done, failed = len(run_jobs) - len(pending), {} if failures is None else failures
    # A kill may have come between saving one and clearing up.
    remove(*(run_job.work_dir.path for run_job in run_jobs if run_job.is_done))
    jobs = _make_payloads(run_jobs, pending, executor.shares_disk)
    max_parallel = min(len(pending), max_parallel or len(pending))
    with deferred_interrupt() as interrupted:
        for finished in executor.run(_try_training, jobs, interrupted, max_parallel) if pending else ():
            require_owned()  # the loss of our folder is no failure of one run
            for number, players in finished:
                if isinstance(players, str):
                    failed[number] = players
                    continue
                for out_dir, files in zip(run_jobs[number].out_dirs, players, strict=True):
                    _write_files(files, out_dir)
                remove(run_jobs[number].work_dir.path)
                done += 1
            yield done
    if failed and failures is None:
        first = min(failed)
        raise InputError(
            f"{run_jobs[first].out_dirs[0].path} failed: {failed[first]} "
            f"({done:,} of the {len(run_jobs):,} runs have finished.)"
        )


def max_parallel_runs(executor: Executor, runs: Iterable[Sequence[Setup]]) -> int | None:
    """Returns how many such runs, each of one or two learners, this machine has memory for."""
    if not executor.shares_disk:
        return None
    limit = min(filter(None, map(count_runs_that_fit, runs)), default=None)
    return None if executor.workers else limit


def _make_payloads(run_jobs: list[RunJob], numbers: Iterable[int], shares_disk: bool) -> Iterator[_Payload]:
    for number in numbers:
        run_job = run_jobs[number]
        out_dirs, work_dir = [out_dir.path for out_dir in run_job.out_dirs], run_job.work_dir.path.absolute()
        local = (work_dir, owned()) if shares_disk else (None, ())
        yield _Payload(number, run_job.factory, run_job.make_plans(), out_dirs, *local)


def _try_training(job: _Payload, stop: threading.Event | None) -> tuple[int, list[_Files] | str]:
    """Returns the job's number, with its players' files or the reason why it failed."""
    try:
        with owning(job.owned):
            return job.number, _train(job)
    except (Exception, SystemExit) as error:
        return job.number, describe_error(error)


def _train(job: _Payload) -> list[_Files]:
    with tempfile.TemporaryDirectory(prefix="sparring-") as scratch:
        work_dir = Folder(job.work_dir or Path(scratch, "training"))
        if not (work_dir.plan_file.exists() and work_dir.holds(job.planned_runs[0].plan)):
            remove(work_dir.path)
        make_folder(work_dir.path)
        with locked(work_dir.path):
            # Always overwritten, so that a plan from an untrusted folder cannot name code to import.
            write_planned_runs(work_dir, job.planned_runs)
            options = RunOptions("cpu", False, ignore)
            result = train_and_evaluate(SavedRun(work_dir.path), job.factory, options)
        players = []
        for index, (each, out_dir) in enumerate(zip((result, result.rival), job.out_dirs, strict=False)):
            assert each is not None
            run, folder = SavedRun(each.run), Folder(Path(scratch, str(index)))
            freeze(folder, run.plan, *run.read(run.is_kept_in_player))
            folder.write_result(replace(each, run=out_dir, rival=None))
            replays = [*run.folder.replays.rglob("*.json"), *run.folder.incidents.glob("*.json")]
            players.append(_read_files(replays, run.folder) | _read_files(folder.path.iterdir(), folder))
    return players


def _read_files(files: Iterable[Path], folder: Folder) -> _Files:
    return {file.relative_to(folder.path).as_posix(): file.read_bytes() for file in files}


def _write_files(files: _Files, out_dir: Folder) -> None:
    """Writes a player's files. The plan comes last, so a folder that has a plan is complete."""
    for name in sorted(files, key=lambda name: name == out_dir.plan_file.name):
        make_folder((out_dir.path / name).parent)
        write_bytes(out_dir.path / name, files[name])
