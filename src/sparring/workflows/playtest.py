"""`playtest`: explores a game, and writes what it found for people and for CI."""

import contextlib
import math
import os
import re
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.api.trials import TrialPlayer
from sparring.core.errors import InputError, require_count, require_seed
from sparring.core.io.files import read_text, write_bytes, write_text
from sparring.core.processes import count_cores
from sparring.core.progress import Progress, Watcher, ignore
from sparring.experiments.playtest.explorer import Explorer
from sparring.experiments.playtest.findings import Case, in_words, is_same
from sparring.experiments.playtest.results import KINDS, Finding, Playtest, SavedPlaytest, one_line
from sparring.experiments.playtest.subjects import PROFILE, Subject, find_subject
from sparring.experiments.playtest.symptoms import SHOWN_REPEATS
from sparring.reports.pages.playtest import finding_gif, playtest_page
from sparring.runs.folder import Folder, PathLike
from sparring.runs.replay import Replay
from sparring.runs.stored_games import GameName

MAX_MINUTES, MAX_PLAYERS, MAX_GIFS = 10_000, 4, 12
MIN_EXPLORING_SHARE = 0.6
"""However long drafting a profile has taken, this share of the time is left to explore in."""


def playtest(
    game: GameName | os.PathLike[str],
    *,
    minutes: float | None = None,
    steps: int | None = None,
    out: PathLike | None = None,
    accept: PathLike | None = None,
    since: PathLike | None = None,
    seed: int = 0,
    workers: int | None = None,
    settings: Mapping[str, Any] = {},
    watcher: Watcher = ignore,
) -> Playtest:
    """Explores a web game's folder, page or profile, or any other game, and reports its faults.

    It lasts for a minute unless `minutes` or `steps` say otherwise.
    `accept` is a file of known findings, and `since` the folder of an earlier playtest to compare with.
    """
    require_count("steps", steps)
    if minutes is None:
        minutes = MAX_MINUTES if steps else 1
    if not (isinstance(minutes, int | float) and 0 < minutes <= MAX_MINUTES):
        raise InputError(f"minutes should be above 0 and at most {MAX_MINUTES:,}, not {minutes!r}.")
    require_seed(seed)
    require_count("workers", workers, maximum=64)
    accepted_lines = [] if accept is None else _read_accepted(Path(accept))
    earlier = None if since is None else SavedPlaytest.read(Path(since))
    if out is not None:
        Folder(out).require_unused()
    began, subject = time.monotonic(), find_subject(game, settings, watcher)
    seconds = max(60 * minutes - (time.monotonic() - began), 60 * minutes * MIN_EXPLORING_SHARE)
    with contextlib.ExitStack() as stack:
        players = [
            stack.enter_context(contextlib.closing(subject.make_player()))
            for _ in range(workers or min(MAX_PLAYERS, count_cores()))
        ]
        explorer = Explorer(players, seed, seconds, steps or math.inf, watcher)
        explorer.run(_earlier_cases(Path(since), earlier, subject, players[0]) if since and earlier else ())
        for player in players:
            player.close()
        folder = Folder.choose(out, f"playtest {subject.title}")
        stack.enter_context(folder.created())
        cases = sorted(
            explorer.investigation.cases,
            key=lambda case: (KINDS.index(case.kind) if case.kind in KINDS else 0, len(case.actions)),
        )
        findings = []
        for number, case in enumerate(cases, 1):
            watcher(Progress("Drawing the findings", number, len(cases)))
            findings.append(_save_case(case, number, subject, players[0], folder.path))

        nearby = explorer.tally.nearby
        accepted = [
            each for each in findings if any(is_same(line, str(each), nearby) for line in accepted_lines)
        ]
        files = subject.coverage.files() if subject.coverage else []
        result = Playtest(
            subject.title,
            Path(),
            explorer.tally.steps,
            time.monotonic() - began,
            len(explorer.archive.seen),
            sum(each.covered for each in files) / sum(each.size for each in files) if files else None,
            [each for each in findings if each not in accepted],
            accepted,
            _notes(explorer),
        )
        saved = SavedPlaytest(
            result=result,
            files=files,
            never_run=list(subject.coverage.never_run() if subject.coverage else ()),
        )
        if subject.draft:
            write_text(folder.path / f"drafted-{PROFILE}", subject.draft)
        write_bytes(
            folder.path / "report.html", playtest_page(saved, folder.path, explorer.tally, earlier).encode()
        )
        saved.write(folder.path)
    return result.under(folder.path)


def _read_accepted(path: Path) -> list[str]:
    lines = [line.strip() for line in read_text(path, megabytes=1).splitlines()]
    for number, line in enumerate(lines, 1):
        if line and not line.startswith("#") and line.partition(":")[0].strip().lower() not in KINDS:
            raise InputError(
                f"{path}, line {number}: it should be a line of a playtest's findings.txt, or a # comment."
            )
    return [re.sub(r"\s*:\s*", ": ", line, count=1) for line in lines if line and not line.startswith("#")]


def _earlier_cases(folder: Path, earlier: SavedPlaytest, subject: Subject, player: TrialPlayer) -> list[Case]:
    """Returns the earlier findings, if their actions still mean the same."""
    cases = []
    for finding in (*earlier.result.findings, *earlier.result.accepted):
        with contextlib.suppress(InputError):  # its replay has been deleted
            replay = Replay.read(folder / "findings" / Path(finding.file).name)
            if replay.game.content == subject.stored.content and replay.has_valid_actions(
                player.action_space, player.seats
            ):
                cases.append(
                    Case(finding.kind, finding.message, replay.seed, [list(row) for row in replay.actions])
                )
    return cases


def _save_case(case: Case, number: int, subject: Subject, player: TrialPlayer, folder: Path) -> Finding:
    stem, actions, message = (
        f"findings/{number}-{case.kind}",
        case.actions + case.cycle * SHOWN_REPEATS,
        one_line(case.message),
    )
    outcome = f"{case.kind}: {message}"
    replay = Replay(
        players=[],
        outcome=outcome,
        game=subject.stored,
        settings=subject.settings,
        seed=case.seed,
        actions=actions,
    )
    replay.write(folder / f"{stem}.json")
    keys = in_words(map(player.describe, case.actions)) or "(from the start)"
    if case.cycle:
        keys += f", then again and again: {in_words(map(player.describe, case.cycle))}"
    finding = Finding(
        case.kind, message, len(actions), f"{stem}.json", keys, case.seed, case.count, case.is_confirmed
    )
    if number <= MAX_GIFS and (gif := finding_gif(player, case.seed, actions, case.kind)):
        finding.gif = f"{stem}.gif"
        write_bytes(folder / finding.gif, gif)
    return finding


def _notes(explorer: Explorer) -> list[str]:
    if explorer.investigation.never_responds or len(explorer.archive.seen) <= 1:
        return [
            "No input was seen to change the game, so little of it was tested. "
            "Say how to start it in a profile."
        ]
    return []
