"""Plain classes under `@sparring.compiled`."""

import copy
import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import compiled_styles
import gymnasium
import numpy as np
import pytest
from conftest import ROOT, assert_same_arrays, saved_arrays, start_command
from gymnasium.utils.env_checker import check_env
from PIL import Image

import sparring
from sparring import InputError
from sparring.core.importing import require_object
from sparring.games.connect_four import ConnectFour

sys.path.append(str(ROOT / "examples/games"))
SMALL = {"envs": 16, "horizon": 16, "minibatch": 128, "hidden": 32}
TEMPLATE = """import math, random
import numpy as np
import sparring
GAIN = 1
def helper(x): return x
@sparring.compiled
class Game:
    actions = 2
    def reset(self, seed):
        self.steps, self.cells = 0, np.zeros(3, int)
        {reset}
        return 0.5
    def step(self, action):
        self.steps += 1
        {step}
        return 0.5, helper(GAIN * action), self.steps == 8
"""
RESET_LINE, STEP_LINE = 11, 15


def write_game(step="pass", reset="pass", name="made"):
    Path(f"{name}.py").write_text(TEMPLATE.format(step=step.replace("\n", "\n        "), reset=reset))
    return f"{name}:Game"


def load_game(step="pass", reset="pass"):
    write_game(step, reset)
    names = {"__name__": "made"}
    exec(compile(Path("made.py").read_text(), str(Path("made.py").resolve()), "exec"), names)
    return names["Game"]


def play(game, **settings):
    return sparring.evaluate("bot:random", game=game, episodes=20, settings=settings)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["TicTacToe", "Tiles", "Lander", "Dungeon", "Auction", "Crates"])
def test_ordinary_code_compiles_and_plays_as_its_python_does(name):
    result = sparring.check(getattr(compiled_styles, name), steps=20_000)
    assert (result.compiled, result.problems) == (True, [])


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "steps", "goal"),
    [
        ("lava:Lava", None, 1),
        ("shut_the_box:ShutTheBox", None, 29),
        ("snake:Snake", 600_000, 8),
        ("ball_and_beam:BallAndBeam", 1_000_000, 100),
        ("light_cycles:LightCycles", 400_000, 0.9),
    ],
)
def test_the_examples_are_learned_and_drawn(name, steps, goal):
    run = sparring.train(name, steps=steps)
    assert run.eval.mean_return > goal
    if hasattr(require_object(name), "render"):
        assert Image.open(sparring.watch(run, game=name, to="play.gif")).n_frames > 1


def test_temporary_arrays_stay_apart_when_they_outnumber_or_outgrow_the_pool():
    game = load_game(
        "rows = [np.full(3 + 150 * (index % 3), index + action) for index in range(20)]\n"
        "self.cells[0] = sum([row.sum() * (index + 1) for index, row in enumerate(rows)])"
    )
    env = gymnasium.make("sparring/Game-v0", game=game).unwrapped
    env.reset(seed=0)
    for action in (0, 1, 1, 0):
        env.step(action)
        expected = sum((3 + 150 * (index % 3)) * (index + action) * (index + 1) for index in range(20))
        assert env._game.records["field_cells"][0, 0] == expected


def test_an_attribute_is_widened_for_a_value_that_random_play_never_gave_it():
    game = load_game(
        "self.total += 0.5 if self.steps > 8 else 1\nif self.total > 99: self.flag = 3", "self.total = 0"
    )
    assert play(game).mean_steps == 8
    env = gymnasium.make("sparring/Game-v0", game=game).unwrapped
    fields = env._game.records.dtype
    assert (fields["field_total"].kind, fields["field_flag"].kind) == ("f", "i")


