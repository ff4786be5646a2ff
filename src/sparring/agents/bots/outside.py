"""The base of players that are other people's code or networks, whose actions must be checked."""

from abc import abstractmethod
from typing import Any

import numpy as np

from sparring.api.player import Player
from sparring.core.arrays import Array
from sparring.core.errors import InputError


class OutsidePlayer(Player):
    name: str
    illegal_advice: str

    @abstractmethod
    def choose(self, copies: Array, obs: Array, episode_start: Array, legal: Array | None) -> Any:
        """Returns an action for each of `copies`, in the game's own form. The arrays hold those alone."""

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> Array:
        return self.act_where(np.ones(len(obs), np.bool_), obs, episode_start, legal)

    def act_where(self, acting: Array, obs: Array, episode_start: Array, legal: Array | None) -> Array:
        space, copies = self.spec.actions, np.flatnonzero(acting)
        legal = None if legal is None else legal[acting]
        chosen = self.choose(copies, obs[acting], episode_start[acting], legal)
        if (actions := self._encode(chosen)) is None:
            wrong = next((each for each in chosen if self._encode([each]) is None), chosen)
            allowed = f"the game has {space}"
            if space.is_discrete:
                allowed = f"actions are the whole numbers from {space.start} to {space.start + space.n - 1}"
            raise InputError(f"{self.name} chose {wrong!r}, but {allowed}.")
        for row in () if legal is None else np.flatnonzero(~space.are_legal(actions, legal)):
            raise InputError(
                f"{self.name} chose {chosen[row]}, which is not legal there. {self.illegal_advice}"
            )
        return actions

    def _encode(self, chosen: Any) -> Array | None:
        try:
            actions = self.spec.actions.encode(chosen)
        except (ValueError, TypeError):
            return None
        return actions if self.spec.actions.allows(actions).all() else None
