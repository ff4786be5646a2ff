"""A two-seat game as a one-seat game, which is all that learners and evaluation know."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Game, Seeds, Viewer
from sparring.api.player import Player
from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array, Arrays, fill, flatten, section
from sparring.core.jit.compiled import compiled
from sparring.core.rng import Stream, derive


class OneSeat(Game):
    """Each of its copies is one of the `places` of the game: a seat at a copy, numbered 2 * copy + seat."""

    def __init__(self, game: Game, places: Array, observations: ObservationSpace) -> None:
        super().__init__(dataclasses.replace(game.spec, seats=1, observations=observations), len(places))
        self.game, self.places, self.is_compiled = game, places, game.is_compiled
        self._show = _viewer(game, observations)
        self._episode_start = np.ones(self.copies, np.bool_)
        game.viewed_only = True

    def state(self) -> Arrays:
        return flatten(game=self.game.state())

    def restore(self, state: Arrays) -> bool:
        restored = self.game.restore(section(state, "game"))
        self._look()
        return restored

    def stagger(self) -> None:
        self.game.stagger()
        self._look()

    def close(self) -> None:
        self.game.close()

    def _play(self, joint_actions: Array) -> None:
        game = self.game
        game.step(joint_actions)
        theirs = game.reward, game.progress, game.won, game.lost, game.terminated, game.truncated
        mine = self.reward, self.progress, self.won, self.lost, self.terminated, self.truncated
        if _gather(self.places, *theirs, *mine, self._episode_start):
            [ended] = self._episode_start.nonzero()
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
        observations: ObservationSpace | None = None,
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
            SeatedPlayer(game, player, self.places[share] ^ 1)
            for (_, player), share in zip(opponents, self._shares, strict=True)
        ]
        self._seat_opponents(np.zeros(game.copies, np.uint64))

    def reset(self, seeds: Seeds, **options: object) -> None:
        self.game.reset(seeds, **options)
        self._seat_opponents(derive(seeds + self.seats.astype(np.uint64), Stream.PLAYER))
        self._episode_start[:] = True
        self._look()

    def step(self, actions: NDArray[np.int64]) -> None:
        joint = self.joint_actions.reshape(-1)
        if not _scatter(actions, self.spec.actions, self.places, joint):
            self.require_in_range(actions)  # before the opponents have drawn any random numbers
        for opponent, share in zip(self._opponents, self._shares, strict=True):
            joint[opponent.places] = opponent.act(self._episode_start[share])
        self._play(self.joint_actions)

    def state(self) -> Arrays:
        return super().state() | self._own_state()

    def restore(self, state: Arrays) -> bool:
        fill(self._own_state(), state, exactly=True)
        return super().restore(state)

    def episode_arrays(self) -> list[Array]:
        """The arrays of this wrapper, a row for each copy, that say where its episode stands."""
        return [self.observation, self._episode_start]

    def _own_state(self) -> Arrays:
        players = {str(index): each.player.state() for index, each in enumerate(self._opponents)}
        return flatten(episode_start=self._episode_start, opponents=players)

    def _seat_opponents(self, seeds: Seeds) -> None:
        for opponent, share in zip(self._opponents, self._shares, strict=True):
            opponent.player.seed(seeds[share])


class SeatedPlayer:
    """A player at some places of a game, who is shown what it needs."""

    def __init__(self, game: Game, player: Player, places: Array) -> None:
        seen = player.spec.observations
        self.player, self.places, self._show = player, places, _viewer(game, seen)
        self._seen = np.empty((len(places), *seen.shape), seen.dtype)

    def act(self, episode_start: Array) -> Array:
        if not self.player.is_blind:
            self._show(self.places, self._seen, False)
        return self.player.act_batch(self._seen, episode_start)


def _viewer(game: Game, observations: ObservationSpace) -> Viewer:
    viewer = game.viewer(observations)
    assert viewer is not None
    return viewer


# NumPy would take a dozen calls for these two, which cost a single copy more than its game does.


@compiled
def _scatter(actions: Array, action_count: int, places: Array, joint: Array) -> bool:
    """Returns whether all are in range."""
    fits = True
    for index, place in enumerate(places):
        joint[place] = actions[index, 0]
        fits &= 0 <= joint[place] < action_count
    return fits


@compiled
def _gather(
    places: Array,
    rewards: Array,
    progresses: Array,
    wins: Array,
    losses: Array,
    terminations: Array,
    truncations: Array,
    reward: Array,
    progress: Array,
    won: Array,
    lost: Array,
    terminated: Array,
    truncated: Array,
    ended: Array,
) -> bool:
    """From the game's results to those of some places. Returns whether any episode has ended."""
    any_ended = False
    for index, place in enumerate(places):
        copy, seat = place >> 1, place & 1
        reward[index, 0], progress[index, 0] = rewards[copy, seat], progresses[copy, seat]
        won[index, 0], lost[index, 0] = wins[copy, seat], losses[copy, seat]
        terminated[index], truncated[index] = terminations[copy], truncations[copy]
        ended[index] = terminations[copy] or truncations[copy]
        any_ended |= ended[index]
    return any_ended
