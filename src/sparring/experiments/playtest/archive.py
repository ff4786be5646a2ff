"""The archive of situations, each with the shortest known way to it."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from sparring.api.trials import Actions, Trial

MAX_SITUATIONS, MAX_SEEDS = 300_000, 16
SAMPLED = 64
"""The least visited of so many random situations is the one returned to."""
DOOMED_STEPS, DOOMED_VISITS = 8, 4
"""A return after which the game ends within so many steps counts as so many visits."""


@dataclass(slots=True)
class Situation:
    seed: int
    path: Actions
    """An episode that passes through it, after `length` actions."""
    length: int
    epoch: int = 0
    """Code that runs for the first time may change what cannot be seen, so an epoch begins with it."""
    visits: int = 0

    @property
    def actions(self) -> Actions:
        return self.path[: self.length]


@dataclass
class Stage:
    situations: list[Situation] = field(default_factory=list)
    failures: int = 0
    """How many returns have found nothing new since one did."""


class Archive:
    """Situations are grouped in stages, so that a large or noisy part of a game cannot take all the time."""

    def __init__(self, seed: int, max_length: int) -> None:
        self.seen: set[int] = set()
        """Every situation that has been met, with any seed and in any epoch."""
        self._max_length, self._seeds, self._epochs = max_length, {seed}, 0
        self._known_stages: set[int] = set()
        self._situations: dict[tuple[int, ...], Situation] = {}
        self._stages: dict[tuple[int, int], Stage] = {}

    def choose(self, rng: np.random.Generator) -> tuple[Stage, Situation] | None:
        if not self._stages:
            return None
        stages = list(self._stages.values())
        weights = np.cumsum([1 / (1 + stage.failures) for stage in stages])
        stage = stages[np.searchsorted(weights, rng.uniform(0, weights[-1]))]
        sampled = rng.integers(len(stage.situations), size=SAMPLED).tolist()
        situation = min((stage.situations[index] for index in sampled), key=lambda each: each.visits)
        situation.visits += 1
        stage.failures += 1
        return stage, situation

    def add(
        self,
        trial: Trial,
        keys: Sequence[int],
        stages: Sequence[int],
        origin: tuple[Stage, Situation] | None,
        ran_new_code: bool,
    ) -> None:
        known, epoch = len(self.seen), origin[1].epoch if origin else 0
        self.seen.update(keys)
        is_new_stage = not self._known_stages.issuperset(stages)
        self._known_stages.update(stages)
        if origin and (len(self.seen) > known or is_new_stage):
            origin[0].failures = 0
        has_ended = trial.is_over or trial.is_broken
        if origin and has_ended and len(keys) <= DOOMED_STEPS:
            origin[1].visits += DOOMED_VISITS
        # Each seed may lay the game out differently, so few are followed.
        if trial.seed not in self._seeds and not (is_new_stage and len(self._seeds) < MAX_SEEDS):
            return
        self._seeds.add(trial.seed)
        rows = min(len(keys) - has_ended, self._max_length - trial.first)
        first_rows = {(stages[row], keys[row]): row for row in reversed(range(rows))}
        for (stage, key), row in first_rows.items():
            self._visit(trial, row, epoch, stage, key)
        if ran_new_code and origin and not has_ended and rows > 0:
            self._epochs += 1
            self._visit(trial, rows - 1, self._epochs, stages[rows - 1], keys[rows - 1])

    def _visit(self, trial: Trial, row: int, epoch: int, stage: int, key: int) -> None:
        length, name = trial.first + row, (trial.seed, epoch, stage, key)
        if (situation := self._situations.get(name)) is None:
            if len(self._situations) >= MAX_SITUATIONS:
                return
            situation = self._situations[name] = Situation(trial.seed, trial.actions, length, epoch)
            self._stages.setdefault((epoch, stage), Stage()).situations.append(situation)
        situation.visits += 1
        if length < situation.length:
            situation.path, situation.length = trial.actions, length
