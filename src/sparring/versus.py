"""A two-seat game with one seat taken, which makes it a one-seat game."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sparring.core.arrays import Array, Arrays, fill, flatten, section
from sparring.core.observations import Observations
from sparring.core.rng import Stream, derive
from sparring.game import Game, Seeds
from sparring.player import Player


class Versus(Game):
    """The copies are shared out evenly among the named `opponents`.

    The open seat is `seat`, or by default alternates from copy to copy. It is shown `observations`, by
    default the game's own.
    """

    def __init__(
        self,
        game: Game,
        opponents: Sequence[tuple[str, Player]],
        seat: int | None = None,
        observations: Observations | None = None,
    ) -> None:
        super().__init__(
            dataclasses.replace(game.spec, seats=1, observations=observations or game.spec.observations),
            game.copies,
        )
        self.game, self.is_compiled = game, game.is_compiled
        self.names = [name for name, _ in opponents]
        self.seats = np.arange(game.copies) % 2 if seat is None else np.full(game.copies, seat)
        self.joint_actions = np.zeros((game.copies, 2), np.int64)
        self.lost = np.zeros(game.copies, np.bool_)
        # Places in the game's arrays, once their [copy, seat] axes are merged.
        self._mine = 2 * np.arange(game.copies) + self.seats
        self._theirs = self._mine ^ 1
        ends = np.linspace(0, game.copies, len(opponents) + 1).astype(int).tolist()
        self.shares = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._opponents = [(player, share) for (_, player), share in zip(opponents, self.shares, strict=True)]
        self._fresh = np.ones(game.copies, np.bool_)
        self.terminated, self.truncated = game.terminated, game.truncated
        self._seat_opponents(np.zeros(game.copies, np.uint64))

    def reset(self, seeds: Seeds, **options: object) -> None:
        self.game.reset(seeds, **options)
        self._seat_opponents(derive(seeds + self.seats.astype(np.uint64), Stream.PLAYER))
        self._fresh[:] = True
        self._look()

    def step(self, actions: NDArray[np.int64]) -> None:
        game, joint = self.game, self.joint_actions.reshape(-1)
        for bad in actions[(actions < 0) | (actions >= self.spec.actions)]:
            raise self.action_error(bad)  # before the opponents have drawn any random numbers
        joint[self._mine] = actions[:, 0]
        for player, share in self._opponents:
            places = self._theirs[share]
            joint[places] = player.act_batch(
                self._view(player.spec.observations).take(places, axis=0), self._fresh[share]
            )
        game.step(self.joint_actions)
        np.logical_or(game.terminated, game.truncated, out=self._fresh)
        for mine, both in ((self.reward, game.reward), (self.progress, game.progress), (self.won, game.won)):
            both.take(self._mine, out=mine[:, 0], mode="clip")
        game.won.take(self._theirs, out=self.lost, mode="clip")
        ended = np.flatnonzero(self._fresh)
        if len(ended) and self.spec.observations == game.spec.observations:
            self.final_observation[ended, 0] = game.final_observation[ended, self.seats[ended]]
        self._look()

    def view(self, observations: Observations) -> Array | None:
        both = self.game.view(observations)
        return None if both is None else both[np.arange(self.copies), self.seats][:, None]

    def state(self) -> Arrays:
        players = {str(index): player.state() for index, (player, _) in enumerate(self._opponents)}
        return flatten(game=self.game.state(), fresh=self._fresh, opponents=players)

    def restore(self, state: Arrays) -> bool:
        fill(
            {name: view for name, view in self.state().items() if not name.startswith("game.")},
            state,
            exactly=True,
        )
        restored = self.game.restore(section(state, "game"))
        self._look()
        return restored

    def close(self) -> None:
        self.game.close()

    def _seat_opponents(self, seeds: Seeds) -> None:
        for player, share in self._opponents:
            player.sit(seeds[share])

    def _view(self, observations: Observations) -> Array:
        view = self.game.view(observations)
        assert view is not None
        return view.reshape(-1, *observations.shape)

    def _look(self) -> None:
        self._view(self.spec.observations).take(self._mine, axis=0, out=self.observation[:, 0], mode="clip")
