"""Drafts a first profile by inspecting a game's page."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from sparring.bridges.browser.launches import PlayOptions
from sparring.bridges.browser.pages import Episode, Pages
from sparring.bridges.browser.profile import ProfileFile
from sparring.bridges.browser.settings import PageSettings
from sparring.bridges.browser.tabs import page_script
from sparring.core.errors import InputError
from sparring.core.io.files import new_file, write_text

_NO_PAGE = "If the game has none, write an index.html that loads and starts it."


def browser_init(
    game: str | os.PathLike[str],
    to: str | os.PathLike[str] = "profile.toml",
    *,
    settings: Mapping[str, Any] = {},
    overwrite: bool = False,
) -> Path:
    """Opens a game's folder, page or URL, and writes a first profile from what it finds there."""
    path, source, page_settings = new_file(Path(to), overwrite), Path(game).expanduser(), dict(settings)
    if "://" in str(game):
        location = f"url = {_quoted(str(game))}\n"
    elif not source.exists():
        raise InputError(f"{game} does not exist. Name the game's folder, its page or its URL.")
    else:
        folder, page = (source, "index.html") if source.is_dir() else (source.parent, source.name)
        page_settings["folder"] = str(folder)
        if not (folder / page).is_file():
            raise InputError(f"{folder} has no index.html. Name the game's page itself. {_NO_PAGE}")
        if source.suffix.lower() in (".js", ".mjs"):
            raise InputError(f"{game} is a script, not a page. {_NO_PAGE}")
        location = f"folder = {_quoted(_path_from(path.parent, folder))}\npage = {_quoted(page)}\n"
    minimal = location + 'settle_ms = 1000\nobservation.pixels = "body"\nseat.keys = ["a"]'
    file = ProfileFile(minimal, str(game))
    options = PlayOptions(decision_ms=100, taps=False, numbers=False, pixels=None)
    pages = Pages(file, PageSettings.read_all(page_settings), options, 1, lambda incident: None)
    try:
        pages.start({0: Episode(0)})
        write_text(path, location + _draft(**pages.ask("inspect", page_script("survey"))))
    finally:
        pages.close()
    return path


def _path_from(start: Path, folder: Path) -> str:
    """Returns the folder's path from `start`, or its full path if it is on another Windows drive."""
    try:
        return Path(os.path.relpath(folder.resolve(), start.resolve())).as_posix()
    except ValueError:
        return folder.resolve().as_posix()


def _draft(
    keys: list[str], canvas: str | None, score: str | None, over: str | None, button: str | None
) -> str:
    def line(key: str, value: str, is_found: object) -> str:
        return f"{'' if is_found else '# '}{key} = {value}"

    start = _quoted(f"await click({json.dumps(button or '#start')})")
    ending = f'{{ text = {_quoted(over or "#message")}, contains = "game over" }}'
    return f"""window = [800, 600]
decision_ms = 100
max_steps = 1000
keys = "hold"    # or "tap"

# Whatever a player does before play begins. The helpers are press, click, wait and until.
{line("start", start, button)}

# The end of an episode: a JavaScript expression, {{ exists = "SELECTOR" }} or an element's text.
{line("over", ending, over)}

[observation]
pixels = {_quoted(canvas or "body")}
size = [96, 64]
# Agents learn far sooner from numbers, if the game's variables or elements can give them.
# numbers = "[player.x, player.y, enemy.x, enemy.y]"

[[seat]]
# These are guessed from the game's scripts.
keys = {json.dumps(keys or ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Space"])}
# Each step pays what this has gained.
{line("score", f"{{ text = {_quoted(score or '#score')} }}", score)}
"""


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
