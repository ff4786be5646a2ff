"""A run's folder: its plan, who may write to it, and where its files lie."""

import contextlib
import dataclasses
import itertools
import os
import re
import shutil
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import filelock
import pydantic

from sparring.core.errors import InputError
from sparring.core.files import PARTIAL
from sparring.core.settings import first_problem
from sparring.runs.plans import Plan, parse_plan
from sparring.runs.sealed import read_sealed, write_sealed

PathLike: TypeAlias = str | os.PathLike[str]

_Plan = TypeVar("_Plan", bound=Plan)
_LOCK, _OWNER = ".lock", ".owner.lock"


class Folder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        self.plan_file = self.path / "run.json"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.starting_point = self.path / "start.safetensors"
        self.parts = self.path / "parts"
        self.runs = self.path / "runs"
        self.replays = self.path / "replays"
        self.incidents = self.path / "incidents"
        self.metrics_file = self.path / "metrics.csv"
        self.result_file = self.path / "result.json"

    @classmethod
    def choose(cls, out: PathLike | None, title: str) -> "Folder":
        """The folder that the user named, or a new one under `runs/`."""
        if out is not None:
            return cls(out)
        stem = f"{time.strftime('%Y%m%d-%H%M%S')}-{re.sub(r'[^a-z0-9]+', '-', title.lower())[:60].strip('-')}"
        Path("runs").mkdir(exist_ok=True)
        for suffix in itertools.chain([""], map("-{}".format, itertools.count(2))):
            with contextlib.suppress(FileExistsError):
                Path("runs", stem + suffix).mkdir()
                break
        return cls(Path("runs", stem + suffix))

    @property
    def rival(self) -> "Folder":
        return Folder(self.path / "rival")

    @property
    def champion(self) -> "Folder":
        return Folder(self.path / "champion")

    def opponent(self, index: int) -> "Folder":
        return Folder(self.path / "opponents" / str(index))

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        """Keeps other writers out. The system frees the lock if we are killed."""
        lock = filelock.FileLock(self.path / _LOCK, thread_local=False)
        try:
            lock.acquire(timeout=0)
        except filelock.Timeout:
            raise InputError(f"{self.path} is in use by another run.") from None
        try:
            (self.path / _OWNER).unlink(missing_ok=True)  # it could be a link
            (self.path / _OWNER).write_text(str(os.getpid()))
            yield
        finally:
            (self.path / _OWNER).unlink(missing_ok=True)
            lock.release()

    def owner(self) -> Any:
        """The process that holds it, or None. Trying the lock itself could turn a starting run away."""
        import psutil

        with contextlib.suppress(OSError, ValueError, OverflowError, psutil.Error):
            process = psutil.Process(int((self.path / _OWNER).read_text()))
            if (self.path / _LOCK).resolve() in (Path(file.path) for file in process.open_files()):
                return process
        return None

    @contextlib.contextmanager
    def claimed(self) -> Iterator[None]:
        """Holds a folder that is new or empty, or whose run was killed before it had a plan."""
        leftovers = self._preparations() if (self.path / _OWNER).exists() else []
        self._require_unused(leftovers)
        self.path.mkdir(parents=True, exist_ok=True)
        with self.held():
            self._require_unused(leftovers)
            _remove(leftovers)
            try:
                yield
            except BaseException as error:
                # What was stopped from outside can be resumed. What failed by itself frees its name.
                can_resume = isinstance(error, OSError | KeyboardInterrupt) and self.plan_file.exists()
                if not (can_resume or self._has_results()):
                    _remove([self.plan_file, *self._preparations(), self.runs, *self.path.glob("repeat-*")])
                raise

    @contextlib.contextmanager
    def opened_for(self, plan: Plan, prepare: Callable[[], None] = lambda: None) -> Iterator[None]:
        """Holds a folder that was begun with this very plan, or one that is new, which it will `prepare`."""
        begun = self.plan_file.exists() and self.holds(plan)
        with self.held() if begun else self.claimed():
            if not begun:
                prepare()
                self.write_plan(plan)
            yield

    def holds(self, plan: Plan) -> bool:
        return self.read_plan().model_dump_json() == plan.model_dump_json()

    def write_plan(self, plan: Plan) -> None:
        write_sealed(self.plan_file, plan.model_dump(mode="json"))

    def read_plan(self) -> Plan:
        if not self.plan_file.is_file():
            cause = "it has no run.json" if self.path.exists() else "it does not exist"
            raise InputError(f"{self.path} is not a run folder: {cause}.")
        try:
            return parse_plan(read_sealed(self.plan_file, megabytes=512))
        except pydantic.ValidationError as error:
            raise InputError(f"{self.plan_file} is damaged at {first_problem(error)}.") from None

    def read_plan_of(self, kind: type[_Plan]) -> _Plan:
        plan = self.read_plan()
        if not isinstance(plan, kind):
            wanted = kind.model_fields["kind"].default
            raise InputError(
                f"{self.path} holds a {plan.kind}, not a {'single run' if wanted == 'run' else wanted}."
            )
        return plan

    def write_result(self, result: Any) -> None:
        write_sealed(self.result_file, dataclasses.asdict(result))

    def ensure_result(self, result: Any) -> None:
        """For a folder whose work is done: a kill may have come before its result was written."""
        try:
            self.read_result()
        except InputError:
            with self.held():
                self.write_result(result)

    def read_result(self) -> dict[str, Any]:
        return read_sealed(self.result_file, megabytes=512)

    def _preparations(self) -> list[Path]:
        """What is written before the plan."""
        return [self.starting_point, self.path / "opponents", self.rival.path]

    def _has_results(self) -> bool:
        return self.parts.exists() or any(
            "opponents" not in each.relative_to(self.path).parts
            for each in self.path.rglob(self.checkpoint.name)
        )

    def _require_unused(self, leftovers: list[Path]) -> None:
        if self.path.exists() and (
            not self.path.is_dir()
            or any(
                not (file.name.endswith((_LOCK, PARTIAL)) or file in leftovers)
                for file in self.path.iterdir()
            )
        ):
            advice = f", or go on with `sparring resume {self.path}`" if self.plan_file.exists() else ""
            raise InputError(
                f"{self.path} already exists and is never overwritten. Choose another --out{advice}."
            )


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_dir():
            shutil.rmtree(path, ignore_errors=True)
        else:
            path.unlink(missing_ok=True)


class SaveTimer:
    """Says when to save: every few seconds, or more rarely if saving would take over a tenth of the time."""

    INTERVAL = 5.0

    def __init__(self) -> None:
        self._next = time.monotonic() + self.INTERVAL

    @property
    def due(self) -> bool:
        return time.monotonic() >= self._next

    @contextlib.contextmanager
    def saving(self) -> Iterator[None]:
        began = time.monotonic()
        yield
        ended = time.monotonic()
        self._next = ended + max(self.INTERVAL, 10 * (ended - began))
