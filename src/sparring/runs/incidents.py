"""Logs the faults of a game that a run meets. Each is kept once, as the shortest replay that causes it."""

import contextlib
import re
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sparring.api.protocols import Incident
from sparring.core.errors import InputError
from sparring.core.io.files import write_png
from sparring.core.io.ownership import owned, owning
from sparring.runs.plans import StoredGame
from sparring.runs.replay import Replay

MAX_INCIDENTS = 100


@dataclass
class IncidentLog:
    path: Path
    game: StoredGame
    settings: dict[str, Any]

    def __post_init__(self) -> None:
        self._shortest: dict[str, int] = {}
        self.path, self._owned = self.path.absolute(), owned()  # it may be called in a worker

    def __call__(self, incident: Incident) -> None:
        fault = fault_name(incident.kind, incident.message)
        name = f"{incident.kind}-{zlib.crc32(fault.encode(errors='replace')):08x}.json"
        if name not in self._shortest:
            if len(self._shortest) >= MAX_INCIDENTS:
                return
            self._shortest[name] = 2**63
            with contextlib.suppress(InputError):
                self._shortest[name] = len(Replay.read(self.path / name).actions)
        if len(incident.actions) < self._shortest[name]:
            self._shortest[name] = len(incident.actions)
            outcome = f"{incident.kind}: {incident.message[:500]}".encode(errors="replace").decode()
            replay = Replay(
                players=[],
                outcome=outcome,
                game=self.game,
                settings=self.settings,
                seed=incident.seed,
                actions=incident.actions,
            )
            # Another worker may write the same file at the same moment.
            with owning(self._owned), contextlib.suppress(FileNotFoundError):
                replay.write(self.path / name)
                if incident.picture is not None:
                    write_png((self.path / name).with_suffix(".png"), incident.picture)


def fault_name(kind: str, message: str) -> str:
    """Returns what all messages of one fault share. A rule's numbers are part of its name."""
    return message if kind == "rule" else without_values(message)


def without_values(message: str) -> str:
    """Messages that differ only in a value tell of one fault. The line and column at their end stay."""
    return re.sub(r"(?<![:\d])(?<!, line )\d+(\.\d+)?", "", message)


def read_incidents(path: Path) -> dict[Path, Replay]:
    return {file: Replay.read(file) for file in sorted(path.glob("*.json"))}
