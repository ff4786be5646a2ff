"""A two-seat game as a one-seat game, which is all that learners and evaluation know."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sparring.core.arrays import Array, Arrays, fill, flatten, section
from sparring.core.observations import Observations
from sparring.core.rng import Stream, derive
from sparring.game import Game, Seeds, Viewer
from sparring.player import Player


class OneSeat(Game):
    """Each of its copies is one of the `places` of the game: a seat at a copy, numbered 2 * copy + seat."""

    def __init__(self, game: Game, places: Array, observations: Observations) -> None:
        super().__init__(dataclasses.replace(game.spec, seats=1, observations=observations), len(places))
        self.game, self.places, self.is_compiled = game, places, game.is_compiled
        self._tables, self._show = places // 2, _viewer(game, observations)
        self._fresh = np.ones(self.copies, np.bool_)
        game.is_only_viewed = True

    def state(self) -> Arrays:
        return flatten(game=self.game.state())

    def restore(self, state: Arrays) -> bool:
        restored = self.game.restore(section(state, "game"))
        self._look()
        return restored

    def close(self) -> None:
        self.game.close()

    def _play(self, joint_actions: Array) -> None:
        game = self.game
        game.step(joint_actions)
        for mine, both in (
            (self.reward, game.reward),
            (self.progress, game.progress),
            (self.won, game.won),
            (self.lost, game.lost),
        ):
            both.take(self.places, out=mine[:, 0], mode="clip")
        game.terminated.take(self._tables, out=self.terminated, mode="clip")
        game.truncated.take(self._tables, out=self.truncated, mode="clip")
        [ended] = np.logical_or(self.terminated, self.truncated, out=self._fresh).nonzero()
        if len(ended):
            last = np.empty((len(ended), *self.spec.observations.shape), self.observation.dtype)
            self._show(self.places[ended], last, True)
            self.final_observation[ended, 0] = last
        self._look()

    def _look(self) -> None:
        self._show(self.places, self.observation[:, 0], False)


class BothSeats(OneSeat):
    """For one agent that plays every seat. Copies come in pairs, who are each other's opponents."""

    def __init__(self, game: Game) -> None:
        super().__init__(game, np.arange(2 * game.copies), game.spec.observations)

    def reset(self, seeds: Seeds) -> None:
        self.game.reset(seeds[::2])
        self._look()

    def step(self, actions: NDArray[np.int64]) -> None:
        self._play(actions.reshape(-1, 2))


class Versus(OneSeat):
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
        self.seats = np.arange(game.copies) % 2 if seat is None else np.full(game.copies, seat)
        super().__init__(
            game, 2 * np.arange(game.copies) + self.seats, observations or game.spec.observations
        )
        self.joint_actions = np.zeros((game.copies, 2), np.int64)
        self.names = list(dict.fromkeys(name for name, _ in opponents))
        ends = np.linspace(0, game.copies, len(opponents) + 1).astype(int).tolist()
        self.rivals = np.repeat([self.names.index(name) for name, _ in opponents], np.diff(ends))
        """Each copy's opponent, as an index into `names`."""
        self._shares = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._opponents = [
            Seated(game, player, self.places[share] ^ 1)
            for (_, player), share in zip(opponents, self._shares, strict=True)
        ]
        self._seat_opponents(np.zeros(game.copies, np.uint64))

    def reset(self, seeds: Seeds, **options: object) -> None:
        self.game.reset(seeds, **options)
        self._seat_opponents(derive(seeds + self.seats.astype(np.uint64), Stream.PLAYER))
        self._fresh[:] = True
        self._look()

    def step(self, actions: NDArray[np.int64]) -> None:
        joint = self.joint_actions.reshape(-1)
        self.require_in_range(actions)  # before the opponents have drawn any random numbers
        joint[self.places] = actions[:, 0]
        for opponent, share in zip(self._opponents, self._shares, strict=True):
            joint[opponent.places] = opponent.act(self._fresh[share])
        self._play(self.joint_actions)

    def state(self) -> Arrays:
        return super().state() | self._own_state()

    def restore(self, state: Arrays) -> bool:
        fill(self._own_state(), state, exactly=True)
        return super().restore(state)

    def _own_state(self) -> Arrays:
        players = {str(index): each.player.state() for index, each in enumerate(self._opponents)}
        return flatten(fresh=self._fresh, opponents=players)

    def _seat_opponents(self, seeds: Seeds) -> None:
        for opponent, share in zip(self._opponents, self._shares, strict=True):
            opponent.player.sit(seeds[share])


class Seated:
    """A player at some places of a game, who is shown what it needs."""

    def __init__(self, game: Game, player: Player, places: Array) -> None:
        seen = player.spec.observations
        self.player, self.places, self._show = player, places, _viewer(game, seen)
        self._seen = np.empty((len(places), *seen.shape), seen.dtype)

    def act(self, fresh: Array) -> Array:
        self._show(self.places, self._seen, False)
        return self.player.act_batch(self._seen, fresh)


def _viewer(game: Game, observations: Observations) -> Viewer:
    viewer = game.viewer(observations)
    assert viewer is not None
    return viewer
