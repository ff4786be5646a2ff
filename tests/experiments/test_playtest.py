"""Playtests of small games with known faults."""

import json
import shutil
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from conftest import command
from PIL import Image

import sparring
from sparring import InputError
from sparring.api.trials import Trial
from sparring.experiments.playtest.findings import in_words, is_same
from sparring.experiments.playtest.results import one_line
from sparring.experiments.playtest.shrinking import shrink, without_cycles
from sparring.experiments.playtest.situations import Situations

TESTS = Path(__file__).parents[1]
WALL_RULE = '\n[rules]\n"the wall is solid" = "y == 7 || (previous[0] < 4) == (x < 4)"\n'
MENDS = {
    'if(hist=="UUDS")castSpell();': "",
    "frozen=true": "frozen=false",
    "?2:1": "?1:1",
    "x=x/0*0": "x=x",
    "y==4)coin=true": "y==4)coin=coin",
}
browser = pytest.mark.usefixtures("chromium")


def planted(is_mended=False):
    shutil.copytree(TESTS / "cases/planted-bugs", "game", dirs_exist_ok=True)
    Path("game/profile.toml").write_text(Path("game/profile.toml").read_text() + WALL_RULE)
    code = Path("game/game.js").read_text()
    for fault, mend in MENDS.items() if is_mended else ():
        assert fault in code
        code = code.replace(fault, mend)
    Path("game/game.js").write_text(code)
    return str(Path("game").resolve())


def kinds(result):
    return sorted(each.kind for each in result.findings)


@browser
@pytest.mark.slow
def test_planted_bugs_are_found_shrunk_and_replayed_and_none_once_they_are_mended(tmp_path):
    done = command("playtest", planted(), "--steps", 40_000, "--out", "first", "--json")
    found = {each["kind"]: each for each in json.loads(done.stdout)["findings"]}
    assert (done.returncode, sorted(found)) == (1, ["error", "not-a-number", "rule", "score-loop", "stuck"])
    assert len(json.loads(done.stdout)["findings"]) == 5
    assert found["error"]["keys"] == "Up x2, Down, Space"
    assert found["stuck"]["steps"] < 20
    assert all(Image.open(each["gif"]).n_frames > 1 for each in found.values())
    assert ElementTree.parse("first/junit.xml").find("testsuite").get("failures") == "5"
    for file in Path("first").rglob("*.*"):
        assert str(tmp_path).encode() not in file.read_bytes(), file
    for each in found.values():
        replayed = sparring.browser_replay(each["file"])
        assert replayed.recorded in replayed.incidents

    known = Path("first/findings.txt").read_text().splitlines()
    Path("known.txt").write_text(
        "# known\r\n\r\n" + "\r\n".join(line for line in known if "castSpell" not in line)
    )
    again = sparring.playtest("game", steps=1000, accept="known.txt", since="first", out="again")
    assert (kinds(again), len(again.accepted)) == (["error"], 4)

    mended = sparring.playtest(planted(is_mended=True), steps=30_000, since="first", out="mended")
    assert mended.findings == []
    assert Path("mended/report.html").read_text().count("<td>Gone</td>") == 5
    assert sparring.browser_replay(found["score-loop"]["file"], game="game").incidents == []


@browser
@pytest.mark.slow
def test_faults_behind_a_key_and_a_door_are_reached():
    result = sparring.playtest(TESTS / "pages/crypt.toml", steps=300_000)
    assert kinds(result) == ["error", "not-a-number", "score-loop", "stuck"]
    assert min(each.steps for each in result.findings) > 150
    assert "showCredits" in (result.folder / "report.html").read_text()


FAULTY = """<canvas width=40 height=40></canvas><script>let at = 0;
  onkeydown = ({ key }) => {
    at = Math.max(0, Math.min(3, at + (key === "ArrowRight") - (key === "ArrowLeft")));
    const pen = document.querySelector("canvas").getContext("2d");
    pen.clearRect(0, 0, 40, 40); pen.fillRect(10 * at, 0, 10, 10);
    if (at < 3) return;
    if (key === "ArrowUp") {
      console.error("lost", "<b>"); console.assert(at < 3, "too far"); new Image().src = "gone.png";
    }
    if (key === "ArrowDown") for (;;);
  }</script>"""


@browser
@pytest.mark.slow
def test_a_bare_folder_s_logged_errors_missing_files_and_hangs_are_found():
    Path("bare").mkdir()
    Path("bare/index.html").write_text(FAULTY)
    result = sparring.playtest("bare", steps=1500, settings={"patience": 1})
    assert sorted((each.message.split(" at ")[0], each.keys) for each in result.findings) == [
        ("Assertion failed: too far", "Right x3, Up"),
        ("console.error: lost <b>", "Right x3, Up"),
        ("gone.png is missing (HTTP 404)", "Right x3, Up"),
        ("the page stopped answering", "Right x3, Down"),
    ]
    assert "lost &lt;b&gt;" in sparring.report(result.folder).read_text()


