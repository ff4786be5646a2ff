"""The running map as a maze."""

import numpy as np

from sparring.bridges.starcraft.memory import (
    BEACONS,
    MAP_REVEALER,
    MARINE,
    SPIDER_MINE,
    START_LOCATION,
    GameData,
)
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.games.marine.field import TILE
from sparring.games.maze.layout import EMPTY, GOAL, START, TRAP, WALL, Maze

CELLS_A_TILE = 4
_FOOTPRINTS = {**dict.fromkeys((176, 177, 178), (2, 1)), 188: (4, 2), **dict.fromkeys(BEACONS, (3, 2))}
"""Of minerals, geysers and beacons, in tiles. Other buildings show as occupied. Other units take one."""


def terrain(data: GameData) -> Array:
    """[y, x]: WALL for each tile that is not walkable all over."""
    width, height = data.width.item(), data.height.item()
    if not (0 < width <= 256 and 0 < height <= 256):
        raise InputError(f"the game reports a map of {width}x{height} tiles, which no map is.")
    cells = data.is_walkable[: CELLS_A_TILE * width, : CELLS_A_TILE * height]
    is_free = cells.reshape(width, CELLS_A_TILE, height, CELLS_A_TILE).all(axis=(1, 3)).T
    return np.ascontiguousarray(np.where(is_free, EMPTY, WALL), np.uint8)


def find_marine(data: GameData) -> int:
    units = data.units
    [ours] = (units["exists"] & (units["type"] == MARINE) & (units["player"] == data.self)).nonzero()
    if len(ours) != 1:
        raise InputError(
            f"the map {data.title()!r} gives us {len(ours) or 'no'} marines. It needs exactly one."
        )
    return int(ours[0])


def survey(data: GameData) -> Maze:
    cells, marine = terrain(data), find_marine(data)
    height, width = cells.shape
    is_taken = data.is_occupied[:width, :height].T.copy()
    marks: dict[tuple[int, int], int] = {}
    units = data.units[data.units["exists"] & (np.arange(len(data.units)) != marine)]
    kinds = units[["type", "x", "y", "player"]].tolist()
    for kind, x, y, player in sorted(kinds, key=lambda unit: unit[0] not in BEACONS):
        if kind in (START_LOCATION, MAP_REVEALER) or not (0 <= x < TILE * width and 0 <= y < TILE * height):
            continue
        if kind == SPIDER_MINE:
            marks |= {(y // TILE, x // TILE): TRAP} if player != data.self else {}
            continue
        across, down = _FOOTPRINTS.get(kind, (1, 1))
        left, top = (
            max(0, (2 * at - TILE * (side - 1)) // (2 * TILE)) for at, side in ((x, across), (y, down))
        )
        is_taken[top : top + down, left : left + across] = kind not in BEACONS
        marks |= {(y // TILE, x // TILE): GOAL} if kind in BEACONS else {}
    cells[is_taken] = WALL
    for place, code in marks.items():
        cells[place] = code
    cells[data.units[marine]["y"] // TILE, data.units[marine]["x"] // TILE] = START
    if GOAL not in cells:
        raise InputError(f"the map {data.title()!r} has no beacon away from the marine, and so no goal.")
    return Maze(cells)
