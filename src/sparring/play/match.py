"""The match runner, which evaluation, tournaments, replays and the studio all use."""

import time
from collections.abc import Sequence

import numpy as np

from sparring.api.game import Game
from sparring.api.protocols import RealTime
from sparring.wrappers.seating import SeatedPlayer
from sparring.wrappers.timing import NO_ACTION


class Match:
    """Steps a batch of copies with players in their seats. The caller resets the game and seeds the players.

    A seat that has no player plays whatever the caller has written into `actions`. Periods count from the
    match's first step.
    """

    def __init__(self, game: Game, seated: Sequence[SeatedPlayer]) -> None:
        self.game, self.seated, self.steps = game, seated, 0
        game.viewed_only = True
        self.game_seconds = 0.0
        """The time spent in the game alone."""
        self.episode_start = np.ones(game.copies, np.bool_)
        self.actions = game.spec.actions.zeros(game.copies, game.spec.seats)
        """[copy, seat]: the actions of the last step, or NO_ACTION."""
        self._deciding = game.deciding if isinstance(game, RealTime) else None

    def step(self) -> None:
        game = self.game
        flat_actions = self.actions.reshape(-1, *game.spec.actions.shape)
        for each in self.seated:
            flat_actions[each.places] = (
                each.act(self.episode_start[each.copies]) if each.is_due(self.steps) else NO_ACTION
            )
        self.game_seconds -= time.perf_counter()
        if self._deciding is None:
            game.step(self.actions)
        else:
            first_parts = self.actions.reshape(*self._deciding.shape, -1)[:, :, 0]
            np.not_equal(first_parts, NO_ACTION, out=self._deciding)
            game.step(np.maximum(self.actions, 0))
        self.game_seconds += time.perf_counter()
        np.logical_or(game.terminated, game.truncated, out=self.episode_start)
        self.steps += 1
