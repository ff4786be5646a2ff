"""Writes a run or a sweep as the kind of file that its name asks for."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from sparring.agents.tabular.files import write_q_table
from sparring.agents.tabular.tables import read_table
from sparring.core.errors import InputError, unknown
from sparring.core.io.files import new_file, write_bytes
from sparring.experiments.league.state import LeagueState
from sparring.experiments.tournament.standings import SavedTournament
from sparring.play.match import Match
from sparring.play.players import PlayerRef
from sparring.reports import tables
from sparring.reports.curves import MEASURE_TITLES, SavedSweep, run_line
from sparring.reports.games.maze import learning_gif
from sparring.reports.gif import replay_gif
from sparring.reports.pages.league import league_page, league_tables
from sparring.reports.pages.run import run_page
from sparring.reports.pages.sweep import sweep_page
from sparring.reports.pages.tournament import tournament_page, tournament_tables
from sparring.reports.workbook import make_workbook
from sparring.runs.checkpoint import reporting_damage
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import FightStudyPlan, LeaguePlan, Plan, RunPlan, SweepPlan, TournamentPlan
from sparring.runs.replay import Replay
from sparring.runs.results import NotebookFile
from sparring.runs.saved_run import SavedRun
from sparring.studies.fight.page import fight_study_page, fight_study_tables
from sparring.studies.fight.study import read_repeats, weigh_study

ENDINGS = (".html", ".xlsx", ".csv", ".gif", ".txt", ".onnx")
MOST_TEXT_VALUES = 2**26


def report(run: PathLike) -> Path:
    """Writes `report.html` into the folder of a run, sweep or study."""
    Folder(run).read_plan()
    return export(run, Folder(run).path / "report.html", overwrite=True)


def export(run: PathLike, to: PathLike, *, overwrite: bool = False) -> Path:
    """Writes a report, workbook, CSV table, animation, Q-table or network, by the ending of `to`."""
    ending, folder = Path(to).suffix.lower(), Folder(run)
    if ending not in ENDINGS:
        raise unknown("file ending", ending, ENDINGS)
    if folder.path.suffix.lower() == ".json" and folder.path.is_file():
        if ending != ".gif":
            raise InputError("a replay exports as a .gif.")
        path = new_file(Path(to), overwrite)
        write_bytes(path, replay_gif(Replay.read(folder.path)))
        return NotebookFile(path)
    plan = folder.read_plan()
    path = new_file(Path(to), overwrite)
    if isinstance(plan, SweepPlan):
        _export_sweep(SavedSweep(folder, plan), ending, path)
    elif isinstance(plan, RunPlan):
        _export_run(SavedRun(run), ending, path)
    else:
        _export_contest(folder, plan, ending, path)
    return NotebookFile(path)


def _export_run(run: SavedRun, ending: str, path: Path) -> None:
    run.require_trained()
    match ending:
        case ".html":
            write_bytes(path, run_page(run).encode())
        case ".xlsx":
            line = run_line(run)
            charts = [
                (MEASURE_TITLES[measure], measure, [line])
                for measure in ("steps", "return", *["win_rate"] * run.can_win)
            ]
            write_bytes(path, make_workbook([tables.episode_table(run), tables.settings_table(run)], charts))
        case ".csv":
            tables.write_csv(path, tables.episode_table(run))
        case ".gif" if not run.is_tabular:
            match = Match.arrange(run.folder.path, None, None, run.plan.seed, {})
            write_bytes(path, replay_gif(match.record(), match.factory))
        case ".gif":
            write_bytes(path, learning_gif(run))
        case ".onnx" if run.is_tabular:
            raise InputError(f"{run.folder.path} holds a Q-table, not a network.")
        case ".onnx":
            write_bytes(path, _onnx_model(run))
        case ".txt" if not run.is_tabular:
            raise InputError(f"{run.folder.path} holds a network, not a Q-table.")
        case ".txt":
            states = run.spec.observations.states
            if states is None or states * run.spec.actions > MOST_TEXT_VALUES:
                raise InputError(
                    f"a Q-table file lists every state, which cannot be done for {run.spec.observations}."
                )
            with reporting_damage(run.folder.checkpoint):
                table = read_table(run.read(run.agent.is_policy_array).arrays, run.spec)
            write_q_table(path, table, states, run.plan.setup.agent_settings["initial_value"])


def _onnx_model(run: SavedRun) -> bytes:
    from sparring.agents.deep.networks.onnx_export import onnx_model
    from sparring.agents.deep.player import NetworkPlayer

    player = PlayerRef(run.folder.path).player(run.spec)
    assert isinstance(player, NetworkPlayer)
    return onnx_model(player.network, run.plan.setup.agent_settings.get("dueling", False))


def _export_sweep(sweep: SavedSweep, ending: str, path: Path) -> None:
    match ending:
        case ".html":
            write_bytes(path, sweep_page(sweep).encode())
        case ".xlsx":
            charts = [
                (f"{sweep.game_name(game)}. {title}", sweep.measure(game), lines)
                for game in range(len(sweep.plan.games))
                for title, lines in sweep.comparisons(game)
            ]
            claims = [tables.claim_table(sweep.findings)] if sweep.is_study else []
            write_bytes(
                path, make_workbook([*claims, tables.cell_table(sweep), tables.repeat_table(sweep)], charts)
            )
        case ".csv":
            tables.write_csv(path, tables.cell_table(sweep))
        case _:
            raise InputError(
                f"a {ending} file shows a single run, but {sweep.folder.path} "
                "is a sweep. Name one of its runs, or train one of its settings."
            )


def _export_contest(folder: Folder, plan: Plan, ending: str, path: Path) -> None:
    page: Callable[[], str]
    sheets: Callable[[], list[tables.Table]]
    if isinstance(plan, TournamentPlan):
        saved = SavedTournament(folder, plan)
        page, sheets = partial(tournament_page, saved), partial(tournament_tables, saved)
    elif isinstance(plan, LeaguePlan):
        league_state = LeagueState(folder, plan)
        if not league_state.books.champion:
            raise InputError(f"{folder.path} has not finished a generation. Go on with `sparring resume`.")
        SavedRun(folder.champion.path).require_trained()
        page, sheets = partial(league_page, league_state), partial(league_tables, league_state)
    else:
        assert isinstance(plan, FightStudyPlan)
        study = weigh_study(folder, repeats := read_repeats(folder, plan))
        page, sheets = partial(fight_study_page, study, repeats), partial(fight_study_tables, study)
    match ending:
        case ".html":
            write_bytes(path, page().encode())
        case ".xlsx":
            write_bytes(path, make_workbook(sheets(), []))
        case ".csv":
            tables.write_csv(path, sheets()[0])
        case _:
            raise InputError(f"a {ending} file shows a single run, but {folder.path} is a {plan.kind}.")
