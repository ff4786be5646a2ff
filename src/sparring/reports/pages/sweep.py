"""The report of a sweep, or of the maze study."""

import itertools
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from sparring.experiments.sweep.runs import run_folder
from sparring.experiments.sweep.summary import FIGURES
from sparring.experiments.train.result import stored_result
from sparring.reports.curves import SavedSweep
from sparring.reports.figures import learning_curves, seed_intervals, settings_map
from sparring.reports.games.maze_view import MazeView, stored_maze
from sparring.reports.page import Panel, Section, path_panels, render_page, visit_panels
from sparring.reports.tables import Table
from sparring.reports.wording import amount, sweep_figures, sweep_method, without_empty_columns
from sparring.runs.folder import Folder
from sparring.runs.saved_run import SavedRun
from sparring.studies.claim_sections import claims_headline, claims_section
from sparring.studies.mazes.marine_claims import Comparison, sweep_plan

MOST_MAPS, MOST_INTERVALS = 12, 30
GAMES_WITH_SURFACES = 4
"""Browsers allow a page only about 16 WebGL pictures."""

_METHOD = (
    "Each claim is tested with the thesis's own choices (alpha 0.9, gamma 0.1, the basic reward) unless it "
    "is about one of them. Each maze stands for the thesis's easy, medium or hard one, by its size."
)


def sweep_page(sweep: SavedSweep) -> str:
    plan, summary = sweep.plan, sweep.summary
    sections = [
        (_runs_section if plan.keeps_runs else _game_section)(sweep, game) for game in range(len(plan.games))
    ]
    headlines = [
        (
            "Runs",
            f"{len(plan.cells) * plan.repeats:,}",
            f"{len(plan.cells):,} settings, {plan.repeats:,} repeats",
        ),
        (
            "Steps",
            f"{summary.steps:,}",
            f"{plan.episodes:,} episodes a run" if plan.episodes else "over all runs",
        ),
        (
            "Learning" if plan.keeps_runs else "Time",
            f"{amount(summary.seconds)} s",
            f"{summary.steps / summary.seconds:,.0f} steps a second",
        ),
    ]
    if sweep.is_study:
        headlines.append(claims_headline(sweep.findings))
        sections[:0] = claims_section(sweep.findings, "Maze", _METHOD), _marine_section(sweep)
    subtitle = " ".join([sweep_method(plan.keeps_runs, plan.repeats), *summary.notes])
    title = (
        "The 2015 maze study"
        if sweep.is_study
        else "Sweep" + (f" of {', '.join(sweep.keys)}" if sweep.keys else "")
    )
    return render_page(title, subtitle, headlines, sections)


def _game_section(sweep: SavedSweep, game: int) -> Section:
    anchor, measure, factory = sweep.anchor(game), sweep.measure(game), stored_maze(sweep.plan.games[game])
    shortest = factory.maze.optimal_steps if factory else None
    panels = _maps(sweep, game)
    panels += [
        Panel(title, figure=learning_curves(lines, measure, shortest))
        for title, lines in sweep.comparisons(game)
    ]
    setup = sweep.plan.cells[anchor].setup
    choice = sweep.label(anchor) or setup.agent
    text = f"The thesis chose {choice}." if sweep.is_study else _verdict(sweep, game)
    if factory:
        text += (
            f" A failed episode counts as {setup.spec.max_steps:,} steps. "
            f"Paths and arrows are from the first repeat of {choice}."
        )
        # The thesis sets the visits under its two kinds of reward side by side.
        for cell in sweep.along(game, "reward")[:2] if sweep.is_study else [anchor]:
            view = MazeView(factory.maze, *sweep.store.footprints(cell, factory.maze.cells.size))
            if cell == anchor:
                panels += path_panels(view)
            title = f"Visits with {sweep.label(cell)}" if sweep.keys else "Visits"
            panels += visit_panels(view, title, surface=game < GAMES_WITH_SURFACES)
    results = _results(sweep, game)
    panels.append(
        Panel("All results, best first", table=results, width="full", folded=len(results.rows) > 12)
    )
    return Section(sweep.game_name(game), text, panels)


