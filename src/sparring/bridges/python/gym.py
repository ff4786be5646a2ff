"""The factory for `gym:ID`: any Gymnasium environment with discrete actions."""

import contextlib
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

import gymnasium
import numpy as np
from pydantic import Field, field_validator

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Spec
from sparring.api.spaces import AS_GIVEN
from sparring.bridges.python.known_wins import known_win_rule
from sparring.bridges.python.python_game import DEFAULT_MAX_STEPS, PythonGame
from sparring.bridges.python.spaces import read_actions, read_observations
from sparring.bridges.python.toy_text import ToyText, read_toy_text
from sparring.core.arrays import Array
from sparring.core.errors import InputError, UntrustedError
from sparring.core.settings import Settings, untrusted


class PythonSettings(Settings):
    max_steps: int | None = Field(None, ge=1, le=10**9)
    """By default the environment's own limit, or else 10,000."""
    win_return: float | None = None
    """If set, an episode is won when its return is at least this."""
    env: dict[str, Any] = Field({})
    """Keyword arguments for the environment, set as `env.NAME=VALUE`."""

    @field_validator("env")
    @classmethod
    def _decode_values(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            json.dumps(arguments)
        except TypeError as error:
            raise ValueError(f"a run stores its settings as JSON, and an {str(error).lower()}") from None
        return {name: _decoded(value) for name, value in arguments.items()}

    def code(self) -> dict[str, str]:
        """Returns the arguments that look like `module:object`, which an environment may import."""
        return {
            f"env.{name}": value
            for name, value in self.env.items()
            if isinstance(value, str) and re.fullmatch(r"[\w.]+:[\w.]+", value.removeprefix("bot:"))
        }

    def without_code(self, named: Mapping[str, Any] = {}) -> dict[str, Any]:
        for key in self.code().keys() - named.keys():
            raise untrusted(key, self.code()[key])
        return self.plain() | {"env": self.env | {key[4:]: named[key] for key in self.code()}}


def untrusted_game(name: str) -> InputError:
    return UntrustedError(f"this run's game is Python code. If you trust it, pass --game {name}")


def _decoded(value: Any) -> Any:
    """Parses text as JSON where it can, so that `env.is_slippery=False` is not a truthy string."""
    if isinstance(value, str):
        with contextlib.suppress(ValueError, RecursionError):
            return json.loads(value.lower() if value.lower() in ("true", "false") else value)
    return value


class GymSettings(PythonSettings):
    twin: bool = True
    """Train in a compiled twin where there is one. Evaluation always plays the environment itself."""


class GymEnv:
    def __init__(self, env: gymnasium.Env[Any, Any]) -> None:
        self._env, self._win_rule = env, known_win_rule(env)

    def reset(self, seed: int | None) -> Any:
        result: Any = self._env.reset(seed=seed)
        if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], dict)):
            raise InputError("reset() should return (observation, info).")
        return result[0]

    def step(self, action: int) -> tuple[Any, float, bool, bool]:
        result: Any = self._env.step(action)
        if len(result) != 5:
            raise InputError("step() should return (observation, reward, terminated, truncated, info).")
        observation, self._reward, terminated, truncated, self._info = result
        return observation, self._reward, terminated, truncated

    def won(self, terminated: bool) -> bool | None:
        if "is_success" in self._info:
            return bool(self._info["is_success"])
        if self._win_rule is None:
            return None
        return bool(terminated and self._win_rule(self._env.unwrapped, self._reward))

    def close(self) -> None:
        self._env.close()


def gym_spec(env: gymnasium.Env[Any, Any], settings: PythonSettings) -> Spec:
    own_limit = getattr(getattr(env, "spec", None), "max_episode_steps", None)
    return Spec(
        read_observations(env.observation_space),
        read_actions(env.action_space),
        settings.max_steps or own_limit or DEFAULT_MAX_STEPS,
        can_win=known_win_rule(env) is not None,
    )


def gym_game(envs: list[gymnasium.Env[Any, Any]], settings: PythonSettings) -> Game:
    game = PythonGame(gym_spec(envs[0], settings), [GymEnv(env) for env in envs], settings.win_return)
    if getattr(envs[0], "render_mode", None) == "human":  # they would share one window
        game.max_copies = 1
    return game


class GymFactory(GameFactory):
    settings_type, bot_observations = GymSettings, AS_GIVEN

    def __init__(self, name: str, env_id: str) -> None:
        self.name, self._env_id = name, env_id
        # Worker processes do not share our registry, so the entry is sent with the factory.
        self._entry = gymnasium.registry.get(env_id)
        self._twins: dict[str, ToyText | None] = {}

    @classmethod
    def from_name(cls, name: str) -> GameFactory:
        return cls(f"gym:{name.partition(':')[2]}", name.partition(":")[2])

    @classmethod
    def from_stored(cls, name: str, content: str | None, trusted: bool = False) -> GameFactory:
        if name.count(":") > 1:  # Gymnasium imports what stands before a colon
            raise untrusted_game(name)
        return cls.from_name(name)

    def matches(self, name: str, content: str | None) -> bool:
        """Compares IDs alone, since `gym:module:ID` only imports the module that registers `gym:ID`."""
        return name.startswith("gym:") and name.rpartition(":")[2] == self.name.rpartition(":")[2]

    def make(self, settings: GymSettings, copies: int = 1, training: bool = False) -> Game:
        if training and settings.twin and settings.win_return is None and (twin := self._twin(settings)):
            return twin.make(copies)
        return gym_game([self._make_env(settings) for _ in range(copies)], settings)

    def replay_frames(self, settings: GymSettings, seed: int, actions: Array) -> Iterator[tuple[Any, int]]:
        from PIL import Image

        arguments = {**settings.env, "render_mode": "rgb_array"}
        env = self._make_env(settings.model_copy(update={"env": arguments}))
        with gym_game([env], settings) as game:
            game.reset(np.array([seed], np.uint64))
            for action in actions:
                try:
                    frame = Image.fromarray(np.asarray(env.render()))
                    yield frame, 1000 // env.metadata.get("render_fps", 10)
                except gymnasium.error.DependencyNotInstalled as error:
                    raise InputError(f"{self.name} cannot draw itself: {error}") from None
                game.step(action[None])

    def _twin(self, settings: GymSettings) -> ToyText | None:
        key = settings.model_dump_json()
        if key not in self._twins:
            with self._make_env(settings) as env:
                self._twins[key] = read_toy_text(env, gym_spec(env, settings))
        return self._twins[key]

    def _make_env(self, settings: GymSettings) -> gymnasium.Env[Any, Any]:
        try:
            return gymnasium.make(
                self._entry or self._env_id, max_episode_steps=settings.max_steps, **settings.env
            )
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(f"{self.name}: {error}") from None
        except (TypeError, ValueError, KeyError) as error:
            if not settings.env:
                raise
            raise InputError(f"{self.name} refused the settings env={settings.env}: {error!r}") from None
