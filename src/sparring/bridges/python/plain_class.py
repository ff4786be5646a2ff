"""Adapts a user's plain class, with `actions`, `reset` and `step`."""

import contextlib
import inspect
import operator
from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.bridges.python.env import Env, finite_reward
from sparring.core.errors import InputError


class PlainEnv(Env):
    """Wraps an object with `reset(seed) -> state` and `step(action) -> (state, reward, done)`."""

    def __init__(self, source: Any) -> None:
        self.source, actions = source, source.actions
        self.action_space = (
            actions if isinstance(actions, spaces.Space) else spaces.Discrete(count_of("actions", actions))
        )
        if hasattr(source, "states"):
            self.observation_space = spaces.Discrete(count_of("states", source.states))
        self.can_win = hasattr(source, "won")
        self._seed_parameter, self._mask_source = find_seed_parameter(source), find_mask_source(source)
        self._seed = self._episode = 0

    def reset(self, seed: int | None) -> Any:
        # The class gets a seed for every episode, so that it need not keep a generator between them.
        if seed is None:
            self._episode += 1
        else:
            self._seed, self._episode = seed, 0
        if self._seed_parameter:
            return self.source.reset(**{self._seed_parameter: (self._seed + self._episode) % 2**31})
        return self.source.reset()

    def step(self, action: Any) -> tuple[Any, Any, bool, bool]:
        result = self.source.step(action)
        if not isinstance(result, tuple) or len(result) != 3:
            raise InputError(f"step() should return (state, reward, done), not {result!r}.")
        return (*result, False)

    def legal(self, seat: int) -> Any:
        mask = self._mask_source and getattr(self.source, self._mask_source)
        return mask() if callable(mask) else mask

    def won(self, terminated: bool) -> bool | None:
        won = getattr(self.source, "won", None)
        return None if won is None else bool(terminated and (won() if callable(won) else won))


class PlainMultiplayerEnv(PlainEnv):
    """A plain class with `players`. If it has a `turn` they take turns, and otherwise each has a row."""

    def __init__(self, source: Any) -> None:
        super().__init__(source)
        self.names = [""] * source.players
        self.teams = getattr(source, "teams", range(source.players))

    def reset(self, seed: int | None) -> Any:
        observation = super().reset(seed)
        self.turns = hasattr(self.source, "turn")
        return self._by_seat(observation)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool]:
        if not self.turns:
            observation, rewards, done, _ = super().step(np.array(action))
            return self._by_seat(observation), self._rows("rewards", rewards), done, False
        mover = self.source.turn
        observation, reward, done, _ = super().step(action[mover])
        reward, teams = finite_reward(reward), list(self.teams or ())
        others = -reward if len(set(teams)) == 2 else 0.0
        rewards = [reward if team == teams[mover] else others for team in teams]
        return [None] * len(teams) if done else self._by_seat(observation), rewards, done, False

    def legal(self, seat: int) -> Any:
        legal = super().legal(seat)
        return legal if self.turns or legal is None else self._rows("masks", legal)[seat]

    def _by_seat(self, observation: Any) -> list[Any]:
        if not self.turns:
            return self._rows("observations", observation)
        if self.source.turn not in range(len(self.names)):
            raise InputError(f"`turn` should be from 0 to {len(self.names) - 1}, not {self.source.turn!r}.")
        return [observation if seat == self.source.turn else None for seat in range(len(self.names))]

    def _rows(self, what: str, values: Any) -> list[Any]:
        if not hasattr(values, "__len__") or len(values) != len(self.names):
            raise InputError(
                f"without a `turn`, {what} need a row for each of {len(self.names)} players, not {values!r}."
            )
        return list(values)


def find_seed_parameter(game: Any) -> str | None:
    parameters = inspect.signature(game.reset).parameters
    required = [
        name
        for name, each in parameters.items()
        if each.default is each.empty and each.kind == each.POSITIONAL_OR_KEYWORD
    ]
    return "seed" if "seed" in parameters else next(iter(required), None)


def find_mask_source(game: Any) -> str | None:
    """Returns the name of the property, or the method without arguments, that gives the action mask."""
    for name in ("legal", "action_masks"):
        found = inspect.getattr_static(game, name, None)
        if isinstance(found, property):
            return name
        if callable(found):
            with contextlib.suppress(TypeError):
                inspect.signature(getattr(game, name)).bind()
                return name
    return None


def count_of(name: str, count: Any) -> int:
    if not hasattr(count, "__index__") or count < 1:
        raise InputError(f"`{name}` should be the number of {name}, not {count!r}.")
    return operator.index(count)
