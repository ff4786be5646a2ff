"""Adapts PettingZoo's parallel and AEC environments. Each of their possible agents is a seat."""

from typing import Any

import numpy as np
from gymnasium import spaces

from sparring.bridges.python.env import Env, find_mask
from sparring.core.errors import InputError


class _PettingZooEnv(Env):
    """Seats share one network, so shorter vectors are padded with zeros and missing actions are masked."""

    def __init__(self, source: Any) -> None:
        self.source, self.names = source, list(source.possible_agents)
        observations = [source.observation_space(name) for name in self.names]
        actions = [source.action_space(name) for name in self.names]
        self.observation_space, self.action_space = observations[0], actions[0]
        self._padded_length, self._own_actions = 0, None
        if any(each != observations[0] for each in observations):
            if not all(isinstance(each, spaces.Box) and len(each.shape) == 1 for each in observations):
                raise _unequal("observation", "vectors", observations)
            self._padded_length = max(each.shape[0] for each in observations)
            self.observation_space = spaces.Box(-np.inf, np.inf, (self._padded_length,))
        if any(each != actions[0] for each in actions):
            if not all(isinstance(each, spaces.Discrete) and each.start == 0 for each in actions):
                raise _unequal("action", "Discrete", actions)
            self.action_space = widest = max(actions, key=lambda space: space.n)
            self._own_actions = [np.arange(widest.n) < each.n for each in actions]
        self._masks: dict[int, Any] = {}

    def legal(self, seat: int) -> Any:
        mask = self._masks[seat]
        if self._own_actions is None:
            return mask
        own = self._own_actions[seat]
        return own if mask is None else np.pad(mask, (0, len(own) - len(mask)))

    def _read(self, seat: int, observation: Any, info: Any) -> Any:
        """Returns a seat's observation, padded, and notes its mask."""
        self._masks[seat] = find_mask(observation, info)
        if not self._padded_length:
            return observation
        return np.concatenate([observation, np.zeros(self._padded_length - len(observation), np.float32)])


class ParallelEnv(_PettingZooEnv):
    """Agents move at once, and may leave early. The episode ends when the last has left."""

    def reset(self, seed: int | None) -> Any:
        observations, infos = self.source.reset(seed=seed)
        self._left: set[Any] = set()
        return self._by_seat(observations, infos)

    def step(self, action: Any) -> tuple[Any, Any, bool, bool]:
        by_name = {name: each for name, each in zip(self.names, action, strict=True) if each is not None}
        observations, rewards, terminated, truncated, self._infos = self.source.step(by_name)
        self._left.update(name for name in self.names if terminated.get(name) or truncated.get(name))
        has_ended = self._left.issuperset(observations)
        is_cut = has_ended and any(truncated.get(name) and not terminated.get(name) for name in by_name)
        if has_ended:
            self._left = set()  # the last observations are wanted
        by_seat = [rewards.get(name, 0.0) for name in self.names]
        return self._by_seat(observations, self._infos), by_seat, has_ended and not is_cut, is_cut

    def won(self, terminated: bool) -> bool | None:
        said = [
            info["is_success"]
            for info in self._infos.values()
            if isinstance(info, dict) and "is_success" in info
        ]
        return all(said) if said else None

    def _by_seat(self, observations: dict[Any, Any], infos: dict[Any, Any]) -> list[Any]:
        return [
            self._read(seat, observations[name], infos.get(name))
            if name in observations and name not in self._left
            else None
            for seat, name in enumerate(self.names)
        ]


class AecEnv(_PettingZooEnv):
    """Agents take turns. Each step's rewards go to all of them, whoever has moved."""

    turns = True

    def reset(self, seed: int | None) -> Any:
        self.source.reset(seed=seed)
        return self._observe([self.source.agent_selection])

    def step(self, action: Any) -> tuple[Any, Any, bool, bool]:
        env = self.source
        env.step(action[self.names.index(env.agent_selection)])
        rewards, terminated, truncated = env.rewards, env.terminations, env.truncations
        by_seat, present = [rewards.get(name, 0.0) for name in self.names], list(env.agents)
        if all(terminated[name] or truncated[name] for name in present):
            is_cut = not all(terminated[name] for name in present)
            return self._observe(present if is_cut else []), by_seat, not is_cut, is_cut
        while env.terminations[env.agent_selection] or env.truncations[env.agent_selection]:
            env.step(None)  # that is how an agent leaves
        return self._observe([env.agent_selection]), by_seat, False, False

    def _observe(self, names: list[Any]) -> list[Any]:
        env = self.source
        return [
            self._read(seat, env.observe(name), env.infos.get(name)) if name in names else None
            for seat, name in enumerate(self.names)
        ]


def adapt_pettingzoo(source: Any) -> Env:
    """An AEC environment that declares its moves to be simultaneous is played as a parallel one."""
    if not hasattr(source, "agent_iter"):
        return ParallelEnv(source)
    if getattr(source, "metadata", {}).get("is_parallelizable"):
        from pettingzoo.utils.conversions import aec_to_parallel_wrapper

        return ParallelEnv(aec_to_parallel_wrapper(source))
    return AecEnv(source)


def _unequal(what: str, allowed: str, found: list[Any]) -> InputError:
    other = next(each for each in found if each != found[0])
    return InputError(
        f"the agents share one network, so their {what} spaces must be equal or all be {allowed}, "
        f"not {found[0]} and {other}."
    )
