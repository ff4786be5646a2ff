"""Finds the board among a compiled class's attributes, and the cell in which each action puts a piece."""

import math
from typing import Any

import numpy as np

from sparring.api.protocols import Board, Model, Positions
from sparring.bridges.python.compiled.attributes import Layout, field_name
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled
from sparring.core.rng import GENERATOR

MAX_SIDE = 19


def read_cells(layout: Layout, record: Array) -> Array | None:
    """The board is the largest array of whole numbers that is a grid, planes of one, or a flat square."""
    fields: Any = record.view(layout.dtype)[0]
    arrays = [
        fields[field_name(path)]
        for path, kind in layout.leaves.items()
        if kind.shape and kind.form != "random"
    ]
    for array in sorted(arrays, key=np.size, reverse=True):
        if array.ndim == 1 and math.isqrt(array.size) ** 2 == array.size:
            array = array.reshape(math.isqrt(array.size), -1)
        elif array.ndim == 3:
            planes = array if len(array) <= array.shape[2] else np.moveaxis(array, 2, 0)
            array = np.where(planes.any(axis=0), 1 + planes.argmax(axis=0), 0)
        if array.ndim == 2 and 2 < min(array.shape) <= max(array.shape) <= MAX_SIDE and not (array % 1).any():
            return array.astype(np.int64)
    return None


def read_board(layout: Layout, model: Model, position: Positions) -> Board:
    """Takes one position."""
    cells, places = read_cells(layout, position.records[0]), dict[int, tuple[int, int] | None]()
    for action in np.flatnonzero(position.legal[0]).tolist():
        record, outputs = (
            position.records[0].copy(),
            (position.observations.ravel().view(np.uint8), position.legal[0]),
        )
        _play(
            model,
            record,
            position.seats[0],
            action,
            np.zeros(1, GENERATOR),
            *(each.copy() for each in outputs),
        )
        after = read_cells(layout, record)
        filled = [] if cells is None or after is None else np.argwhere((cells == 0) & (after != 0)).tolist()
        places[action] = (filled[0][0], filled[0][1]) if len(filled) == 1 else None
    targets = list(places.values())  # a click on a cell must mean one action
    return Board(
        None if cells is None else cells.tolist(),
        {action: place if targets.count(place) == 1 else None for action, place in places.items()},
    )


@compiled
def _play(
    model: Model, record: Array, seat: int, action: int, generators: Array, observation: Array, legal: Array
) -> None:
    model.simulate(record, seat, action, generators[0], observation, legal)
