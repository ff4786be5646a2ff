"""Implements the batched game interface over environments that step one at a time in Python."""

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


class Env(Protocol):
    """One copy of an external game."""

    def reset(self, seed: int | None) -> Any:
        """Begins an episode and returns its first observation."""

    def step(self, action: int) -> tuple[Any, Any, bool, bool]:
        """Returns the observation, the reward, and whether the episode terminated and was truncated."""

    def won(self, terminated: bool) -> bool | None:
        """Returns whether the episode that has just ended was won, or None if the game does not say."""

    def close(self) -> None: ...


class PythonGame(Game):
    """A batch of environments. Their internals cannot be saved, so each state is a seed and actions.

    To keep the list of actions short, a copy gets a new seed at the first episode after RESEED_AFTER actions.
    """

    def __init__(self, spec: Spec, envs: Sequence[Env], win_return: float | None = None) -> None:
        can_win = spec.can_win or win_return is not None
        super().__init__(dataclasses.replace(spec, can_win=can_win), len(envs))
        self._win_return, self._returns = win_return, [0.0] * len(envs)
        self._envs, self.max_copies = envs, None
        self._seeds = [0] * self.copies
        self._actions: list[list[int]] = [[] for _ in envs]
        self._steps = [0] * self.copies
        self._raw_obs: list[Any] = [None] * self.copies
        # A game with two seats changes these.
        self._seats: int | slice = 0
        self._encode: Callable[[Any], Any] = spec.observations.encode
        self._check_reward: Callable[[Any], Any] = finite_reward
        self._first_action = spec.actions.start

    def reset(self, seeds: Seeds) -> None:
        for copy, seed in enumerate(seeds.tolist()):
            self._reseed(copy, seed >> 33)  # many games take only 31 or 32 bits

    def step(self, actions: NDArray[np.int64]) -> None:
        chosen = actions.ravel().tolist()
        for action in chosen:
            if not 0 <= action < self.spec.actions.n:
                raise self.spec.actions.error(action)
        for copy, action in enumerate(self._joint_actions(chosen)):
            self._step_copy(copy, action)

    def state(self) -> Arrays:
        histories = {f"actions.{copy}": np.array(each, np.int64) for copy, each in enumerate(self._actions)}
        return {"seeds": np.array(self._seeds, np.int64), "observation": self.observation, **histories}

    def restore(self, state: Arrays) -> bool:
        if state.keys() != self.state().keys() or state["seeds"].shape != (self.copies,):
            raise DamagedStateError("the game's state does not fit the game")
        expected = state["observation"].copy()
        require_below("a seed", state["seeds"], 2**31)
        for copy, seed in enumerate(state["seeds"].tolist()):
            require_below("a replayed action", state[f"actions.{copy}"], self.spec.actions.n**self.spec.seats)
            self._reseed(copy, seed)
            for action in state[f"actions.{copy}"].tolist():
                self._step_copy(copy, action)
        return np.array_equal(self.observation, expected)

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        return self._write_raw_obs if observations == AS_GIVEN else super().viewer(observations)

    def close(self) -> None:
        for env in self._envs:
            env.close()

    def _joint_actions(self, chosen: list[int]) -> list[int]:
        """Returns one number for each copy, which encodes the actions of all its seats."""
        return chosen

    def _set_observation(self, copy: int, raw_obs: Any) -> None:
        self._raw_obs[copy], self.observation[copy, self._seats] = raw_obs, self._encode(raw_obs)

    def _write_raw_obs(self, places: Array, out: Array, is_final: bool) -> None:
        """Writes the unencoded observations of `places` into `out`. Bots never ask for final ones."""
        for index, place in enumerate(places.tolist()):
            copy, seat = divmod(place, self.spec.seats)
            out[index] = self._raw_obs[copy] if self.spec.seats == 1 else self._raw_obs[copy][seat]

    def _reseed(self, copy: int, seed: int) -> None:
        self._seeds[copy], self._actions[copy], self._steps[copy] = seed, [], 0
        self._set_observation(copy, self._envs[copy].reset(seed))

    def _step_copy(self, copy: int, action: int) -> None:
        observation, reward, terminated, truncated = self._envs[copy].step(action + self._first_action)
        self._actions[copy].append(action)
        self._steps[copy] += 1
        truncated = not terminated and (truncated or self._steps[copy] >= self.spec.max_steps)
        self.reward[copy, self._seats], self.won[copy, self._seats] = self._check_reward(reward), False
        self.terminated[copy], self.truncated[copy] = terminated, truncated
        if self._win_return is not None:
            self._returns[copy] = reward + (self._returns[copy] if self._steps[copy] > 1 else 0.0)
        if not (terminated or truncated):
            self._set_observation(copy, observation)
            return
        if self._win_return is not None:
            self.won[copy, self._seats] = self._returns[copy] >= self._win_return
        elif (won := self._envs[copy].won(terminated)) is not None:
            self.won[copy, self._seats], self.reports_wins = won, True
        self.final_observation[copy, self._seats] = self._encode(observation)
        if len(self._actions[copy]) >= RESEED_AFTER:
            self._reseed(copy, (self._seeds[copy] * 1103515245 + 12345) % 2**31)  # visits every seed once
        else:
            self._steps[copy] = 0
            self._set_observation(copy, self._envs[copy].reset(None))


def finite_reward(reward: Any) -> float:
    try:
        if math.isfinite(reward):
            return float(reward)
    except TypeError:
        pass
    raise InputError(f"the game paid a reward of {reward!r}, which is not a finite number.")
