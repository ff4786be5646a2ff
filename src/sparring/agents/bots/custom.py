"""`bot:MODULE:OBJECT`: a user's function of an observation, or class with `act` and perhaps `reset`."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np

from sparring.agents.bots.outside import OutsidePlayer
from sparring.api.game import Seeds, Spec
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.errors import InputError, where_raised
from sparring.core.rng import Stream, derive

_COPY = np.dtype([("number", "i8"), ("seed", "u8")])


class CustomBot(OutsidePlayer):
    """Plays a user's bot. A class gets an instance per episode, keyed by copy since batches may shrink."""

    illegal_advice = "Give it a parameter `legal`, which gets the action mask."

    def __init__(self, name: str, source: Callable[..., Any], spec: Spec) -> None:
        act = getattr(source, "act", None) if isinstance(source, type) else source
        if not callable(act):
            raise InputError(f"{name} is not a bot: it has no act(observation).")
        self.name, self._source, self.spec = name, source, spec
        self._takes_legal = "legal" in inspect.signature(act).parameters
        self._policies: dict[int, Callable[..., Any]] = {}

    def seed(self, seeds: Seeds) -> None:
        self._copies = np.zeros(len(seeds), _COPY)
        self._copies["number"], self._copies["seed"] = np.arange(len(seeds)), seeds

    def choose(self, copies: Array, obs: Array, episode_start: Array, legal: Array | None) -> list[Any]:
        seeds, starting = self._copies["seed"], copies[episode_start]
        seeds[starting] = derive(seeds[starting], Stream.PLAYER)
        observations, chosen = obs.tolist() if obs.ndim == 1 else obs, []
        if self._takes_legal and legal is None:
            legal = np.ones((len(copies), self.spec.actions.width), np.bool_)
        numbers, starts = self._copies["number"][copies].tolist(), episode_start.tolist()
        try:
            for row, (number, is_start) in enumerate(zip(numbers, starts, strict=True)):
                if is_start or number not in self._policies:
                    self._policies[number] = self._new_policy(seeds.item(copies[row]) >> 33)
                if self._takes_legal and legal is not None:
                    chosen.append(self._policies[number](observations[row], legal=legal[row].copy()))
                else:
                    chosen.append(self._policies[number](observations[row]))
        except Exception as error:
            raise InputError(f"{self.name} failed{where_raised(error)}: {error!r}") from error
        return chosen

    def state(self) -> Arrays:
        return flatten(copies=self._copies)

    def _new_policy(self, seed: int) -> Callable[..., Any]:
        if not isinstance(self._source, type):
            return self._source
        bot = self._source()
        if hasattr(bot, "reset"):
            bot.reset(seed)
        return bot.act
