"""The factory for `MODULE:OBJECT`: a user's Gymnasium, PettingZoo or plain-class game."""

import dataclasses
import inspect
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.registry import game_forms
from sparring.api.spaces import AS_GIVEN, ObservationSpace
from sparring.bridges.python.gym import PythonSettings, gym_game, untrusted_game
from sparring.bridges.python.parallel import ParallelGame, refuse_cooperative
from sparring.bridges.python.plain_class import PlainEnv, plain_spec
from sparring.bridges.python.python_game import PythonGame
from sparring.core.errors import InputError, unknown
from sparring.core.importing import import_object, is_named, name_of


class PythonFactory(GameFactory):
    settings_type, bot_observations = PythonSettings, AS_GIVEN

    def __init__(self, constructor: Callable[..., Any], name: str | None = None) -> None:
        self.name = name or name_of(constructor)
        self._constructor = constructor
        self._shapes: dict[str, tuple[int, ...] | None] = {}
        self._known_competitive: set[str] = set()

    @classmethod
    def from_name(cls, name: str) -> GameFactory:
        if name.partition(":")[2] and (source := import_object(name)) is not None:
            return cls.of(source, name)
        if Path(name).is_file():
            what, kind = ("profile", "browser") if name.lower().endswith(".toml") else ("maze file", "maze")
            raise InputError(f"unknown game {name!r}. For a {what}, write {kind}:{name}")
        if re.fullmatch(r"[\w/-]+-v\d+", name):
            raise InputError(f"unknown game {name!r}. For a Gymnasium environment, write gym:{name}")
        raise unknown("game", name, game_forms())

    @classmethod
    def of(cls, source: Callable[..., Any], name: str | None = None) -> GameFactory:
        """Makes the factory for a user's class or function, which may be a factory's class itself."""
        if isinstance(source, type) and issubclass(source, GameFactory):
            return source.from_name(name_of(source))
        if isinstance(source, type) and issubclass(source, Game):
            raise InputError(f"{name_of(source)} is a batch of copies. Name the GameFactory that makes it.")
        return cls(source, name)

    @classmethod
    def from_stored(cls, name: str, content: str | None, trusted: bool = False) -> GameFactory:
        raise untrusted_game(name) if ":" in name else unknown("game", name, game_forms())

    def matches(self, name: str, content: str | None) -> bool:
        return name == self.name or is_named(self._constructor, name)

    def make(self, settings: PythonSettings, copies: int = 1, training: bool = False) -> Game:
        try:
            inspect.signature(self._constructor).bind(**settings.env)
        except TypeError as error:
            raise InputError(f"{self.name} does not fit the settings env={settings.env}: {error}.") from None
        games = [self._constructor(**settings.env) for _ in range(copies)]
        first, key = games[0], repr(settings.env)
        if hasattr(first, "possible_agents"):
            game = ParallelGame(games, settings.max_steps)
            if key not in self._known_competitive:
                probe = ParallelGame([self._constructor(**settings.env)], settings.max_steps)
                refuse_cooperative(probe, self.name)
                self._known_competitive.add(key)
            return game
        if hasattr(first, "action_space"):
            return gym_game(games, settings)
        missing = [name for name in ("actions", "reset", "step") if not hasattr(first, name)]
        if missing:
            raise InputError(f"{self.name} is not a game: it has no {' or '.join(missing)}.")
        spec = plain_spec(first.actions, getattr(first, "states", None), settings.max_steps)
        plain = [PlainEnv(game) for game in games]
        if not hasattr(first, "states"):
            if key not in self._shapes:
                self._shapes[key] = plain[0].vector_shape()
            if shape := self._shapes[key]:
                spec = dataclasses.replace(spec, observations=ObservationSpace(shape, "float32"))
        spec = dataclasses.replace(spec, can_win=hasattr(first, "won"))
        return PythonGame(spec, plain, settings.win_return)
