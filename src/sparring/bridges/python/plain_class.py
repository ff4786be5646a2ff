"""`module:Class`: a user's own game, written as a Gymnasium or PettingZoo environment or as a plain class."""

import dataclasses
import inspect
import operator
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.api.game import Game, GameFactory, Spec
from sparring.api.spaces import AS_GIVEN, ObservationSpace
from sparring.bridges.python.gym import PythonSettings, gym_game
from sparring.bridges.python.parallel import ParallelGame, refuse_cooperative
from sparring.bridges.python.python_game import DEFAULT_MAX_STEPS, PythonGame
from sparring.core.errors import InputError
from sparring.core.importing import is_named, name_of


class PlainCopy:
    """Over a class with `actions`, `reset(seed) -> state` and `step(action) -> (state, reward, done)`."""

    def __init__(self, game: Any) -> None:
        self._game = game
        self._takes_seed = "seed" in inspect.signature(game.reset).parameters
        self._seed = self._episode = 0

    def start(self, seed: int | None) -> Any:
        # The class gets a seed for every episode, so that it need not keep a generator between them.
        self._seed, self._episode = (self._seed, self._episode + 1) if seed is None else (seed, 0)
        return (
            self._game.reset(seed=(self._seed + self._episode) % 2**31)
            if self._takes_seed
            else self._game.reset()
        )

    def play(self, action: int) -> tuple[Any, float, bool, bool]:
        result = self._game.step(action)
        if not isinstance(result, tuple) or len(result) != 3:
            raise InputError(f"step() should return (state, reward, done), not {result!r}.")
        state, reward, done = result
        return state, reward, done, False

    def won(self, terminated: bool) -> bool | None:
        won = getattr(self._game, "won", None)
        return None if won is None else bool(terminated and (won() if callable(won) else won))

    def vector_shape(self) -> tuple[int, ...] | None:
        """States with fractions never recur, so they are for a network. A first state may be all zeros."""
        first, second = self.start(0), self.play(0)[0]
        try:
            states = np.array([first, second])
        except ValueError:  # of uneven shapes
            return None
        return (states.shape[1:] or (1,)) if states.dtype.kind == "f" else None

    def close(self) -> None:
        if hasattr(self._game, "close"):
            self._game.close()


def plain_spec(actions: Any, states: Any, max_steps: int | None) -> Spec:
    for name, count in {"actions": actions, "states": 1 if states is None else states}.items():
        if not hasattr(count, "__index__") or count < 1:
            raise InputError(f"`{name}` should be the number of {name}, not {count!r}.")
    observations = ObservationSpace() if states is None else ObservationSpace.numbered(operator.index(states))
    return Spec(observations, operator.index(actions), max_steps or DEFAULT_MAX_STEPS, can_win=False)


class PythonFactory(GameFactory):
    settings_type, bot_observations = PythonSettings, AS_GIVEN

    def __init__(self, factory: Callable[..., Any], name: str | None = None) -> None:
        self.name = name or name_of(factory)
        self._factory = factory
        self._shapes: dict[str, tuple[int, ...] | None] = {}
        self._contests: set[str] = set()

    def has_name(self, name: str) -> bool:
        return name == self.name or is_named(self._factory, name)

    def make(self, settings: PythonSettings, copies: int = 1, training: bool = False) -> Game:
        try:
            inspect.signature(self._factory).bind(**settings.env)
        except TypeError as error:
            raise InputError(f"{self.name} does not fit the settings env={settings.env}: {error}.") from None
        games = [self._factory(**settings.env) for _ in range(copies)]
        first = games[0]
        if hasattr(first, "possible_agents"):
            game = ParallelGame(games, settings.max_steps)
            if (key := repr(settings.env)) not in self._contests:
                refuse_cooperative(
                    ParallelGame([self._factory(**settings.env)], settings.max_steps), self.name
                )
                self._contests.add(key)
            return game
        if hasattr(first, "action_space"):
            return gym_game(games, settings)
        missing = [name for name in ("actions", "reset", "step") if not hasattr(first, name)]
        if missing:
            raise InputError(f"{self.name} is not a game: it has no {' or '.join(missing)}.")
        spec = plain_spec(first.actions, getattr(first, "states", None), settings.max_steps)
        plain = [PlainCopy(game) for game in games]
        if not hasattr(first, "states"):
            if (key := repr(settings.env)) not in self._shapes:
                self._shapes[key] = plain[0].vector_shape()
            if shape := self._shapes[key]:
                spec = dataclasses.replace(spec, observations=ObservationSpace(shape, "float32"))
        return PythonGame(
            dataclasses.replace(spec, can_win=hasattr(first, "won")), plain, settings.win_return
        )
