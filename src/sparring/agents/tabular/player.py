"""The player that acts from a trained table."""

import numpy as np
from numpy.typing import NDArray

from sparring.agents.tabular.policies import Policy, sample
from sparring.agents.tabular.settings import PlaySettings, make_policy
from sparring.agents.tabular.tables import Table
from sparring.api.game import Seeds, Spec
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.jit.compiled import bind, compiled, inline
from sparring.core.jit.simd import position, running_sum, total, vector
from sparring.core.rng import GENERATOR, uniform


class TablePlayer(Player):
    """Chooses actions from a table, and at random in a state that the table lacks."""

    def __init__(self, spec: Spec, table: Table, settings: PlaySettings) -> None:
        self.spec = spec
        self.table = table
        self._rows = table.values.view([("q", "f8", (spec.actions.n,))]).reshape(-1)
        self._policy = make_policy(settings, may_be_negative=True)
        self._mask_type = np.dtype([("legal", "f8", (spec.actions.n,))])
        numbers, masks = np.zeros(1, np.int64), np.zeros(1, self._mask_type)
        self._choose = bind(
            _choose, self._policy, table.states, self._rows, masks, np.zeros(1, GENERATOR), numbers, numbers
        )

    def seed(self, seeds: Seeds) -> None:
        self._generators, self._all_legal = seeds.astype(GENERATOR), np.ones(len(seeds), self._mask_type)

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> NDArray[np.int64]:
        actions, masks = np.empty(len(self._generators), np.int64), self._all_legal
        if legal is not None:
            self.spec.actions.require_some_legal(legal)
            masks = np.ascontiguousarray(legal, np.float64).view(self._mask_type)[:, 0]
        states = np.ascontiguousarray(obs, np.int64).reshape(len(actions))
        self._choose(self._policy, self.table.states, self._rows, masks, self._generators, states, actions)
        return actions

    def state(self) -> Arrays:
        return flatten(generators=self._generators)


@compiled
def _choose(
    policy: Policy, known: Array, rows: Array, masks: Array, generators: Array, states: Array, actions: Array
) -> None:
    for copy in range(len(actions)):
        row, legal = states[copy], vector(masks[copy].legal)
        if not (0 <= row < len(known) and known[row] == row):
            row = _bisect(known, states[copy])
        if row < len(known) and known[row] == states[copy]:
            actions[copy] = sample(policy, generators[copy], rows[row].q, legal, 0.0)
        else:
            actions[copy] = position(running_sum(legal), uniform(generators[copy]) * total(legal))


@inline
def _bisect(known: Array, state: int) -> int:
    """Computes `np.searchsorted`, whose compiled form would import SciPy at every start."""
    low, high = 0, len(known)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if known[middle] < state else (low, middle)
    return low
