"""The workspace's runs, whoever started them: listing, following, starting and stopping."""

import contextlib
import functools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import psutil
import pydantic
from pydantic import Field

from sparring.api.registry import ALGORITHMS, TABULAR
from sparring.core.errors import InputError, unknown
from sparring.games.fight.settings import FightSettings
from sparring.games.maze.files import BUILT_IN
from sparring.reports.curves import run_line
from sparring.reports.figures import PALETTE, learning_curves
from sparring.runs.checked_json import read_checked_json
from sparring.runs.folder import Folder
from sparring.runs.lock import request_stop
from sparring.runs.replay import HUMAN
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import short_name
from sparring.studio import ladder, mazes
from sparring.studio.ladder import BOTS
from sparring.studio.workspace import Workspace

FOLDER = "runs"
MAX_DEPTH, START_SECONDS, STOP_SECONDS = 3, 120, 10
_MAZES = [f"{kind}:{name}" for kind in ("maze", "marine") for name in BUILT_IN]
GAMES = ["fight", "connect-four", *_MAZES, "gym:CartPole-v1", "gym:Taxi-v4"]
if sys.platform == "win32":  # a hidden console of its own, since closing a console ends its processes
    _DETACHED: dict[str, Any] = {"creationflags": subprocess.CREATE_NO_WINDOW}
else:  # not a new session, to which Linux would give a fair share of its own
    _DETACHED: dict[str, Any] = {"process_group": 0}


class TrainRequest(pydantic.BaseModel):
    name: str = ""
    game: str
    agent: str = ""
    steps: int | None = Field(None, ge=1)
    seed: int = Field(0, ge=0)
    settings: str = Field("", max_length=2000)
    """KEY=VALUE, parted by spaces."""


class TournamentRequest(pydantic.BaseModel):
    name: str = ""
    players: list[str] = Field(max_length=1000)
    rounds: int = Field(25, ge=1)


