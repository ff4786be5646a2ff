"""Training in the maze lab. The page requests each batch of steps, so training stops when it closes."""

import time
from typing import Any, Literal

import numpy as np
import pydantic
from pydantic import Field

from sparring.agents.tabular.compiled import CompiledTabular
from sparring.api.algorithm import Budget
from sparring.api.history import read_curves
from sparring.api.protocols import HasTwin
from sparring.api.registry import find_algorithm
from sparring.core.arrays import section
from sparring.core.errors import InputError
from sparring.core.rng import Stream, spawn
from sparring.experiments.setup import complete_game_settings, complete_setup
from sparring.experiments.train.planning import default_budget
from sparring.games.marine.field import BURIED, GONE, TILE
from sparring.games.marine.game import MarineFactory
from sparring.games.marine.rules import MarineRules
from sparring.games.maze.game import MazeFactory
from sparring.games.maze.layout import MOVE_NAMES
from sparring.reports.curves import Line
from sparring.reports.figures import learning_curves
from sparring.reports.games.maze_view import MazeView
from sparring.studio.mazes import Drawing, packed

CURVE_POINTS = 256
BATCH_SECONDS = 0.03


class Choice(pydantic.BaseModel):
    agent: str | None = None
    settings: dict[Literal["policy", "reward", "alpha", "gamma"], str | float] = {}


class Begin(Drawing):
    choices: list[Choice] = Field(min_length=1, max_length=2)


class Request(pydantic.BaseModel):
    begin: Begin | None = None
    steps: int | None = Field(None, ge=0, le=10**6)
    """None means as many as take about `BATCH_SECONDS`."""


class Trainee:
    def __init__(self, factory: MazeFactory, choice: Choice) -> None:
        chosen: dict[str, Any] = {str(key): value for key, value in choice.settings.items()}
        game_settings, self._maze = complete_game_settings(factory, None, chosen), factory.maze
        self.game = factory.make(game_settings, training=True)
        self.setup = complete_setup(factory, self.game.spec, game_settings, choice.agent, None, chosen)
        agent = find_algorithm(self.setup.agent)
        budget: Budget = default_budget(factory, self.game, self.setup.agent, None)
        settings = agent.settings_type.read(self.setup.agent_settings)
        learner = agent(self.game.spec, settings, 0, budget, CURVE_POINTS)
        if not isinstance(learner, CompiledTabular):
            raise InputError(f"the lab shows tables, and {self.setup.agent} has none.")
        self.learner = learner
        self.game.reset(spawn(0, Stream.GAME))
        learner.begin(self.game)
        self._batch_steps = 1000

    def advance(self, steps: int | None) -> dict[str, Any] | None:
        """Trains for `steps` steps. After a single step, returns the numbers of its update."""
        if self.learner.finished or steps == 0:
            return None
        if steps == 1:
            return self._explained_step()
        began = time.perf_counter()
        self.learner.advance(self.game, steps or self._batch_steps)
        if steps is None:  # batches grow gradually, so that even a quick run can be watched
            growth = min(1.3, BATCH_SECONDS / (time.perf_counter() - began))
            self._batch_steps = int(self._batch_steps * growth) + 1
        return None

    def view(self) -> dict[str, Any]:
        learner = self.learner
        rules = self.game.twin if isinstance(self.game, HasTwin) else None
        view = MazeView.of_learner(self._maze, learner.state(), self.game.spec)
        assert view.shading is not None
        mines = rules.field.mines[0].tolist() if isinstance(rules, MarineRules) else []
        return {
            "values": packed(np.nan_to_num(1 + 254 * view.shading)),
            "visits": packed(np.ceil(255 * np.log1p(view.visits) / max(1, np.log1p(view.visits.max())))),
            "arrows": packed(view.actions + 1),
            "path": view.path,
            "walker": self._state(),
            "mines": [(x / TILE, y / TILE, phase == GONE) for x, y, _, phase in mines if phase != BURIED],
            "summary": (
                f"{learner.steps:,} steps, {learner.episodes:,} episodes. Best path: "
                f"{view.describe_path().removesuffix(' to the goal')}."
            ),
            "is_finished": learner.finished,
            "in_use": {"agent": self.setup.agent, **self.setup.game_settings, **self.setup.agent_settings},
        }

    def line(self, label: str) -> Line:
        episodes, [means], _ = read_curves(section(self.learner.state(), "history"), self.learner.episodes)
        return Line(f"{label}: {self.setup.agent}", episodes, means, None)

    def _state(self) -> int:
        return self.game.state()["positions.state"].item()

    def _explained_step(self) -> dict[str, Any]:
        before, state = self.learner.lanes, self._state()
        values, row = before.rows["q"][0].copy(), before.progress["row"].item()
        self.learner.reserve_steps(1)
        action = self.learner.play_step(self.game)
        game, rates = self.game, self.setup.agent_settings
        has_ended, lanes = bool(game.terminated[0] or game.truncated[0]), self.learner.lanes
        after = lanes.progress["row"].item()
        is_scheduled = any(isinstance(rates.get(key), str) for key in ("alpha", "gamma"))
        is_plain = self.setup.agent == "q-learning" and not is_scheduled
        formula = None  # only Q-learning's update is one line
        if is_plain and not game.truncated.item() and after < len(values):
            future = 0 if has_ended else values[after].max()
            formula = {"alpha": rates["alpha"], "gamma": rates["gamma"], "future": future}
        ending = "goal" if game.won.item() else "death" if game.terminated.item() else "time"
        return {
            "cell": divmod(state, self._maze.width),
            "move": MOVE_NAMES[action],
            "reward": game.reward.item(),
            "ending": ending if has_ended else None,
            "old": values[row, action],
            "new": lanes.rows["q"][0, row, action],
            "formula": formula,
        }


class Lab:
    def __init__(self) -> None:
        self._trainees: list[Trainee] = []
        self._shortest: int | None = None

    def answer(self, text: str) -> dict[str, Any]:
        request = Request.model_validate_json(text)
        if begin := request.begin:
            factory = (MarineFactory if begin.marine else MazeFactory)("This maze", begin.maze())
            self._trainees = [Trainee(factory, each) for each in begin.choices]
            self._shortest = factory.maze.optimal_steps
        updates = [trainee.advance(request.steps) for trainee in self._trainees]
        labelled = zip("AB", self._trainees, strict=False)
        lines = [trainee.line(label) for label, trainee in labelled if trainee.learner.episodes]
        views = [each.view() | {"update": new} for each, new in zip(self._trainees, updates, strict=True)]
        curve = learning_curves(lines, "steps_to_win", self._shortest) if lines else None
        return {"views": views, "curve": curve}
