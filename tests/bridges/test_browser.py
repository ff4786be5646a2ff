"""Browser games, on small pages of our own."""

import http.client
import json
import os
import shutil
import signal
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import assert_same_arrays, command, command_json, saved_arrays, start_command, wait_until
from PIL import Image

import sparring
from sparring import InputError
from sparring.bridges.browser import pages
from sparring.bridges.browser.file_server import FileServer
from sparring.bridges.browser.profile import ProfileFile
from sparring.runs.stored_games import find_game

pytestmark = pytest.mark.usefixtures("chromium")

PAGES = Path(__file__).parents[1] / "pages"
CATCH = f"browser:{PAGES / 'catch.toml'}"
TEXT = '{ text = "#s" }'
SMALL = {"envs": 4, "horizon": 16, "hidden": 16}


def profile(body, top="", observation='numbers = "[1, seen]"', seat='keys = ["a"]', name="game"):
    Path("index.html").write_text(
        f"<!doctype html><body style='margin:0'><script>let seen = 0</script>{body}"
    )
    Path(f"{name}.toml").write_text(
        f"window = [200, 200]\n{top}\n[observation]\n{observation}\n[[seat]]\n{seat}\n"
    )
    return f"browser:{name}.toml"


def make(name, copies=1, seed=1, **settings):
    factory = find_game(name)
    game = factory.make(factory.settings_type.read({**factory.own_settings, **settings}), copies)
    game.incidents = []
    game.on_incident = game.incidents.append
    game.reset(np.arange(seed, seed + copies, dtype=np.uint64))
    return game


def play(game, *actions):
    observations = []
    for action in actions:
        game.step(np.broadcast_to(action, game.reward.shape).astype(np.int64))
        observations.append(game.observation.copy())
    return np.stack(observations)


def last_numbers(name, *actions, **settings):
    with make(name, **settings) as game:
        return play(game, *actions)[:, 0, 0, 1:].squeeze(1).tolist()


def our_browsers():
    return [each for each in psutil.Process().children() if "chrom" in each.name().lower()]


def test_an_agent_learns_a_page_and_its_run_plays_without_the_profile():
    shutil.copytree(PAGES, "game")
    Path("game/catch.toml").write_text(
        # A restart within the page is far quicker than loading it.
        'reset = \'balls = score = 0; paddle = 2; message.textContent = document.getElementById("score").'
        'textContent = "";'
        ' if (height === 0) await click("#play"); else serve()\'\n' + (PAGES / "catch.toml").read_text()
    )
    settings = {"envs": 8, "horizon": 32, "learning_rate": 0.005, "gamma": 0.8, "hidden": 32}
    run = sparring.train("browser:game/catch.toml", steps=6000, settings=settings)
    assert run.eval.mean_return > 3.5  # of 4, where random play catches 0.8
    Path("game/catch.toml").unlink()
    assert sparring.evaluate(run, episodes=4).mean_return > 3
    assert "no page error" in sparring.report(run).read_text()
    assert Image.open(sparring.watch(run)).n_frames > 10


@pytest.mark.parametrize("element", ["canvas", "body"])
def test_the_same_seed_and_actions_give_the_same_frames_in_any_copy(element):
    shutil.copy(PAGES / "catch.html", ".")
    Path("catch.toml").write_text((PAGES / "catch.toml").read_text().replace('"canvas"', f'"{element}"'))
    actions = [1, 2, 2, 0, 1, 1]
    with make("browser:catch.toml", 3, seed=1, observation="pixels") as game:
        together = play(game, *actions)
    with make("browser:catch.toml", 1, seed=3, observation="pixels") as game:
        alone = play(game, *actions)
    np.testing.assert_array_equal(together[:, 2], alone[:, 0])
    assert (together[:, 0] != together[:, 1]).any()
    assert (alone[0] != alone[1]).any()


def test_a_resumed_run_equals_an_unbroken_one():
    whole = sparring.train(CATCH, steps=256, settings=SMALL)
    part = sparring.train(CATCH, steps=128, settings=SMALL)
    sparring.resume(part, steps=256)
    assert_same_arrays(saved_arrays(whole), saved_arrays(part))


