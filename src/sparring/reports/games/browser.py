"""What browser games add to reports: the faults that training met."""

from sparring.reports.games.base import GameReport
from sparring.reports.page import Panel, Section
from sparring.reports.tables import Table
from sparring.runs.incidents import read_incidents
from sparring.runs.saved_run import SavedRun


class BrowserReport(GameReport):
    def extend_run(self, run: SavedRun, sections: list[Section]) -> None:
        sections.insert(0, _playtest_section(run))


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
    table = Table("faults", ["Fault", "Seed", "Steps", "File"], rows)
    return Section("Playtesting", text, [Panel("", table=table, width="full")])
