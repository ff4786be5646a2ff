"""A sweep's unit of work: some repeats of one cell, trained side by side."""

import threading
from typing import NamedTuple

import numpy as np

from sparring.agents.tabular.compiled import CompiledTabular
from sparring.agents.tabular.tables import best_actions, read_table
from sparring.api.algorithm import Budget
from sparring.api.factory import GameFactory
from sparring.api.game import Game
from sparring.api.history import read_curves
from sparring.api.protocols import HasTwin
from sparring.api.registry import find_algorithm, game_entry
from sparring.core.arrays import Array, section
from sparring.core.rng import Stream, spawn, spawn_each
from sparring.experiments.train.loop import train_in_slices
from sparring.runs.plans import Setup, SweepPlan
from sparring.runs.sweep_store import Outcomes, VisitCounts

CURVE_POINTS = 128


class Job(NamedTuple):
    factory: GameFactory
    setup: Setup
    episodes: int
    cell: int
    repeats: list[int]
    seeds: list[int]

    def make_game(self) -> Game:
        settings = self.factory.settings_type.read(self.setup.game_settings)
        return self.factory.make(settings, len(self.seeds), training=True)

    def make_learner(self, game: Game) -> CompiledTabular:
        algorithm = find_algorithm(self.setup.agent)
        assert issubclass(algorithm, CompiledTabular)
        settings = algorithm.settings_type.read(self.setup.agent_settings)
        learner = algorithm(game.spec, settings, self.seeds, Budget(episodes=self.episodes), CURVE_POINTS)
        game.reset(spawn_each(self.seeds, Stream.GAME))
        learner.begin(game)
        return learner


def repeat_seeds(plan: SweepPlan) -> list[int]:
    """Returns each repeat's seed, for `train --seed`. They are short enough for a spreadsheet cell."""
    return (spawn(plan.seed, Stream.REPEATS, plan.repeats) >> np.uint64(16)).tolist()


def run_job(job: Job, abandoned: threading.Event | None) -> tuple[Outcomes, VisitCounts]:
    with job.make_game() as game:
        learner = job.make_learner(game)
        for _ in train_in_slices(learner, game, first_steps=2**15 if isinstance(game, HasTwin) else 1):
            if abandoned is not None and abandoned.is_set():
                raise InterruptedError
    state = learner.state()
    curves = read_curves(section(state, "history"), job.episodes)
    run, states, counts = learner.visits()
    share = counts / learner.steps_by_run[run]
    outcomes = Outcomes(
        cell=np.full(len(job.repeats), job.cell),
        repeat=np.array(job.repeats),
        steps=learner.steps_by_run,
        final=curves.final,
        spread=np.exp(-np.bincount(run, share * np.log(share))),
        curves=curves.means.astype(np.float32),
    )
    if game_entry(job.factory.name).objective != "steps":
        return outcomes, _visit_counts(job.cell, states[:0], counts[:0], counts[:0])
    visits = np.bincount(states, counts)
    visited, actions = np.flatnonzero(visits), np.full(game.spec.observations.states or 0, -1)
    if job.repeats[0] == 0:
        actions = best_actions(read_table(state, game.spec), states[run == 0], len(actions))
    return outcomes, _visit_counts(job.cell, visited, visits[visited], actions[visited])


def _visit_counts(cell: int, states: Array, visits: Array, actions: Array) -> VisitCounts:
    return VisitCounts(
        np.full(len(states), cell, np.int32),
        states.astype(np.int32),
        visits.astype(np.int64),
        actions.astype(np.int8),
    )
