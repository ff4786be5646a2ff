"""Our games as Gymnasium environments, single and batched."""

from pathlib import Path
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.rng import Stream, spawn
from sparring.core.settings import refuse_unknown
from sparring.games.maze.files import as_drawing, load_maze
from sparring.games.maze.game import MazeRecipe, MazeSettings

_RENDERING = {"render_modes": ["ansi", "rgb_array"], "render_fps": 8}


class _MazeAdapter:
    """What the single and the batched environment share."""

    def _open(self, copies: int, maze: str | Path, render_mode: str | None, settings: dict[str, Any]) -> None:
        refuse_unknown(settings, MazeSettings)
        if render_mode not in (None, "ansi", "rgb_array"):
            raise InputError(f"render_mode should be 'ansi' or 'rgb_array', not {render_mode!r}.")
        self.render_mode = render_mode
        self._maze = load_maze(maze)
        self._game = MazeRecipe(f"maze:{maze}", self._maze).make(MazeSettings.read(settings), copies)
        self._spaces = (
            gymnasium.spaces.Discrete(self._maze.cells.size),
            gymnasium.spaces.Discrete(self._game.spec.actions),
        )
        self._restart()

    def _restart(self) -> None:
        self._game.reset(spawn(0, Stream.GAME, self._game.copies))  # a maze holds no chance

    def _picture(self, state: int) -> Any:
        if self.render_mode == "ansi":
            text, place = as_drawing(self._maze), state + state // self._maze.width
            return text[:place] + "@" + text[place + 1 :]
        if self.render_mode == "rgb_array":
            from sparring.games.maze.draw import Canvas

            return np.asarray(Canvas(self._maze, 400).marks().walker(state).image())
        return None


class MazeEnv(_MazeAdapter, gymnasium.Env[int, int]):
    metadata = _RENDERING

    def __init__(self, maze: str | Path = "easy", render_mode: str | None = None, **settings: Any) -> None:
        self._open(1, maze, render_mode, settings)
        self.observation_space, self.action_space = self._spaces  # type: ignore[assignment]
        self._actions = np.zeros((1, 1), np.int64)
        self._state = self._maze.start

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        super().reset(seed=seed)
        self._restart()
        self._state = self._game.observation.item()
        return self._state, {}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        game = self._game
        if isinstance(action, int | np.integer):
            self._actions[0, 0] = action
            game.step(self._actions)
        else:
            game.step(game.checked_actions(action))
        terminated, truncated = game.terminated.item(), game.truncated.item()
        ended = terminated or truncated
        self._state = (game.final_observation if ended else game.observation).item()
        return (
            self._state,
            game.reward.item(),
            terminated,
            truncated,
            {"is_success": game.won.item()} if ended else {},
        )

    def render(self) -> Any:
        return self._picture(self._state)


class MazeVectorEnv(_MazeAdapter, VectorEnv[Array, Array, Array]):
    """A finished copy restarts within the same step. `infos["final_obs"]` holds where it ended."""

    metadata: ClassVar[dict[str, Any]] = {**_RENDERING, "autoreset_mode": AutoresetMode.SAME_STEP}  # type: ignore[misc]

    def __init__(
        self, num_envs: int = 1, maze: str | Path = "easy", render_mode: str | None = None, **settings: Any
    ) -> None:
        if "max_episode_steps" in settings:
            settings["max_steps"] = settings.pop("max_episode_steps")
        self._open(num_envs, maze, render_mode, settings)
        self.num_envs = num_envs
        self.single_observation_space, self.single_action_space = self._spaces
        self.observation_space, self.action_space = (batch_space(space, num_envs) for space in self._spaces)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        if options and "reset_mask" in options:
            raise InputError("reset_mask is not supported: finished copies restart by themselves.")
        super().reset(seed=seed if isinstance(seed, int) else None)
        self._restart()
        return self._game.observation[:, 0].copy(), {}

    def step(self, actions: Array) -> tuple[Array, Array, Array, Array, dict[str, Any]]:
        game = self._game
        game.step(game.checked_actions(actions))
        ended = game.terminated | game.truncated
        infos: dict[str, Any] = {}
        if ended.any():
            infos = {
                "final_obs": game.final_observation[:, 0].copy(),
                "_final_obs": ended,
                "_final_info": ended,
            }
            infos["final_info"] = {"is_success": game.won[:, 0].copy(), "_is_success": ended}
        return (
            game.observation[:, 0].copy(),
            game.reward[:, 0].copy(),
            game.terminated.copy(),
            game.truncated.copy(),
            infos,
        )

    def render(self) -> Any:
        return tuple(self._picture(state) for state in self._game.observation[:, 0].tolist())
