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
    """Plays a user's bot. A class gets an instance per episode, keyed by copy since batches may shrink."""

    def __init__(self, name: str, source: Callable[..., Any], spec: Spec) -> None:
        if isinstance(source, type) and not callable(getattr(source, "act", None)):
            raise InputError(f"{name} is not a bot: it has no act(observation).")
        self._name, self._source, self.spec = name, source, spec
        self._policies: dict[int, Callable[[Any], Any]] = {}

    def seed(self, seeds: Seeds) -> None:
        self._copies = np.zeros(len(seeds), _COPY)
        self._copies["number"], self._copies["seed"] = np.arange(len(seeds)), seeds

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> NDArray[np.int64]:
        seeds, first = self._copies["seed"], self.spec.actions.start
        seeds[episode_start] = derive(seeds[episode_start], Stream.PLAYER)
        # The bot gets a copy of an array, which it may keep or change.
        observations = obs.tolist() if obs.ndim == 1 else obs.copy()
        chosen = []
        numbers, starts = self._copies["number"].tolist(), episode_start.tolist()
        try:
            for copy, (number, is_start) in enumerate(zip(numbers, starts, strict=True)):
                if is_start or number not in self._policies:
                    self._policies[number] = self._new_policy(seeds.item(copy) >> 33)
                chosen.append(self._policies[number](observations[copy]))
        except Exception as error:
            frames = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__]
            where = f" at {frames[0].filename}, line {frames[0].lineno}" if frames else ""
            raise InputError(f"{self._name} failed{where}: {error!r}") from error
        return np.array([self._checked(action) - first for action in chosen], np.int64)

    def state(self) -> Arrays:
        return flatten(copies=self._copies)

    def _new_policy(self, seed: int) -> Callable[[Any], Any]:
        if not isinstance(self._source, type):
            return self._source
        bot = self._source()
        if hasattr(bot, "reset"):
            bot.reset(seed)
        return bot.act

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
