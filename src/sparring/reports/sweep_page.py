"""The report of a sweep, or of the maze study."""

from collections import defaultdict

import numpy as np

from sparring.experiments.marine_claims import Comparison, sweep_plan
from sparring.reports.claim_parts import claims_headline, claims_section
from sparring.reports.curves import SavedSweep
from sparring.reports.figures import learning_curves, settings_map
from sparring.reports.maze_view import MazeView, stored_maze
from sparring.reports.page import Panel, Section, path_panels, render_page, visit_panels
from sparring.reports.tables import Table
from sparring.reports.wording import amount, share, with_interval

MOST_MAPS = 12
GAMES_WITH_SURFACES = 4
"""Browsers allow a page only about 16 WebGL pictures."""

_METHOD = (
    "Each claim is tested with the thesis's own choices (alpha 0.9, gamma 0.1, the basic reward) unless it "
    "is about one of them. Each maze stands for the thesis's easy, medium or hard one, by its size."
)


def sweep_page(sweep: SavedSweep) -> str:
    plan, summary = sweep.plan, sweep.summary
    sections = [_game_section(sweep, game) for game in range(len(plan.games))]
    headlines = [
        (
            "Runs",
            f"{len(plan.cells) * plan.repeats:,}",
            f"{len(plan.cells):,} settings, {plan.repeats:,} repeats",
        ),
        ("Steps", f"{summary.steps:,}", f"{plan.episodes:,} episodes a run"),
        ("Time", f"{amount(summary.seconds)} s", f"{summary.steps / summary.seconds:,.0f} steps a second"),
    ]
    if sweep.is_study:
        headlines.append(claims_headline(sweep.findings))
        sections[:0] = claims_section(sweep.findings, "Maze", _METHOD), _marine_section(sweep)
    subtitle = (
        "Final figures cover the last 100 training episodes. Bands and "
        "brackets are 95% intervals over the repeats."
    )
    title = (
        "The 2015 maze study"
        if sweep.is_study
        else "Sweep" + (f" of {', '.join(sweep.keys)}" if sweep.keys else "")
    )
    return render_page(title, subtitle, headlines, sections)


def _game_section(sweep: SavedSweep, game: int) -> Section:
    anchor, measure, recipe = sweep.anchor(game), sweep.measure(game), stored_maze(sweep.plan.games[game])
    shortest = recipe.maze.optimal_steps if recipe else None
    panels = _maps(sweep, game)
    panels += [
        Panel(title, figure=learning_curves(lines, measure, shortest))
        for title, lines in sweep.comparisons(game)
    ]
    setup = sweep.plan.cells[anchor].setup
    choice = sweep.label(anchor) or setup.agent
    text = f"The thesis chose {choice}." if sweep.is_study else f"The best mean result came from {choice}."
    if recipe:
        text += (
            f" A failed episode counts as {setup.spec.max_steps:,} steps. "
            "Paths and arrows are its first repeat's."
        )
        # The thesis sets the visits under its two kinds of reward side by side.
        for cell in sweep.along(game, "reward")[:2] if sweep.is_study else [anchor]:
            view = MazeView(recipe.maze, *sweep.store.footprints(cell, recipe.maze.cells.size))
            if cell == anchor:
                panels += path_panels(view)
            title = f"Visits with {sweep.label(cell)}" if sweep.keys else "Visits"
            panels += visit_panels(view, title, surface=game < GAMES_WITH_SURFACES)
    results = _results(sweep, game)
    panels.append(
        Panel("All results, best first", table=results, width="full", folded=len(results.rows) > 12)
    )
    return Section(sweep.game_name(game), text, panels)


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
    limits, measure, panels = (
        (min(map(sweep.score, cells)), max(map(sweep.score, cells))),
        sweep.measure(game),
        [],
    )
    for label, members in list(groups.items())[:MOST_MAPS]:
        scores = np.full((len(y), len(x)), np.nan)
        for cell in members:
            varied = sweep.plan.cells[cell].varied
            scores[y.index(str(varied[down])), x.index(str(varied[across]))] = sweep.score(cell)
        title = ("Final return" if measure == "return" else "Final steps") + (f", {label}" if label else "")
        panels.append(Panel(title, figure=settings_map(scores, (across, x), (down, y), limits, measure)))
    return panels


def _results(sweep: SavedSweep, game: int) -> Table:
    rows = []
    for cell in sorted(sweep.cells_of(game), key=sweep.score, reverse=sweep.measure(game) == "return"):
        row = sweep.summary.rows[cell]
        steps = with_interval(row.final_steps, row.final_steps_interval)
        wins = with_interval(row.final_win_rate, row.final_win_rate_interval, share)
        rows.append(
            [*row.settings.values(), wins, with_interval(row.final_return, row.final_return_interval), steps]
        )
    columns = [*sweep.keys, "Final win rate", "Final return", "Final steps"]
    shown = len(columns) - (sweep.measure(game) == "return")
    return Table("results", columns[:shown], [row[:shown] for row in rows])
