"""Reads the running map as a maze."""

import numpy as np

from sparring.bridges.starcraft import memory
from sparring.bridges.starcraft.memory import BEACONS, GameData
from sparring.core.arrays import Array
from sparring.core.errors import InputError
from sparring.games.marine.field import TILE
from sparring.games.maze.layout import EMPTY, GOAL, START, TRAP, WALL, Maze

CELLS_PER_TILE = 4
_FOOTPRINTS = {**dict.fromkeys((176, 177, 178), (2, 1)), 188: (4, 2), **dict.fromkeys(BEACONS, (3, 2))}
"""The tiles that minerals, geysers and beacons cover. Other units cover one, or show as occupied."""


def terrain(data: GameData) -> Array:
    """Returns the tiles as [y, x], with WALL for each tile that is not entirely walkable."""
    width, height = data.width.item(), data.height.item()
    if not (0 < width <= 256 and 0 < height <= 256):
        raise InputError(f"the game reports a map of {width}x{height} tiles, which no map is.")
    cells = data.is_walkable[: CELLS_PER_TILE * width, : CELLS_PER_TILE * height]
    is_free = cells.reshape(width, CELLS_PER_TILE, height, CELLS_PER_TILE).all(axis=(1, 3)).T
    return np.ascontiguousarray(np.where(is_free, EMPTY, WALL), np.uint8)


def find_marine(data: GameData) -> int:
    units = data.units
    [ours] = (units["exists"] & (units["type"] == memory.MARINE) & (units["player"] == data.self)).nonzero()
    if len(ours) != 1:
        raise InputError(
            f"the map {data.title()!r} gives us {len(ours) or 'no'} marines. It needs exactly one."
        )
    return int(ours[0])


def survey(data: GameData) -> Maze:
    cells, marine = terrain(data), find_marine(data)
    height, width = cells.shape
    is_blocked = data.is_occupied[:width, :height].T.copy()
    special_tiles: dict[tuple[int, int], int] = {}
    units = data.units[data.units["exists"] & (np.arange(len(data.units)) != marine)]
    kinds = units[["type", "x", "y", "player"]].tolist()
    for kind, x, y, player in sorted(kinds, key=lambda unit: unit[0] not in BEACONS):
        is_on_map = 0 <= x < TILE * width and 0 <= y < TILE * height
        if kind in (memory.START_LOCATION, memory.MAP_REVEALER) or not is_on_map:
            continue
        if kind == memory.SPIDER_MINE:
            if player != data.self:
                special_tiles[y // TILE, x // TILE] = TRAP
            continue
        across, down = _FOOTPRINTS.get(kind, (1, 1))
        left = max(0, (2 * x - TILE * (across - 1)) // (2 * TILE))
        top = max(0, (2 * y - TILE * (down - 1)) // (2 * TILE))
        is_blocked[top : top + down, left : left + across] = kind not in BEACONS
        if kind in BEACONS:
            special_tiles[y // TILE, x // TILE] = GOAL
    cells[is_blocked] = WALL
    for place, code in special_tiles.items():
        cells[place] = code
    cells[data.units[marine]["y"] // TILE, data.units[marine]["x"] // TILE] = START
    if GOAL not in cells:
        raise InputError(f"the map {data.title()!r} has no beacon away from the marine, and so no goal.")
    return Maze(cells)
