"""The report of one run."""

from sparring.core.errors import InputError
from sparring.experiments.setup import short_name
from sparring.experiments.train.result import stored_result
from sparring.games.maze.game import MazeFactory
from sparring.reports.curves import MEASURE_TITLES, run_line
from sparring.reports.figures import learning_curves
from sparring.reports.games.fight import contest_section, metric_panels
from sparring.reports.games.maze import chase_gif, learning_gif
from sparring.reports.games.maze_view import MazeView, stored_maze
from sparring.reports.page import Panel, Section, data_address, path_panels, render_page, visit_panels
from sparring.reports.tables import Table, settings_table
from sparring.reports.wording import amount, as_pairs, interval, share
from sparring.runs.checkpoint import reporting_damage
from sparring.runs.incidents import read_incidents
from sparring.runs.saved_run import SavedRun

LONGEST_ANIMATED_SECONDS = 3
"""An animation trains the run again, which a report should not wait long for."""


def run_page(run: SavedRun) -> str:
    if run.folder.result_file.exists() and stored_result(run) is None:
        raise InputError(f"{run.folder.result_file} is damaged. `sparring resume` works it out again.")
    factory, line, facts = stored_maze(run.plan.game), run_line(run), run.facts
    shortest = factory.maze.optimal_steps if factory else None
    curves = [
        Panel(
            MEASURE_TITLES[measure],
            figure=learning_curves([line], measure, shortest if measure == "steps" else None),
            width="third" if run.can_win else "half",
        )
        for measure in ("steps", "return", *["win_rate"] * run.can_win)
    ]
    if not facts["episodes"]:
        sections = [Section("Learning", "No episode has ended yet.")]
    elif len(line.x) < facts["episodes"]:
        sections = [
            Section(
                "Learning",
                "Training episodes, averaged over windows. A band holds the middle 80% of its window.",
                curves,
            )
        ]
    else:
        sections = [Section("Learning", "Every training episode.", curves)]
    sections[0].panels += metric_panels(run)
    if run.spec.seats == 2:
        result = stored_result(run)
        sections.insert(0, contest_section(run, result.against if result else []))
    if factory and run.is_tabular:
        with reporting_damage(run.folder.checkpoint):
            state = run.read(run.shows).arrays
            view = MazeView.of_learner(factory.maze, state, run.spec)
        panels = path_panels(view)
        if facts["seconds"] <= LONGEST_ANIMATED_SECONDS and not factory.is_single:
            note = "Training, replayed from its seed, and then the final path."
            panels.append(Panel("How it learned", note, picture=data_address(learning_gif(run), "gif")))
        panels += chase_panels(factory)
        sections += [
            Section("What it learned", panels=panels),
            Section("Where it went", panels=visit_panels(view, "Visits")),
        ]
    if run.plan.game.name.startswith("browser:"):
        sections.insert(0, _playtest_section(run))
    sections.append(Section("Settings", panels=[Panel("", table=settings_table(run))]))
    ending = ", when its values had converged" if facts["converged"] else ""
    subtitle = (
        f"Trained for {facts['steps']:,} steps and {facts['episodes']:,} "
        f"episodes in {amount(facts['seconds'])} s{ending}."
    )
    if unfinished := run.unfinished_note():
        subtitle += f" This run {unfinished}."
    if result := stored_result(run):
        subtitle = " ".join([subtitle, *result.notes])
    return render_page(
        f"{run.plan.setup.agent} on {short_name(run.plan.game.name)}",
        subtitle,
        _headlines(run, shortest),
        sections,
    )


def chase_panels(factory: MazeFactory) -> list[Panel]:
    if not (gif := chase_gif(factory)):
        return []
    note = "A marine wakes a mine in the hatched cells. This one steps in and runs back."
    return [Panel("The mines' reach", note, picture=data_address(gif, "gif"))]


def _playtest_section(run: SavedRun) -> Section:
    rows = [
        [replay.outcome, replay.seed, len(replay.actions), path.relative_to(run.folder.path).as_posix()]
        for path, replay in read_incidents(run.folder.incidents).items()
    ]
    if not rows:
        return Section("Playtesting", "Training met no page error, hang or crash.")
    text = (
        "Each file has the seed and actions that lead to the fault. "
        "`sparring browser replay FILE` plays them again."
    )
    return Section(
        "Playtesting",
        text,
        [Panel("", table=Table("faults", ["Fault", "Seed", "Steps", "File"], rows), width="full")],
    )


def _headlines(run: SavedRun, shortest: int | None) -> list[tuple[str, str, str]]:
    result = stored_result(run)
    if result is None:
        return []
    played = result.eval
    headlines = []
    if played.win_rate is not None:
        headlines.append(("Win rate", share(played.win_rate), interval(played.win_rate_interval, share)))
    headlines.append(("Mean steps", amount(played.mean_steps), interval(played.mean_steps_interval)))
    if shortest is not None:
        headlines.append(("Shortest path", f"{shortest:,}", "steps"))
    how = f"rounds against {played.opponent}" if played.opponent else "episodes of play"
    if played.play_settings:
        how += f", with {as_pairs(played.play_settings)}"
    return [
        *headlines,
        ("Mean return", amount(played.mean_return), interval(played.mean_return_interval)),
        ("Evaluated over", f"{played.episodes:,}", how),
    ]
