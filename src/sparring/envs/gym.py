"""Any of our one-seat games as a Gymnasium environment, single or batched."""

from collections.abc import Callable
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sparring.core.arrays import Array
from sparring.core.errors import InputError, require_count
from sparring.core.observations import Observations
from sparring.game import Game, Seeds

Info = dict[str, Any]


def observation_space(observations: Observations) -> gymnasium.Space[Any]:
    if observations.discrete:
        return gymnasium.spaces.Discrete(observations.states or 1)
    if observations.is_picture:
        return gymnasium.spaces.Box(0, 255, observations.shape, np.uint8)
    return gymnasium.spaces.Box(-3, 3, observations.shape, np.float32)


def draw_seeds(chance: np.random.Generator, copies: int) -> Seeds:
    return chance.integers(2**63, size=copies).astype(np.uint64)


def checked_mode(mode: str | None, modes: list[str]) -> str | None:
    if mode not in (None, *modes):
        raise InputError(f"render_mode should be {' or '.join(map(repr, modes))}, not {mode!r}.")
    return mode


class Exhibit:
    """A game, and what Gymnasium asks of it beyond the game interface."""

    game: Game
    render_modes: ClassVar[list[str]]
    metadata: Info = {}  # noqa: RUF012

    def reset(self, seeds: Seeds, options: Info) -> None:
        self.game.reset(seeds)

    def info(self, final: bool) -> dict[str, Array]:
        """Facts about each copy now, or about the `final` moment of the episode that has just ended."""
        return {"is_success": self.game.won[:, 0].copy()} if final else {}

    def picture(self, copy: int, final: bool, mode: str) -> Any:
        raise NotImplementedError


class SingleEnv(gymnasium.Env[Any, Any]):
    exhibit_type: Callable[..., Exhibit]

    def __init__(self, render_mode: str | None = None, **options: Any) -> None:
        self._exhibit = exhibit = self.exhibit_type(1, **options)
        self._game = exhibit.game
        self.render_mode = checked_mode(render_mode, exhibit.render_modes)
        self.metadata = self.metadata | exhibit.metadata
        self.observation_space = observation_space(self._game.spec.observations)
        self.action_space = gymnasium.spaces.Discrete(self._game.spec.actions)
        self._actions = np.zeros((1, 1), np.int64)
        self._ended = False
        exhibit.reset(np.zeros(1, np.uint64), {})

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        super().reset(seed=seed)
        self._exhibit.reset(draw_seeds(self.np_random, 1), options or {})
        self._game, self._ended = self._exhibit.game, False
        return self._report()

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        game = self._game
        if isinstance(action, int | np.integer) and 0 <= action < game.spec.actions:
            self._actions[0, 0] = action
            game.step(self._actions)
        else:
            game.step(game.checked_actions(action))
        terminated, truncated = game.terminated.item(), game.truncated.item()
        self._ended = terminated or truncated
        observation, info = self._report()
        return observation, game.reward.item(), terminated, truncated, info

    def render(self) -> Any:
        return self._exhibit.picture(0, self._ended, self.render_mode) if self.render_mode else None

    def _report(self) -> tuple[Any, Info]:
        seen = self._game.final_observation if self._ended else self._game.observation
        info = {name: values.item() for name, values in self._exhibit.info(self._ended).items()}
        return seen.item() if seen.ndim == 2 else seen[0, 0].copy(), info


class BatchEnv(VectorEnv[Array, Array, Array]):
    """A finished copy restarts within the same step. `infos["final_obs"]` holds where it ended."""

    exhibit_type: Callable[..., Exhibit]

    def __init__(self, num_envs: int = 1, render_mode: str | None = None, **options: Any) -> None:
        require_count("num_envs", num_envs, most=2**24)
        self._exhibit = exhibit = self.exhibit_type(num_envs, **options)
        self._game = exhibit.game
        self.render_mode, self.num_envs = checked_mode(render_mode, exhibit.render_modes), self._game.copies
        self.metadata = {**self.metadata, **exhibit.metadata, "autoreset_mode": AutoresetMode.SAME_STEP}
        self.single_observation_space = observation_space(self._game.spec.observations)
        self.single_action_space = gymnasium.spaces.Discrete(self._game.spec.actions)
        self.observation_space = batch_space(self.single_observation_space, self.num_envs)
        self.action_space = batch_space(self.single_action_space, self.num_envs)
        exhibit.reset(np.zeros(self.num_envs, np.uint64), {})

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Array, Info]:
        if (options and "reset_mask" in options) or isinstance(seed, list | tuple):
            raise InputError(
                "this batch takes one seed and no reset_mask: finished copies restart by themselves."
            )
        super().reset(seed=seed)
        self._exhibit.reset(draw_seeds(self.np_random, self.num_envs), options or {})
        return self._game.observation[:, 0].copy(), self._infos(False, np.ones(self.num_envs, np.bool_))

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, Info]:
        game = self._game
        game.step(game.checked_actions(actions))
        ended = game.terminated | game.truncated
        infos = self._infos(False, np.ones_like(ended))
        if ended.any():
            infos |= {"final_obs": game.final_observation[:, 0].copy(), "_final_obs": ended}
            infos |= {"final_info": self._infos(True, ended), "_final_info": ended}
        return (
            game.observation[:, 0].copy(),
            game.reward[:, 0].copy(),
            game.terminated.copy(),
            game.truncated.copy(),
            infos,
        )

    def render(self) -> Any:
        mode = self.render_mode
        return (
            tuple(self._exhibit.picture(copy, False, mode) for copy in range(self.num_envs)) if mode else None
        )

    def _infos(self, final: bool, mask: Array) -> Info:
        facts = self._exhibit.info(final)
        return facts | {f"_{name}": mask for name in facts}
