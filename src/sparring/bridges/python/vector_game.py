"""Implements the game interface over an environment's own vector entry point."""

from typing import Any

import numpy as np
from gymnasium.vector import VectorEnv

from sparring.api.game import Game, Seeds, Spec
from sparring.bridges.python.env import finite_reward, next_seed
from sparring.core.arrays import Array, Arrays, DamagedStateError, require_below

RESEED_AFTER = 2**21


class VectorGame(Game):
    """The environment resets a copy on the step after its ending. The copy is not `acting` in that step.

    A state is one seed and all actions since. To bound that, every episode is truncated and the seed is
    changed after RESEED_AFTER steps in all.
    """

    def __init__(self, spec: Spec, env: VectorEnv[Any, Any, Any]) -> None:
        super().__init__(spec, env.num_envs)
        self._env, self._seed, self._steps = env, 0, 0
        space = spec.actions
        dtype = np.min_scalar_type(max(space.counts)) if space.counts else np.dtype(np.float32)
        self._actions = np.zeros(
            (max(RESEED_AFTER // self.copies, 4 * spec.max_steps), self.copies, *space.shape), dtype
        )

    def reset(self, seeds: Seeds) -> None:
        self._reseed(int(seeds[0]) >> 33)

    def step(self, actions: Array) -> None:
        space = self.spec.actions
        space.require_in_range(actions)
        self._actions[self._steps] = actions[:, 0]
        self._steps += 1
        observation, reward, terminated, truncated, info = self._env.step(space.decode_batch(actions[:, 0]))
        self.observation[:, 0] = np.reshape(observation, self.observation[:, 0].shape)
        self.final_observation[:] = self.observation
        self.reward[:, 0], self.terminated[:] = reward, terminated
        finite_reward(self.reward.sum())
        np.logical_and(truncated, ~self.terminated, out=self.truncated)
        self.acting[:, 0] = ~(self.terminated | self.truncated)
        self.reports_wins |= "is_success" in info
        self.won[:, 0] = info.get("is_success", False)
        if self._steps == len(self._actions):
            self.truncated[:] = ~self.terminated
            self._reseed(next_seed(self._seed))

    def state(self) -> Arrays:
        return {
            "seed": np.array([self._seed]),
            "actions": self._actions[: self._steps],
            "observation": self.observation,
        }

    def restore(self, state: Arrays) -> bool:
        if state.keys() != self.state().keys() or state["actions"].shape[1:] != self._actions.shape[1:]:
            raise DamagedStateError("the game's state does not fit the game")
        require_below("a seed", state["seed"], 2**31)
        expected, actions = state["observation"].copy(), state["actions"].copy()
        self._reseed(int(state["seed"][0]))
        for each in actions:
            self.step(each[:, None])
        return np.array_equal(self.observation, expected)

    def close(self) -> None:
        self._env.close()

    def _reseed(self, seed: int) -> None:
        self._seed, self._steps, self.acting[:] = seed, 0, True
        self.observation[:, 0] = np.reshape(self._env.reset(seed=seed)[0], self.observation[:, 0].shape)
