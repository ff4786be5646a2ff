"""Compares episodes that have one seed and differ in their inputs, which shows what an input does."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from sparring.api.trials import Actions, Trial
from sparring.bridges.browser.keyboard import read_control
from sparring.bridges.browser.trials import PageTrials

STEP_MS, MAX_REPLAYS = 100, 3
GESTURES = ("aim", "click", "drag", "tap", "touch drag")
"""As inputs, these go to a new random point on every step."""

INSTANT = "instant "
"""Before a key's name, it means that the key goes up again before any time has passed."""

Input: TypeAlias = str | None
"""A key's name, as a profile has it, one of GESTURES, or None for no input."""


class Experiment(NamedTuple):
    inputs: tuple[Input, ...]
    control: tuple[Input, ...]
    """What the inputs are compared with."""
    seed: int = 0


class Experimenter:
    """Plays inputs after a `prefix` that gets past the game's menus. It keeps what it has played."""

    def __init__(self, trials: PageTrials, prefix: tuple[Input, ...]) -> None:
        self.trials, self.prefix = trials, prefix
        self.view, self.board = "body", "body"
        """The elements that swipes cross, and that gestures are on."""
        self._played: dict[Any, Trial] = {}
        self._effects: dict[Any, int | None] = {}
        self._replayed: set[Any] = set()

    def actions(self, inputs: Sequence[Input], points_seed: int = 0) -> Actions:
        """Returns the prefix and the inputs as actions that the page takes."""
        steps = (*self.prefix, *inputs)
        points = np.random.default_rng(points_seed).uniform(0.03, 0.97, (len(steps), 2, 2)).tolist()
        return [[self._control(name, *ends)] for name, ends in zip(steps, points, strict=True)]

    def play(self, inputs: Sequence[Input], seed: int = 0, points_seed: int = 0) -> Trial:
        key = self.prefix, tuple(inputs), seed, points_seed
        if key not in self._played:
            self._played[key] = self.trials.play(seed, self.actions(inputs, points_seed), len(self.prefix))
        return self._played[key]

    def first_effect(self, experiment: Experiment) -> int | None:
        """Returns the first step after which the screen differs from the control's."""
        inputs, control, seed = experiment
        key = self.prefix, experiment
        if key not in self._effects:
            wishes = {"first": len(self.prefix), "expected": self.play(control, seed).signatures}
            trial, _ = self.trials.record(seed, self.actions(inputs), **wishes)
            self._effects[key] = first_difference(trial, self.play(control, seed))
            # A page's first loads may go differently, so an effect needs a control that repeats.
            if self._effects[key] is not None and not self._replays_alike(control, seed):
                del self._effects[key]
                return self.first_effect(experiment)
        return self._effects[key]

    def is_repeatable(self, inputs: Sequence[Input]) -> bool:
        return any(self._replays_alike(inputs, 0, is_forced=True) for _ in range(MAX_REPLAYS))

    def watch(self, inputs: Sequence[Input], seed: int, **wishes: Any) -> tuple[Trial, dict[str, list[Any]]]:
        """Returns an episode, and the value of each candidate reading after each of its steps."""
        first = len(self.prefix)
        trial, reply = self.trials.record(seed, self.actions(inputs), first=first, watches=True, **wishes)
        values: dict[str, list[Any]] = {}
        rows = reply.get("changes", [])
        for step, changes in enumerate(rows):
            for reading, value in changes:
                series = values.setdefault(reading, [])
                series += [series[-1] if series else None] * (step - len(series)) + [value]
        return trial, {
            reading: series + series[-1:] * (len(rows) - len(series)) for reading, series in values.items()
        }

    def _replays_alike(self, inputs: Sequence[Input], seed: int, is_forced: bool = False) -> bool:
        """Plays an episode again, unless that has been done, and keeps the newer."""
        key, earlier = (self.prefix, tuple(inputs), seed, 0), self.play(inputs, seed)
        if key in self._replayed and not is_forced:
            return True
        self._replayed.add(key)
        del self._played[key]
        return first_difference(earlier, self.play(inputs, seed)) is None

    def _control(self, name: Input, start: list[float], end: list[float]) -> int | Mapping[str, Any]:
        if name is None:
            return 0
        if name.startswith(INSTANT):
            return read_control(name.removeprefix(INSTANT), self.view) | {"is_instant": True}
        if name not in GESTURES:
            return read_control(name, self.view)
        gesture = {"name": json.dumps(start), "on": self.board, "from": start, "hovers": name == "aim"}
        return gesture | {"touch": name in ("tap", "touch drag")} | ({"to": end} if "drag" in name else {})


def first_difference(one: Trial, other: Trial) -> int | None:
    pairs = zip(one.signatures, other.signatures, strict=False)
    shorter = min(len(one.signatures), len(other.signatures))
    ends_sooner = len(one.signatures) != len(other.signatures)
    return next((step for step, (a, b) in enumerate(pairs) if a != b), shorter if ends_sooner else None)
