"""Owns the arrays of one or more tabular runs: allocates, grows, saves and restores them."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from sparring.agents.schedules import parse_schedule
from sparring.agents.tabular import loop
from sparring.agents.tabular.base import Tabular
from sparring.agents.tabular.masks import Masked, Unmasked
from sparring.agents.tabular.rules.context import PROGRESS
from sparring.agents.tabular.settings import TabularSettings, make_policy
from sparring.agents.tabular.tables import Dense, Sparse, make_sparse, read_table, reindex
from sparring.api.algorithm import Budget
from sparring.api.game import Game, Spec
from sparring.api.history import history_state, make_history, restore_history
from sparring.api.protocols import HasTwin
from sparring.core.arrays import (
    Array,
    Arrays,
    DamagedStateError,
    cache_aligned,
    fill,
    flatten,
    require_below,
    section,
)
from sparring.core.errors import InputError
from sparring.core.jit.compiled import bind, compiled
from sparring.core.jit.simd import total, vector
from sparring.core.rng import Stream, spawn_each

MAX_AUTO_DENSE_SIZE = 2**20
MAX_DENSE_SIZE = 2**26
"""Limits on states times actions."""
INITIAL_CAPACITY = 4096


class LoopFunctions(NamedTuple):
    """The compiled functions of `loop`, bound for calls from Python. Each takes `lanes` first."""

    begin: Callable[..., None]
    decide: Callable[..., int]
    observe: Callable[..., bool]


class CompiledTabular(Tabular):
    """One or several independent runs of a compiled update rule, each on its own copy of the game."""

    settings: Any
    lanes: loop.Lanes

    def __init__(
        self, spec: Spec, settings: Any, seed: int | Sequence[int], budget: Budget, curve_points: int
    ) -> None:
        seeds = seed if isinstance(seed, Sequence) else [seed]
        super().__init__(spec, settings, seeds[0], budget, curve_points)
        self._dense = _is_dense(spec, settings)
        values = [(name, "f8", (spec.actions.n,)) for name in ["q", "visits"] + ["illegal"] * spec.masked]
        self._blank_row = np.zeros(1, np.dtype(values + self.row_fields(spec.actions.n), align=True))
        self.set_values(self._blank_row, np.full(spec.actions.n, settings.initial_value))
        self._progress = np.zeros(len(seeds), PROGRESS)
        self._progress["random"] = spawn_each(seeds, Stream.LEARNER)
        self._history = make_history(len(seeds), curve_points, spec.max_steps)
        self._may_be_negative = settings.floor is None or min(settings.floor, settings.initial_value) < 0
        self._moves: LoopFunctions | None = None
        self._action = np.zeros((1, 1), np.int64)
        self._allocate(INITIAL_CAPACITY, INITIAL_CAPACITY)

    def row_fields(self, actions: int) -> list[Any]:
        """Returns the fields that the rule adds to each row of the table."""
        return []

    def set_values(self, rows: Array, values: Array) -> None:
        rows["q"] = values

    @abstractmethod
    def make_rule(self, lanes: int, rows: int, edges: int) -> Any:
        """Returns the rule's kernel, with room for so many runs, rows of the table and edges of a model."""

    def edges_used(self, rule: Any) -> int:
        """Returns the number of edges in the rule's model, or 0 without one. A step adds at most one."""
        return 0

    def rule_state(self, rule: Any) -> Arrays:
        return {}

    def check_rule(self, rule: Any, rows: Array) -> None:
        """Refuses restored indexes that would lead compiled code out of its arrays or round in circles."""

    @property
    def steps_by_run(self) -> Array:
        return self._progress["earlier_steps"] + self._progress["episode_steps"]

    @property
    def steps(self) -> int:
        return int(self.steps_by_run.sum())

    @property
    def episodes(self) -> int:
        return int(self._progress["episodes"].sum())

    @property
    def finished(self) -> bool:
        is_late = self.seconds >= (self.budget.seconds or math.inf)
        return bool(self._progress["stopped"].all()) or self._steps_left() <= 0 or is_late

    @property
    def converged(self) -> bool | None:
        settled = (self._progress["quiet_wins"] >= self.settings.patience).all()
        return bool(settled) if self.budget.until_converged else None

    def begin(self, game: Game) -> None:
        for lane in range(game.copies):
            self.begin_episode(lane, int(game.observation[lane, 0]))
            if self.spec.masked and game.legal is not None:
                self._restrict(self.lanes, lane, int(game.observation[lane, 0]), game.legal[lane, 0])

    def begin_episode(self, lane: int, state: int) -> None:
        progress = self._progress[lane]
        progress["earlier_steps"] += progress["episode_steps"]
        progress["episode_steps"] = progress["episode_return"] = 0
        self.reserve_steps(1)
        loop.begin(self.lanes, lane, state)

    def advance(self, game: Game, steps: int) -> None:
        steps = self.reserve_steps(int(min(steps, self._steps_left())))
        if isinstance(game, HasTwin):
            with game.naming_lines():
                loop.play_twin(self.lanes, game.twin, steps)
            return
        # Not every outside game can hold a finished copy still, so it gets one run at a time.
        for _ in range(0 if self.finished else steps):
            self.play_step(game)
            if self._has_stopped:
                return

    def play_step(self, game: Game) -> int:
        """Plays one step of the first run through the `Game` interface, and returns the action."""
        lanes, (begin, decide, observe) = self.lanes, self.loop_functions
        action = self._action[0, 0] = decide(lanes, 0)
        game.step(self._action)
        state, terminated, truncated = game.observation.item(), game.terminated.item(), game.truncated.item()
        if terminated or truncated:
            last_state, won = game.final_observation.item(), game.won.item()
            if truncated and self.spec.masked and game.final_legal is not None:
                self._restrict(lanes, 0, last_state, game.final_legal[0, 0])
            self._has_stopped = observe(lanes, 0, last_state, game.reward.item(), terminated, truncated, won)
            begin(lanes, 0, state)
        if self.spec.masked and game.legal is not None:
            self._restrict(lanes, 0, state, game.legal[0, 0])
        if not (terminated or truncated):
            self._has_stopped = observe(lanes, 0, state, game.reward.item(), False, False, False)
        return action

    @property
    def loop_functions(self) -> LoopFunctions:
        if self._moves is None:
            self._moves = LoopFunctions(
                bind(loop.begin, self.lanes, 0, 0),
                bind(loop.decide, self.lanes, 0),
                bind(loop.observe, self.lanes, 0, 0, 0.0, False, False, False),
            )
        return self._moves

    def reserve_steps(self, steps: int) -> int:
        """Grows what is nearly full, replacing `lanes`. Returns how many of `steps` are sure to fit."""
        rows, edges = self._rows_used(), self.edges_used(self.lanes.rule)
        rows_full = not self._dense and rows > self._row_capacity * 7 // 8
        edges_full = edges > self._edge_capacity * 7 // 8
        if rows_full or edges_full:
            saved = self._growable_arrays()
            row_growth, edge_growth = 2 if rows_full else 1, 2 if edges_full else 1
            self._allocate(self._row_capacity * row_growth, self._edge_capacity * edge_growth)
            self._refill(saved)
        if not self._dense:
            steps = min(steps, (self._row_capacity - rows) // 2)  # a step can meet a last state and a first
        return min(steps, self._edge_capacity - edges) if edges else steps

    def visits(self) -> tuple[Array, Array, Array]:
        """Returns the run, the state and the number of steps taken from it, wherever that is not zero."""
        counts = np.empty((len(self._progress), self._rows_used()), np.int64)
        _count_visits(self.lanes.rows, counts)
        run, row = np.nonzero(counts)
        table = self.lanes.table
        return run, table.states[run, row] if isinstance(table, Sparse) else row, counts[run, row]

    def state(self) -> Arrays:
        history = history_state(self._history, int(self._progress["episodes"].max()))
        return self._growable_arrays() | flatten(progress=self._progress, history=history)

    def restore(self, state: Arrays) -> None:
        if self._dense and state.get("rows.q", self._blank_row).shape != self.lanes.rows["q"].shape:
            raise DamagedStateError("the table does not fit the game")
        self._allocate_for(state)
        self._refill(state)
        fill(flatten(progress=self._progress), state, exactly=True)
        restore_history(self._history, section(state, "history"), self._progress["episodes"])
        require_below("the current row", self._progress["row"], self._rows_used())
        require_below("the current action", self._progress["action"], self.spec.actions.n)
        self.check_rule(self.lanes.rule, self.lanes.rows)
        out_of_episodes = self._progress["episodes"] >= self.lanes.max_episodes
        self._progress["stopped"] = out_of_episodes | bool(self.converged)

    def adopt(self, state: Arrays) -> None:
        states, values = read_table(state, self.spec)
        self._allocate(2 * len(states) + INITIAL_CAPACITY, INITIAL_CAPACITY)
        adopted = self._blank_row.repeat(len(states))
        self.set_values(adopted, values)
        if isinstance(self.lanes.table, Sparse):
            self.lanes.rows[:, : len(states)] = adopted
            self.lanes.table.states[:, : len(states)] = states
            self.lanes.table.used[:] = len(states)
            reindex(self.lanes.table)
        else:
            self.lanes.rows[:, states] = adopted
        self._allow_for_negatives()

    @cached_property
    def _restrict(self) -> Callable[..., None]:
        return bind(loop.restrict, self.lanes, 0, 0, np.ones(1, np.bool_))

    def _steps_left(self) -> float:
        return math.inf if self.budget.steps is None else self.budget.steps - int(self.steps_by_run.max())

    def _rows_used(self) -> int:
        table = self.lanes.table
        return int(table.used.max()) if isinstance(table, Sparse) else self._row_capacity

    def _allocate(self, rows: int, edges: int) -> None:
        settings, count = self.settings, len(self._progress)
        self._row_capacity = (self.spec.observations.states or 0) if self._dense else rows
        self._edge_capacity = edges
        table = cache_aligned((count, self._row_capacity), self._blank_row.dtype)
        _repeat(self._blank_row.view(np.uint64), table.reshape(-1).view(np.uint64))
        self.lanes = loop.Lanes(
            progress=self._progress,
            rows=table,
            table=Dense() if self._dense else make_sparse(count, self._row_capacity),
            rule=self.make_rule(count, self._row_capacity, edges),
            policy=make_policy(settings, self._may_be_negative),
            masks=Masked() if self.spec.masked else Unmasked(),
            alpha=parse_schedule(settings.alpha),
            gamma=parse_schedule(settings.gamma),
            floor=-math.inf if settings.floor is None else settings.floor,
            history=self._history,
            max_episodes=2**62 if self.budget.episodes is None else self.budget.episodes,
            patience=settings.patience if self.budget.until_converged else 0,
        )

    def _allocate_for(self, state: Arrays) -> None:
        rows = state["table.states"].shape[-1] if "table.states" in state else 0
        edges = state["rule.edges.seen"].shape[-1] if "rule.edges.seen" in state else 0
        self._allocate(rows * 5 // 4 + INITIAL_CAPACITY, edges * 5 // 4 + INITIAL_CAPACITY)

    def _growable_arrays(self) -> Arrays:
        """Returns views of the used part of every array that can grow."""
        rows, table = self._rows_used(), self.lanes.table
        index = {"states": table.states[:, :rows], "used": table.used} if isinstance(table, Sparse) else {}
        return flatten(rows=self.lanes.rows[:, :rows], table=index, rule=self.rule_state(self.lanes.rule))

    def _refill(self, saved: Arrays) -> None:
        # The counts say how much of each array is in use, so they go in first.
        fill({name: view for name, view in self._growable_arrays().items() if view.ndim == 1}, saved)
        if isinstance(self.lanes.table, Sparse):
            require_below("the number of states", self.lanes.table.used, self._row_capacity)
        fill(self._growable_arrays(), saved)
        if isinstance(self.lanes.table, Sparse):
            reindex(self.lanes.table)
        self._allow_for_negatives()

    def _allow_for_negatives(self) -> None:
        """Updates the policy if loaded values are negative, as they may be despite the floor."""
        if not self._may_be_negative and (self.lanes.rows["q"] < 0).any():
            self._may_be_negative = True
            self.lanes = self.lanes._replace(policy=make_policy(self.settings, may_be_negative=True))


def _is_dense(spec: Spec, settings: TabularSettings) -> bool:
    size = (spec.observations.states or math.inf) * spec.actions.n
    if settings.table == "dense" and size > MAX_DENSE_SIZE:
        raise InputError(f"a dense table for {spec.observations} would not fit in memory. Set table=sparse.")
    return settings.table == "dense" or (settings.table == "auto" and size <= MAX_AUTO_DENSE_SIZE)


@compiled
def _repeat(pattern: Array, target: Array) -> None:
    for start in range(0, len(target), len(pattern)):
        block = target[start : start + len(pattern)]
        for index in range(len(block)):
            block[index] = pattern[index]


@compiled
def _count_visits(rows: Array, counts: Array) -> None:
    for lane in range(counts.shape[0]):
        for row in range(counts.shape[1]):
            counts[lane, row] = total(vector(rows[lane, row].visits))
