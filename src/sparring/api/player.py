"""Anything that chooses actions: a bot, a table or a network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np

from sparring.api.game import Game, Seeds, Spec
from sparring.api.spaces import AS_GIVEN, MASK_KEY
from sparring.core.arrays import Array, Arrays
from sparring.core.errors import InputError


class Player(ABC):
    """Chooses actions for a batch of copies, and learns nothing."""

    spec: Spec
    steps = 0
    """How many steps it was trained for."""
    is_blind = False
    """Whether it ignores its observations, so that none need be made."""
    _episode_start = True

    @abstractmethod
    def seed(self, seeds: Seeds) -> None:
        """Prepares to play one copy for each seed."""

    @abstractmethod
    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> Array:
        """Returns an action for each copy, given obs[copy], episode_start[copy] and legal[copy, action]."""

    def take_seats(self, game: Game, copies: Array) -> None:  # noqa: B027
        """Tells the player where it plays. Only one that searches reads the game itself."""

    def act_where(self, acting: Array, obs: Array, episode_start: Array, legal: Array | None) -> Array:
        """Returns the actions of the `acting` copies alone. The others' state stays as it is."""
        idle = {name: array[~acting] for name, array in self.state().items()}
        actions = self.act_batch(obs, episode_start, None if legal is None else legal | ~acting[:, None])
        for name, array in self.state().items():
            array[~acting] = idle[name]
        return actions[acting]

    def reset(self) -> None:
        """Starts a new episode for `act`."""
        self._episode_start = True

    def act(self, observation: Any, legal: Any = None) -> Any:
        """Returns the action for one observation. Both are in the outside game's own form.

        `legal` is the action mask, which is otherwise looked for in the observation.
        """
        space = self.spec.observations
        if legal is None and isinstance(observation, dict):
            legal = observation.get(MASK_KEY)
        mask = None if legal is None else self.spec.actions.read_mask(legal)[None]
        if space.dtype == AS_GIVEN.dtype:
            obs = np.fromiter([observation], object)
        else:
            obs = np.array([space.encode(observation)], space.dtype)
        if obs.shape[1:] != space.shape:
            raise InputError(f"this player takes {space}, not one of shape {obs.shape[1:]}.")
        episode_start, self._episode_start = self._episode_start, False
        return self.spec.actions.decode(self.act_batch(obs, np.array([episode_start]), mask)[0])

    def last_estimates(self) -> tuple[float, Array] | None:
        """Returns the state's value and the actions' probabilities at the first copy's last decision."""
        return None

    def state(self) -> Arrays:
        """Returns views, a row for each copy, of what changes as it plays. Restoring writes into them."""
        return {}