def test_time_stands_still_until_a_step_and_then_runs_exactly():
    page = """<script>
      let frames = 0, ticks = 0, stamp = 0; const born = Date.now();
      (async () => { for (;;) { await new Promise(requestAnimationFrame); frames++ } })();
      setInterval(() => ticks++, 30);
      addEventListener("keydown", (event) => (stamp = event.timeStamp));
    </script>"""
    numbers = 'numbers = "[1, frames, ticks, stamp, performance.now(), new Date() - born]"'
    with make(profile(page, "settle_ms = 0", numbers)) as game:
        time.sleep(0.1)
        assert game.observation[0, 0].tolist() == [1, 0, 0, 0, 0, 0]
        assert play(game, 0, 0, 1)[-1, 0, 0].tolist() == [1, 18, 10, 200, 300, 300]


def test_sounds_and_animations_end_on_the_stepped_clock():
    import wave

    with wave.open("beep.wav", "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2000))  # 250 ms
    page = """<style>@keyframes fade { to { opacity: 0 } } .go { animation: fade 450ms }
      p { transition: width 650ms; width: 0 }
    </style><div>x</div><p>y</p><script>
      const ended = [0, 0, 0, 0, 0], note = (index) => () => (ended[index] += performance.now());
      const box = document.querySelector("div"), bar = document.querySelector("p");
      const context = new AudioContext();
      box.addEventListener("animationend", note(1));
      bar.ontransitionend = note(2);
      addEventListener("keydown", () => {
        Object.assign(new Audio("beep.wav"), { onended: note(0) }).play();
        box.className = "go";
        bar.style.width = "9px";
        const source = Object.assign(context.createBufferSource(), { onended: note(3) });
        source.buffer = context.createBuffer(1, 4410, 44100);
        source.start();
        bar.animate({ color: "red" }, 330).finished.then(note(4));
      });
    </script>"""
    with make(profile(page, "settle_ms = 0", 'numbers = "[1, ...ended]"')) as game:
        play(game, 1)
        time.sleep(0.7)
        assert play(game, *[0] * 8)[-1, 0, 0].tolist() == [1, 250, 450, 650, 100, 330]


def test_what_a_page_loads_takes_no_time_and_taints_no_canvas():
    Image.new("RGB", (8, 8), (200, 10, 10)).save("red.png")
    Path("level.json").write_text("7")
    page = """<canvas width=32 height=32></canvas><script>addEventListener("keydown", async () => {
      const level = await (await fetch("level.json")).json(), image = new Image();
      const pen = document.querySelector("canvas").getContext("2d");
      image.onload = () => pen.drawImage(image, 0, 0, 16, level * 9);
      image.src = "red.png";
    })</script>"""
    with make(profile(page, observation='pixels = "canvas"\nsize = [32, 32]')) as game:
        assert play(game, 1)[0, 0, 0, 5, [5, 25]].tolist() == [[200, 10, 10], [255, 255, 255]]


def test_a_webgl_canvas_reads_back_right():
    page = """<canvas width=32 height=32></canvas><script>
      const gl = document.querySelector("canvas").getContext("webgl");
      gl.clearColor(0, 1, 0, 1); gl.clear(gl.COLOR_BUFFER_BIT);
      gl.enable(gl.SCISSOR_TEST); gl.scissor(0, 0, 16, 32);
      gl.clearColor(0, 0, 1, 1); gl.clear(gl.COLOR_BUFFER_BIT);
    </script>"""
    with make(profile(page, observation='pixels = "canvas"\nsize = [32, 32]')) as game:
        game.render(0)  # once the canvas has been shown, the browser would clear it
        assert play(game, 0)[0, 0, 0, 5, [5, 25]].tolist() == [[0, 0, 255], [0, 255, 0]]


def test_a_tap_is_seen_by_a_game_that_polls_once_a_frame():
    page = """<script>let down; onkeydown = (event) => (down = event.which); onkeyup = () => (down = 0);
      (function poll() { seen += down === 65; requestAnimationFrame(poll) })()</script>"""
    assert last_numbers(profile(page, 'keys = "tap"'), 1, 0, 1) == [1, 1, 2]
    assert last_numbers(profile(page), 1, 0, 1) == [6, 6, 12]


def test_clicks_reach_an_element_or_a_point():
    page = """<div id=a style="height:50px" onclick="seen += 1"></div><div style="height:50px"
      onpointerdown="seen += event.clientX"></div>"""
    name = profile(page, 'keys = "tap"', seat='keys = ["click:#a", "click: 30, 70"]')
    assert last_numbers(name, 1, 2, 1) == [1, 31, 32]


def test_a_reset_is_a_fresh_game_whatever_the_page_has_stored():
    page = """<script>
      seen = +(localStorage.best ?? 0) + +sessionStorage.getItem("x") + document.cookie.length;
      onkeydown = () => { localStorage.best = 5; sessionStorage.setItem("x", 6); document.cookie = "a=b";
        seen = +localStorage.getItem("best") + localStorage.length }</script>"""
    assert last_numbers(profile(page, "max_steps = 2"), 1, 1, 0) == [6, 0, 0]


@pytest.mark.parametrize(
    ("page", "score", "gain"),
    [
        (
            """<p id=s>Score: 1,200<b>+4</b></p>
            <script>onkeydown = () => (s.firstChild.data = "12,500")</script>""",
            '{ text = "#s" }',
            11_300,
        ),
        (
            """<p id=s><b>-1.5</b> m</p>
            <script>onkeydown = () => (s.firstChild.innerText = "2,25")</script>""",
            '{ text = "#s", times = 2 }',
            7.5,
        ),
        (
            """<div id=s style="width:200px;background:red">
            <div style="height:9px;background:#3cd400"></div></div>
            <script>onkeydown = () => (s.children[0].style.width = "75%")</script>""",
            '{ bar = "#s", colour = "#3cd400" }',
            -0.25,
        ),
        (
            "<p id=s>Score <b>3</b> / 100</p><script>onkeydown = () => s.children[0].innerText++</script>",
            TEXT,
            1,
        ),
        ("<p id=s>Score-999</p><script>onkeydown = () => (s.innerText = 'Score-1.002')</script>", TEXT, 3),
        ("<p id=s>0.000 s</p><script>onkeydown = () => (s.innerText = '1.250 s')</script>", TEXT, 1.25),
        ("<p id=s><i>0</i><i>9</i></p><script>onkeydown = () => s.firstChild.innerText++</script>", TEXT, 10),
        (
            """<canvas id=s></canvas>
            <script>onkeydown = () => s.getContext("2d").fillRect(10, 0, 20, 9)</script>""",
            '{ bar = "#s", color = "#000000", area = [10, 2, 50, 4] }',
            0.4,
        ),
    ],
)
def test_scores_are_read_from_text_and_bars(page, score, gain):
    with make(profile(page, seat=f'keys = ["a"]\nscore = {score}')) as game:
        play(game, 1)
        assert game.reward.item() == pytest.approx(gain)


@pytest.mark.parametrize("ending", ["s.remove()", "s.innerText = 0"])
def test_a_score_that_is_cleared_at_the_end_gives_no_negative_reward(ending):
    page = f"""<p id=s>0</p><p id=m>Game<b hidden>
      Over</b></p><script>onkeydown = () => {{
      if (++seen < 3) return (s.innerText = seen); {ending}; m.children[0].hidden = false }}</script>"""
    over = 'over = { text = "#m", contains = "game over" }'
    with make(profile(page, over, seat=f'keys = ["a"]\nscore = {TEXT}')) as game:
        steps = [(play(game, 1).size, game.reward.item(), game.terminated.item())[1:] for _ in range(3)]
    assert steps == [(1, False), (1, False), (0, True)]


@pytest.mark.parametrize(
    "page",
    [
        "<div tabindex=0 onkeydown='seen++'>x</div>",
        "<canvas></canvas><canvas id=c></canvas><script>c.addEventListener('keydown', () => seen++)</script>",
        "<iframe srcdoc='<script>document.onkeydown = () => parent.eval(`seen++`)</script>'></iframe>",
    ],
)
def test_keys_reach_whatever_listens(page):
    assert last_numbers(profile(page), 1, 1) == [1, 2]


def test_a_page_that_reloads_itself_has_ended():
    with make(profile("<script>onkeydown = () => { seen = 5; location.reload() }</script>")) as game:
        play(game, 1)
        assert (game.terminated.item(), game.final_observation[0, 0, 1], game.observation[0, 0, 1]) == (
            True,
            5,
            0,
        )


def test_two_seats_play_a_tournament_on_points():
    page = """<script>const points = [0, 0];
      onkeydown = (event) => (points[+(event.key === "l")] += 1 + (event.key === "a"))</script>"""
    seats = 'keys = ["a"]\nscore = "points[0]"\n[[seat]]\nkeys = ["l"]\nscore = "points[seat - 1]"'
    name = profile(page, "max_steps = 20\nreset = 'points.fill(0)'", 'numbers = "[seat]"', seats)
    result = sparring.tournament(name, "bot:random", "bot:random", rounds=4, workers=1)
    assert result.p1_share > 0.8  # its key is worth two


FAULTY = """<script>let presses = "";
  onkeydown = (event) => { presses += event.key; seen++; if (presses.endsWith("abb")) %s }</script>"""


@pytest.mark.parametrize(
    ("fault", "kind", "is_truncated"),
    [("null.x", "error", False), ("alert('Oh')", "dialog", True), ("for (;;);", "hang", True)],
)
def test_a_fault_is_reported_with_its_episode_and_spares_the_other_copies(fault, kind, is_truncated):
    with make(profile(FAULTY % fault, seat='keys = ["a", "b"]'), 2, seed=7, patience=1) as game:
        observations = play(game, [[1], [1]], [[1], [2]], [[1], [2]])
        assert game.truncated.tolist() == [False, is_truncated]
        assert observations[-1, :, 0, 1].tolist() == [3, 0 if is_truncated else 3]
        assert [(each.kind, each.seed, each.actions) for each in game.incidents] == [
            (kind, 8, [[1], [2], [2]])
        ]


def test_a_fault_met_in_training_is_in_the_report_and_replays():
    name = profile(FAULTY % "throw new Error('<b>level ' + seen)", "max_steps = 12", seat='keys = ["a", "b"]')
    run = sparring.train(name, steps=128, settings=SMALL)
    [file] = (run.run / "incidents").iterdir()
    assert "&lt;b&gt;level" in sparring.report(run).read_text()
    done = command("browser", "replay", file, "--json")
    replayed = json.loads(done.stdout)
    assert done.returncode == 1
    assert replayed["incidents"] == [replayed["recorded"]]
    profile(FAULTY % "0", "max_steps = 12", seat='keys = ["a", "b"]')
    assert sparring.browser_replay(file).incidents == []


@pytest.mark.parametrize("victim", ["browser", "renderer", "nobody"])
def test_play_goes_on_unchanged_in_a_new_browser(victim, monkeypatch):
    actions = [1, 2, 2, 0] * 7
    with make(CATCH, 2) as game:
        expected = play(game, *actions)
    with make(CATCH, 2) as game:
        first = play(game, *actions[:9])
        [process] = our_browsers()
        for each in {
            "browser": [process],
            "renderer": [
                each for each in process.children(True) if "--type=renderer" in " ".join(each.cmdline())
            ],
            "nobody": [],
        }[victim]:
            each.kill()
        if victim == "nobody":
            monkeypatch.setattr(pages, "MAX_LOADS", 3)
        np.testing.assert_array_equal(np.concatenate([first, play(game, *actions[9:])]), expected)
        assert [each.kind for each in game.incidents] == ["crash"] * (victim != "nobody")
        assert process not in our_browsers()


def test_the_browser_does_not_outlive_a_killed_run():
    with start_command("train", CATCH, "--set", "envs=2", "--out", "run") as process:
        wait_until(lambda: Path("run/run.json").exists())
        family = psutil.Process(process.pid).children(recursive=True)
        assert family
        os.kill(process.pid, signal.SIGKILL)
    wait_until(
        lambda: not any(each.is_running() and each.status() != psutil.STATUS_ZOMBIE for each in family), 20
    )


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            {"observation": 'pixels = "#none"'},
            'line 4: observation.pixels: nothing in the page matches "#none"',
        ),
        ({"observation": 'pixels = "canvas"'}, "line 4: observation.pixels: the picture is blank"),
        (
            {"observation": "numbers = '''\nconst a = 1;\nreturn [b]\n'''"},
            "line 4: .*ReferenceError: b is not",
        ),
        ({"observation": 'numbers = "[1, 0 / 0]"'}, "line 4: .*item 1 is NaN"),
        ({"seat": 'keys = ["a"]\nscore = { text = "p[" }'}, "line 7: seat.score: .* is not a CSS selector"),
        ({"seat": 'keys = ["a"]\nscore = "window.none"'}, "line 7: seat.score: it gave undefined"),
        ({"top": "start = 'await click(\"#go\")'"}, 'line 2: start: nothing in the page matches "#go"'),
        ({"top": "ready = 'false'"}, "line 2: ready: what it waits for did not happen"),
        ({"top": "start = 'location = \"next.html\"'"}, "line 2: start: it leaves for next.html"),
        ({"top": "over = '#end'"}, "line 2: over: .* write { text"),
        ({"top": "over = 'true'"}, "line 2: over: the game is over"),
        ({"top": "page = 'other.html'"}, "line 2: page: .* has no other.html"),
    ],
)
def test_a_fault_of_the_profile_is_named_with_its_line(changes, message):
    with pytest.raises(InputError, match=f"game.toml, {message}"):
        make(profile("<canvas></canvas>", **changes))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            '\n\nwindw = [1, 2]\n[observation]\npixels = "p"\n[[seat]]\nkeys = ["a"]',
            "line 3: windw: .*'window'",
        ),
        (
            '[observation]\npixels = "p"\n[[seat]]\nkeys = ["a"]\n[[seat]]\n\nkeys = ["Spcae"]',
            "line 7: .*'Space'",
        ),
        ('[observation]\npixels = "p"\n[seat]\nkeys = ["a"]\nover = "x"', "line 5: .*above the first"),
        ('[observation]\npixels = "p"', "seat: it is missing"),
        ("[observation\n", "not valid TOML.*line 1"),
    ],
)
def test_a_wrong_profile_is_refused_before_a_browser_starts(text, message):
    with pytest.raises(InputError, match=message):
        ProfileFile(text, "p.toml")


