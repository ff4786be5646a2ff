import subprocess
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import openpyxl
import pytest
from conftest import command, start_command, wait_until

import sparring
from sparring.studies.fight.agents import TEAMS, Forecast
from sparring.studies.fight.claims import PLAYERS, check_claims


def test_the_players_are_the_thesis_s_and_a_tank_pair():
    names = [name for name, _, _ in PLAYERS]
    assert len(set(names)) == 20
    assert (sum("drqn" in name for name in names), sum("global" in name for name in names)) == (8, 4)
    assert {"drqn-p1-tank", "drqn-p2-tank", "a3c-p2-kite-vs-tank"} < set(names)


def test_claims_follow_the_data():
    def repeat(noise):
        is_a3c = np.array(["a3c" in name for name, _, _ in PLAYERS] + [False])
        records = np.zeros((21, 21, 3), int)
        records[np.ix_(is_a3c, ~is_a3c)] = 6 + noise, 2, 2 - noise
        has = {
            style: np.array([own == style for _, _, own in PLAYERS] + [False])
            for style in ("aggro", "kite", "tank")
        }
        styles = {
            "Seconds to win": 20 - (5 + noise) * has["aggro"],
            "Attacking": 0.3 - (0.1 + noise / 100) * has["aggro"],
            "Moving": 0.3 + noise / 10 * has["kite"],
            "Blocking": np.full(21, np.nan),
        }
        held = {
            rules: SimpleNamespace(result=SimpleNamespace(p1_share=share + noise / 500))
            for rules, share in (("fair", 0.5), ("mkjs", 0.7))
        }
        return SimpleNamespace(records=records, styles=styles, agents=held, tappers=held)

    findings = {
        (each.claim, each.case): each for each in check_claims([repeat(noise) for noise in (-1, 0, 1)] * 2)
    }
    assert findings["A3C beats DRQN on an equal budget", "all"].mean == pytest.approx(70)
    verdicts = [each.verdict for (_, case), each in findings.items() if case == "drqn" or "agents" in case]
    assert verdicts == ["held", "failed", "unclear", "unclear", "failed", "held"]


def test_the_forecast_goes_by_each_algorithm_s_own_speed(monkeypatch):
    progress, clock = [(0, 0)] * 4, [0]
    monkeypatch.setattr("time.monotonic", lambda: clock[0])
    forecast = Forecast(
        [(TEAMS[index], SimpleNamespace(progress=lambda index=index: progress[index])) for index in range(4)]
    )
    assert forecast.update() == (0, None)
    progress[:2], clock[0] = [(0.5, 40), (1, 10)], 25  # two workers
    assert forecast.update() == (1.5 / 4, pytest.approx((1.5 * 80 + 10) / 2))


@pytest.mark.slow
def test_a_killed_study_resumes_and_flags_its_weak_agents():
    tiny = [
        f"--set={each}"
        for each in ("envs=2", "hidden=8", "horizon=1", "workers=1", "round_seconds=0.5", "replay=50")
    ]
    arguments = ["study", "fight", "--repeats=1", "--steps=2", "--rounds=1", *tiny, "--out=study"]
    first = Path("study/repeat-1/drqn-p2-vanilla/run.json")
    with start_command(*arguments, stderr=subprocess.DEVNULL) as process:
        wait_until(first.exists)
        process.kill()
    Path("study/repeat-1/training-drqn-p1-vanilla").mkdir(exist_ok=True)  # as a kill just then leaves it
    written = first.stat().st_mtime_ns
    assert "has not finished" in command("report", "study").stderr
    study = sparring.resume("study")
    assert first.stat().st_mtime_ns == written
    assert [each.name for each in study.agents] == [name for name, _, _ in PLAYERS]
    assert not any(each.beats_random for each in study.agents)
    assert Path("study/report.html").read_text().count("0% ✗") == 20
    assert not list(Path("study").glob("*/training-*"))
    assert sparring.load(study.agents[0].run).steps == 2
    assert openpyxl.load_workbook(sparring.export(study, "study.xlsx")).sheetnames == ["Claims", "Agents"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fight", "--set", "reward=kite"], "styles"),
        (["fight", "--set", "gamma=2"], "gamma"),
        (["mazes", "--steps", 5], "--steps"),
    ],
)
def test_a_wrong_study_is_refused(arguments, message):
    done = command("study", *arguments)
    assert (done.returncode, message in done.stderr, Path("runs").exists()) == (2, True, False)