@pytest.mark.parametrize(
    ("reset", "step", "line", "advice"),
    [
        ("self.log = []", "self.log.append(action)", RESET_LINE, r"line 15.*array of the largest size"),
        ("self.log = [0]", "if self.steps > 99: self.log.append(1)", STEP_LINE, "array of the largest size"),
        ("self.seen = dict(a=1)", "self.seen['a'] += 1", RESET_LINE, "an array"),
        ("self.seen = {}", "self.seen[action] = 1", RESET_LINE, "is a dict"),
        ("self.other = Game()", "self.other.x = 1", RESET_LINE, "object"),
        ("self.rng = random.Random(seed)", "self.rng.random()", RESET_LINE, r"sparring.Random\(seed\)"),
        ("pass", "self.steps += np.random.rand() > 2", STEP_LINE, r"sparring.Random\(seed\)"),
        ("pass", "self.cells = np.tile(self.cells[:1], 3)", STEP_LINE, "tile.* does not compile"),
        (
            "pass",
            "x = self.cells if action else 0\nself.steps += np.size(x) > 9",
            STEP_LINE,
            "Keep to one",
        ),
    ],
)
def test_what_cannot_compile_gets_one_short_message(reset, step, line, advice):
    with pytest.raises(InputError, match=f"made.py, line {line}: .*{advice}") as raised:
        play(load_game(step, reset))
    assert len(str(raised.value).partition("made.py")[2]) < 260


@pytest.mark.parametrize(
    ("step", "error"),
    [
        ("self.cells[helper(3)] = 1", IndexError),
        ("self.cells.flat[helper(-4)] = 1", IndexError),
        ("self.steps //= helper(0)", ZeroDivisionError),
    ],
)
def test_an_error_in_compiled_play_names_its_line(step, error):
    """Only a run of ones reaches it, which random play does not find."""
    game = load_game(
        f"self.steps -= 1; self.run = (self.run + 1) * action\nif self.run == 60: {step}", "self.run = 0"
    )
    envs = gymnasium.make_vec("sparring/Game-v0", 2, game=game)
    envs.reset(seed=0)
    for _ in range(59):
        envs.step([1, 0])
    with pytest.raises(error, match=f"made.py, line {STEP_LINE + 1}") as raised:
        envs.step([1, 0])
    assert raised.traceback[-1].lineno + 1 == STEP_LINE + 1
    assert not envs.unwrapped._game.records["field_cells"].any()


@pytest.mark.parametrize(
    ("reset", "step", "where"),
    [
        ("self.big = 1", "self.big *= 10**6", r"step 4 .*self.big is 1000000000000000000000000 in Python"),
        ("self.part = 1", "self.part = 2 ** (0 - self.steps)", r"step 1 .*self.part is 0.5 in Python"),
    ],
)
def test_a_difference_from_python_names_the_step_and_the_attribute(reset, step, where):
    game = load_game(step, reset)
    for _ in range(2):  # a failed check is not remembered as a passed one
        with pytest.raises(InputError, match=where):
            play(game)


def test_a_difference_that_only_a_trained_agent_reaches_is_found():
    game = load_game(
        "self.run = (self.run + 1) * action; self.steps -= 0 < self.run < 40\nif self.run == 40: "
        "self.big *= 2**62",
        "self.run, self.big = 0, 4",
    )
    assert play(game).episodes == 20
    with pytest.raises(InputError, match=r"step 40 .*self.big is"):
        sparring.train(game, steps=20_000, settings=SMALL)


@pytest.mark.slow
def test_an_edit_recompiles_and_a_comment_does_not():
    def evaluate():
        script = """
            import sparring
            print(sparring.evaluate("bot:random", game="made:Game").mean_return)
            print("numba.cpython.listobj" in __import__("sys").modules)
        """
        done = subprocess.run(
            [sys.executable, "-Bc", textwrap.dedent(script)], capture_output=True, text=True, check=True
        )
        score, has_compiled = done.stdout.split()
        return float(score), has_compiled == "True"

    def edit(old, new):
        Path("made.py").write_text(Path("made.py").read_text().replace(old, new))

    write_game(f"self.cells[0] = {time.time_ns()}")
    first, has_compiled = evaluate()
    assert has_compiled
    edit("import sparring\n", "import sparring\n# A comment\n")
    assert evaluate() == (first, False)
    edit("GAIN = 1", "GAIN = 2")
    assert evaluate() == (pytest.approx(2 * first), True)
    edit("return x", "return -x")
    assert evaluate() == (pytest.approx(-2 * first), True)


