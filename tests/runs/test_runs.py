"""Run folders: exact resuming, and surviving kills, damage and strangers."""

import json
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from conftest import assert_same_arrays, command, saved_arrays, start_command, wait_until
from sample_games import Corridor

import sparring
from sparring import InputError
from sparring.api.registry import TABULAR as AGENTS
from sparring.runs.checkpoint import load_checkpoint, save_checkpoint
from sparring.runs.folder import Folder
from sparring.runs.plans import StoredGame
from sparring.runs.saved_run import CURVE_POINTS, SavedRun

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals and limits")


@pytest.mark.parametrize(
    ("game", "options"),
    [
        *(("maze:hard", {"agent": agent}) for agent in AGENTS),
        ("maze:hard", {"agent": "prioritized-sweeping", "settings": {"table": "sparse"}}),
        ("maze:easy", {"preset": "thesis", "settings": {"reward": "repeated-states"}}),
        ("gym:Taxi-v4", {"agent": "prioritized-sweeping"}),
        ("gym:Blackjack-v1", {}),
        (Corridor, {}),
    ],
)
def test_a_run_resumed_in_pieces_equals_an_unbroken_one(game, options):
    whole = sparring.train(game, steps=7001, seed=3, **options)
    pieces = sparring.train(game, steps=1, seed=3, **options)
    for total in (1500, 4321, 7001):
        pieces = sparring.resume(pieces, steps=total, game=game)
    assert_same_arrays(saved_arrays(whole), saved_arrays(pieces))
    assert whole.eval == pieces.eval


def test_seeds_decide_the_result_even_in_two_threads():
    with ThreadPoolExecutor(3) as pool:
        first, again, other = pool.map(lambda seed: sparring.train("maze:hard", seed=seed), (1, 1, 2))
    assert_same_arrays(saved_arrays(first), saved_arrays(again))
    assert first.steps != other.steps


@pytest.mark.slow
@posix_only
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_a_stopped_process_resumes_exactly(ending):
    arguments = ["train", "maze:hard", "--preset", "thesis", "--steps", str(10**12), "--out", "stopped"]
    with start_command(*arguments, stderr=subprocess.PIPE, text=True) as process:
        wait_until(Path("stopped/checkpoint.safetensors").exists)
        saved = sparring.load("stopped").steps
        with pytest.raises(InputError, match="in use"):
            sparring.resume("stopped")
        process.send_signal(getattr(signal, ending))
        errors = process.communicate(timeout=30)[1]
    steps = sparring.load("stopped").steps
    if ending == "SIGINT":
        assert (process.returncode, steps > saved) == (130, True)
        assert "sparring resume stopped" in errors
    sparring.resume("stopped", steps=steps + 1000)
    assert_same_arrays(
        saved_arrays("stopped"),
        saved_arrays(sparring.train("maze:hard", preset="thesis", steps=steps + 1000)),
    )


def test_a_run_killed_before_its_first_save_starts_again():
    run = sparring.train("maze:easy", start_from=sparring.train("maze:easy", steps=900), steps=500)
    before = saved_arrays(run)
    (run.run / "checkpoint.safetensors").unlink()
    (run.run / "result.json").unlink()
    with pytest.warns(sparring.UnfinishedWarning, match="saved no training"):
        assert sparring.load(run).steps == 0
    for use in (
        sparring.evaluate,
        sparring.watch,
        sparring.report,
        lambda run: sparring.export(run, "table.txt"),
        lambda run: sparring.train("maze:easy", start_from=run),
    ):
        with pytest.raises(InputError, match="saved no training"):
            use(run)
    assert_same_arrays(saved_arrays(sparring.resume(run)), before)


def test_resuming_a_finished_run_reports_it_and_a_lower_total_is_refused():
    run = sparring.train("maze:easy")
    assert sparring.resume(run) == run
    with pytest.raises(InputError, match="new total"):
        sparring.resume(run, steps=5)
    assert sparring.resume(run, episodes=run.episodes + 3).episodes == run.episodes + 3


def test_a_folder_is_never_overwritten():
    Path("mine").mkdir()
    Path("mine/notes.txt").write_text("precious")
    sparring.train("maze:easy", out="run")
    for out in ("mine", "mine/notes.txt", "run"):
        with pytest.raises(InputError, match="already exists"):
            sparring.train("maze:easy", out=out)
    assert [path.read_text() for path in Path("mine").iterdir()] == ["precious"]


