"""Pointers, readings of a canvas, faults in training, exported bots and Gymnasium, on small pages."""

import json
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from conftest import command
from gymnasium.utils.env_checker import check_env
from test_browser import PAGES, SMALL, last_numbers, make, play, profile

import sparring
from sparring import InputError
from sparring.agents.deep.player import NetworkPlayer

pytestmark = pytest.mark.usefixtures("chromium")

LISTENER = """<canvas id=c width=100 height=100 style="margin-left:20px"></canvas><script>const heard = [];
  for (const type of "pointerdown pointerup mousemove click touchstart touchmove touchend".split(" "))
    c.addEventListener(type, (event) => {
      if (type === "pointerdown") c.setPointerCapture(event.pointerId);
      const { clientX, clientY } = event.changedTouches?.[0] ?? event;
      heard.push(`${type} ${Math.round(clientX - 20)},${Math.round(clientY)}`);
    })</script>"""


def heard(name, action):
    with make(name) as game:
        game.step(np.array([[action]]))
        assert game.incidents == []
        return game.spec.actions.counts, "; ".join(game.pages.ask("inspect", "heard"))


@pytest.mark.parametrize(
    ("table", "action", "counts", "events"),
    [
        ('does = "aim"', [1, 0], (5, 2), "mousemove 30,25"),
        ("", [1, 4, 1], (2, 5, 2), "mousemove 90,75; pointerdown 90,75; pointerup 90,75; click 90,75"),
        ("", [0, 4, 1], (2, 5, 2), "mousemove 90,75"),
        (
            'does = "drag"',
            [1, 0, 0, 3, 0],
            (2, 5, 2, 5, 2),
            "mousemove 10,25; pointerdown 10,25; mousemove 30,25; mousemove 50,25; mousemove 70,25; "
            "pointerup 70,25; click 70,25",
        ),
        (
            "touch = true",
            [1, 0, 0],
            (2, 5, 2),
            "pointerdown 10,25; touchstart 10,25; pointerup 10,25; touchend 10,25; click 10,25",
        ),
    ],
)
def test_a_pointer_s_choices_become_a_person_s_events(table, action, counts, events):
    name = profile(LISTENER, seat=f'[pointer]\non = "#c"\ngrid = [5, 2]\n{table}')
    assert heard(name, action) == (counts, events)


def test_a_swipe_crosses_the_view():
    _, events = heard(profile(LISTENER, 'view = "#c"', seat='keys = ["swipe:up"]'), 1)
    assert events.startswith("pointerdown 50,50; touchstart 50,50; touchmove 50,40")
    assert events.endswith("touchmove 50,20; pointerup 50,20; touchend 50,20")


@pytest.mark.parametrize("draw", ["true", "false"])
def test_text_is_read_through_a_back_buffer_until_it_is_painted_over(draw):
    page = """<canvas id=c></canvas><script>const back = document.createElement("canvas").getContext("2d");
      onkeydown = () => seen++;
      setInterval(() => {
        back.clearRect(0, 0, 300, 150);
        back.fillText("Best 90  Score: " + 1500 * seen, 9, 9);
        if (seen === 2) back.fillText("Game Over", 9, 50);
        c.getContext("2d").drawImage(back.canvas, 0, 0);
      }, 50)</script>"""
    top = f'draw = {draw}\nreset = "seen = 0"\nover = {{ canvas = "#c", contains = "game over" }}'
    with make(profile(page, top, seat='keys = ["a"]\nscore = { canvas = "#c", after = "score" }')) as game:
        steps = [
            (play(game, action).size, game.reward.item(), game.terminated.item())[1:] for action in (1, 1, 0)
        ]
    assert steps == [(1500, False), (1500, True), (0, False)]


def test_helpers_reach_into_a_module_and_lay_out_lists():
    page = """<script type=module>class World {
      rocks = [{ x: 9, y: 9 }, { x: 2, y: 1, vx: 7 }, { x: 1, y: 1, active: false }];
      constructor() { this.cells = [[0, {}], [5]]; setInterval(this.tick.bind(this), 50) }
      tick() {} }; new World()</script>"""
    parts = 'sparring.nearest(sparring.owner("rocks").rocks, { x: 1, y: 1 }, 3, Math.PI / 2)'
    parts += ', ...sparring.grid(sparring.owner("cells").cells, 2, 2)'
    with make(profile(page, observation=f"numbers = '[...{parts}]'")) as game:
        near, far = [1, 0, -1, 0, -1, 0, -7], [1, 8, -8, 0.5**0.5, -(0.5**0.5), 0, 0]
        assert game.observation[0, 0].tolist() == pytest.approx([*near, *far, *[0] * 7, 0, 1, 5, 0], abs=1e-6)


