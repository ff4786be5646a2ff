"""A whole run as a job. What comes back is its player's folder, as bytes, since replays are large."""

import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple, TypeAlias

from sparring.core.errors import InputError, describe_error
from sparring.core.files import make_folder, remove, write_bytes
from sparring.core.ownership import Ownership, owned, owning, require_owned
from sparring.core.progress import deferred_interrupt, ignore
from sparring.experiments.drafts import Draft, count_fitting, write_drafts
from sparring.experiments.executor import Executor
from sparring.experiments.lessons import Running
from sparring.experiments.saved import SavedRun, freeze
from sparring.experiments.trainer import carry_out
from sparring.game import Recipe
from sparring.runs.folder import Folder
from sparring.runs.lock import locked
from sparring.runs.plans import Setup

_Files: TypeAlias = dict[str, bytes]


@dataclass
class Errand:
    recipe: Recipe
    homes: list[Folder]
    """Where its player goes, and its rival's."""
    draft: Callable[[], list[Draft]]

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
    recipe: Recipe
    drafts: list[Draft]
    homes: list[Path]
    workshop: Path | None
    owned: tuple[Ownership, ...]


def run_errands(
    errands: list[Errand],
    executor: Executor,
    most: int | None = None,
    failures: dict[int, str] | None = None,
) -> Iterator[int]:
    """Does those that are not done, and several times a second yields how many are.

    One that fails, as when its network diverges or its game raises, does not stop the others. Its number and
    a one-line message go into `failures`. Without that, the first failure is raised at the end.
    """
    left = [number for number, errand in enumerate(errands) if not errand.is_done]
    done, failed = len(errands) - len(left), {} if failures is None else failures
    # A kill may have come between saving one and clearing up.
    remove(*(errand.workshop.path for errand in errands if errand.is_done))
    jobs, most = _jobs(errands, left, executor.shares_disk), min(len(left), most or len(left))
    with deferred_interrupt() as interrupted:
        for finished in executor.run(_attempt, jobs, interrupted, most) if left else ():
            require_owned()  # the loss of our folder is no failure of one run
            for number, players in finished:
                if isinstance(players, str):
                    failed[number] = players
                    continue
                for home, files in zip(errands[number].homes, players, strict=True):
                    _unpack(files, home)
                remove(errands[number].workshop.path)
                done += 1
            yield done
    if failed and failures is None:
        first = min(failed)
        raise InputError(
            f"{errands[first].homes[0].path} failed: {failed[first]} "
            f"({done:,} of the {len(errands):,} runs have finished.)"
        )


def most_at_once(executor: Executor, runs: Iterable[Sequence[Setup]]) -> int | None:
    """How many of such runs, each of one or two learners, this machine has memory for."""
    if not executor.shares_disk:
        return None
    fitting = min(filter(None, map(count_fitting, runs)), default=None)
    return None if executor.workers else fitting


def _jobs(errands: list[Errand], numbers: Iterable[int], shares_disk: bool) -> Iterator[_Job]:
    for number in numbers:
        errand = errands[number]
        homes, workshop = [home.path for home in errand.homes], errand.workshop.path.absolute()
        place = (workshop, owned()) if shares_disk else (None, ())
        yield _Job(number, errand.recipe, errand.draft(), homes, *place)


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
        if not (workshop.plan_file.exists() and workshop.holds(job.drafts[0].plan)):
            remove(workshop.path)
        make_folder(workshop.path)
        with locked(workshop.path):
            write_drafts(workshop, job.drafts)  # even over its own, so that a stranger's names no code
            result = carry_out(SavedRun(workshop.path), job.recipe, Running("cpu", False, ignore))
        players = []
        for index, (each, home) in enumerate(zip((result, result.rival), job.homes, strict=False)):
            assert each is not None
            run, folder = SavedRun(each.run), Folder(Path(scratch, str(index)))
            freeze(folder, run.plan, *run.read(run.shows))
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
