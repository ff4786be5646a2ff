"""Implements the batched game interface over environments that step one at a time in Python."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np

from sparring.api.game import Game, ObservationWriter, Seeds, Spec
from sparring.api.spaces import AS_GIVEN, ObservationSpace
from sparring.bridges.python.env import Env, finite_reward, next_seed
from sparring.core.arrays import Array, Arrays, DamagedStateError, require_below
from sparring.core.errors import InputError

RESEED_AFTER = 1000


class PythonGame(Game):
    """A batch of one-seat environments. Their internals cannot be saved, so a state is a seed and actions.

    To keep the list of actions short, a copy gets a new seed at the first episode after RESEED_AFTER actions.
    `views` are other spaces in which players may be shown the observations.
    """

    def __init__(
        self, spec: Spec, envs: Sequence[Env], win_return: float | None, views: Sequence[ObservationSpace]
    ) -> None:
        super().__init__(spec, len(envs))
        self.envs, self._win_return, self._views = envs, win_return, (AS_GIVEN, *views)
        self._seeds, self._steps = [0] * self.copies, [0] * self.copies
        self._actions: list[list[Any]] = [[] for _ in envs]
        self._returns: list[Any] = [0.0] * self.copies
        self._raw_obs: list[Any] = [None] * (self.copies * spec.seats)
        self._encode, self._decode = spec.observations.encode, spec.actions.decode
        self._any_ended = False
        self.before_restart: Callable[[], None] = lambda: None
        """The caller replaces it to see the environment as an episode has ended."""
        has_window = getattr(envs[0].source, "render_mode", None) == "human"  # copies would share it
        self.max_copies = 1 if has_window else None

    def reset(self, seeds: Seeds) -> None:
        for copy, seed in enumerate(seeds.tolist()):
            self._reseed(copy, seed >> 33)  # many games take only 31 or 32 bits

    def step(self, actions: Array) -> None:
        space, chosen = self.spec.actions, actions[:, 0].tolist()
        if not (space.is_discrete and 0 <= min(chosen) <= max(chosen) < space.n):  # quicker than NumPy
            space.require_in_range(actions)
        self._clear_endings()
        for copy, action in enumerate(chosen):
            self._step_copy(copy, action)

    def state(self) -> Arrays:
        like = self.spec.actions.zeros(0, *self._seat_axis)
        histories = {
            f"actions.{copy}": np.array(each, like.dtype).reshape(len(each), *like.shape[1:])
            for copy, each in enumerate(self._actions)
        }
        return {"seeds": np.array(self._seeds, np.int64), "observation": self.observation, **histories}

    def restore(self, state: Arrays) -> bool:
        if not state.keys() >= self.state().keys() or state["seeds"].shape != (self.copies,):
            raise DamagedStateError("the game's state does not fit the game")
        expected = state["observation"].copy()
        require_below("a seed", state["seeds"], 2**31)
        for copy, seed in enumerate(state["seeds"].tolist()):
            self._reseed(copy, seed)
            for action in self._read_history(state[f"actions.{copy}"]).tolist():
                if not self._can_replay(copy, action):
                    return False
                self._step_copy(copy, action)
        return np.array_equal(self.observation, expected)

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        other_view = partial(self._write_view, observations) if observations in self._views else None
        return super().viewer(observations) or other_view

    def close(self) -> None:
        for env in self.envs:
            env.close()

    @property
    def _seat_axis(self) -> tuple[int, ...]:
        return () if self.spec.seats == 1 else (self.spec.seats,)

    def _read_history(self, actions: Array) -> Array:
        if (
            actions.shape[1:] != self._seat_axis + self.spec.actions.shape
            or not self.spec.actions.allows(actions).all()
        ):
            raise DamagedStateError("a replayed action is out of range")
        return actions

    def _can_replay(self, copy: int, action: Any) -> bool:
        """Returns False where a game that ignores its seed has come to forbid a recorded action."""
        if self.legal is None:
            return True
        return bool(self.spec.actions.are_legal(np.array(action), self.legal[copy])[self.acting[copy]].all())

    def _write_view(self, space: ObservationSpace, places: Array, out: Array, is_final: bool) -> None:
        """Only players use other views, and they never ask for final observations."""
        for index, place in enumerate(places.tolist()):
            if self._raw_obs[place] is not None:
                out[index] = space.encode(self._raw_obs[place])

    def _clear_endings(self) -> None:
        if self._any_ended:
            self._any_ended = self.terminated[:] = self.truncated[:] = self.won[:] = self.lost[:] = False

    def _reseed(self, copy: int, seed: int) -> None:
        self._seeds[copy], self._actions[copy] = seed, []
        self._begin_episode(copy, seed)

    def _begin_episode(self, copy: int, seed: int | None) -> None:
        self._steps[copy], self._returns[copy] = 0, 0.0
        self._show(copy, self.envs[copy].reset(seed))

    def _step_copy(self, copy: int, action: Any) -> None:
        observation, reward, terminated, truncated = self._play(copy, action)
        self._actions[copy].append(action)
        self._returns[copy] += reward
        self._steps[copy] += 1
        if not (terminated or truncated or self._steps[copy] >= self.spec.max_steps):
            self._show(copy, observation)
            return
        self._any_ended, self.terminated[copy], self.truncated[copy] = True, terminated, not terminated
        self._score(copy, terminated)
        self._show_final(copy, observation, terminated)
        self.before_restart()
        if len(self._actions[copy]) >= RESEED_AFTER:
            self._reseed(copy, next_seed(self._seeds[copy]))
        else:
            self._begin_episode(copy, None)

    def _play(self, copy: int, action: Any) -> tuple[Any, Any, bool, bool]:
        observation, reward, terminated, truncated = self.envs[copy].step(self._decode(action))
        reward = self.reward[copy, 0] = finite_reward(reward)
        return observation, reward, terminated, truncated

    def _score(self, copy: int, terminated: bool) -> None:
        if self._win_return is not None:
            self.won[copy] = self._returns[copy] >= self._win_return
        elif (won := self.envs[copy].won(terminated)) is not None:
            self.won[copy], self.reports_wins = won, True

    def _show(self, copy: int, observation: Any, seat: int = 0) -> None:
        self._raw_obs[copy * self.spec.seats + seat] = observation
        self._write(self.observation, copy, seat, observation)
        if self.legal is not None:
            mask = self.envs[copy].legal(seat)
            self.legal[copy, seat] = True if mask is None else self.spec.actions.read_mask(mask)

    def _show_final(self, copy: int, observation: Any, terminated: bool, seat: int = 0) -> None:
        self._write(self.final_observation, copy, seat, observation)
        if self.final_legal is not None:
            self.final_legal[copy, seat] = True
            mask = None if terminated else self.envs[copy].legal(seat)
            if mask is not None and np.any(mask[0] if isinstance(mask, tuple) else mask):
                self.final_legal[copy, seat] = self.spec.actions.read_mask(mask)

    def _write(self, target: Array, copy: int, seat: int, observation: Any) -> None:
        try:
            target[copy, seat] = self._encode(observation)
        except InputError:
            raise
        except (ValueError, TypeError, LookupError) as error:
            raise InputError(
                f"an observation does not fit the game's {self.spec.observations}: {error!r}. "
                "`sparring check` says more."
            ) from None


class MultiplayerGame(PythonGame):
    """Teammates share the mean of their rewards, and the team with the highest return wins."""

    def __init__(self, spec: Spec, *arguments: Any) -> None:
        super().__init__(spec, *arguments)
        are_teammates = np.equal.outer(spec.team_of, spec.team_of)
        self._sharing, self._are_opponents = are_teammates / are_teammates.sum(axis=0), ~are_teammates
        self.lead = np.zeros(self.copies)

    def step(self, actions: Array) -> None:
        is_moving = self.acting & ~self.paused[:, None]
        self.spec.actions.require_in_range(actions[is_moving])
        chosen = (
            self.spec.actions.zeros(*is_moving.shape)
            if self.spec.actions.counts
            else actions.clip(*self.spec.actions.bounds)
        )
        chosen[is_moving] = actions[is_moving]
        self._clear_endings()
        self.reward[:] = 0
        for copy in np.flatnonzero(~self.paused).tolist():
            self._step_copy(copy, chosen[copy].tolist())

    def _read_history(self, actions: Array) -> Array:
        if actions.ndim == 1:  # format 1 has one number for both seats
            actions = np.stack(divmod(actions, self.spec.actions.n), axis=1)
        return super()._read_history(actions)

    def _play(self, copy: int, action: Any) -> tuple[Any, Any, bool, bool]:
        pairs = zip(action, self.acting[copy].tolist(), strict=True)
        by_seat = [self._decode(each) if is_acting else None for each, is_acting in pairs]
        observations, rewards, terminated, truncated = self.envs[copy].step(by_seat)
        reward = self.reward[copy] = np.dot([finite_reward(each) for each in rewards], self._sharing)
        returns = self._returns[copy] + reward
        self.lead[copy] = returns[0] - returns[1]
        return observations, reward, terminated, truncated

    def _score(self, copy: int, terminated: bool) -> None:
        if not self.spec.has_opponents:
            super()._score(copy, terminated)
            return
        margins = np.subtract.outer(self._returns[copy], self._returns[copy])
        self.won[copy] = (margins > 1e-9).all(axis=1, where=self._are_opponents)
        self.lost[copy] = (margins < -1e-9).any(axis=1)

    def _begin_episode(self, copy: int, seed: int | None) -> None:
        self.observation[copy] = 0
        super()._begin_episode(copy, seed)

    def _show(self, copy: int, observation: Any, seat: int = 0) -> None:
        self.acting[copy] = [each is not None for each in observation]
        for seat, each in enumerate(observation):
            if each is not None:
                super()._show(copy, each, seat)

    def _show_final(self, copy: int, observation: Any, terminated: bool, seat: int = 0) -> None:
        for seat, each in enumerate(observation):
            if each is not None:
                super()._show_final(copy, each, terminated, seat)
            else:  # its latest one stands in
                self.final_observation[copy, seat] = self.observation[copy, seat]
                if self.legal is not None and self.final_legal is not None:
                    self.final_legal[copy, seat] = self.legal[copy, seat]
