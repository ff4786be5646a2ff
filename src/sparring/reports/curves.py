"""Learning curves with their bands, for pages and workbooks alike."""

import itertools
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sparring.api.history import point_ends
from sparring.core.arrays import Array, Arrays
from sparring.core.stats import interquartile_means, margin
from sparring.experiments.sweep.summary import FIGURES, ranked_by, read_outcomes, summarise
from sparring.experiments.sweep.table_job import CURVE_POINTS
from sparring.runs.folder import Folder
from sparring.runs.plans import SweepPlan
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import short_name
from sparring.runs.sweep_store import SweepStore

MEASURE_TITLES = {
    "steps": "Steps per episode",
    "return": "Return",
    "win_rate": "Win rate",
    "steps_to_win": "Steps to win (a failure counts as the limit)",
}
FEW_EPISODES = 100
MAX_WINDOWS = 100
MAX_LINES = 10


class Line(NamedTuple):
    """One learning curve. `means` and both edges of `band` are [point, measure]. One sample has no band."""

    label: str
    x: Array
    means: Array
    band: tuple[Array, Array] | None
    unit: str = "Episode"
    """What `x` counts."""


def run_line(run: SavedRun) -> Line:
    """Returns a run's means over windows of episodes. The band holds the middle 80% of each window."""
    episodes, [means], _ = run.curves
    if len(episodes) <= FEW_EPISODES:
        return Line(run.plan.setup.agent, episodes, means, None)
    windows = np.array_split(np.arange(len(episodes)), min(MAX_WINDOWS, len(episodes) // 8))
    weights = np.diff(episodes, prepend=0)
    low, high = np.stack([np.quantile(means[window], (0.1, 0.9), axis=0) for window in windows], axis=1)
    averages = np.array([np.average(means[window], 0, weights[window]) for window in windows])
    return Line(run.plan.setup.agent, episodes[[window[-1] for window in windows]], averages, (low, high))


def _clipped_band(curves: Array, low: Array, high: Array) -> tuple[Array, Array] | None:
    """Clips a band to the observed range, since with few repeats it can reach impossible values."""
    if len(curves) < 2:
        return None
    return np.maximum(low, curves.min(axis=(0, 1))), np.minimum(high, curves.max(axis=(0, 1)))


class SavedSweep:
    def __init__(self, folder: Folder, plan: SweepPlan) -> None:
        self.folder, self.plan = folder, plan
        self.store = SweepStore(folder, plan)
        self.summary = summarise(folder, plan)
        self.keys = list(plan.cells[0].varied)

    @cached_property
    def found(self) -> Arrays:
        return read_outcomes(self.folder, self.plan, "steps", "final", "curves")[0]

    def line(self, cell: int, label: str) -> Line:
        curves = self.found["curves"][cell, self.found["done"][cell]].astype(np.float64)
        if (budget := self.plan.cells[cell].budget) is not None:
            iqms, low, high = interquartile_means(curves)
            end = budget.episodes or self.found["steps"][cell, self.found["done"][cell]].mean()
            x = np.linspace(0, end, len(iqms) + 1)[1:]
            unit = "Episode" if budget.episodes else "Step"
            return Line(label, x.round(2), iqms, _clipped_band(curves, low, high), unit)
        means, half = curves.mean(axis=0), margin(curves)
        x = point_ends(self.plan.episodes or 0, CURVE_POINTS)
        return Line(label, x, means, _clipped_band(curves, means - half, means + half))

    def game_name(self, game: int) -> str:
        return short_name(self.plan.games[game].name)

    def cells_of(self, game: int) -> list[int]:
        return [index for index, cell in enumerate(self.plan.cells) if cell.game == game]

    def measure(self, game: int) -> str:
        """Returns the measure that ranks a game's cells."""
        rows = [self.summary.rows[cell] for cell in self.cells_of(game)]
        return FIGURES[ranked_by(self.plan, game, any(row.iqm_win_rate is not None for row in rows))]

    def scores(self, cells: list[int], ending: str = "") -> Array:
        """Returns the ranking measure for cells of one game or, with `ending="_interval"`, its interval."""
        name = self.measure(self.plan.cells[cells[0]].game).removesuffix("_to_win")
        field = f"{'iqm' if self.plan.keeps_runs else 'final'}_{name}{ending}"
        return np.array([getattr(self.summary.rows[cell], field) for cell in cells], np.float64)

    def ranking(self, game: int) -> list[int]:
        """Returns a game's cells, the best first."""
        return sorted(self.cells_of(game), key=lambda cell: self.summary.rows[cell].rank)

    def anchor(self, game: int) -> int:
        """Returns the cell that the others are compared with."""
        return self.ranking(game)[0]

    def detailed_cells(self, game: int) -> list[int]:
        """Returns the cells whose visits are drawn."""
        return [self.anchor(game)]

    def verdict(self, game: int) -> str:
        first, *others = self.ranking(game)
        if not others:
            return ""
        tied = sum(self.summary.rows[cell].best for cell in others)
        if not tied:
            return f"The best result came from {self.label(first)}."
        return (
            f"No setting is the best alone: {tied:,} of the {len(others):,} others "
            f"cannot be told from {self.label(first)}."
        )

    def label(self, cell: int, without: tuple[str, ...] = ()) -> str:
        return ", ".join(
            f"{key} {value}" for key, value in self.plan.cells[cell].varied.items() if key not in without
        )

    def along(self, game: int, key: str) -> list[int]:
        """Returns the cells that differ from the anchor in `key` alone."""
        rest = self.label(self.anchor(game), without=(key,))
        cells = [cell for cell in self.cells_of(game) if self.found["done"][cell].any()]
        return [cell for cell in cells if self.label(cell, without=(key,)) == rest]

    def comparisons(self, game: int) -> list[tuple[str, list[Line]]]:
        """Returns a titled set of curves for each varied setting."""
        anchor = self.anchor(game)
        if not self.found["done"][anchor].any():
            return []
        if not self.keys:
            return [("Learning curve", [self.line(anchor, self.plan.cells[anchor].setup.agent)])]
        comparisons = []
        for key in self.keys:
            rest, cells = self.label(anchor, without=(key,)), iter(self.along(game, key))
            while batch := list(itertools.islice(cells, MAX_LINES)):
                lines = [self.line(cell, f"{key} {self.plan.cells[cell].varied[key]}") for cell in batch]
                comparisons.append((f"Varying {key}" + (f", with {rest}" if rest else ""), lines))
        return comparisons
