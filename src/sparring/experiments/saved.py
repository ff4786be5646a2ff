"""Opening what training left behind: run folders and Q-table files."""

import dataclasses
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

from sparring.agents.base import Agent, Learner, Player
from sparring.agents.history import Curves, read_curves
from sparring.agents.random_player import RandomPlayer
from sparring.agents.tabular.files import read_q_table
from sparring.core.arrays import Arrays, section
from sparring.core.errors import InputError, unknown
from sparring.core.observations import Observations
from sparring.core.rng import Stream, spawn
from sparring.experiments.catalog import find_agent
from sparring.game import Spec
from sparring.runs.checkpoint import Checkpoint, blaming, load_checkpoint
from sparring.runs.folder import Folder, PathLike
from sparring.runs.plans import RunPlan

CURVE_POINTS = 2**14
BOTS = {"bot:random": RandomPlayer}


class SavedRun:
    def __init__(self, path: PathLike) -> None:
        self.folder = Folder(path)
        plan = self.folder.read_plan()
        if not isinstance(plan, RunPlan):
            raise InputError(f"{self.folder.path} holds a {plan.kind}, not a single run.")
        self.plan = plan
        self.spec = plan.setup.spec
        self.agent = find_agent(plan.setup.agent)
        self.agent.refuse_unsuited(self.spec, plan.game.name)

    def new_learner(self) -> Learner:
        """The learner as it was before its first step."""
        plan = self.plan
        settings = self.agent.settings_type.read(plan.setup.agent_settings)
        learner = self.agent.learner(self.spec, settings, [plan.seed], plan.budget, CURVE_POINTS)
        if plan.started_from is not None:
            with blaming(self.folder.starting_point):
                learner.adopt(load_checkpoint(self.folder.starting_point).arrays)
        return learner

    def read(self, wanted: Callable[[str], bool]) -> Checkpoint:
        """Some of the learner's arrays, as of the last save. Before the first, they are a new learner's."""
        if self.folder.checkpoint.exists():
            arrays, facts = load_checkpoint(
                self.folder.checkpoint,
                lambda name: name.startswith("learner.") and wanted(name.removeprefix("learner.")),
            )
            return Checkpoint(section(arrays, "learner"), facts)
        if self.folder.result_file.exists():
            raise InputError(f"{self.folder.checkpoint} is missing. `sparring resume` trains the run again.")
        return Checkpoint(
            self.new_learner().state(), {"steps": 0, "episodes": 0, "seconds": 0.0, "converged": None}
        )

    @cached_property
    def _summary(self) -> Checkpoint:
        return self.read(lambda name: name.startswith("history."))

    @property
    def facts(self) -> dict[str, Any]:
        return self._summary.facts

    @property
    def curves(self) -> Curves:
        return read_curves(section(self._summary.arrays, "history"), self.facts["episodes"])


class Entrant:
    """A player by name, before we know where it will play: a run folder, a Q-table file or `bot:NAME`."""

    def __init__(self, name: PathLike) -> None:
        self.name = str(Path(name)) if not isinstance(name, str) else name
        self.run: SavedRun | None = None
        self.agent: Agent | None = None
        self.spec: Spec | None = None
        self.knowledge: Arrays = {}
        self.steps = 0
        if self.name.startswith("bot:"):
            if self.name not in BOTS:
                raise unknown("bot", self.name, BOTS)
        elif Path(name).is_file():
            values = read_q_table(self.name)
            self.agent, self.knowledge = find_agent("q-learning"), {"rows.q": values[None]}
            self.spec = Spec(Observations.numbered(len(values)), values.shape[1], max_steps=1)
            self.agent.refuse_unsuited(self.spec, self.name)
        else:
            self.run = SavedRun(name)
            self.agent, self.spec = self.run.agent, self.run.spec
            self.knowledge, facts = self.run.read(self.agent.knowledge.__contains__)
            self.steps = facts["steps"]

    def require_fit(self, spec: Spec, game: str) -> None:
        if self.spec is not None:
            if self.run is None and self.spec.observations.states == spec.observations.states:
                # A Q-table file does not say what its states are made of.
                self.spec = dataclasses.replace(self.spec, observations=spec.observations)
            self.spec.require_same_spaces(spec, self.name, game)

    def player(self, spec: Spec, chosen: Mapping[str, Any], seed: int) -> Player:
        """Seated at one copy of a game."""
        if self.agent is None:
            player: Player = BOTS[self.name](spec)
        else:
            with blaming(self.run.folder.checkpoint if self.run else Path(self.name)):
                player = self.agent.player(spec, self.knowledge, self.agent.play_settings_type.read(chosen))
        player.steps = self.steps
        player.sit(spawn(seed, Stream.PLAYER))
        return player