def test_a_drafted_profile_passes_its_check():
    shutil.copy(PAGES / "catch.html", "index.html")
    assert command("browser", "init", ".").returncode == 0
    check = command_json("browser", "check", "--steps", 700, "--to", "check.png")
    assert check["repeatable"]
    assert check["endings"] > 0 < check["paying_steps"]
    assert (check["actions"], Image.open("check.png").format) == (3, "PNG")


def test_a_game_at_a_url_plays_too():
    import functools
    import http.server
    import threading

    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=PAGES)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        text = (PAGES / "catch.toml").read_text()
        Path("far.toml").write_text(
            text.replace('page = "', f'url = "http://127.0.0.1:{server.server_port}/')
        )
        with make("browser:far.toml") as far, make(CATCH) as near:
            np.testing.assert_array_equal(play(far, 1, 2, 0, 1), play(near, 1, 2, 0, 1))
        server.shutdown()


def test_the_file_server_gives_only_the_folder_and_only_to_our_browser():
    Path("game").mkdir()
    for name in ("secret.txt", "game/.env", "game/a.js"):
        Path(name).write_text("text")
    Path("game/link.txt").symlink_to(Path("secret.txt").absolute())
    server = FileServer(Path("game"), None)

    def status(path, cookie=f"sparring={server.secret}"):
        connection = http.client.HTTPConnection(*server.server_address)
        connection.request("GET", path, headers={"Cookie": cookie})
        return connection.getresponse().status

    refused = ["/../secret.txt", "/%2e%2e/secret.txt", "/link.txt", "/.env", "/"]
    assert [status(path) for path in ("/a.js", *refused)] == [200, *[404] * 5]
    assert (status("/a.js", ""), server.server_address[0]) == (403, "127.0.0.1")
    server.close()


