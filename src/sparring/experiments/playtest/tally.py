"""What a playtest counts as it plays, for its report."""

import numpy as np

from sparring.api.trials import PICTURE_SIDE, Trial
from sparring.core.arrays import Array

MAX_SAMPLES = 50_000
NEARBY_SHARE = 0.3
"""Two findings are at one place if they lie within this share of the map."""


class Sample:
    """Keeps every row at first, and a random share of them once there are many."""

    def __init__(self, width: int) -> None:
        self._parts, self._count, self._share = [np.zeros((0, width))], 0, 1.0
        self._rng = np.random.default_rng(0)

    def add(self, rows: Array) -> None:
        self._parts.append(rows[(self._rng.random(len(rows)) < self._share) & np.isfinite(rows).all(axis=1)])
        self._count += len(self._parts[-1])
        if self._count > MAX_SAMPLES:
            kept = self.rows[self._rng.random(self._count) < 0.5]
            self._parts, self._count, self._share = [kept], len(kept), self._share / 2

    @property
    def rows(self) -> Array:
        return np.concatenate(self._parts)


class Tally:
    def __init__(self, players: int) -> None:
        self.players = players
        self.steps = self.endings = self.deepest = 0
        self.positions, self.last_positions = Sample(2), Sample(2)
        self.episodes = Sample(2)
        """The length and the score of each episode that the game ended."""
        self.changes, self.last_changes = np.zeros((2, PICTURE_SIDE, PICTURE_SIDE))
        """How often each part of the picture changed: on any step, and on an episode's last."""
        self._recorded = self._paying = 0
        self._bounds = np.array([[np.inf] * 2, [-np.inf] * 2])

    @property
    def paying_share(self) -> float:
        return self._paying / max(1, self._recorded)

    @property
    def nearby(self) -> Array:
        return np.asarray(NEARBY_SHARE * np.maximum(0, self._bounds[1] - self._bounds[0]))

    def add(self, trial: Trial) -> None:
        self.steps += len(trial.actions)
        self.deepest = max(self.deepest, len(trial.actions))
        if not trial.signatures:
            return
        self._recorded += len(trial.scores) - 1
        self._paying += int(np.count_nonzero(np.diff(trial.scores) > 0))
        if trial.is_over:
            self.endings += 1
            self.episodes.add(np.array([[len(trial.actions), trial.scores[-1]]]))
        if trial.positions is not None:
            self.positions.add(trial.positions)
            self._bounds[0] = np.fmin(self._bounds[0], np.fmin.reduce(trial.positions))
            self._bounds[1] = np.fmax(self._bounds[1], np.fmax.reduce(trial.positions))
            if trial.is_over:
                self.last_positions.add(trial.positions[-1:])
        elif trial.pictures is not None:
            changed = trial.pictures[1:] != trial.pictures[:-1]
            self.changes += changed.sum(axis=0)
            self.last_changes += changed[-4:-1].any(axis=0) * trial.is_over
