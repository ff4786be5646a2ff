"""The factory for `gym:ID`: any registered Gymnasium environment."""

import contextlib
import dataclasses
import importlib
from typing import Any

import gymnasium
from gymnasium.spaces import Box
from gymnasium.vector import AutoresetMode, VectorEnv

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Spec
from sparring.api.registry import TABULAR
from sparring.bridges.python.base import EnvFactory, untrusted_game
from sparring.bridges.python.settings import GymSettings
from sparring.bridges.python.toy_text import ToyText, read_toy_text
from sparring.bridges.python.vector_game import VectorGame
from sparring.core.errors import InputError

# These packages register their games only once they are imported.
_PACKAGES = {"ALE/": "ale_py", "MiniGrid-": "minigrid", "BabyAI-": "minigrid"}


class GymFactory(EnvFactory):
    settings_type = GymSettings

    def __init__(self, name: str, env_id: str) -> None:
        super().__init__(name)
        for prefix, package in _PACKAGES.items():
            if env_id.startswith(prefix):
                with contextlib.suppress(ImportError):
                    importlib.import_module(package)
        # Worker processes do not share our registry, so the entry is sent with the factory.
        self._env_id, self._entry = env_id, gymnasium.registry.get(env_id)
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

    def resolve(self, settings: Any, for_table: bool | None = None, can_wait: bool = False) -> Any:
        settings = super().resolve(settings, for_table)
        return settings.model_copy(update={"vector": can_wait and settings.vector is not False})

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        """The tabular agents' own defaults were chosen on the games that have twins."""
        has_twin = any(twin is not None for twin in self._twins.values())
        return {} if has_twin and agent in TABULAR else super().defaults(spec, agent)

    def make(self, settings: Any, copies: int = 1, training: bool = False) -> Game:
        if training and settings.twin and settings.win_return is None and (twin := self._twin(settings)):
            return twin.make(copies)
        if training and settings.vector and (env := self._vector_env(settings, copies)):
            return VectorGame(self.spec(settings), env)
        return super().make(settings, copies, training)

    def construct(self, settings: Any, draws: bool = False) -> Any:
        arguments = settings.env | ({"render_mode": "rgb_array"} if draws else {})
        try:
            return gymnasium.make(
                self._entry or self._env_id, max_episode_steps=settings.max_steps, **arguments
            )
        except (gymnasium.error.Error, ImportError) as error:
            raise InputError(f"{self.name}: {error}") from None
        except (TypeError, ValueError, KeyError) as error:
            if not settings.env:
                raise
            raise InputError(f"{self.name} refused the settings env={settings.env}: {error!r}") from None

    def _vector_env(self, settings: GymSettings, copies: int) -> VectorEnv[Any, Any, Any] | None:
        """Returns the environment's own vector form, if it has one that plays the same game."""
        entry, spec = self._entry, self.spec(settings)
        is_plain = isinstance(self.probe(settings).spaces[0], Box) and not (
            spec.masked or spec.can_win or spec.observations.discrete
        )
        if not (is_plain and entry and entry.vector_entry_point and entry.max_episode_steps):
            return None
        try:
            arguments: Any = settings.env | {"max_episode_steps": spec.max_steps}
            env = gymnasium.make_vec(entry, copies, "vector_entry_point", **arguments)
        except (gymnasium.error.Error, TypeError):  # it has wrappers, or takes other arguments
            return None
        resets_late = env.metadata.get("autoreset_mode", AutoresetMode.NEXT_STEP) == AutoresetMode.NEXT_STEP
        if (
            resets_late
            and (env.single_observation_space, env.single_action_space) == self.probe(settings).spaces
        ):
            return env
        env.close()
        return None

    def _twin(self, settings: GymSettings) -> ToyText | None:
        key, spec = settings.model_dump_json(), self.spec(settings)
        if key not in self._twins and spec.observations.discrete:
            with self.construct(settings) as env:
                # Taxi's mask only marks the actions that change nothing, so its twin does without.
                self._twins[key] = read_toy_text(env, dataclasses.replace(spec, masked=False))
        return self._twins.get(key)