def test_a_stranger_s_run_runs_no_script_or_program_unasked(monkeypatch, tmp_path):
    run = sparring.train(profile("", "max_steps = 3"), steps=1, settings=SMALL | {"horizon": 1}, out="run")
    monkeypatch.setattr("sparring.bridges.browser.settings.cache_folder", lambda: tmp_path / "elsewhere")
    with pytest.raises(InputError, match="--game browser:RUN"):
        sparring.evaluate(run)
    with pytest.raises(InputError, match="--set folder=DIR"):
        sparring.evaluate(run, game="browser:run")
    assert sparring.evaluate(run, game="browser:run", settings={"folder": "."}, episodes=2).mean_steps == 3
    assert "chromium" in json.loads(Path("run/run.json").read_text())["setup"]["game_settings"]
    assert (
        find_game("browser:run").settings_type.read({"chromium": "./evil"}).without_code().get("chromium")
        is None
    )


def test_without_chromium_the_message_says_how_to_install_it(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)
    monkeypatch.delenv("SPARRING_CHROMIUM", raising=False)
    with pytest.raises(InputError, match="install"):
        make(CATCH)


def test_a_run_resumes_where_its_game_has_moved_to():
    shutil.copytree(PAGES, "old")
    run = sparring.train("browser:old/catch.toml", settings=SMALL, steps=64)
    Path("old").rename("new")
    with pytest.raises(InputError, match="--set folder"):
        sparring.resume(run, steps=128)
    assert sparring.resume(run, steps=128, settings={"folder": "new"}).steps == 128
