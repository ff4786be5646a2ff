import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from conftest import command, command_json

import sparring


def test_the_commands_and_their_json():
    Path("settings.toml").write_text("alpha = 0.5\nmax_steps = 300\n")
    run = command_json(
        "train", "maze:easy", "--config", "settings.toml", "--set", "alpha=1", "--steps", 20_000
    )
    assert (run["steps"], run["eval"]["mean_steps"], Path(run["run"]).parent) == (20_000, 14, Path("runs"))
    assert '"alpha": 1.0' in Path(run["run"], "run.json").read_text()
    assert command_json("resume", run["run"], "--steps", 30_000)["steps"] == 30_000
    played = command_json(
        "eval", "bot:random", "--game", "maze:hard", "--episodes", 7, "--set", "max_steps=3"
    )
    assert [played[key] for key in ("episodes", "win_rate", "mean_steps", "mean_return")] == [7, 0, 3, 0]
    [_, row] = command_json("sweep", "maze:easy", "--grid", "alpha=0.5,1", "--repeats", 2)["rows"]
    assert [row[key] for key in ("game", "settings", "final_steps", "final_win_rate")] == [
        "maze:easy",
        {"alpha": 1},
        14,
        1,
    ]


def test_the_demo_leaves_a_report():
    done = command("demo", "--out", "demo", "--steps", 1)
    assert "mean steps   52" in done.stdout
    assert "bot:expert" in done.stdout
    assert all(Path("demo", name, "report.html").stat().st_size > 10**6 for name in ("maze", "fight"))


def test_an_unsolvable_maze_is_checked_but_not_trained_on():
    Path("shut.txt").write_text("S#G")
    assert command_json("maze", "check", "shut.txt")["optimal_steps"] is None
    done = command("train", "maze:shut.txt")
    assert (done.returncode, "goal is unreachable" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("train maze:hrad", "Did you mean 'hard'"),
        ("train maze:missing.txt", "cannot read missing.txt"),
        ("train mazes:hard", "Did you mean 'maze:hard'"),
        ("train maze:easy --agent qlearning", "Did you mean 'q-learning'"),
        ("train maze:easy --set alpah=1", "Did you mean 'alpha'"),
        ("train maze:easy --set alpha=1.5", "alpha=1.5: it should be above 0 and at most 1"),
        ("train maze:easy --set alpha=linear:1:2:10", "at most 1"),
        ("train maze:easy --set gamma=nan", "gamma=nan"),
        ("train maze:easy --set reward=euclidian", "Did you mean 'euclidean'"),
        ("train maze:easy --set lambda=0.5", "setting of q-lambda"),
        ("train maze:easy --set max_steps=5", "shortest path takes 14"),
        ("train maze:easy --steps 0", "steps should be"),
        ("train gym:CartPole-v1 --agent sarsa", "need discrete observations"),
        ("train gym:Pendulum-v1 --agent drqn", "has continuous actions"),
        ("train gym:FrozenLak-v1", "FrozenLake"),
        ("sweep maze:easy --grid alpha=0.5,7", "alpha=7"),
        ("train fight --opponent bot:rushr", "Did you mean 'bot:rusher'"),
        ("train fight --set reward=agro", "Did you mean 'aggro'"),
        ("train maze:easy --opponent bot:random", "one seat"),
        ("sweep fight --repeats 20000", "limit of 10,000 runs"),
        ("eval nowhere", "does not exist"),
        ("eval bot:random", "--game"),
        ("maze new --size 5000", "from 5 to 2048"),
    ],
)
def test_bad_input_gets_one_message_and_leaves_nothing(arguments, message):
    done = command(*arguments.split())
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1), done.stderr
    assert message in done.stderr
    assert not list(Path().iterdir())


def test_mazes_never_import_pytorch():
    code = (
        "import sparring, sys; "
        "sparring.report(sparring.train('maze:easy')); assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_player_from_another_game_is_refused():
    with pytest.raises(
        sparring.InputError, match="has 190 states and 8 actions, but maze:hard has 1,170 states"
    ):
        sparring.evaluate(sparring.train("maze:easy", steps=9), game="maze:hard")


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sparring", "--help"], capture_output=True, text=True
    )
    assert "sweep" in done.stdout
    assert not re.search(r"\| +(numpy|numba|gymnasium|pydantic|torch)$", done.stderr, re.MULTILINE)


def test_compiled_code_is_cached_follows_its_source_and_needs_no_cache():
    shutil.copytree(Path(sparring.__file__).parent, "sparring")  # `python -m` finds this copy first

    def check(cache):
        done = command("maze", "check", "easy", env=os.environ | {"SPARRING_CACHE": cache})
        return done.stdout, {path: path.stat().st_mtime_ns for path in Path("cache").glob("*/*")}

    first, files = check("cache")
    assert len(files) == 1
    assert check("cache") == (first, files)
    with Path("sparring/core/rng.py").open("a") as inlined:
        inlined.write("# changed\n")
    assert len(check("cache")[1]) == 2
    assert check("sparring/__init__.py/unwritable")[0] == first
