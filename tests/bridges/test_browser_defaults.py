"""Browser games give the same results with every shortcut, and start on any user's machine."""

import ntpath
import os
import shutil
import sys
import tomllib
import wave
from pathlib import Path

import numpy as np
import pytest
from test_browser import PAGES, TEXT, last_numbers, make, play, profile

import sparring
from sparring import InputError
from sparring.bridges.browser.chromium import SANDBOX_VARIABLE, Chromium

CASES = Path(__file__).parents[1] / "cases"
pytestmark = pytest.mark.usefixtures("chromium")


def rewards_of(game, actions):
    rewards = []
    for action in actions:
        play(game, action)
        rewards.append(game.reward.item())
    return rewards


def test_a_game_whose_canvas_decides_collisions_scores_without_drawing():
    with make(f"browser:{CASES / 'canvas-collisions/profile.toml'}") as game:
        assert sum(rewards_of(game, [0] * 10)) == 60


CANVAS = """<canvas id=c width=9 height=9></canvas><script>const pen = c.getContext("2d");
  const spare = () => document.createElement("canvas").getContext("2d");
  onkeydown = (event) => { if (event.key === "a") pen.fillRect(0, 0, 9, 9); else { %s } }</script>"""


@pytest.mark.parametrize(
    "reads",
    [
        "seen = pen.getImageData(1, 1, 1, 1).data[3]",
        "seen = +(c.toDataURL() !== Object.assign(spare().canvas, { width: 9, height: 9 }).toDataURL())",
        "const copy = spare(); copy.drawImage(c, 0, 0); seen = copy.getImageData(1, 1, 1, 1).data[3]",
        "pen.translate(4, 0); seen = pen.getTransform().e",
        "pen.save(); pen.globalAlpha = 0; pen.restore(); seen = pen.globalAlpha",
        "pen.save(); pen.font = '90px serif'; pen.restore(); seen = +(pen.measureText('m').width < 20)",
        "try { pen.drawImage(undefined, 0, 0) } catch { seen = 1 }",
    ],
)
def test_draw_false_does_not_change_a_game_that_reads_its_canvas_in_mid_episode(reads):
    observations = []
    for draw in ("true", "false"):
        with make(profile(CANVAS % reads, f"draw = {draw}", seat='keys = ["a", "b"]'), 2) as game:
            observations.append(play(game, 1, [[2], [0]], 2)[:, :, 0, 1].tolist())
    assert observations[0] == observations[1]
    assert all(observations[1][-1])


@pytest.mark.parametrize(
    "page",
    [
        "<script>const beep = new Audio('beep.wav'); beep.onended = () => (seen = performance.now());"
        "onkeydown = () => beep.play()</script>",
        "<audio id=beep src=beep.wav onended='seen = performance.now()'></audio>"
        "<script>onkeydown = () => beep.play()</script>",
    ],
)
def test_draw_false_does_not_change_how_long_a_sound_takes(page):
    with wave.open("beep.wav", "wb") as sound:
        sound.setparams((1, 1, 8000, 0, "NONE", ""))
        sound.writeframes(bytes(2000))  # 250 ms
    assert last_numbers(profile(page, "draw = false\nsettle_ms = 0"), 1, 0, 0) == [0, 0, 250]


@pytest.mark.parametrize(
    ("page", "is_painted"),
    [
        (CANVAS % "pen.save(); pen.rotate(1); pen.drawImage(c, 0, 0); pen.restore()", False),
        ("<script>new ResizeObserver(() => seen++).observe(document.body)</script>", True),
    ],
)
def test_only_a_game_that_could_notice_is_painted_after_all(page, is_painted):
    with make(profile(page, "draw = false", seat='keys = ["a", "b"]')) as game:
        play(game, 1, 2, 2)
        assert bool(game.pages._file.needed_drawing) == is_painted


def test_the_pointer_game_does_not_pay_the_last_episode_s_score_back():
    with make(f"browser:{CASES / 'pointer/profile.toml'}", max_steps=6) as game:
        game.restarts, points = False, []
        for seed in range(4):
            game.reset(np.array([seed], np.uint64))
            earned = 0
            for _ in range(6):
                column, row = (game.observation[0, 0] * 6).astype(int)
                earned += rewards_of(game, [6 * column + row])[0]
            points.append(game.pages.ask("inspect", "pts"))
            assert earned == points[-1]
    assert any(points[:-1])  # there was a score to pay back


@pytest.mark.parametrize(
    ("period_ms", "score"), [(50, TEXT), (50, '"+s.textContent"'), (400, TEXT)], ids=["text", "js", "slow"]
)
def test_a_score_that_a_timer_redraws_starts_each_episode_afresh(period_ms, score):
    page = f"""<p id=s>0</p><script>onkeydown = () => seen++;
      setInterval(() => (s.textContent = seen), {period_ms})</script>"""
    name = profile(page, "reset = 'seen = 0'\nmax_steps = 11", seat=f'keys = ["a"]\nscore = {score}')
    with make(name) as game:
        first, second = (rewards_of(game, [1] * 11) for _ in range(2))
    assert first == second
    assert sum(first) == 11


@pytest.mark.parametrize(("won", "can_win"), [("", False), ("won = 'seen > 5'", True)])
@pytest.mark.parametrize("seats", [1, 2])
def test_a_game_has_wins_only_where_its_profile_says_what_one_is(seats, won, can_win):
    tables = "\n[[seat]]\n".join([f'keys = ["a"]\nscore = "seen"\n{won}'] * seats)
    with make(profile("", seat=tables)) as game:
        assert game.spec.can_win == can_win


def test_a_draft_names_a_game_on_another_drive_by_its_full_path(monkeypatch):
    Path("game").mkdir()
    shutil.copy(PAGES / "catch.html", "game/index.html")
    assert tomllib.loads(sparring.browser_init("game", "near.toml").read_text())["folder"] == "game"
    monkeypatch.setattr(os.path, "relpath", lambda path, start: ntpath.relpath("D:/game", "C:/work"))
    far = sparring.browser_init("game", "far.toml")
    assert tomllib.loads(far.read_text())["folder"] == Path("game").resolve().as_posix()
    with make(f"browser:{far}") as game:
        assert game.observation.any()


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in for Chromium is a shell script")
def test_a_refused_sandbox_is_explained_and_stays_on_unless_the_user_turns_it_off(monkeypatch):
    program = Path("chrome").absolute()
    program.write_text(
        f"""#!/bin/sh
        echo "$@" >> {program}.flags
        echo "FATAL:zygote_host_impl_linux.cc(128)] No usable sandbox!"; echo "#0 0x55d0"; echo "#1 0x55d1"
        """
    )
    program.chmod(0o755)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    for value in ("", "off"):
        monkeypatch.setenv(SANDBOX_VARIABLE, value)
        with pytest.raises(
            InputError, match=f"cannot start its sandbox.*Google Chrome.*{SANDBOX_VARIABLE}=off"
        ):
            Chromium(str(program), is_visible=False)
    starts = [line.split() for line in Path("chrome.flags").read_text().splitlines()]
    assert ["--no-sandbox" in flags for flags in starts] == [False, True]
    assert "--do-not-de-elevate" in starts[0]
