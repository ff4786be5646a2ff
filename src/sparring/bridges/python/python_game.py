"""The game interface over games that are played in Python, one step at a time."""

import dataclasses
import math
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Game, ObservationWriter, Seeds, Spec
from sparring.api.spaces import AS_GIVEN, ObservationSpace
from sparring.core.arrays import Array, Arrays, DamagedStateError, require_below
from sparring.core.errors import InputError

DEFAULT_MAX_STEPS = 10_000
RESEED_AFTER = 1000


class Copy(Protocol):
    """One copy of an outside game."""

    def start(self, seed: int | None) -> Any:
        """Begins an episode and returns its first observation."""

    def play(self, action: int) -> tuple[Any, Any, bool, bool]:
        """Returns the observation, the reward, and whether the episode terminated and was truncated."""

    def won(self, terminated: bool) -> bool | None:
        """Whether the episode that has just ended was won, or None if the game does not say."""

    def close(self) -> None: ...


class PythonGame(Game):
    """Such a game's insides cannot be saved, so its state is a seed and the actions played since.

    To keep that list short, a copy gets a new seed at the first episode after RESEED_AFTER actions.
    """

    def __init__(self, spec: Spec, copies: Sequence[Copy], win_return: float | None = None) -> None:
        super().__init__(
            dataclasses.replace(spec, can_win=spec.can_win or win_return is not None), len(copies)
        )
        self._win_return, self._returns = win_return, [0.0] * len(copies)
        self._copies, self.max_copies = copies, None
        self._seeds = [0] * self.copies
        self._actions: list[list[int]] = [[] for _ in copies]
        self._steps = [0] * self.copies
        self._given: list[Any] = [None] * self.copies
        # A game with two seats changes these.
        self._seats: int | slice = 0
        self._encode: Callable[[Any], Any] = spec.observations.encode
        self._paid: Callable[[Any], Any] = finite_reward
        self._first_action = spec.actions.start

    def reset(self, seeds: Seeds) -> None:
        for copy, seed in enumerate(seeds.tolist()):
            self._reseed(copy, seed >> 33)  # many games take only 31 or 32 bits

    def step(self, actions: NDArray[np.int64]) -> None:
        chosen = actions.ravel().tolist()
        for action in chosen:
            if not 0 <= action < self.spec.actions.n:
                raise self.spec.actions.error(action)
        for copy, action in enumerate(self._numbered(chosen)):
            self._play(copy, action)

    def state(self) -> Arrays:
        played = {
            f"actions.{copy}": np.array(actions, np.int64) for copy, actions in enumerate(self._actions)
        }
        return {"seeds": np.array(self._seeds, np.int64), "observation": self.observation, **played}

    def restore(self, state: Arrays) -> bool:
        if state.keys() != self.state().keys() or state["seeds"].shape != (self.copies,):
            raise DamagedStateError("the game's state does not fit the game")
        expected = state["observation"].copy()
        require_below("a seed", state["seeds"], 2**31)
        for copy, seed in enumerate(state["seeds"].tolist()):
            require_below("a replayed action", state[f"actions.{copy}"], self.spec.actions.n**self.spec.seats)
            self._reseed(copy, seed)
            for action in state[f"actions.{copy}"].tolist():
                self._play(copy, action)
        return np.array_equal(self.observation, expected)

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        return self._view_as_given if observations == AS_GIVEN else super().viewer(observations)

    def close(self) -> None:
        for copy in self._copies:
            copy.close()

    def _numbered(self, chosen: list[int]) -> list[int]:
        """One number for all that was chosen in each copy."""
        return chosen

    def _show(self, copy: int, given: Any) -> None:
        self._given[copy], self.observation[copy, self._seats] = given, self._encode(given)

    def _view_as_given(self, places: Array, seen: Array, is_final: bool) -> None:
        """Bots do not look at an ending."""
        for index, place in enumerate(places.tolist()):
            seen[index] = self._given[place] if self.spec.seats == 1 else self._given[place // 2][place % 2]

    def _reseed(self, copy: int, seed: int) -> None:
        self._seeds[copy], self._actions[copy], self._steps[copy] = seed, [], 0
        self._show(copy, self._copies[copy].start(seed))

    def _play(self, copy: int, action: int) -> None:
        observation, reward, terminated, truncated = self._copies[copy].play(action + self._first_action)
        self._actions[copy].append(action)
        self._steps[copy] += 1
        truncated = not terminated and (truncated or self._steps[copy] >= self.spec.max_steps)
        self.reward[copy, self._seats], self.won[copy, self._seats] = self._paid(reward), False
        self.terminated[copy], self.truncated[copy] = terminated, truncated
        if self._win_return is not None:
            self._returns[copy] = reward + (self._returns[copy] if self._steps[copy] > 1 else 0.0)
        if not (terminated or truncated):
            self._show(copy, observation)
            return
        if self._win_return is not None:
            self.won[copy, self._seats] = self._returns[copy] >= self._win_return
        elif (won := self._copies[copy].won(terminated)) is not None:
            self.won[copy, self._seats], self.reports_wins = won, True
        self.final_observation[copy, self._seats] = self._encode(observation)
        if len(self._actions[copy]) >= RESEED_AFTER:
            self._reseed(copy, (self._seeds[copy] * 1103515245 + 12345) % 2**31)  # visits every seed once
        else:
            self._steps[copy] = 0
            self._show(copy, self._copies[copy].start(None))


def finite_reward(reward: Any) -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise InputError(f"the game paid a reward of {reward!r}, which is not a finite number.")
