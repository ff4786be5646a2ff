"""Seating players. Algorithms learn in one-seat games, so wrappers fill the other seat."""

import dataclasses
import itertools
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Game, ObservationWriter, Seeds
from sparring.api.player import Player
from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array, Arrays, fill, flatten, section
from sparring.core.jit.compiled import compiled
from sparring.core.rng import Stream, derive
from sparring.wrappers.base import Wrapper


def other_seat(seat: int) -> int:
    """Returns the other of two seats, numbered from 1 as users number them."""
    return 2 if seat == 1 else 1


class OneSeat(Wrapper):
    """Shows each of the `places` of a two-seat game as one copy of a one-seat game."""

    def __init__(self, game: Game, places: Array, observations: ObservationSpace) -> None:
        super().__init__(dataclasses.replace(game.spec, seats=1, observations=observations), len(places))
        self.game, self.places, self.is_compiled = game, places, game.is_compiled
        self._write_obs, self.shaped_reward = _viewer(game, observations), np.zeros_like(self.reward)
        self._episode_start = np.ones(self.copies, np.bool_)
        self.reports_wins, self.unwrapped.viewed_only = True, True

    def state(self) -> Arrays:
        return flatten(game=self.game.state())

    def restore(self, state: Arrays) -> bool:
        restored = self.game.restore(section(state, "game"))
        self._update_observation()
        return restored

    def _play(self, joint_actions: Array) -> None:
        game = self.game
        game.step(joint_actions)
        sources = game.reward, game.shaped_reward, game.won, game.lost, game.terminated, game.truncated
        targets = self.reward, self.shaped_reward, self.won, self.lost, self.terminated, self.truncated
        if _gather(self.places, *sources, *targets, self._episode_start):
            [ended] = self._episode_start.nonzero()
            last = np.empty((len(ended), *self.spec.observations.shape), self.observation.dtype)
            self._write_obs(self.places[ended], last, True)
            self.final_observation[ended, 0] = last
        self._update_observation()

    def _update_observation(self) -> None:
        self._write_obs(self.places, self.observation[:, 0], False)


class BothSeats(OneSeat):
    """Lets one agent play both seats. Copies come in pairs, who are each other's opponents."""

    def __init__(self, game: Game) -> None:
        super().__init__(game, np.arange(2 * game.copies), game.spec.observations)

    def reset(self, seeds: Seeds) -> None:
        self.game.reset(seeds[::2])
        self._update_observation()

    def step(self, actions: NDArray[np.int64]) -> None:
        self._play(actions.reshape(-1, 2))


class Versus(OneSeat):
    """Seats the named `opponents` against the agent, and divides the copies evenly among them.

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
        places = 2 * np.arange(game.copies) + self.seats
        super().__init__(game, places, observations or game.spec.observations)
        self.joint_actions = np.zeros((game.copies, 2), np.int64)
        self.names = list(dict.fromkeys(name for name, _ in opponents))
        ends = np.linspace(0, game.copies, len(opponents) + 1).astype(int).tolist()
        self.opponent_index = np.repeat([self.names.index(name) for name, _ in opponents], np.diff(ends))
        """Each copy's opponent, as an index into `names`."""
        self._slices = list(itertools.starmap(slice, itertools.pairwise(ends)))
        self._opponents = [
            SeatedPlayer(game, player, self.places[part] ^ 1)
            for (_, player), part in zip(opponents, self._slices, strict=True)
        ]
        self._seed_opponents(np.zeros(game.copies, np.uint64))

    def reset(self, seeds: Seeds, **options: object) -> None:
        self.game.reset(seeds, **options)
        self._seed_opponents(derive(seeds + self.seats.astype(np.uint64), Stream.PLAYER))
        self._episode_start[:] = True
        self._update_observation()

    def step(self, actions: NDArray[np.int64]) -> None:
        joint = self.joint_actions.reshape(-1)
        if not _scatter(actions, self.spec.actions.n, self.places, joint):
            self.spec.actions.require_in_range(actions)  # before the opponents have drawn any random numbers
        for opponent, part in zip(self._opponents, self._slices, strict=True):
            joint[opponent.places] = opponent.act(self._episode_start[part])
        self._play(self.joint_actions)

    def state(self) -> Arrays:
        return super().state() | self._own_state()

    def restore(self, state: Arrays) -> bool:
        fill(self._own_state(), state, exactly=True)
        return super().restore(state)

    def episode_arrays(self) -> list[Array]:
        """Returns this wrapper's arrays, a row for each copy, that hold the state of its episode."""
        return [self.observation, self._episode_start]

    def _own_state(self) -> Arrays:
        players = {str(index): each.player.state() for index, each in enumerate(self._opponents)}
        return flatten(episode_start=self._episode_start, opponents=players)

    def _seed_opponents(self, seeds: Seeds) -> None:
        for opponent, part in zip(self._opponents, self._slices, strict=True):
            opponent.player.seed(seeds[part])


class SeatedPlayer:
    """A player at some places of a game. It decides every `period` steps, and takes effect `delay` later."""

    def __init__(self, game: Game, player: Player, places: Array, period: int = 1, delay: int = 0) -> None:
        self.player, self.places, self.period, self.delay = player, places, period, delay
        self.copies, space = places // game.spec.seats, player.spec.observations
        self._write_obs, self._obs = _viewer(game, space), np.empty((len(places), *space.shape), space.dtype)
        self._legal = None if game.legal is None else game.legal.reshape(-1, game.legal.shape[2])

    def is_due(self, step: int) -> bool:
        return step % self.period == 0

    def act(self, episode_start: Array) -> Array:
        """Returns its action at each of its places."""
        if not self.player.is_blind:
            self._write_obs(self.places, self._obs, False)
        legal = None if self._legal is None else self._legal[self.places]
        self.last_actions = self.player.act_batch(self._obs, episode_start, legal)
        return self.last_actions


def _viewer(game: Game, observations: ObservationSpace) -> ObservationWriter:
    viewer = game.viewer(observations)
    assert viewer is not None
    return viewer


# NumPy would take a dozen calls for these two, which cost a single copy more than its game does.


@compiled
def _scatter(actions: Array, action_count: int, places: Array, joint: Array) -> bool:
    """Writes actions[index, 0] to joint[place]. Returns whether all are in range."""
    in_range = True
    for index, place in enumerate(places):
        joint[place] = actions[index, 0]
        in_range &= 0 <= joint[place] < action_count
    return in_range


@compiled
def _gather(
    places: Array,
    rewards: Array,
    shaped_rewards: Array,
    wins: Array,
    losses: Array,
    terminations: Array,
    truncations: Array,
    reward: Array,
    shaped_reward: Array,
    won: Array,
    lost: Array,
    terminated: Array,
    truncated: Array,
    ended: Array,
) -> bool:
    """Copies the game's results for `places`. Returns whether any episode has ended."""
    any_ended = False
    for index, place in enumerate(places):
        copy, seat = place >> 1, place & 1
        reward[index, 0], shaped_reward[index, 0] = rewards[copy, seat], shaped_rewards[copy, seat]
        won[index, 0], lost[index, 0] = wins[copy, seat], losses[copy, seat]
        terminated[index], truncated[index] = terminations[copy], truncations[copy]
        ended[index] = terminations[copy] or truncations[copy]
        any_ended |= ended[index]
    return any_ended
