"""A writer touches only the folder that it locked, and files that other programs have open do not stop it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import start_command, wait_until

import sparring
from sparring import InputError
from sparring.api.protocols import Incident
from sparring.core.errors import FolderLostError
from sparring.core.io import files
from sparring.core.io.ownership import owned
from sparring.experiments.execution.executor import Executor
from sparring.experiments.train.run_jobs import RunJob, train_run_jobs
from sparring.runs.folder import Folder
from sparring.runs.incidents import IncidentLog
from sparring.runs.lock import request_stop
from sparring.runs.plans import StoredGame

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot move a folder that is in use")

TINY = {"envs": 2, "horizon": 2, "hidden": 8, "round_seconds": 0.2}
WORK = {
    "table": lambda **options: sparring.train("maze:easy", steps=100, **options),
    "network": lambda **options: sparring.train(
        "fight", opponent="bot:champion", steps=4, settings=TINY, tensorboard=True, **options
    ),
    "sweep": lambda **options: sparring.sweep("maze:easy", repeats=3, episodes=50, **options),
    "runs": lambda **options: sparring.sweep("maze:easy", repeats=1, steps=100, workers=1, **options),
    "tournament": lambda **options: sparring.tournament(
        "fight", "bot:random", "bot:rusher", rounds=2, **options
    ),
}
SLOW_WORK = {
    "league": lambda **options: sparring.league("fight", workers=1, **options),
    "maze-study": lambda **options: sparring.study("mazes", repeats=2, episodes=50, **options),
    "fight-study": lambda **options: sparring.study("fight", repeats=1, steps=64, workers=1, **options),
}


def contents(folder):
    return {
        path: (path.stat().st_ino, path.is_file() and path.read_bytes()) for path in Path(folder).rglob("*")
    }


def once(task, action):
    """A watcher that calls `action` at the first progress of that task."""
    pending = [action]
    return lambda progress: progress.task == task and pending and pending.pop()()


@posix_only
@pytest.mark.parametrize("name", [*WORK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW_WORK)])
def test_work_whose_folder_is_deleted_stops_and_does_not_recreate_it(name):
    with pytest.raises(FolderLostError, match="y was moved, deleted or replaced"):
        (WORK | SLOW_WORK)[name](out="y", watcher=once("Preparing", lambda: shutil.rmtree("y")))
    assert list(Path().iterdir()) == []
    assert owned() == ()


@posix_only
@pytest.mark.parametrize("name", WORK)
def test_whichever_write_a_folder_is_replaced_at_the_new_one_is_untouched(name, monkeypatch):
    sync, syncs, expected = os.fsync, [], {}
    monkeypatch.setattr(os, "fsync", syncs.append)
    WORK[name](out="other")
    for moment in range(len(syncs)):
        left = iter(range(moment + 1))

        def swap(file, left=left, moment=moment):
            if next(left, None) == moment:
                Path("y").rename(f"moved-{moment}")
                shutil.copytree("other", "y")
                for file_name in (".owner.lock", "checkpoint.safetensors.partial", "run.json.partial"):
                    Path("y", file_name).write_text("another's")
                expected.clear()
                expected.update(contents("y"))
            sync(file)

        monkeypatch.setattr(os, "fsync", swap)
        with pytest.raises(FolderLostError):
            WORK[name](out="y")
        assert contents("y") == expected
        shutil.rmtree("y")
    assert len(syncs) >= 3


@posix_only
def test_a_renamed_run_leaves_the_next_run_of_its_name_alone_and_can_be_resumed():
    with start_command("train", "maze:hard", "--steps", 10**12, "--out=y", stderr=subprocess.PIPE) as first:
        wait_until(Path("y/checkpoint.safetensors").exists)
        Path("y").rename("moved")
        sparring.train("maze:hard", steps=100, out="y")
        expected = contents("y")
        assert (first.wait(60), b"was moved" in first.stderr.read()) == (2, True)
    assert contents("y") == expected
    total = sparring.load("moved").steps + 100
    assert sparring.resume("moved", steps=total).steps == total > 100


@posix_only
def test_a_failure_does_not_clear_the_folder_that_took_its_place():
    def fail():
        shutil.rmtree("y")
        Path("y/runs").mkdir(parents=True)
        Path("y/run.json").write_text("another's")
        raise RuntimeError

    with pytest.raises(FolderLostError):
        WORK["table"](out="y", watcher=once("Preparing", fail))
    assert sorted(path.name for path in Path("y").iterdir()) == ["run.json", "runs"]


def test_a_folder_that_was_replaced_between_reading_and_locking_is_refused():
    folder = Folder(WORK["table"](out="y"))
    folder.read_plan()
    Path("y").rename("moved")
    with pytest.raises(InputError, match="no longer exists"), folder.locked():
        pass
    WORK["table"](out="y", seed=1)
    with pytest.raises(InputError, match="changed by another process"), folder.locked():
        pass


@pytest.mark.parametrize("name", WORK)
def test_work_stays_in_its_folder_when_the_working_directory_changes(name, tmp_path):
    Path("elsewhere/y").mkdir(parents=True)
    result = WORK[name](out="y", watcher=once("Preparing", lambda: os.chdir("elsewhere")))
    assert list(Path().rglob("*")) == [Path("y")]
    assert result.run == tmp_path / "y"
    assert Folder(result).read_result()


@posix_only
def test_of_two_loop_agents_given_one_name_only_the_second_writes(tmp_path):
    first = sparring.LoopAgent(2, out="y")
    shutil.rmtree("y")
    with sparring.LoopAgent(3, out="y") as second:
        second.save()
        expected = contents("y")
        with pytest.raises(FolderLostError):
            first.close()
        assert contents("y") == expected
        Path("elsewhere").mkdir()
        os.chdir("elsewhere")
        second.frame(0)
        second.frame(1, 1.0, terminated=True)
    assert sparring.load(tmp_path / "y").steps == 1
    assert list(Path().iterdir()) == []


@posix_only
def test_an_incident_from_a_worker_does_not_recreate_the_folder():
    with (folder := Folder("y")).created():
        log = IncidentLog(folder.incidents, StoredGame(name="fight"), {})
        shutil.rmtree("y")
    with pytest.raises(FolderLostError):  # outside the block, as in another thread or process
        log(Incident(kind="error", message="boom", seed=0, actions=[[0]]))
    assert not Path("y").exists()


def test_a_copy_of_a_held_folder_has_no_owner():
    with Folder("y").created():
        shutil.copytree("y", "copy", ignore=shutil.ignore_patterns(".lock"))
        assert (Folder("y").owner().pid, Folder("copy").owner()) == (os.getpid(), None)


def test_a_run_that_is_asked_to_stop_saves_first():
    seen = []

    def watch(progress):
        if progress.task == "Training":
            seen.append(progress.done)
            request_stop(Path("y"))

    with pytest.raises(KeyboardInterrupt):
        sparring.train("maze:hard", steps=10**12, out="y", watcher=watch)
    assert sparring.load("y").steps == seen[-1]
    assert sparring.resume("y", steps=seen[-1] + 100).steps == seen[-1] + 100


@pytest.fixture
def open_files(monkeypatch):
    """The names of files that cannot be replaced, as on Windows while another program has them open."""
    names, replace = set(), Path.replace

    def replace_unless_open(source, target):
        if target.name in names:
            raise PermissionError(13, "Access is denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", replace_unless_open)
    monkeypatch.setattr(files, "OPEN_SECONDS", 0.1)
    return names


def test_a_run_saves_while_its_checkpoint_and_metrics_are_open(open_files):
    WORK["network"](out="y")
    metrics = Path("y/metrics.csv").read_text()
    open_files |= {"checkpoint.safetensors", "metrics.csv", "metrics.csv.newer"}
    assert sparring.resume("y", steps=8).steps == sparring.load("y").steps == 8
    assert sparring.resume("y", steps=12).steps == sparring.load("y").steps == 12
    open_files.clear()
    assert sparring.resume("y", steps=16).steps == sparring.load("y").steps == 16
    assert Path("y/metrics.csv").read_text() != metrics
    assert not list(Path("y").glob("*.newer"))


def test_an_export_over_an_open_file_says_to_close_it(open_files):
    open_files.add("table.csv")
    with pytest.raises(PermissionError, match=r"table\.csv.*close it"):
        sparring.export(WORK["table"](out="y"), "table.csv")
    assert list(Path().iterdir()) == [Path("y")]


def test_failed_runs_are_recorded_and_the_others_finish():
    from sparring.experiments.train.planning import PlannedRun
    from sparring.runs.stored_games import find_game

    class Broken(type(find_game("maze:easy"))):
        def make(self, *arguments, **options):
            raise RuntimeError("first line\nsecond line")

    good, bad = find_game("maze:easy"), find_game("maze:easy")
    object.__setattr__(bad, "__class__", Broken)
    planned_runs = [PlannedRun(Folder(WORK["table"](out="y")).read_plan(), None, [])]
    run_jobs = [
        RunJob(factory, [Folder(name)], lambda: planned_runs) for name, factory in (("a", bad), ("b", good))
    ]
    failures = {}
    with Executor(workers=1) as executor:
        assert list(train_run_jobs(run_jobs, executor, failures=failures))[-1] == 1
        with pytest.raises(InputError, match="a failed: RuntimeError"):
            list(train_run_jobs(run_jobs, executor))
    assert list(failures) == [0]
    assert failures[0].startswith("RuntimeError: first line second line (")