def _runs_section(sweep: SavedSweep, game: int) -> Section:
    measure, cells = sweep.measure(game), sweep.ranking(game)
    names = [sweep.label(cell) or sweep.plan.cells[cell].setup.agent for cell in cells]
    seeds = sweep.found["evaluated"][cells, :, FIGURES.index(measure)]
    middles, ends, shown = sweep.scores(cells), sweep.scores(cells, "_interval"), slice(MOST_INTERVALS)
    figure = seed_intervals(names[shown], seeds[shown], middles[shown], ends[shown], measure)
    panels = [
        Panel("Evaluation after training, best first", figure=figure, width="full"),
        *_maps(sweep, game),
    ]
    note = "Training episodes" + ", against all of its opponents" * bool(sweep.plan.cells[cells[0]].opponents)
    panels += [
        Panel(title, f"{note}.", learning_curves(lines, measure)) for title, lines in sweep.comparisons(game)
    ]
    goodness = np.nan_to_num(-seeds if measure == "steps_to_win" else seeds, nan=-np.inf)
    best_runs = [
        run_folder(Folder(""), cell, int(scores.argmax())).path.as_posix()
        if np.isfinite(scores).any()
        else ""
        for cell, scores in zip(cells, goodness, strict=True)
    ]
    table = _results(sweep, game, best_runs)
    panels.append(Panel("All results, best first", table=table, width="full", folded=len(cells) > 12))
    result = stored_result(SavedRun(sweep.folder.path / best_runs[0])) if best_runs[0] else None
    text = f"Evaluated against {result.eval.opponent}. " if result and result.eval.opponent else ""
    text += "Returns under different rewards cannot be compared. " * ("reward" in sweep.keys)
    return Section(sweep.game_name(game), text + _verdict(sweep, game), panels)


def _verdict(sweep: SavedSweep, game: int) -> str:
    first, *others = sweep.ranking(game)
    if not others:
        return ""
    tied = sum(sweep.summary.rows[cell].best for cell in others)
    if not tied:
        return f"The best result came from {sweep.label(first)}."
    return (
        f"No setting is the best alone: {tied:,} of the {len(others):,} others "
        f"cannot be told from {sweep.label(first)}."
    )


def _marine_section(study: SavedSweep) -> Section:
    logical, marine = (SavedSweep(each, sweep_plan(each)) for each in Comparison.of(study.folder))
    comparisons, learners = [], []
    for game in range(len(marine.plan.games)):
        cells, name = marine.cells_of(game), marine.game_name(game)
        lines = [
            logical.line(game, "logical"),
            marine.line(cells[0], "instant mines"),
            marine.line(cells[1], "chasing mines"),
        ]
        comparisons.append(Panel(f"{name}: Q-learning", figure=learning_curves(lines, "steps_to_win")))
        lines = [marine.line(cell, marine.plan.cells[cell].setup.agent) for cell in cells[1::2]]
        learners.append(
            Panel(f"{name}: each learner, with chasing mines", figure=learning_curves(lines, "win_rate"))
        )
    text = (
        "The same maps as logical mazes and in the marine twin, with the thesis's settings. "
        "An instant mine kills as it wakes, so it differs from a chasing one only in the delay."
    )
    return Section("Logical mazes and StarCraft", text, comparisons + learners)


def _maps(sweep: SavedSweep, game: int) -> list[Panel]:
    """Alpha against gamma, or else two other settings, once for each combination of the rest."""
    if len(sweep.keys) < 2:
        return []
    down, across = sorted(sweep.keys, key=lambda key: {"alpha": 0, "gamma": 1}.get(key, 2))[:2]
    cells, groups = sweep.cells_of(game), defaultdict(list)
    for cell in cells:
        groups[sweep.label(cell, without=(down, across))].append(cell)
    y, x = (
        list(dict.fromkeys(str(sweep.plan.cells[cell].varied[key]) for cell in cells))
        for key in (down, across)
    )
    by_cell, measure, panels = (
        dict(zip(cells, sweep.scores(cells).tolist(), strict=True)),
        sweep.measure(game),
        [],
    )
    known = [score for score in by_cell.values() if not np.isnan(score)] or [0]
    limits = min(known), max(known)
    for label, members in list(groups.items())[:MOST_MAPS]:
        scores = np.full((len(y), len(x)), np.nan)
        for cell in members:
            varied = sweep.plan.cells[cell].varied
            scores[y.index(str(varied[down])), x.index(str(varied[across]))] = by_cell[cell]
        title = f"Final {measure.partition('_to')[0].replace('_', ' ')}" + (f", {label}" if label else "")
        panels.append(Panel(title, figure=settings_map(scores, (across, x), (down, y), limits, measure)))
    return panels


def _results(sweep: SavedSweep, game: int, best_runs: Sequence[str] = ()) -> Table:
    """A row for each cell, the best first. Columns that hold nothing are left out."""
    rows = [
        [
            *sweep.keys,
            "Win rate",
            "Return",
            "Steps",
            "Shortest",
            "Among the best",
            "Failed runs",
            "Its best run",
        ]
    ]
    for cell, best_run in itertools.zip_longest(sweep.ranking(game), best_runs, fillvalue=""):
        row = sweep.summary.rows[int(cell)]
        remarks = ["yes" if row.best else "", str(row.failed or ""), str(best_run)]
        rows.append([*row.settings.values(), *sweep_figures(row, sweep.plan.keeps_runs), *remarks])
    titles, *shown = map(list, without_empty_columns(rows))
    return Table("results", titles, shown)
