"""From what a user names for a playtest, to players of it."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from sparring.api.factory import GameFactory
from sparring.api.trials import TrialPlayer
from sparring.bridges.browser.coverage import Coverage
from sparring.bridges.browser.drafting.draft import locate_page, observe
from sparring.bridges.browser.drafting.profile_text import Draft
from sparring.bridges.browser.factories import BUILT_IN, profile_factory
from sparring.bridges.browser.game import BrowserFactory
from sparring.bridges.browser.settings import BrowserSettings, known_folder, trust
from sparring.bridges.browser.trials import PageTrials
from sparring.core.errors import InputError
from sparring.core.progress import Watcher, ignore
from sparring.core.settings import refuse_unknown
from sparring.experiments.playtest.game_trials import GameTrials
from sparring.runs.plans import StoredGame
from sparring.runs.stored_games import GameName, find_game, store_game

PROFILE = "profile.toml"
WATCHING_SECONDS = 1
"""Shorter than for `browser init`, since a playtest can do without a score."""


@dataclass
class Subject:
    """A game to playtest. `stored` and `settings` hold no path of this machine."""

    title: str
    stored: StoredGame
    settings: dict[str, Any]
    make_player: Callable[[], TrialPlayer]
    coverage: Coverage | None = None
    draft: str | None = None
    """The profile that was drafted, for a game that had none."""


def find_subject(
    game: GameName | os.PathLike[str], settings: Mapping[str, Any], watcher: Watcher = ignore
) -> Subject:
    if callable(game):
        return _named_subject(find_game(game), settings)
    name = os.fspath(game)
    page = name.removeprefix("browser:")
    path = Path(page).expanduser()
    if name.startswith("browser:") and page.lower() in BUILT_IN:
        return _named_subject(find_game(name), settings)
    if (path / PROFILE).is_file():
        path /= PROFILE
    if path.suffix.lower() == ".toml" and (path.exists() or ":" not in page):
        return _named_subject(find_game(f"browser:{path}"), settings)
    if not (re.match("https?://", page) or path.is_dir() or path.suffix.lower() in (".html", ".htm", ".js")):
        return _named_subject(find_game(name), settings)
    refuse_unknown(settings, BrowserSettings)
    folder, location = locate_page(page)
    page_settings = BrowserSettings.read_all({**settings, "folder": folder and str(folder.resolve())})
    draft = observe(location, page_settings, watcher, WATCHING_SECONDS)
    text = draft.playtest_text()
    title = folder.resolve().name if folder else page
    subject = page_subject(profile_factory(f"browser:{title}", text, None), page_settings, draft)
    subject.draft = draft.text()
    return subject


def _named_subject(factory: GameFactory, settings: Mapping[str, Any]) -> Subject:
    if factory.is_single:
        raise InputError(f"{factory.name} cannot be replayed from a seed, so it cannot be playtested.")
    refuse_unknown(settings, factory.settings_type)
    return subject_of(factory, factory.settings_type.read_all({**factory.own_settings, **settings}))


def subject_of(factory: GameFactory, settings: Any) -> Subject:
    if isinstance(factory, BrowserFactory):
        return page_subject(factory, settings, None)
    # Of a file's path, only its name is kept.
    name = (
        re.sub(r"(?:^|(?<=:))[^:]*[/\\]", "", factory.name)
        if os.sep in factory.name and not factory.name.startswith("gym:")
        else factory.name
    )
    stored = store_game(factory).model_copy(update={"name": name})
    return Subject(name, stored, _portable(settings), partial(GameTrials, factory, settings))


def page_subject(factory: Any, settings: BrowserSettings, draft: Draft | None) -> Subject:
    options = factory.play_options(settings)._replace(is_drafted=draft is not None)
    coverage, path = Coverage(), Path(factory.name.removeprefix("browser:"))
    title = Path(settings.folder).name if path.name == PROFILE and settings.folder else path.name
    text = (
        re.sub(r"(?im)^\s*folder\s*=.*\n", "", factory.file.text)
        if path.name not in BUILT_IN
        else factory.file.text
    )
    trust(text)
    guesses = (len(draft.rare_keys), not (draft.over and draft.over.is_observed)) if draft else (0, False)
    make_player = partial(PageTrials, factory.file, settings, options, coverage, *guesses)
    return Subject(
        title,
        StoredGame(name=f"browser:{path.name}", content=text),
        _portable(settings),
        make_player,
        coverage,
    )


def _portable(settings: Any) -> dict[str, Any]:
    values = {key: value for key, value in settings.plain().items() if key != "chromium"}
    return values | ({"folder": known_folder(values["folder"])} if values.get("folder") else {})
