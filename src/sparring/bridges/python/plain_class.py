"""Adapts a user's plain class, with `actions`, `reset` and `step`, to the game interface."""

import inspect
import operator
from typing import Any

import numpy as np

from sparring.api.game import Spec
from sparring.api.spaces import ActionSpace, ObservationSpace
from sparring.bridges.python.python_game import DEFAULT_MAX_STEPS
from sparring.core.errors import InputError


class PlainEnv:
    """Wraps an object with `reset(seed) -> state` and `step(action) -> (state, reward, done)`."""

    def __init__(self, game: Any) -> None:
        self._game = game
        self._takes_seed = "seed" in inspect.signature(game.reset).parameters
        self._seed = self._episode = 0

    def reset(self, seed: int | None) -> Any:
        # The class gets a seed for every episode, so that it need not keep a generator between them.
        if seed is None:
            self._episode += 1
        else:
            self._seed, self._episode = seed, 0
        if self._takes_seed:
            return self._game.reset(seed=(self._seed + self._episode) % 2**31)
        return self._game.reset()

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        result = self._game.step(action)
        if not isinstance(result, tuple) or len(result) != 3:
            raise InputError(f"step() should return (state, reward, done), not {result!r}.")
        return (*result, False)

    def won(self, terminated: bool) -> bool | None:
        won = getattr(self._game, "won", None)
        return None if won is None else bool(terminated and (won() if callable(won) else won))

    def vector_shape(self) -> tuple[int, ...] | None:
        """Returns the states' shape if they hold floats, which never recur and so need a network."""
        first, second = self.reset(0), self.step(0)[0]  # the first alone may be all integer zeros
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
    action_space = ActionSpace.discrete(operator.index(actions))
    return Spec(observations, action_space, max_steps or DEFAULT_MAX_STEPS, can_win=False)
