"""Averages that a learner tracks as it goes, such as its losses, in bounded memory."""

from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from sparring.core.arrays import Array, Arrays, flatten, section

Measures: TypeAlias = dict[str, tuple[float, float]]
"""For each name, a sum and how many things it sums."""

MAX_ROWS = 512


class Metrics:
    """Sums of measures, with a row for each update at first. When the rows run out, neighbours merge."""

    def __init__(self, state: Mapping[str, Array] = {}) -> None:
        self.steps = state.get("steps", np.zeros(0, np.int64)).copy()
        self._sums = {name: array.copy() for name, array in section(state, "sums").items()}

    def add(self, update: int, steps: int, measures: Measures) -> None:
        row = update >> (update // MAX_ROWS).bit_length()
        if row < len(self.steps) - 1:
            self.steps = self.steps[1::2]
            self._sums = {name: sums[::2] + sums[1::2] for name, sums in self._sums.items()}
        if row == len(self.steps):
            self.steps = np.append(self.steps, steps)
            self._sums = {name: np.vstack([sums, (0, 0)]) for name, sums in self._sums.items()}
        self.steps[row] = steps
        for name, pair in measures.items():
            if name not in self._sums:
                self._sums[name] = np.zeros((len(self.steps), 2))
            self._sums[name][row] += pair

    def sums(self) -> Arrays:
        """Returns each measure as [row, (sum, count)]."""
        return self._sums

    def latest(self, rows: int) -> dict[str, float]:
        totals = {name: sums[-rows:].sum(axis=0) for name, sums in self._sums.items()}
        return {name: total / count for name, (total, count) in totals.items() if count}

    def table(self) -> tuple[list[str], list[list[float | None]]]:
        """Returns column names and rows of means. A mean of nothing is None."""
        columns = [
            [total / count if count else None for total, count in sums.tolist()]
            for sums in self._sums.values()
        ]
        return ["steps", *self._sums], [list(row) for row in zip(self.steps.tolist(), *columns, strict=True)]

    def state(self) -> Arrays:
        return flatten(steps=self.steps, sums=self._sums)
