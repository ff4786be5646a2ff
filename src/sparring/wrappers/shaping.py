"""Reward shaping. It changes what algorithms learn from, and no reported return."""

import numpy as np

from sparring.api.game import Game, ObservationWriter
from sparring.api.protocols import HasProgress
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
        np.add(self.reward, self._weight * self._progress, out=self.shaped_reward)

    def viewer(self, observations: ObservationSpace) -> ObservationWriter | None:
        return self.game.viewer(observations)