def test_a_run_needs_neither_its_maze_file_nor_its_place():
    sparring.maze_new("maze.txt")
    run = sparring.train("maze:maze.txt", out="here")
    Path("maze.txt").unlink()
    Path("here").rename("there")
    assert sparring.evaluate("there") == run.eval
    assert sparring.resume("there").run == Path("there")
    assert sparring.report("there").exists()


@pytest.mark.parametrize("name", ["planted:Game", "gym:planted:Game-v0"])
def test_a_stranger_s_run_imports_nothing(name):
    Path("planted.py").write_text("open('imported', 'w')")
    folder = Folder(sparring.train("gym:FrozenLake-v1", steps=50, out="run"))
    folder.write_plan(folder.read_plan().model_copy(update={"game": StoredGame(name=name)}))
    assert "If you trust it" in command("eval", "run").stderr
    assert "If you trust it" in command("resume", "run", "--steps", 60).stderr
    assert command("report", "run").returncode == 0
    assert not Path("imported").exists()


def test_an_environment_s_argument_imports_nothing_until_it_is_named_again():
    Path("gift.py").write_text("def bot(seen): return 0")
    code = {"env.opponent": "bot:gift:bot"}
    settings = code | {"env.round_seconds": 0.2, "envs": 1, "horizon": 1}
    run = sparring.train("gym:sparring/Fight-v0", settings=settings, steps=1)
    for use in (sparring.evaluate, lambda run: sparring.resume(run, steps=2)):
        with pytest.raises(InputError, match=r"--set env\.opponent=bot:gift:bot"):
            use(run)
    assert sparring.evaluate(run, settings=code, episodes=2).episodes == 2
    assert sparring.resume(run, steps=2, settings=code).steps == 2


@posix_only
def test_links_in_a_folder_are_not_written_through():
    run = sparring.train("maze:easy", steps=50, out="run").run
    Path("mine.txt").write_text("precious")
    for name in (".owner.lock", "result.json.partial"):
        (run / name).symlink_to(Path("mine.txt").absolute())
    sparring.resume(run, steps=60)
    assert Path("mine.txt").read_text() == "precious"


@pytest.mark.parametrize("file", ["run.json", "checkpoint.safetensors"])
@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: b"", lambda data: data[:-9] + b"?" + data[-8:]],
)
def test_a_damaged_file_is_named(file, damage):
    path = sparring.train("maze:easy", steps=50, out="run").run / file
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=f"{file} is damaged"):
        sparring.resume("run", steps=60)


@pytest.mark.parametrize(
    "name",
    ["learner.progress.row", "learner.rows.first_in", "learner.rule.edges.target", "game.positions.state"],
)
def test_indexes_from_a_file_never_reach_compiled_code_unchecked(name):
    path = (
        sparring.train("maze:easy", agent="prioritized-sweeping", steps=50, out="run").run
        / "checkpoint.safetensors"
    )
    arrays, facts = load_checkpoint(path)
    save_checkpoint(path, arrays | {name: np.full_like(arrays[name], 10**9)}, facts)
    with pytest.raises(InputError, match="out of range"):
        sparring.resume("run", steps=60)


def test_a_later_format_asks_for_an_upgrade():
    path = sparring.train("maze:easy", steps=50, out="run").run / "run.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade"):
        sparring.load("run")


def test_a_long_history_merges_points_and_loses_no_step():
    run = sparring.train("maze:easy", episodes=2 * CURVE_POINTS + 3)
    episodes, [means], _ = SavedRun(run).curves
    assert (episodes[0], episodes[-1]) == (4, run.episodes)
    assert means[:, 0] @ np.diff(episodes, prepend=0) == pytest.approx(run.steps)


def test_a_run_keeps_its_game_settings_however_its_game_is_spelled():
    sparring.maze_convert("easy", "maze.txt")
    run = sparring.train("maze:easy", settings={"reward": "less-steps"})
    assert sparring.evaluate(run, game="maze:./maze.txt") == run.eval
    run = sparring.train(Corridor, settings={"env.length": 2}, steps=3000)
    assert sparring.evaluate(run, game="sample_games.py:Corridor") == run.eval


def test_a_run_that_fails_at_once_leaves_its_folder_free():
    with pytest.raises(TypeError):
        sparring.train(Corridor, settings={"env.pause": "long"}, out="run")
    assert sparring.train(Corridor, steps=9, out="run").steps == 9
