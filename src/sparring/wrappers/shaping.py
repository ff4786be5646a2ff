"""Reward shaping. It changes what algorithms learn from, and no reported return."""

import numpy as np

from sparring.api.game import Game, ObservationWriter
from sparring.api.protocols import HasLead, HasProgress
from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array
from sparring.wrappers.base import Wrapper


class ShapedReward(Wrapper):
    """Adds `weight` times the game's `progress` to its reward, as `shaped_reward`."""

    def __init__(self, game: Game, weight: float) -> None:
        vars(self).update(vars(game))  # the two share every other array
        self.game, self._weight, self.is_compiled = game, weight, game.is_compiled
        self._progress = game.progress if isinstance(game, HasProgress) else np.zeros_like(game.reward)
        self.shaped_reward = np.zeros_like(game.reward)

    def step(self, actions: Array) -> None:
        self.game.step(actions)
        np.add(self.reward, self._weight * self.bonus(), out=self.shaped_reward)

    def bonus(self) -> Array:
        """Returns [copy, seat]: what the last step earned besides its reward."""
        return self._progress

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        return self.game.viewer(observations)


class AggressionBonus(ShapedReward):
    """Also rewards a seat that is not behind for each step with progress, and penalises it for a draw.

    Where a perfect defence punishes every attack, plain self-play ends in two players who wait. A learner
    that is always rewarded for attacking is beaten by one who waits. This one risks its lead, and no more.
    """

    def __init__(self, game: Game, weight: float, blow_bonus: float, draw_cost: float) -> None:
        super().__init__(game, weight)
        self._blow_bonus, self._draw_cost = blow_bonus, draw_cost
        self._lead = game.lead if isinstance(game, HasLead) else np.zeros(game.copies)
        self._was_not_behind = np.ones_like(game.won)

    def bonus(self) -> Array:
        not_behind = self._lead[:, None] * [1, -1] >= 0
        is_drawn = self.terminated[:, None] & ~(self.won | self.lost)
        gains = self._was_not_behind & (self._progress > 0)
        self._was_not_behind = not_behind | (self.terminated | self.truncated)[:, None]
        return self._progress + self._blow_bonus * gains - self._draw_cost * (is_drawn & not_behind)