@pytest.mark.slow
def test_ctrl_c_stops_an_endless_loop():
    counting = "self.steps -= 1; self.run = (self.run + 1) * action"
    step = f"{counting}\nif self.run == 60: print('stuck')\nwhile self.run == 60: pass"
    options = {
        "stdout": subprocess.PIPE,
        "stderr": subprocess.STDOUT,
        "env": os.environ | {"PYTHONUNBUFFERED": "1"},
    }
    with start_command("train", write_game(step, "self.run = 0"), "--set=envs=16", **options) as process:
        assert b"stuck\n" in process.stdout
        process.send_signal(signal.SIGINT)
        assert process.wait(20) == 130


def test_random_gives_the_same_numbers_in_both_and_has_numpy_s_distributions():
    rng = sparring.Random(1)
    assert np.bincount(rng.integers(2, 5, 3000)) / 3000 == pytest.approx(
        [0, 0, 1 / 3, 1 / 3, 1 / 3], abs=0.03
    )
    assert np.mean(rng.choice([1, 5], 3000, p=[0.25, 0.75])) == pytest.approx(4, abs=0.1)
    assert (np.mean(draws := rng.normal(2, 3, 3000)), np.std(draws)) == pytest.approx((2, 3), abs=0.15)
    assert len({tuple(rng.permutation(3)) for _ in range(99)}) == 6
    assert sorted(rng.choice(4, 4, replace=False)) == [0, 1, 2, 3]
    game = load_game("self.cells[0] = self.rng.integers(10**9)", "self.rng = sparring.Random(seed)")
    assert play(game).episodes == 20  # it is first compared with Python


def test_a_compiled_game_of_turns_gives_the_plain_class_s_results():
    plain = type("Plain", (), {name: each for name, each in vars(ConnectFour).items() if name[:2] != "__"})
    for seed in range(5):
        results = [
            sparring.evaluate("bot:random", game=each, episodes=2, seed=seed) for each in (plain, ConnectFour)
        ]
        assert results[0] == results[1]


def test_a_compiled_game_resumes_exactly_and_meets_bots_in_a_tournament():
    whole, half = (
        sparring.train(ConnectFour, agent="ppo", steps=steps, settings=SMALL) for steps in (1024, 512)
    )
    assert_same_arrays(saved_arrays(whole), saved_arrays(sparring.resume(half, steps=1024, game=ConnectFour)))
    cup = sparring.tournament(ConnectFour, whole, "bot:random", "bot:test_compiled:leftmost", rounds=4)
    assert len(cup.players) == 3


def leftmost(observation, legal):
    assert (observation.shape, observation.dtype) == ((2, 6, 7), np.int8)
    return int(legal.argmax())


@pytest.mark.slow
def test_tables_sweep_in_the_compiled_loop_and_play_the_plain_class():
    from shut_the_box import ShutTheBox

    swept = sparring.sweep(ShutTheBox, grid={"alpha": [0.1, 0.5]}, repeats=3, episodes=20_000)
    assert not swept.keeps_runs
    run = sparring.train(ShutTheBox, steps=300_000)
    state = sparring.load(run).spec.observations.number(ShutTheBox().reset(0))
    assert state in saved_arrays(run)["learner.table.states"]


def test_other_trainers_get_gymnasium_and_pettingzoo_environments():
    from pettingzoo.test import api_test, parallel_api_test

    api_test(sparring.aec_env(ConnectFour), num_cycles=60)
    parallel_api_test(sparring.parallel_env(ConnectFour), num_cycles=5)
    envs = gymnasium.make_vec("sparring/Game-v0", 8, game=ConnectFour, render_mode="rgb_array")
    (observations, info), has_ended, endings = envs.reset(seed=0), np.zeros(8, bool), 0
    for _ in range(40):
        observations, rewards, terminated, _, info = envs.step(info["action_mask"].argmax(axis=1))
        assert not observations[has_ended].any()
        assert not rewards[has_ended].any()
        has_ended, endings = terminated, endings + terminated.sum()
    assert endings > 16
    twin, actions = copy.deepcopy(envs), info["action_mask"].argmax(axis=1)
    assert np.array_equal(twin.step(actions)[0], envs.step(actions)[0])
    assert envs.render()[0].shape == (288, 336, 3)
    check_env(gymnasium.make("sparring/Game-v0", game=load_game()).unwrapped, skip_render_check=True)
