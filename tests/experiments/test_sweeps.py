import os
import signal
import sys
from pathlib import Path

import gymnasium
import numpy as np
import openpyxl
import psutil
import pytest
from conftest import ROOT, start_command, wait_until
from sample_games import Corridor, Matching, Paying
from scipy import stats

import sparring
from sparring import InputError
from sparring.api.history import Curves
from sparring.core.stats import Estimate, estimate_mean, estimate_share, interquartile_means
from sparring.experiments.sweep.runs import _resampled
from sparring.experiments.sweep.table_job import repeat_seeds
from sparring.runs.folder import Folder
from sparring.runs.saved_run import SavedRun
from sparring.studies.claims import judge

GRID = {"grid": {"alpha": [0.3, 0.9]}, "preset": "thesis", "episodes": 300}


def test_results_do_not_depend_on_the_number_of_workers():
    one, many = (
        sparring.sweep("maze:easy", "maze:medium", **GRID, repeats=7, workers=count) for count in (1, 9)
    )
    assert (one.rows, one.steps) == (many.rows, many.steps)
    assert [(row.game, row.settings) for row in one.rows[1:3]] == [
        ("maze:easy", {"alpha": 0.9}),
        ("maze:medium", {"alpha": 0.3}),
    ]


def test_a_row_sums_up_single_runs_with_the_same_seeds():
    sweep = sparring.sweep("maze:easy", **GRID, repeats=4)
    finals = []
    for seed in repeat_seeds(Folder(sweep).read_plan()):
        run = sparring.train("maze:easy", preset="thesis", settings={"alpha": 0.3}, episodes=300, seed=seed)
        steps, _, won, _ = SavedRun(run).curves.means[0, -100:].T
        finals.append(np.where(won, steps, 100).mean())
    assert sweep.rows[0].final_steps == pytest.approx(np.mean(finals))
    assert sweep.rows[0].final_steps_interval == pytest.approx(
        tuple(stats.ttest_1samp(finals, 0).confidence_interval())
    )


def test_an_early_death_counts_as_max_steps():
    Path("deadly.txt").write_text("XXXXXXXXXXX\nXS........G\nXXXXXXXXXXX")
    [row] = sparring.sweep(
        "maze:deadly.txt", settings={"epsilon": 1, "max_steps": 77}, repeats=1, episodes=50
    ).rows
    assert (row.final_steps, row.final_win_rate, row.final_steps_interval) == (77, 0, (None, None))


def test_workers_get_local_classes_and_environments_registered_in_the_parent():
    class Local(Corridor):
        pass

    gymnasium.register("Matching-v0", entry_point=Matching)
    first, second = (
        sparring.sweep(
            Local, "gym:Matching-v0", settings={"epsilon": 0.05}, repeats=2, episodes=600, workers=count
        )
        for count in (1, 2)
    )
    assert first.rows == second.rows
    assert all(row.final_win_rate > 0.8 for row in first.rows)


def test_a_sweep_completes_what_is_missing_and_refuses_another_plan():
    class StopError(Exception):
        pass

    def stop_midway(progress):
        if progress.done >= 20:
            raise StopError

    options = GRID | {"repeats": 200}
    with pytest.raises(StopError):
        sparring.sweep("maze:easy", **options, out="sweep", watcher=stop_midway)
    with pytest.raises(InputError, match="of its 400 runs"):
        sparring.report("sweep")
    with pytest.raises(InputError, match="already exists"):
        sparring.sweep("maze:easy", **options, out="sweep", seed=1)
    resumed = sparring.resume("sweep")
    assert len(list(Path("sweep/parts").iterdir())) >= 2
    assert resumed.rows == sparring.sweep("maze:easy", **options).rows
    assert sparring.sweep("maze:easy", **options, out="sweep") == resumed


