"""Progress on standard error, and results on standard output."""

import contextlib
import dataclasses
import functools
import json
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sparring.core.progress import Progress, Watcher
from sparring.core.shell import quoted

LOG_SECONDS = 5


@contextlib.contextmanager
def show_progress() -> Iterator[Watcher]:
    """Shows progress. Whatever a user's game prints meanwhile goes to standard error too."""
    folder: str | None = None

    def watch(progress: Progress) -> None:
        nonlocal folder
        if progress.task == "Preparing" and not (folder and Path(progress.detail).is_relative_to(folder)):
            folder = progress.detail
        draw(progress)

    try:
        with (
            contextlib.redirect_stdout(sys.stderr),
            _bar() if sys.stderr.isatty() else contextlib.nullcontext(_log()) as draw,
        ):
            yield watch
    except KeyboardInterrupt:
        hint = f" Go on with: sparring resume {quoted(folder)}" if folder else ""
        print(f"Stopped.{hint}", file=sys.stderr)
        raise SystemExit(130) from None


@functools.cache
def terminal() -> Any:
    """Returns the one Rich console, which live displays need in order to share the screen."""
    from rich.console import Console

    return Console(stderr=True)


@contextlib.contextmanager
def _bar() -> Iterator[Watcher]:
    from rich import progress, table

    columns = (
        progress.TextColumn("{task.description}"),
        progress.BarColumn(20),
        progress.TimeRemainingColumn(),
        progress.TextColumn("{task.fields[detail]}", markup=False, table_column=table.Column(ratio=1)),
    )
    with progress.Progress(*columns, console=terminal(), transient=True) as bar:
        name = ""
        task = bar.add_task(
            "Starting", total=None, detail="(the first run compiles, which takes a few seconds)"
        )

        def draw(now: Progress) -> None:
            nonlocal name, task
            if now.task == "Preparing":
                return
            if now.task != name:
                bar.remove_task(task)
                name, task = now.task, bar.add_task(now.task, total=now.total, detail="")
            bar.update(task, completed=now.done, detail=now.detail)

        yield draw


def _log() -> Watcher:
    due: float | None = None

    def write(now: Progress) -> None:
        nonlocal due
        if now.done and due is None:
            due = time.monotonic() + LOG_SECONDS
        elif due is not None and time.monotonic() >= due:
            due = time.monotonic() + LOG_SECONDS
            percent = f" {now.done / now.total:.0%}" if now.total else ""
            print(now.task + percent, now.detail.replace("\n", "; "), file=sys.stderr)

    return write


def show(result: Any, as_json: bool, report: Path | None = None) -> None:
    for note in getattr(result, "notes", ()):
        print(f"Warning: {note}", file=sys.stderr)
    if isinstance(result, Path):
        print(json.dumps({"file": str(result)}) if as_json else result)
    elif as_json:
        print(json.dumps(dataclasses.asdict(result) | ({"report": report} if report else {}), default=str))
    else:
        from sparring.workflows.summaries import describe

        print(describe(result))
        if hasattr(result, "run"):
            hint = f"Saved. For a report: sparring report {quoted(result.run)}"
            print(f"Report: {report}" if report else hint)


def open_in_browser(page: Path | str) -> None:
    import webbrowser

    with contextlib.suppress(webbrowser.Error):
        browser = webbrowser.get()
        if type(browser) is not webbrowser.GenericBrowser:  # one that would take over the terminal
            browser.open(page.resolve().as_uri() if isinstance(page, Path) else page)


def open_picture(picture: Path) -> None:
    """Opens an image inside a page, since a bare GIF may open in a viewer that does not animate it."""
    page, style = picture.with_suffix(".html"), "width:100%;height:100%;object-fit:contain"
    page.write_text(f'<body style="margin:0;background:#111"><img src="{picture.name}" style="{style}">')
    open_in_browser(page)
