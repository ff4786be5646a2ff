"""Return estimators."""

import numpy as np

from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled


@compiled
def generalised_advantages(
    rewards: Array, values: Array, episode_start: Array, gamma: float, gae_lambda: float, advantages: Array
) -> None:
    """Computes GAE (Schulman et al., 2016).

    All arrays are [step, copy], and `values` and `episode_start` have one step more.
    Nothing flows back across the start of an episode. One that was cut short by a time limit must have
    its last observation's discounted value added to its last reward.
    """
    for step in range(len(rewards) - 1, -1, -1):
        for copy in range(rewards.shape[1]):
            discount = gamma * (not episode_start[step + 1, copy])
            next_advantage = advantages[step + 1, copy] if step + 1 < len(rewards) else 0.0
            td_error = rewards[step, copy] + discount * values[step + 1, copy] - values[step, copy]
            advantages[step, copy] = td_error + discount * gae_lambda * next_advantage


N_STEP = np.dtype([("reward", "f8"), ("discount", "f8"), ("step", "i8")])
"""A return is `reward` + `discount` * the value at `step`."""


@compiled
def n_step_returns(steps: Array, gamma: float, lookahead: int, returns: Array) -> None:
    """Computes n-step returns (Sutton and Barto, 2018, 7.1) into returns[step, window].

    `steps` has `lookahead` more steps. A return stops early at a termination, with a discount of 0, and at a
    slot that was not played.
    """
    for step in range(returns.shape[0]):
        for window in range(returns.shape[1]):
            reward, discount, end = 0.0, 1.0, step
            while end < step + lookahead and discount > 0 and steps[end, window].played:
                reward += discount * steps[end, window].reward
                discount *= gamma * (not steps[end, window].terminated)
                end += 1
            result = returns[step, window]
            result.reward, result.discount, result.step = reward, discount, end
