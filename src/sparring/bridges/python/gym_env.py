"""Adapts a Gymnasium environment."""

import contextlib
import inspect
from typing import Any

import gymnasium

from sparring.bridges.python.env import Env, find_mask
from sparring.bridges.python.known_wins import known_win_rule
from sparring.core.errors import InputError

_OLD_GYM = (
    "this environment follows the old Gym API. For Gymnasium's, derive it from gymnasium.Env and take "
    "spaces from gymnasium.spaces. reset(self, *, seed=None, options=None) should return (observation, "
    "info), "
    "and step() should return (observation, reward, terminated, truncated, info)."
)


class GymEnv(Env):
    def __init__(self, source: Any) -> None:
        self.source, self._win_rule = source, known_win_rule(source)
        self.observation_space = getattr(source, "observation_space", None)
        self.action_space = source.action_space
        parameters = inspect.signature(source.reset).parameters.values()
        takes_seed = any(each.name == "seed" or each.kind == each.VAR_KEYWORD for each in parameters)
        if not (takes_seed and isinstance(self.action_space, gymnasium.Space)):
            raise InputError(_OLD_GYM)
        if self.observation_space is None:
            raise InputError("a Gymnasium environment needs an observation_space.")
        self.max_steps = getattr(getattr(source, "spec", None), "max_episode_steps", None)
        self.can_win = self._win_rule is not None
        self._action_masks = getattr(source, "action_masks", None)
        with contextlib.suppress(AttributeError):
            self._action_masks = source.get_wrapper_attr("action_masks")

    def reset(self, seed: int | None) -> Any:
        result = self.source.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise InputError(_OLD_GYM)
        self._observation, self._info = result
        return self._observation

    def step(self, action: Any) -> tuple[Any, Any, bool, bool]:
        result = self.source.step(action)
        if len(result) != 5:
            raise InputError(_OLD_GYM)
        self._observation, self._reward, terminated, truncated, self._info = result
        return self._observation, self._reward, terminated, truncated

    def legal(self, seat: int) -> Any:
        return self._action_masks() if self._action_masks else find_mask(self._observation, self._info)

    def won(self, terminated: bool) -> bool | None:
        if "is_success" in self._info:
            return bool(self._info["is_success"])
        if self._win_rule is None:
            return None
        return bool(terminated and self._win_rule(self.source.unwrapped, self._reward))