@pytest.mark.skipif(sys.platform == "win32", reason="it needs POSIX signals")
@pytest.mark.parametrize("ending", ["SIGKILL", "SIGINT"])
def test_no_worker_outlives_its_parent(ending):
    arguments = ["sweep", "sample_games:Corridor", "--set", "env.pause=0.05", "--workers", "2"]
    with start_command(*arguments, env=os.environ | {"PYTHONPATH": str(ROOT / "tests")}) as parent:
        family = psutil.Process(parent.pid).children
        wait_until(lambda: sum(child.num_threads() > 1 for child in family()) >= 2)
        children = family()
        parent.send_signal(getattr(signal, ending))

    def gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(gone, children)), seconds=30)


def test_intervals_agree_with_scipy():
    for wins in (0, 7, 20):
        expected = stats.binomtest(wins, 20).proportion_ci(method="wilson")
        assert estimate_share(wins, 20) == pytest.approx((wins / 20, *expected))
    assert estimate_mean(np.array([1.0, 2, 6])) == pytest.approx(
        (3, *stats.ttest_1samp([1, 2, 6], 0).confidence_interval())
    )


def test_interquartile_means_agree_with_scipy_and_their_intervals_cover():
    for count, least in ((2, 0.93), (4, 0.93), (5, 0.91), (10, 0.92), (30, 0.92)):
        samples = np.random.default_rng(count).standard_t(3, (count, 2000))
        middles, low, high = interquartile_means(samples)
        assert middles == pytest.approx(stats.trim_mean(samples, 0.25))
        assert least < ((low < 0) & (high > 0)).mean() < 0.985
    assert np.isnan(interquartile_means(np.ones((1, 1)))[1]).all()


def test_a_sweep_of_networks_keeps_the_runs_that_train_gives():
    small = {"envs": 4, "horizon": 8, "hidden": 8}
    grid = {"agent": ["a2c", "ppo"]}
    sweep = sparring.sweep("gym:CartPole-v1", grid=grid, settings=small, steps=640, repeats=4, out="sweep")
    runs = [
        sparring.train("gym:CartPole-v1", agent="ppo", settings=small, steps=640, seed=seed)
        for seed in repeat_seeds(Folder(sweep).read_plan())
    ]
    returns = sorted(run.eval.mean_return for run in runs)
    assert sweep.rows[1].iqm_return == pytest.approx(np.mean(returns[1:3]))
    assert (
        sweep.rows[1].iqm_return_interval[0] < returns[1] <= returns[2] < sweep.rows[1].iqm_return_interval[1]
    )
    assert sparring.evaluate("sweep/runs/cell-2-repeat-3", seed=SavedRun(runs[2]).plan.seed) == runs[2].eval
    assert len(list(Path("sweep/runs").iterdir())) == 8
    assert "Interquartile mean" in sparring.report(sweep).read_text(encoding="utf-8")
    sheet = list(openpyxl.load_workbook(sparring.export(sweep, "sweep.xlsx"))["Repeats"].values)
    assert sheet[-1][-2:] == (pytest.approx(runs[3].eval.mean_return), "runs/cell-2-repeat-4")


def test_a_table_that_is_swept_by_steps_is_kept_with_all_that_its_report_needs():
    sweep = sparring.sweep("maze:easy", steps=20_000, repeats=1)
    assert sweep.rows[0].iqm_win_rate == 1
    assert "Learned path: 14" in sparring.report(sweep.run / "runs/cell-1-repeat-1").read_text(
        encoding="utf-8"
    )


@pytest.mark.parametrize(
    "options", [{"agent": "a2c", "settings": {"envs": 2, "horizon": 2}, "steps": 8}, {"episodes": 5}]
)
def test_a_run_that_fails_is_named_and_the_others_are_reported(options):
    grid = {"env.reward": ["much", 1]}
    sweep = sparring.sweep(Paying, grid=grid, **options, repeats=2, workers=1, out="sweep")
    assert [(row.failed, row.best, row.final_return) for row in sweep.rows] == [
        (2, False, None),
        (0, True, 1),
    ]
    [note] = sweep.notes
    assert note.startswith("cell-1-repeat-1 and 1 more failed: the game paid a reward of 'much'")
    assert "not a finite number" in sparring.report(sweep).read_text(encoding="utf-8")
    assert sparring.export(sweep, "sweep.xlsx").exists()
    assert "2 failed" in sweep._repr_html_()