def test_files_arrive_in_the_order_in_which_they_were_asked_for():
    Path("large.txt").write_text("1" * 5_000_000)
    Path("small.txt").write_text("2")
    page = """<script>for (const name of ["large.txt", "small.txt"]) {
      const request = new XMLHttpRequest();
      request.onload = () => (seen = 10 * seen + +request.responseText[0]);
      request.open("GET", name); request.send() }</script>"""
    assert last_numbers(profile(page, "ready = 'seen > 9 && document.body'"), 0) == [12]


def test_nan_and_a_broken_rule_are_the_game_s_faults_and_training_goes_on():
    page = "<script>onkeydown = () => (seen = seen < 2 ? seen + 1 : NaN)</script>"
    name = profile(page, "max_steps = 8", seat='keys = ["a"]\n[rules]\n"Stays below 2" = "seen < 2"')
    run = sparring.train(name, steps=128, settings=SMALL)
    outcomes = sorted(json.loads(file.read_text())["outcome"] for file in (run.run / "incidents").iterdir())
    assert outcomes == [
        "not-a-number: numbers: item 1 is NaN, not a finite number",
        'rule: "Stays below 2" does not hold',
    ]
    done = command("browser", "check", "game.toml", "--steps", 40)
    assert (done.returncode, "not-a-number" in done.stdout) == (1, True)


def test_a_start_that_fails_on_some_seeds_leaves_a_seed_and_a_picture():
    name = profile(
        "<script>const works = Math.random() < 0.8</script>",
        "max_steps = 3\nstart = 'await until(() => works)'",
    )
    run = sparring.train(name, steps=128, settings=SMALL)
    [file], [picture] = ((run.run / "incidents").glob(pattern) for pattern in ("*.json", "*.png"))
    assert file.stem == picture.stem
    assert "did not start" in sparring.browser_replay(file).incidents[0]
    with pytest.raises(InputError, match=r"start: what it waits for.*seed \d+.*screen.png"):
        make(profile("", "start = 'await until(() => false)'"))


def catch_with(script):
    Path("catch.html").write_text(script + (PAGES / "catch.html").read_text())
    Path("catch.toml").write_text((PAGES / "catch.toml").read_text())


@pytest.mark.parametrize(
    "settings", [{"memory": "lstm"}, {"memory": "mingru", "activation": "elu"}, {"memory": "stack"}]
)
def test_an_exported_bot_computes_what_its_network_does(settings):
    catch_with("")
    run = sparring.train("browser:catch.toml", steps=64, settings=SMALL | settings | {"max_steps": 5})
    sparring.export(run, "bot.js")
    catch_with("<script src=bot.js data-manual></script>")
    player = sparring.load(run)
    assert isinstance(player, NetworkPlayer)
    inputs, memory = (
        np.random.default_rng(0).normal(size=(5, 2)).astype(np.float32),
        player.network.blank_memory(1),
    )
    expected = [
        player.network.action_scores(row[None], memory, np.zeros(1, bool)).view(np.float32) for row in inputs
    ]
    with make("browser:catch.toml") as game:
        computed = game.pages.ask(
            "inspect", f"{inputs.tolist()}.map((row) => [...sparringBot.network.forward(row)])"
        )
    np.testing.assert_allclose(computed, expected, atol=1e-5)


@pytest.mark.slow
def test_an_exported_bot_starts_the_game_and_scores_by_itself():
    catch_with("")
    settings = {"envs": 8, "horizon": 32, "learning_rate": 0.005, "gamma": 0.8, "hidden": 32}
    run = sparring.train("browser:catch.toml", steps=6000, settings=settings)
    sparring.export(run, "bot.js")
    catch_with("<script src=bot.js></script>")
    watcher = 'page = "catch.html"\nover = "balls === 4"\nobservation.numbers = "[1]"\n'
    watcher += 'seat = { keys = ["x"], score = "score" }'
    Path("watcher.toml").write_text(watcher)
    assert sparring.evaluate("bot:random", game="browser:watcher.toml", episodes=20).mean_return > 3.5  # of 4


def test_a_browser_game_is_a_gymnasium_environment():
    game = f"browser:{PAGES / 'catch.toml'}"
    with gymnasium.make("sparring/Game-v0", game=game, render_mode="rgb_array") as env:
        check_env(env.unwrapped, skip_render_check=True)
        env.reset(seed=0)
        assert env.render().shape == (120, 120, 3)
    envs = gymnasium.make_vec("sparring/Game-v0", num_envs=2, game=game, max_steps=3)
    envs.reset(seed=0)
    steps = [envs.step([0, 0]) for _ in range(8)]
    assert [step[3].all() for step in steps] == [False, False, True, False] * 2
    assert steps[3][0][:, 1].tolist() == steps[7][0][:, 1].tolist() != steps[4][0][:, 1].tolist()
    envs.close()
