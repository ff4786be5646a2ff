"""From a game's name, as a user types it or as a run stores it, to its factory."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeAlias

from sparring.api.factory import GameFactory
from sparring.api.registry import game_entry, load_class
from sparring.core.errors import InputError
from sparring.runs.folder import Folder
from sparring.runs.plans import Setup, StoredGame

GameName: TypeAlias = str | Callable[..., Any]
"""A name such as `maze:hard`, or a class or function that makes a user's own game."""
LOOP_GAME = "loop"


def find_game(game: GameName | GameFactory) -> GameFactory:
    """Returns the factory for what the user has named. `KIND:RUN` names the game that a run has stored."""
    if isinstance(game, GameFactory):
        return game
    if callable(game):
        return load_class(game_entry("").factory).of(game)
    if not isinstance(game, str):
        raise InputError(f"a game is a name, or a class or function that makes one, not {game!r}.")
    entry, (kind, _, argument) = game_entry(game), game.partition(":")
    folder = Folder(argument)
    is_run = entry.arguments and folder.plan_file.is_file()
    if is_run and (stored := getattr(folder.read_plan(), "game", None)):
        if stored.name.partition(":")[0] != kind.lower():
            raise InputError(f"{argument} was not played in a {kind}, but in {stored.name}.")
        return load_class(entry.factory).from_stored(stored.name, stored.content, trusted=True)
    return load_class(entry.factory).from_name(game)


def reopen_game(stored: StoredGame, trusted: Sequence[GameFactory] = ()) -> GameFactory:
    """Returns the game of a stored run. Code that it names is used only if it is among the `trusted`."""
    for factory in trusted:
        if factory.matches(stored.name, stored.content):
            return factory
    if stored.name == LOOP_GAME:
        raise InputError(
            "this run was trained in your own game loop. Only LoopAgent can "
            "go on with it, and eval needs a --game."
        )
    return load_class(stored.entry.factory).from_stored(stored.name, stored.content)


def store_game(factory: GameFactory) -> StoredGame:
    return StoredGame(name=factory.name, content=factory.content, rules_version=factory.rules_version)


def settings_from(
    stored: StoredGame, setup: Setup, factory: GameFactory, overrides: Mapping[str, Any] = {}
) -> dict[str, Any]:
    """Returns those of a run's game settings that hold in the factory's game too."""
    is_related = stored.entry.family is not None and stored.entry.family == game_entry(factory.name).family
    if not (is_related or factory.matches(stored.name, stored.content)):
        return dict(factory.own_settings)
    known = {key: value for key, value in setup.game_settings.items() if factory.settings_type.takes(key)}
    inherited = factory.settings_type.read(known | dict(factory.own_settings)).without_code(overrides)
    return inherited | dict(factory.own_settings)


def short_name(game: str) -> str:
    """Returns a game's name without the folders of its file."""
    kind, _, argument = game.partition(":")
    takes_file = any("FILE" in each for each in game_entry(game).arguments)
    return f"{kind}:{Path(argument).name}" if takes_file else game
