"""`marine:`: a maze whose steps are a marine's moves from one tile's centre to the next."""

from collections.abc import Iterator
from typing import Any, ClassVar, Literal

import pydantic

from sparring.api.factory import GameFactory
from sparring.api.game import Game, Spec
from sparring.core.arrays import Array
from sparring.core.settings import Settings
from sparring.games.marine.field import make_field
from sparring.games.marine.rules import MarineRules
from sparring.games.maze.files import load_marine_maze
from sparring.games.maze.game import MazeFactory, MazeSettings
from sparring.games.maze.layout import Maze
from sparring.games.maze.rewards import make_rewards
from sparring.games.twin import TwinGame


class MarineSettings(MazeSettings):
    latency: int = pydantic.Field(2, ge=0, le=24)
    """Frames before an order takes effect."""
    mines: Literal["avoid", "chase", "instant"] = "avoid"
    """With `avoid` they chase too, but see `MarineFactory.loses_on_waking`."""


class MarineFactory(MazeFactory):
    settings_type: ClassVar[type[Settings]] = MarineSettings

    def __init__(self, name: str, maze: Maze) -> None:
        super().__init__(name, Maze(maze.cells, is_for_marine=True))

    @classmethod
    def from_name(cls, name: str) -> GameFactory:
        file = name.partition(":")[2]
        return cls(f"marine:{file}", load_marine_maze(file))

    def make(self, settings: Any, copies: int = 1, training: bool = False) -> Game:
        loses_on_waking = training and self.loses_on_waking(settings)
        spec = self.spec(settings, training, deterministic=loses_on_waking)  # only a woken mine is random
        rules = self.rules(settings, copies, spec.max_steps, loses_on_waking)
        field = rules.field
        return TwinGame(spec, rules, field.marines, mines=field.mines, last_seen=rules.rewards.last_seen)

    def loses_on_waking(self, settings: Any) -> bool:
        """Returns whether a training episode is lost at the step that wakes a mine.

        The state is the tile, which does not say that a mine is awake, so a later death would be blamed
        on a harmless step. Where every path wakes a mine, the learner has to find out which it survives.
        """
        return settings.mines == "avoid" and self.maze.mine_free_path is not None

    def notes(self, settings: Any) -> list[str]:
        if self.maze.mine_free_path is not None:
            return []
        return ["Every path to the goal wakes a mine, so the marine may be unable to win."]

    def preset(self, name: str) -> dict[str, Any]:
        return super().preset(name) | {"mines": "chase"}

    def rules(
        self, settings: MarineSettings, copies: int, max_steps: int, loses_on_waking: bool = False
    ) -> MarineRules:
        maze = self.maze
        field = make_field(maze, copies, settings.latency, settings.mines == "instant")
        rewards = make_rewards(settings.reward, maze, copies)
        return MarineRules(field, maze.exits, maze.strides, maze.start, max_steps, rewards, loses_on_waking)

    def defaults(self, spec: Spec, agent: str | None) -> dict[str, Any]:
        """Chooses prioritised sweeping, which needs the fewest steps and averages over the mines' luck."""
        if agent not in (None, "prioritized-sweeping"):
            return {}
        budget = {} if spec.deterministic else {"steps": max(500_000, 400 * len(self.maze.reachable))}
        return {"agent": "prioritized-sweeping", **budget}

    def replay_frames(self, settings: Any, seed: int, actions: Array) -> Iterator[tuple[Any, int]]:
        from sparring.games.marine.render import walk_frames

        rules = self.rules(MarineSettings.read(settings.plain()), 1, len(actions))
        return walk_frames(self.maze, rules, seed, actions[:, 0].tolist())
