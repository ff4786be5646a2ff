"""What each learning rule remembers beside the table: how to allocate it, save it and check it."""

from typing import Any

import numpy as np

from sparring.agents.tabular.rules.explorer import EXPLORER_FIELDS, NOTHING, Explorer, make_search
from sparring.agents.tabular.rules.model import EDGE, Model, model_fields
from sparring.agents.tabular.rules.one_step import DoubleQ
from sparring.agents.tabular.rules.queue import QUEUE_FIELDS, RowQueue
from sparring.agents.tabular.rules.sweeping import PrioritizedSweeping
from sparring.agents.tabular.rules.traces import MOST_TRACES, TRACE, QLambda
from sparring.api.game import Spec
from sparring.core.arrays import Array, Arrays, flatten, require_below


class Memory:
    """For a rule that needs nothing more."""

    def __init__(self, rule: Any = None) -> None:
        self._rule = rule

    def row_fields(self, actions: int) -> list[Any]:
        """What the rule adds to each row of the table."""
        return []

    def set_values(self, rows: Array, values: Array) -> None:
        rows["q"] = values

    def make_rule(self, spec: Spec, settings: Any, lanes: int, rows: int, edges: int) -> Any:
        return self._rule

    def edges_used(self, rule: Any) -> int:
        """A step adds at most one edge to a model. 0 for a rule that has none."""
        return 0

    def state(self, rule: Any) -> Arrays:
        return {}

    def check(self, rule: Any, rows: Array) -> None:
        """Refuses restored indexes that would lead compiled code out of its arrays or round in circles."""


class DoubleMemory(Memory):
    def row_fields(self, actions: int) -> list[Any]:
        return [("first", "f8", (actions,)), ("second", "f8", (actions,))]

    def set_values(self, rows: Array, values: Array) -> None:
        rows["q"] = rows["first"] = rows["second"] = values

    def make_rule(self, spec: Spec, settings: Any, lanes: int, rows: int, edges: int) -> DoubleQ:
        return DoubleQ(settings.optimistic)


class TraceMemory(Memory):
    def make_rule(self, spec: Spec, settings: Any, lanes: int, rows: int, edges: int) -> QLambda:
        traces, live = np.zeros((lanes, MOST_TRACES), TRACE), np.zeros(lanes, np.int64)
        return QLambda(settings.trace_decay, settings.optimistic, traces, live)

    def state(self, rule: QLambda) -> Arrays:
        return flatten(traces=rule.traces, live=rule.live)

    def check(self, rule: QLambda, rows: Array) -> None:
        require_below("the number of traces", rule.live, MOST_TRACES + 1)
        require_below("a trace's row", rule.traces["row"], rows.shape[1])
        require_below("a trace's action", rule.traces["action"], rows["q"].shape[2])


class ModelMemory(Memory):
    def row_fields(self, actions: int) -> list[Any]:
        """`announced` is a state's value when its predecessors were last updated."""
        return [("announced", "f8"), *QUEUE_FIELDS, *model_fields(actions), *EXPLORER_FIELDS]

    def set_values(self, rows: Array, values: Array) -> None:
        rows["q"] = values
        rows["announced"] = values.max(axis=-1)

    def make_rule(self, spec: Spec, settings: Any, lanes: int, rows: int, edges: int) -> PrioritizedSweeping:
        heap, route = (np.zeros((lanes, rows + 1), np.uint32) for _ in range(2))
        searches = make_search(lanes, rows), make_search(lanes, rows)
        last_edge, length, remaining = (np.zeros(lanes, np.int64) for _ in range(3))
        return PrioritizedSweeping(
            settings.planning,
            Model(np.zeros((lanes, edges), EDGE), last_edge),
            RowQueue(heap, length),
            Explorer(settings.tries, spec.max_steps, spec.deterministic, *searches, route, remaining),
        )

    def edges_used(self, rule: PrioritizedSweeping) -> int:
        return int(rule.model.last_edge.max()) + 1

    def state(self, rule: PrioritizedSweeping) -> Arrays:
        return flatten(
            edges=rule.model.edges[:, : self.edges_used(rule)],
            last_edge=rule.model.last_edge,
            heap=rule.queue.heap[:, : rule.queue.length.max() + 1],
            queued=rule.queue.length,
            route=rule.explorer.route[:, : max(0, rule.explorer.remaining.max())],
            remaining=rule.explorer.remaining,
        )

    def check(self, rule: PrioritizedSweeping, rows: Array) -> None:
        row_count, edges = rows.shape[1], rule.model.edges[:, : self.edges_used(rule)]
        require_below("the number of edges", rule.model.last_edge, rule.model.edges.shape[1])
        for link in (rows["first_out"], rows["first_in"], rule.explorer.route):
            require_below("a link to an edge", link, edges.shape[1])
        for link in (edges["next_out"], edges["next_in"]):
            require_below("a link between edges", link, np.arange(edges.shape[1]).clip(1))
        for row in (edges["source"], edges["target"], rule.queue.heap):
            require_below("a row of the model", row, row_count)
        require_below("an edge's action", edges["action"], rows["q"].shape[2])
        require_below("the queue", rule.queue.length, np.count_nonzero(rows["place"], axis=1) + 1)
        require_below("a place in the queue", rows["place"], rule.queue.length[:, None] + 1)
        require_below("the route", rule.explorer.remaining - NOTHING, row_count)
