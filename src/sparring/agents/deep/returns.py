"""Return estimators."""

from sparring.core.arrays import Array
from sparring.core.compiled import compiled


@compiled
def generalised_advantages(
    rewards: Array, values: Array, fresh: Array, gamma: float, trace_decay: float, advantages: Array
) -> None:
    """Schulman et al. (2016). All are [step, copy], and `values` and `fresh` have one step more.

    Nothing flows back across the start of an episode. One that was cut short by a time limit must have
    its last observation's discounted value added to its last reward.
    """
    for step in range(len(rewards) - 1, -1, -1):
        for copy in range(rewards.shape[1]):
            discount = gamma * (not fresh[step + 1, copy])
            later = advantages[step + 1, copy] if step + 1 < len(rewards) else 0.0
            surprise = rewards[step, copy] + discount * values[step + 1, copy] - values[step, copy]
            advantages[step, copy] = surprise + discount * trace_decay * later
