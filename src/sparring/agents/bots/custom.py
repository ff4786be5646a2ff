"""`bot:MODULE:OBJECT`: a user's function of an observation, or class with `act` and perhaps `reset`."""

import operator
import traceback
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Seeds, Spec
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.errors import InputError
from sparring.core.rng import Stream, derive

_COPY = np.dtype([("number", "i8"), ("seed", "u8")])


class CustomBot(Player):
    """A class has an instance for each episode, found by its copy's number, since batches may shrink."""

    def __init__(self, name: str, source: Callable[..., Any], spec: Spec) -> None:
        if isinstance(source, type) and not callable(getattr(source, "act", None)):
            raise InputError(f"{name} is not a bot: it has no act(observation).")
        self._name, self._source, self.spec = name, source, spec
        self._minds: dict[int, Callable[[Any], Any]] = {}

    def seed(self, seeds: Seeds) -> None:
        self._copies = np.zeros(len(seeds), _COPY)
        self._copies["number"], self._copies["seed"] = np.arange(len(seeds)), seeds

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> NDArray[np.int64]:
        seeds, first = self._copies["seed"], self.spec.actions.start
        seeds[episode_start] = derive(seeds[episode_start], Stream.PLAYER)
        # An array is a copy, which it may keep or change.
        seen = obs.tolist() if obs.ndim == 1 else obs.copy()
        chosen = []
        try:
            for copy, (number, is_start) in enumerate(
                zip(self._copies["number"].tolist(), episode_start.tolist(), strict=True)
            ):
                if is_start or number not in self._minds:
                    self._minds[number] = self._new_mind(seeds.item(copy) >> 33)
                chosen.append(self._minds[number](seen[copy]))
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            where = next(
                (f" at {each.filename}, line {each.lineno}" for each in frames if each.filename != __file__),
                "",
            )
            raise InputError(f"{self._name} failed{where}: {error!r}") from error
        return np.array([self._checked(action) - first for action in chosen], np.int64)

    def state(self) -> Arrays:
        return flatten(copies=self._copies)

    def _new_mind(self, seed: int) -> Callable[[Any], Any]:
        if not isinstance(self._source, type):
            return self._source
        mind = self._source()
        if hasattr(mind, "reset"):
            mind.reset(seed)
        return mind.act

    def _checked(self, action: Any) -> int:
        first = self.spec.actions.start
        try:
            if first <= operator.index(action) < first + self.spec.actions.n:
                return operator.index(action)
        except TypeError:
            pass
        raise InputError(
            f"{self._name} chose {action!r}, but actions are the whole numbers "
            f"from {first} to {first + self.spec.actions.n - 1}."
        )
