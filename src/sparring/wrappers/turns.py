"""Seats an agent in a game of turns."""

from collections.abc import Sequence

import numpy as np

from sparring.api.game import Game, Seeds
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.errors import InputError
from sparring.wrappers.seating import Versus

MAX_EPISODES_WITHOUT_TURN = 1000


class TurnVersus(Versus):
    """A step is one move of the agent's team, and all of the opponents' moves until its next.

    So whatever is paid on another's turn reaches the move before it, as does an ending.
    """

    def __init__(self, game: Game, opponents: Sequence[tuple[str, Player]], seat: int | None = None) -> None:
        super().__init__(game, opponents, seat)
        self._early_rewards = np.zeros((2, self.copies))
        """The plain and the shaped reward from before an episode's first move, which gets them."""
        self._unseen_start = np.ones(self.copies, np.bool_)
        """Where an episode has begun since the opponents were last asked."""

    def reset(self, seeds: Seeds, **options: object) -> None:
        super().reset(seeds, **options)
        self._early_rewards[:], self._unseen_start[:] = 0, True
        self._play_until_own_turn()

    def step(self, actions: Array) -> None:
        self._set_actions(actions)
        self.reward[:, 0], self.shaped_reward[:, 0] = self._early_rewards
        self._early_rewards *= self.paused
        self.game.paused[:] = self.paused
        for array in (self.terminated, self.truncated, self.won, self.lost, self._episode_start):
            array[:] = False
        self._play_move()
        self._play_until_own_turn()

    def _play_until_own_turn(self) -> None:
        game, episodes = self.game, np.zeros(self.copies, np.int64)
        while not np.any(game.acting & self._is_own, axis=1, out=game.paused).all():
            self._ask_opponents(self._unseen_start)
            self._unseen_start[:] = False
            self._play_move()
            episodes += self._unseen_start
            if episodes.max() > MAX_EPISODES_WITHOUT_TURN:
                raise InputError(
                    "a player never gets a turn. Does it pass on, and do `paused` copies stand still?"
                )
        self._update_observation()

    def _play_move(self) -> None:
        game, has_restarted = self.game, self._episode_start
        game.step(self.joint_actions)
        rewards = (
            np.stack([game.reward.take(self.places), game.shaped_reward.take(self.places)]) * ~game.paused
        )
        self.reward[:, 0] += rewards[0] * ~has_restarted
        self.shaped_reward[:, 0] += rewards[1] * ~has_restarted
        self._early_rewards += rewards * has_restarted
        has_ended = (game.terminated | game.truncated) & ~game.paused
        if has_ended.any():
            ended = np.flatnonzero(has_ended & ~has_restarted)
            self.terminated[ended], self.truncated[ended] = game.terminated[ended], game.truncated[ended]
            self.won[ended, 0], self.lost[ended, 0] = (
                each.take(self.places[ended]) for each in (game.won, game.lost)
            )
            self._update_final(ended)
            self._early_rewards[:, has_ended] = 0
            self._episode_start |= has_ended
            self._unseen_start |= has_ended

    def _own_places(self) -> Array:
        """Returns one place in each copy, since a team makes one move at a time."""
        return np.arange(len(self._is_own)) * self._is_own.shape[1] + self._is_own.argmax(axis=1)

    def _update_observation(self) -> None:
        movers = (self._is_own * (1 + self.game.acting)).argmax(axis=1)
        self.places = self.game_copies * self.game.spec.seats + movers
        super()._update_observation()

    def _own_state(self) -> Arrays:
        return super()._own_state() | flatten(
            early_rewards=self._early_rewards, unseen_start=self._unseen_start
        )


def seat_opponents(game: Game, opponents: Sequence[tuple[str, Player]], seat: int | None) -> Versus:
    return (TurnVersus if game.spec.turns else Versus)(game, opponents, seat)
