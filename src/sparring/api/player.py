"""Anything that chooses actions: a bot, a table or a network."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Seeds, Spec
from sparring.api.spaces import AS_GIVEN
from sparring.core.arrays import Array, Arrays
from sparring.core.errors import InputError


class Player(ABC):
    """Chooses actions and learns nothing. It has one mind for each copy of the game that it sits at."""

    spec: Spec
    steps = 0
    """How many steps it was trained for."""
    is_blind = False
    """Whether it ignores its observations, so that none need be made."""

    @abstractmethod
    def seed(self, seeds: Seeds) -> None:
        """Makes ready to play as many copies as there are seeds."""

    @abstractmethod
    def act_batch(self, observations: Array, episode_start: NDArray[np.bool_]) -> NDArray[np.int64]:
        """An action for each copy. `episode_start` marks those whose episode has just begun."""

    _episode_start = True

    def reset(self) -> None:
        """Call at the start of an episode."""
        self._episode_start = True

    def act(self, observation: Any) -> int:
        """The action for one observation, both in the outside game's own form."""
        expected = self.spec.observations
        if expected.dtype == AS_GIVEN.dtype:
            observation = np.fromiter([observation], object)
        else:
            observation = np.array([expected.encode(observation)], expected.dtype)
        if observation.shape[1:] != expected.shape:
            raise InputError(f"this player takes {expected}, not one of shape {observation.shape[1:]}.")
        episode_start, self._episode_start = self._episode_start, False
        return int(self.act_batch(observation, np.array([episode_start]))[0]) + self.spec.first_action

    def opinion(self) -> tuple[float, Array] | None:
        """At the first copy's last decision: its value of the state, and each action's chance."""
        return None

    def state(self) -> Arrays:
        """Views of whatever changes as it plays, for a run that has it as an opponent to save and refill."""
        return {}
