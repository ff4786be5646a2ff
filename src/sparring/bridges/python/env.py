"""The form to which each kind of Python game is adapted."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from gymnasium import Space

from sparring.api.spaces import MASK_KEY
from sparring.core.errors import InputError


class Env(ABC):
    """One copy of a game. With several seats, observations, actions and rewards are lists by seat.

    A seat that is not to move has None for its observation and its action.
    """

    source: Any
    """The user's own object."""
    observation_space: Space[Any] | None = None
    """None if the game does not declare one."""
    action_space: Space[Any]
    names: Sequence[Any] = ("",)
    """One for each seat."""
    teams: Sequence[int] | None = None
    """Each seat's team, if the game declares them."""
    turns = False
    max_steps: int | None = None
    can_win = False

    @abstractmethod
    def reset(self, seed: int | None) -> Any:
        """Begins an episode and returns its first observation."""

    @abstractmethod
    def step(self, action: Any) -> tuple[Any, Any, bool, bool]:
        """Returns the observation, the reward, and whether the episode terminated and was truncated."""

    @abstractmethod
    def legal(self, seat: int) -> Any:
        """Returns the action mask of a seat that is to move, or None if it has none."""

    def won(self, terminated: bool) -> bool | None:
        """Returns whether the episode that has just ended was won, or None if the game does not say."""
        return None

    def render(self) -> Any:
        return self.source.render() if hasattr(self.source, "render") else None

    def close(self) -> None:
        if hasattr(self.source, "close"):
            self.source.close()


def find_mask(observation: Any, info: Any) -> Any:
    """Returns the action mask in an observation or its info, or None."""
    for part in [observation, *observation.values()] if isinstance(observation, dict) else ():
        if isinstance(part, dict) and MASK_KEY in part:
            return part[MASK_KEY]
    return info.get(MASK_KEY) if isinstance(info, dict) else None


def finite_reward(reward: Any) -> float:
    try:
        number = reward.item() if hasattr(reward, "item") else reward
        if math.isfinite(number):
            return float(number)
    except (TypeError, ValueError):
        pass
    raise InputError(f"the game paid a reward of {reward!r}, which is not a finite number.")


def next_seed(seed: int) -> int:
    """Returns another seed of 31 bits. The sequence visits each once."""
    return (seed * 1103515245 + 12345) % 2**31
