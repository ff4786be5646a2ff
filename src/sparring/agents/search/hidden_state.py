"""Tests a game's promise of perfect information. Search reads the state, so it would see what is hidden."""

import numpy as np

from sparring.api.protocols import Model, Positions
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.core.jit.compiled import compiled
from sparring.core.rng import GENERATOR, scramble

MOVES = 24


def require_nothing_hidden(model: Model, starts: Positions) -> None:
    """Plays the same moves wherever players have seen the same. A move without chance must then end alike."""
    count = len(starts.seats)
    histories, is_certain = np.zeros((count, MOVES + 1), np.uint64), np.zeros((count, MOVES), np.bool_)
    observations = starts.observations.reshape(count, -1).view(np.uint8).copy()
    generators = np.arange(count, dtype=np.uint64).astype(GENERATOR)
    _play(
        model,
        starts.records.copy(),
        starts.seats,
        observations,
        starts.legal.copy(),
        generators,
        histories,
        is_certain,
    )
    for move in range(MOVES):
        before, after = histories[is_certain[:, move], move : move + 2].T
        if len(set(zip(before.tolist(), after.tolist(), strict=True))) > len(set(before.tolist())):
            raise InputError(
                "the game declares perfect_information, "
                f"but move {move + 1} depends on something that players "
                "have not seen, such as a shuffled deck or a stored seed. Search would read it. "
                "Put it in the "
                "observation, or draw it from self.rng at the move that reveals it."
            )


@compiled
def _play(
    model: Model,
    records: Array,
    seats: Array,
    observations: Array,
    legal: Array,
    generators: Array,
    histories: Array,
    is_certain: Array,
) -> None:
    """Fills histories[game, move] with a hash of all that had been seen before each move."""
    for game in range(len(records)):
        history, seat, has_ended = np.uint64(0), seats[game], False
        for move in range(histories.shape[1]):
            for byte in range(0 if has_ended else observations.shape[1]):
                history = scramble(history + np.uint64(observations[game, byte]) + np.uint64(1))
            histories[game, move] = history = scramble(history + np.uint64(seat))
            if has_ended or move == is_certain.shape[1] or not legal[game].any():
                break
            action = int(np.int64(history % np.uint64(legal.shape[1])))
            while not legal[game, action]:
                action = (action + 1) % legal.shape[1]
            reward, has_ended, seat, is_certain[game, move] = model.simulate(
                records[game], seat, action, generators[game], observations[game], legal[game]
            )
            history = scramble(history + np.uint64(np.int64(reward * 4096) * 2 + has_ended))
