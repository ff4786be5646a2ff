"""What a learning rule works with: one run's table, and the step that it has just played."""

from typing import NamedTuple

import numpy as np

from sparring.agents.tabular.masks import Masked, Unmasked, max_legal
from sparring.agents.tabular.policies import Policy, expectation, sample
from sparring.core.arrays import Array
from sparring.core.jit.compiled import Record, kernel
from sparring.core.jit.simd import Vector, total, vector

TOLERANCE = 1e-9
"""A value has changed if it moved by more than this share of itself. Values far from a goal are tiny."""

PROGRESS = np.dtype(
    [
        ("row", "u4"),
        ("action", "u4"),
        ("random", "u8"),
        ("episode_steps", "i8"),
        ("episode_return", "f8"),
        ("earlier_steps", "i8"),
        ("episodes", "i8"),
        ("quiet_wins", "i8"),  # episodes won since a value last changed
        ("stopped", "?"),
    ],
    align=True,
)


class Step(NamedTuple):
    row: int
    action: int
    reward: float
    next_row: int
    terminated: bool
    """False at a time limit: the future was cut off, not worthless, so it still counts."""
    alpha: float
    gamma: float


@kernel
class LearnerState(NamedTuple):
    """One run's table, policy and progress, as an update rule sees them."""

    lane: int
    progress: Record
    """This run's `PROGRESS`."""
    rows: Array
    """A record for each state: `q` and `visits` for each action, and any fields that the rule adds."""
    policy: Policy
    masks: Masked | Unmasked
    floor: float
    watches_changes: bool

    def visits_to(self, row: int) -> float:
        return total(vector(self.rows[row].visits))

    def legal_at(self, row: int) -> Vector:
        return self.masks.legal_in(self.rows[row])

    def max_value(self, row: int) -> float:
        """Returns the value of a state's best legal action."""
        return max_legal(self.rows[row].q, self.legal_at(row))

    def sample_action(self, row: int) -> int:
        return sample(self.policy, self.progress, self.rows[row].q, self.legal_at(row), self.visits_to(row))

    def expected_value(self, row: int) -> float:
        return expectation(
            self.policy, self.progress, self.rows[row].q, self.legal_at(row), self.visits_to(row)
        )

    def update_value(self, values: Array, action: int, target: float, alpha: float) -> None:
        """Moves a value toward a target. With alpha 1 it lands exactly, however small the target is."""
        old = values[action]
        new = (1 - alpha) * old + alpha * target
        new = new if new > self.floor else self.floor
        values[action] = new
        if self.watches_changes:
            self.progress.quiet_wins *= abs(new - old) <= TOLERANCE * abs(old)
