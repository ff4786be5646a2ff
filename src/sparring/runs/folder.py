"""A run's folder: its plan, who may write to it, and where its files lie."""

import contextlib
import itertools
import json
import os
import re
import shutil
import time
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeAlias

import filelock
import pydantic

from sparring.core.errors import InputError
from sparring.core.files import PARTIAL, read_text, write_text
from sparring.core.settings import reason
from sparring.runs.plans import FORMAT, Plan, parse_plan

PathLike: TypeAlias = str | os.PathLike[str]

_LOCK, _OWNER = ".lock", ".owner.lock"


class Folder:
    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        self.plan_file = self.path / "run.json"
        self.checkpoint = self.path / "checkpoint.safetensors"
        self.starting_point = self.path / "start.safetensors"
        self.parts = self.path / "parts"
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
        """Holds a folder that is new or empty."""
        self._require_unused()
        self.path.mkdir(parents=True, exist_ok=True)
        with self.held():
            self._require_unused()
            try:
                yield
            except Exception:
                if not self._has_results():  # free the name
                    self.plan_file.unlink(missing_ok=True)
                    self.starting_point.unlink(missing_ok=True)
                    for inner in (self.path / "opponents", self.rival.path):
                        shutil.rmtree(inner, ignore_errors=True)
                raise

    @contextlib.contextmanager
    def opened_for(self, plan: Plan) -> Iterator[None]:
        """Holds a folder that is new, or was begun with this very plan."""
        begun = self.plan_file.exists() and self.read_plan().model_dump_json() == plan.model_dump_json()
        with self.held() if begun else self.claimed():
            if not begun:
                self.write_plan(plan)
            yield

    def write_plan(self, plan: Plan) -> None:
        fields = plan.model_dump(mode="json")
        write_text(self.plan_file, json.dumps({**fields, "checksum": _checksum(fields)}, indent=1) + "\n")

    def read_plan(self) -> Plan:
        if not self.plan_file.is_file():
            cause = "it has no run.json" if self.path.exists() else "it does not exist"
            raise InputError(f"{self.path} is not a run folder: {cause}.")
        text = read_text(self.plan_file, megabytes=512)
        try:
            fields = json.loads(text)
            version = fields["format"]
            if version != FORMAT:
                raise InputError(
                    f"{self.path} has format {version}, but this version reads {FORMAT}. Upgrade sparring."
                )
            if fields.pop("checksum", None) != _checksum(fields):
                raise InputError(f"{self.plan_file} is damaged: it has been altered.")
            return parse_plan(fields)
        except pydantic.ValidationError as error:
            problem = error.errors()[0]
            raise InputError(
                f"{self.plan_file} is damaged at {'.'.join(map(str, problem['loc']))}: {reason(problem)}."
            ) from None
        except (json.JSONDecodeError, KeyError, TypeError, RecursionError) as error:
            raise InputError(f"{self.plan_file} is damaged: {error}.") from None

    def write_result(self, result: dict[str, Any]) -> None:
        write_text(self.result_file, json.dumps(result, indent=1, default=str) + "\n")

    def _has_results(self) -> bool:
        return self.parts.exists() or any(
            "opponents" not in each.relative_to(self.path).parts
            for each in self.path.rglob(self.checkpoint.name)
        )

    def _require_unused(self) -> None:
        if self.path.exists() and (
            not self.path.is_dir()
            or any(not file.name.endswith((_LOCK, PARTIAL)) for file in self.path.iterdir())
        ):
            advice = f", or go on with `sparring resume {self.path}`" if self.plan_file.exists() else ""
            raise InputError(
                f"{self.path} already exists and is never overwritten. Choose another --out{advice}."
            )


def _checksum(fields: dict[str, Any]) -> int:
    return zlib.crc32(json.dumps(fields, sort_keys=True).encode())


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
