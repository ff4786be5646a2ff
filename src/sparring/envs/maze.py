"""The environment `sparring/Maze-v0`."""

from pathlib import Path
from typing import Any

import numpy as np

from sparring.envs.gym import BatchEnv, EnvAdapter, SingleEnv
from sparring.games.maze.files import as_drawing, load_maze
from sparring.games.maze.game import MazeFactory, MazeSettings


class _MazeAdapter(EnvAdapter):
    render_modes = ["ansi", "rgb_array"]  # noqa: RUF012

    def __init__(
        self, copies: int, step_limit: int | None, maze: str | Path = "easy", **settings: Any
    ) -> None:
        maze_settings = MazeSettings.read_all(settings)
        if step_limit is not None:
            max_steps = min(step_limit, maze_settings.max_steps or step_limit)
            maze_settings = maze_settings.model_copy(update={"max_steps": max_steps})
        self._maze = load_maze(maze)
        self.game = MazeFactory(f"maze:{maze}", self._maze).make(maze_settings, copies)

    def render(self, copy: int, final: bool, mode: str) -> Any:
        state = int((self.game.final_observation if final else self.game.observation)[copy, 0])
        if mode == "ansi":
            text, index = as_drawing(self._maze), state + state // self._maze.width
            return text[:index] + "@" + text[index + 1 :]
        from sparring.games.maze.draw import Canvas

        return np.asarray(Canvas(self._maze, 400).marks().walker(state).image())


class Single(SingleEnv):
    metadata = {"render_modes": _MazeAdapter.render_modes, "render_fps": 8}  # noqa: RUF012
    adapter_type = _MazeAdapter


class Batch(BatchEnv):
    metadata, adapter_type = Single.metadata, _MazeAdapter
