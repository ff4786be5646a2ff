"""`bot:random`, which can play any game."""

import numpy as np

from sparring.api.game import Seeds, Spec
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.jit.compiled import compiled
from sparring.core.rng import GENERATOR, uniform


class RandomPlayer(Player):
    """Draws each choice uniformly among its legal options, and each number uniformly within its bounds."""

    is_blind = True

    def __init__(self, spec: Spec) -> None:
        self.spec, self._counts = spec, np.array(spec.actions.counts, np.int64)

    def seed(self, seeds: Seeds) -> None:
        self._generators = seeds.astype(GENERATOR)

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> Array:
        space = self.spec.actions
        draws = np.empty((len(self._generators), len(space.counts or space.low)))
        _fill_uniform(self._generators, draws)
        if not space.counts:
            actions = space.from_unit(2 * draws - 1)
        elif legal is None:
            actions = (draws * self._counts).astype(np.int64)
        else:
            ranks = [mask.cumsum(axis=1) for mask in np.split(legal, self._counts.cumsum()[:-1], axis=1)]
            choices = [(rank > draws[:, [i]] * rank[:, -1:]).argmax(axis=1) for i, rank in enumerate(ranks)]
            actions = np.stack(choices, 1)
        return actions.reshape(-1, *space.shape)

    def state(self) -> Arrays:
        return flatten(generators=self._generators)


@compiled
def _fill_uniform(generators: Array, draws: Array) -> None:
    for copy in range(draws.shape[0]):
        for index in range(draws.shape[1]):
            draws[copy, index] = uniform(generators[copy])