class Runs:
    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._children: list[subprocess.Popen[bytes]] = []

    def games(self) -> list[str]:
        files = [name for name in mazes.names(self._workspace) if "/" in name]
        return GAMES + [f"{kind}:{name}" for name in files for kind in ("maze", "marine")]

    def listing(self) -> list[dict[str, Any]]:
        """Returns a row for each run, newest first."""
        self._children = [child for child in self._children if child.poll() is None]
        rows = [self._row(path) for path in _run_folders(self._workspace.root / FOLDER, MAX_DEPTH)]
        return sorted(rows, key=lambda row: -row["began"])

    def progress(self, names: Sequence[str]) -> dict[str, Any]:
        """Returns the facts of some single runs, and figures with all their learning curves."""
        lines, facts, faults, all_mazes, all_win = [], {}, [], True, True
        for name in names[: len(PALETTE)]:
            try:
                if Folder(path := self._workspace.find(name)).checkpoint.exists():
                    run = SavedRun(path)
                    facts[name] = run.facts
                    all_mazes = all_mazes and run.plan.game.entry.objective == "steps"
                    all_win = all_win and run.can_win
                    if run.facts["episodes"]:
                        lines.append(run_line(run)._replace(label=name.removeprefix(f"{FOLDER}/")))
            except (InputError, OSError) as error:
                faults.append(str(error))
        measures = ["steps_to_win" if all_mazes else "return"]
        if all_win:
            measures.append("win_rate")
        figures = [learning_curves(lines, each) for each in measures] if lines else []
        return {"facts": facts, "figures": figures, "faults": faults}

    def train(self, request: TrainRequest) -> str:
        if request.game not in self.games():
            raise InputError(
                f"the studio does not start {request.game}. Start it from the shell, and it shows here."
            )
        if request.agent and request.agent not in ALGORITHMS:
            raise unknown("agent", request.agent, ALGORITHMS)
        pairs, kind = request.settings.split(), request.game.partition(":")[0]
        chosen = dict(pair.partition("=")[::2] for pair in pairs)
        names_code = any(key.startswith(("env.", "rival.", "network")) for key in chosen)
        if (kind == "fight" and FightSettings.read(chosen).code()) or names_code:
            raise InputError("settings that can name Python code are for the shell.")
        agent = [f"--agent={request.agent}"] if request.agent else []
        steps = [f"--steps={request.steps}"] if request.steps else []
        options = [*agent, f"--seed={request.seed}", *steps, *(f"--set={pair}" for pair in pairs)]
        return self._launch(request.name, short_name(request.game), ["train", request.game, *options])

    def train_ghost(self, player: str) -> str:
        """Starts a run that imitates a player's rounds in the arena."""
        options = [f"--from={ladder.FOLDER}", f"--set=imitate={player}"]
        return self._launch("", f"ghost of {player.removeprefix(HUMAN)}", ["train", "fight", *options])

    def run_tournament(self, request: TournamentRequest) -> str:
        players = [name if name in BOTS else self._as_argument(name) for name in request.players]
        if len(players) < 2:
            raise InputError("a tournament needs two players or more.")
        arguments = ["tournament", f"--rounds={request.rounds}", "fight", *players]
        return self._launch(request.name, "tournament", arguments)

    def resume(self, name: str) -> None:
        self._start(["resume", self._as_argument(name)], Folder(self._workspace.find(name)))

    def stop(self, name: str) -> None:
        """Asks a run to save and stop. One that does not answer is killed, and keeps its last save."""
        folder = Folder(self._workspace.find(name))
        if (owner := folder.owner()) is None:
            return
        for ask in (functools.partial(request_stop, folder.path), owner.terminate):
            with contextlib.suppress(psutil.NoSuchProcess):
                ask()
            deadline = time.monotonic() + STOP_SECONDS
            while time.monotonic() < deadline:
                if folder.owner() != owner:
                    return
                time.sleep(0.05)
        raise InputError(f"{name} has not stopped. It may be in the middle of a long save.")

    def _as_argument(self, name: str) -> str:
        """Returns `name` as a command argument that neither leaves the workspace nor reads as an option."""
        inner = self._workspace.name_of(self._workspace.find(name))
        return inner if inner.startswith(f"{FOLDER}/") else f"./{inner}"

    def _launch(self, name: str, title: str, arguments: list[str]) -> str:
        title = "".join(each if each.isalnum() else "-" for each in title)[:40]
        path = self._workspace.new(FOLDER, name or f"{time.strftime('%Y%m%d-%H%M%S')}-{title}")
        if path.exists():
            raise InputError(f"{self._workspace.name_of(path)} already exists. Choose another name.")
        self._start([*arguments, f"--out={self._workspace.name_of(path)}"], Folder(path))
        return self._workspace.name_of(path)

    def _start(self, arguments: list[str], folder: Folder) -> None:
        """Starts a command at low priority and waits until it is under way. It outlives the studio."""
        with tempfile.TemporaryFile() as log:
            child = subprocess.Popen(
                [sys.executable, "-P", "-m", "sparring", *arguments],
                cwd=self._workspace.root,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=log,
                **_DETACHED,
            )
            self._children.append(child)
            with contextlib.suppress(psutil.Error):
                psutil.Process(child.pid).nice(getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 19))
            deadline = time.monotonic() + START_SECONDS
            while child.poll() is None and time.monotonic() < deadline:
                if folder.plan_file.exists() and folder.owner():
                    return
                time.sleep(0.05)
            if child.returncode:
                log.seek(0)
                log_lines = log.read().decode(errors="replace").strip().splitlines() or ["it stopped."]
                raise InputError(log_lines[-1].removeprefix("Error: "))

    def _row(self, path: Path) -> dict[str, Any]:
        folder = Folder(path)
        files = folder.plan_file, folder.result_file
        plan, result = (_read_summary(file, _modified_ns(file)) for file in files)
        if "kind" not in plan:
            status = "damaged"
        elif folder.owner():
            status = "running"
        else:
            status = "finished" if result else "stopped"
        is_table = plan.get("agent") in TABULAR
        extra = [".txt" if is_table else ".onnx", ".gif"] if plan.get("kind") == "run" else []
        row = {"name": self._workspace.name_of(path), "began": _modified_ns(folder.plan_file) / 1e9}
        return plan | result | row | {"status": status, "exports": [".xlsx", ".csv", *extra]}


def _run_folders(path: Path, depth: int) -> Iterator[Path]:
    with contextlib.suppress(OSError), os.scandir(path) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                if Folder(entry.path).plan_file.is_file():
                    yield Path(entry.path)
                elif depth > 1:
                    yield from _run_folders(Path(entry.path), depth - 1)


def _modified_ns(file: Path) -> int:
    try:
        return file.stat().st_mtime_ns
    except OSError:
        return 0


@functools.lru_cache(2**15)
def _read_summary(file: Path, modified_ns: int) -> dict[str, Any]:
    """Reads the listed fields of a plan or a result. Full parsing is too slow for a thousand runs."""
    try:
        fields = read_checked_json(file, megabytes=512)
        if file.name == "result.json":
            figures = {name: _eval_metric(fields, name) for name in ("win_rate", "mean_return")}
            return {"steps": int(fields.get("steps", 0)), **figures}
        games = ", ".join(short_name(str(game["name"])) for game in fields.get("games") or [fields["game"]])
        agent = str(fields["setup"]["agent"]) if "setup" in fields else None
        return {"kind": str(fields["kind"]), "game": games, "agent": agent}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
        return {}


def _eval_metric(result: dict[str, Any], name: str) -> float | None:
    value = result.get("eval", {}).get(name)
    return None if value is None else float(value)