def test_a_low_time_limit_does_not_make_a_cell_the_best():
    rows = sparring.sweep("maze:hard", preset="thesis", grid={"max_steps": [60, 100, 1500]}, repeats=3).rows
    assert [row.best for row in rows] == [False, False, True]
    assert (rows[0].final_win_rate, rows[2].optimal_steps) == (0, 52)


def test_whole_runs_in_a_maze_rank_by_their_steps():
    # Without optimism, a greedy learner keeps the first path that it stumbles on.
    options = {"grid": {"initial_value": [0, 1001]}, "settings": {"policy": "greedy", "max_steps": 5000}}
    Path("room.txt").write_text("S........\n" + ".........\n" * 7 + "........G")
    rows = sparring.sweep("maze:room.txt", **options, steps=20_000, repeats=8).rows
    assert [row.iqm_win_rate for row in rows] == [1, 1]
    assert rows[0].iqm_steps > rows[1].iqm_steps == 8
    assert [(row.rank, row.best) for row in rows] == [(2, False), (1, True)]


def test_cells_that_cannot_be_told_apart_are_all_best():
    sweep = sparring.sweep("maze:easy", grid={"patience": [20, 30]}, repeats=2)
    assert [row.best for row in sweep.rows] == [True, True]
    assert "No setting is the best alone" in sparring.report(sweep).read_text(encoding="utf-8")


def test_a_game_without_wins_shows_its_true_lengths_and_ranks_by_return():
    [row] = sparring.sweep("gym:CartPole-v1", settings={"envs": 4, "horizon": 8}, steps=640, repeats=1).rows
    assert (row.final_win_rate, row.iqm_win_rate, row.final_steps) == (None, None, row.final_return)


def test_fighters_are_swept_against_a_run_even_if_no_round_ends():
    settings = {"envs": 2, "horizon": 1, "hidden": 8, "round_seconds": 1}
    sweep = sparring.sweep("fight", opponent="bot:champion", settings=settings, steps=2, repeats=1)
    assert (sweep.rows[0].final_return, sweep.rows[0].iqm_win_rate) == (None, 0)
    assert "Evaluated against bot:champion" in sparring.report(sweep).read_text(encoding="utf-8")
    assert sparring.export(sweep, "sweep.xlsx").exists()


def test_a_curve_is_cut_into_equal_shares_of_its_steps():
    means = np.array([[[96, 1, 0, 0], [16, 5, 1, 0], [16, 7, 1, 0]]], float)
    curve = _resampled(Curves(np.array([1, 2, 3]), means, means[:, 0]), by_steps=True)
    assert curve[:, 1] == pytest.approx([1] * 24 + [5] * 4 + [7] * 4)


def test_a_verdict_needs_the_whole_interval():
    intervals = [(1, 2), (-1, 2), (-2, -1), (6, 7), (0, 0), (None, None)]
    verdicts = [judge(Estimate(0, *ends), above=0, below=5) for ends in intervals]
    assert verdicts == ["held", "unclear", "failed", "failed", "failed", "unclear"]


@pytest.mark.slow
def test_the_study_s_verdicts_follow_the_data():
    Path("ramp.txt").write_text("S" + "." * 40 + "G")  # medium by its length, but with no trap to fall into
    study = sparring.study("mazes", ["easy", "ramp.txt"], repeats=5)
    verdicts = {(finding.case, finding.claim): finding.verdict for finding in study.findings}
    assert len(study.rows) == 200
    assert sparring.resume(study) == study
    assert verdicts["maze:easy", "A high gamma ends far worse."] == "held"
    assert verdicts["marine:easy", "Late deaths mislead the learner."] == "held"
    assert verdicts["marine:medium", "double-q copes with late deaths."] == "failed"
    assert (
        verdicts[
            "maze:ramp.txt", "On the medium maze the euclidean reward reaches the goal half of the time."
        ]
        == "failed"
    )
    assert "Did the thesis" in (study.run / "report.html").read_text(encoding="utf-8")
