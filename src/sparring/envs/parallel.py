"""Both seats of the fight, as a PettingZoo parallel environment."""

from collections.abc import Mapping
from typing import Any

import gymnasium
import numpy as np
from pettingzoo import ParallelEnv

from sparring.core.errors import InputError, unknown
from sparring.envs.gym import Info, checked_mode, draw_seeds, observation_space
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings

PLAYERS = ("player_1", "player_2")
_PLACES = np.arange(2)


def parallel_env(
    game: str = "fight", *, render_mode: str | None = None, **settings: Any
) -> "FightParallelEnv":
    if game != "fight":
        raise unknown("two-seat game", game, ["fight"])
    return FightParallelEnv(FightSettings.read_all(settings), render_mode)


class FightParallelEnv(ParallelEnv):  # type: ignore[misc]
    metadata: Info = {"name": "sparring_fight_v0", "render_modes": ["rgb_array"]}  # noqa: RUF012

    def __init__(self, settings: FightSettings, render_mode: str | None) -> None:
        self._fight = Fight(settings, 1)
        self.metadata = self.metadata | {"render_fps": 1000 / settings.decision_ms}
        self.render_mode = checked_mode(render_mode, self.metadata["render_modes"])
        self.possible_agents = list(PLAYERS)
        self.agents: list[str] = []
        self.observation_spaces = {name: observation_space(self._fight.spec.observations) for name in PLAYERS}
        self.action_spaces: dict[str, Any] = {
            name: gymnasium.spaces.Discrete(self._fight.spec.actions.n) for name in PLAYERS
        }
        self._rng = np.random.default_rng()

    def observation_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> gymnasium.Space[Any]:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Info | None = None) -> tuple[Info, Info]:
        if seed is not None:
            self._rng = np.random.default_rng(seed)
        self._fight.reset(draw_seeds(self._rng, 1), (options or {}).get("x"))
        self.agents = list(PLAYERS)
        return self._obs_and_info()

    def step(self, actions: Info) -> tuple[Info, Info, Info, Info, Info]:
        fight = self._fight
        if not self.agents:
            raise InputError("no round is being played. Call reset().")
        if not isinstance(actions, Mapping) or actions.keys() != set(PLAYERS):
            raise InputError(
                f"step() needs an action for each of {' and '.join(PLAYERS)}, by name, not {actions!r}."
            )
        fight.step(fight.spec.actions.checked([actions[name] for name in PLAYERS], fight.reward.shape))
        terminated, truncated = fight.terminated.item(), fight.truncated.item()
        if terminated or truncated:
            self.agents = []
        observations, infos = self._obs_and_info()
        rewards = dict(zip(PLAYERS, fight.reward[0].tolist(), strict=True))
        terminations, truncations = dict.fromkeys(PLAYERS, terminated), dict.fromkeys(PLAYERS, truncated)
        return observations, rewards, terminations, truncations, infos

    def render(self) -> Any:
        return self._fight.render(0, final=not self.agents) if self.render_mode else None

    def _obs_and_info(self) -> tuple[Info, Info]:
        obs = self._fight.observation if self.agents else self._fight.final_observation
        arrays = self._fight.describe(not self.agents, _PLACES).items()
        infos = {name: {key: array.item(seat) for key, array in arrays} for seat, name in enumerate(PLAYERS)}
        return dict(zip(PLAYERS, obs[0].copy(), strict=True)), infos