class Vault:
    """A corridor with a key at its far end, and a room behind its start that needs the key."""

    actions = 3

    def __init__(self, fault=None):
        self.fault = fault

    def reset(self, seed):
        self.place, self.has_key, self.is_trapped = 0, False, False
        return np.zeros(2)

    def step(self, action):
        reward = 0.0
        if action < 2 and not self.is_trapped:
            self.place = min(80, max(-5 * self.has_key, self.place + 2 * action - 1))
            self.has_key |= self.place == 80
        elif self.place == -3:
            assert self.fault != "error", "the vault is empty"
            while self.fault == "hang":
                pass
            self.is_trapped, reward = self.fault == "stuck", float(self.fault == "score-loop")
            if self.fault == "not-a-number":
                return np.array([np.nan, 1]), 0, False
        return np.array([self.place, self.has_key], float), reward, self.place == -5


@pytest.mark.slow
@pytest.mark.parametrize("fault", [None, "error", "hang", "not-a-number", "stuck", "score-loop"])
def test_a_python_class_s_deep_fault_is_found_and_a_sound_one_has_none(fault):
    result = sparring.playtest(Vault, steps=200_000, workers=1, settings={"env.fault": fault})
    assert kinds(result) == ([fault] if fault else [])
    for finding in result.findings:
        assert 164 <= finding.steps <= 200
        assert sparring.browser_replay(finding.file, game=Vault).incidents == [str(finding)]
        assert (
            sparring.browser_replay(finding.file, game=Vault, settings={"env.fault": "none"}).incidents == []
        )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"minutes": 0}, "minutes should be above 0"),
        ({"accept": "list.txt"}, "list.txt, line 2"),
        ({"since": "."}, "not the folder of a playtest"),
        ({"out": "."}, "not empty|already"),
    ],
)
def test_bad_input_is_refused_before_any_play(arguments, message):
    Path("list.txt").write_text("error: known\ncastSpell\n")
    with pytest.raises(InputError, match=message):
        sparring.playtest(Vault, **arguments)


def test_shrinking_keeps_just_what_the_fault_needs():
    def needs_7_then_3(actions):
        return actions if 7 in actions and 3 in actions[actions.index(7) :] else None

    assert shrink([3, 1, 7, 4, 4, 9, 3, 2, 3], needs_7_then_3, lambda: True) == [7, 3]
    assert shrink([1, 7, 3], needs_7_then_3, lambda: False) == [1, 7, 3]


def test_a_cycle_stays_only_if_the_fault_needs_it():
    moves = [1, -1, 1, 1, -1, 1, 1, -1, -1, -1, -1]  # to 3, where the key is, and back to -1

    def has_fetched_key(actions):
        return actions if max(np.cumsum(actions)) == 3 and sum(actions) == -1 else None

    places = [0, *np.cumsum(moves[:-1]).tolist()]
    assert without_cycles(moves, places, has_fetched_key, lambda: True) == [1, 1, 1, -1, -1, -1, -1]


def test_situations_leave_out_a_clock_and_keep_an_exact_position():
    def walk(seed):
        actions = np.random.default_rng(seed).integers(2, size=200)
        places = np.abs(np.cumsum([0, *(2 * actions - 1)]) % 12)
        numbers = np.stack([np.arange(201), places], 1)
        return Trial(0, actions[:, None].tolist(), numbers=numbers, signatures=[0] * 201, scores=[0] * 201)

    keys, _ = Situations([(walk(seed), walk(seed + 9)) for seed in range(4)]).keys(trial := walk(20))
    assert len(set(zip(keys, trial.numbers[:, 1], strict=True))) == len(set(keys)) == 12


@pytest.mark.parametrize(
    ("one", "other", "are_same"),
    [
        ("error: no level 3 at f (a.js:5:1)", "ERROR:  no level 12 at f (a.js:90:7)", True),
        ("error: no level at f (a.js:5:1)", "error: no level at g (a.js:5:1)", False),
        ('rule: "below 5" does not hold', 'rule: "below 6" does not hold', False),
        ("stuck: still, near 1, 7", "stuck: still, near 2, 6", True),
        ("stuck: still, near 1, 7", "stuck: still, near 7, 7", False),
        ("stuck: still", "stuck: still, near 7, 7", True),
    ],
)
def test_which_findings_are_the_same(one, other, are_same):
    assert is_same(one, other, np.array([2, 2])) == are_same


def test_findings_are_written_as_short_lines_without_paths():
    assert in_words(["Up", "Up", "Space", "Up"]) == "Up x2, Space, Up"
    assert (
        one_line("no file\n'/home/ann/my game/a.png'\0 at js/b.js:1:2") == "no file 'a.png'? at js/b.js:1:2"
    )
    assert (
        one_line(r"no C:\Users\ann\a.png, nor https://a.example/b/c") == "no a.png, nor https://a.example/b/c"
    )
