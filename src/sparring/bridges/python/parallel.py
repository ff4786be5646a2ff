"""Adapts a two-agent PettingZoo parallel environment to a two-seat game."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Seeds, Spec
from sparring.bridges.python.python_game import DEFAULT_MAX_STEPS, PythonGame, finite_reward
from sparring.bridges.python.spaces import read_actions, read_observations
from sparring.core.arrays import Arrays, fill
from sparring.core.errors import InputError

PROBE_STEPS = 2000


class TwoAgentEnv:
    def __init__(self, env: Any, spec: Spec) -> None:
        self._env, self._spec, self._names = env, spec, list(env.possible_agents)

    def reset(self, seed: int | None) -> Any:
        return self._by_seat(self._env.reset(seed=seed)[0])

    def step(self, action: int) -> tuple[Any, Any, bool, bool]:
        actions = (each + self._spec.actions.start for each in divmod(action, self._spec.actions.n))
        joint_action = dict(zip(self._names, actions, strict=True))
        obs, reward_by_name, terminated, truncated, _ = self._env.step(joint_action)
        rewards = [finite_reward(each) for each in self._by_seat(reward_by_name)]
        return self._by_seat(obs), rewards, any(terminated.values()), any(truncated.values())

    def won(self, terminated: bool) -> None:
        """Returns None, because `ParallelGame` finds the winner from the returns."""

    def close(self) -> None:
        self._env.close()

    def _by_seat(self, by_name: dict[str, Any]) -> list[Any]:
        if any(name not in by_name for name in self._names):
            raise InputError(f"both of {self._names} should be in every step, not only {list(by_name)}.")
        return [by_name[name] for name in self._names]


class ParallelGame(PythonGame):
    """A two-seat game that ends when either agent's episode does. The higher return wins."""

    def __init__(self, envs: Sequence[Any], max_steps: int | None) -> None:
        spec = _parallel_spec(envs[0], max_steps)
        super().__init__(spec, [TwoAgentEnv(env, spec) for env in envs])
        self.lead = np.zeros(self.copies)
        self._seats, self._first_action, self._check_reward = slice(None), 0, tuple
        self._encode = lambda pair: [spec.observations.encode(each) for each in pair]

    def reset(self, seeds: Seeds) -> None:
        super().reset(seeds)
        self.lead[:] = 0

    def state(self) -> Arrays:
        return super().state() | {"lead": self.lead}

    def restore(self, state: Arrays) -> bool:
        fill({"lead": self.lead}, state, exactly=True)
        return super().restore(state)

    def step(self, actions: NDArray[np.int64]) -> None:
        previous_lead = np.where(self.terminated | self.truncated, 0.0, self.lead)
        super().step(actions)
        self.lead[:] = previous_lead + self.reward[:, 0] - self.reward[:, 1]
        self.won[:] = (self.terminated | self.truncated)[:, None] & (self.lead[:, None] * [1, -1] > 1e-9)
        self.lost[:] = self.won[:, ::-1]

    def _joint_actions(self, chosen: list[int]) -> list[int]:
        pairs = zip(chosen[::2], chosen[1::2], strict=True)
        return [first * self.spec.actions.n + second for first, second in pairs]


def refuse_cooperative(game: ParallelGame, name: str) -> None:
    """Raises InputError if, in random play, rewards vary but never differ between the two agents."""
    rng, rewards = np.random.default_rng(0), set()
    with game:
        game.reset(np.zeros(1, np.uint64))
        for actions in rng.integers(game.spec.actions.n, size=(PROBE_STEPS, 1, 2)):
            game.step(actions)
            first, second = game.reward[0].tolist()
            if not math.isclose(first, second):
                return
            rewards.add(first)
    if len(rewards) > 1:
        raise InputError(
            f"{name} is cooperative: its two agents always get the same reward. "
            "Only games in which they play against each other are supported."
        )


def _parallel_spec(env: Any, max_steps: int | None) -> Spec:
    if hasattr(env, "agent_iter"):
        raise InputError("this PettingZoo environment takes turns. Name its parallel_env instead.")
    if len(env.possible_agents) != 2:
        raise InputError(f"a PettingZoo environment needs two agents, not {len(env.possible_agents)}.")
    first, second = ((env.observation_space(name), env.action_space(name)) for name in env.possible_agents)
    if first != second:
        raise InputError(
            f"the two agents swap seats, so they need the same spaces, not {first} and {second}."
        )
    return Spec(read_observations(first[0]), read_actions(first[1]), max_steps or DEFAULT_MAX_STEPS, seats=2)
