"""An encoder of RGB pictures in which each thing that matters has a colour of its own.

Patches on a fixed grid make a network learn every pose anew at every offset, and tell distances only to the
nearest patch. Here the red, the green and the blue of the foreground are each located to a fraction of a
pixel, and seen through a window that is centred there. The features are those windows, the distances between
their centres, and a coarse map of the whole foreground. It has no weights, so it needs no gradient.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from sparring.agents.deep.networks.foreground import Foreground
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, inline

COLOURS, WINDOW_CELLS, CELLS_ACROSS, MAP_CELLS = 3, 12, 32, 8
"""A window has `WINDOW_CELLS` cells a side, and the picture's shorter side `CELLS_ACROSS`."""
MIN_TINT, TINT_SCALE, CHANGE_SCALE = 24, 1 / 256, 1 / 1024
"""A pixel's tint is by how much one channel exceeds the other two. A smaller one counts as grey."""
DISTANCE_LEVELS, MIN_MASS = 12, 1e-3


class Glimpses(Foreground):
    def __init__(self, height: int, width: int) -> None:
        windows, distances = COLOURS * 2 * WINDOW_CELLS**2, COLOURS * 2 * (1 + 2 * DISTANCE_LEVELS)
        super().__init__(height, width, COLOURS, windows + MAP_CELLS**2 + distances)
        self.cell = min(height, width) / CELLS_ACROSS

    def forward(self, pictures: Tensor) -> Tensor:
        look = self.look_densely if torch.compiler.is_exporting() else self.look_sparsely
        centres, windows, coarse = look(pictures)
        offsets = (centres - centres.roll(1, 1)) / self.cell
        # A thermometer code, finest up close.
        spread = (offsets.abs() / 3).log1p()[..., None] * (DISTANCE_LEVELS / 3)
        sizes = (spread - torch.arange(DISTANCE_LEVELS, device=centres.device)).clamp(0, 1)
        parts = (
            windows * (4 / self.cell**2),
            coarse * (8 * MAP_CELLS**2 / self.background[..., 0].numel()),
            centres / (CELLS_ACROSS * self.cell),
            sizes,
            sizes * offsets.sign()[..., None],
        )
        return torch.cat([part.flatten(1) for part in parts], 1).sub_(self.centre)

    def look_densely(self, pictures: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Returns centres[batch, colour, (y, x)], windows[batch, colour, (tint, change), y, x] and the map.

        It is plain PyTorch, for reading and for export.
        """
        pixels, background = pictures.float().movedim(3, 1), self.background.movedim(2, 0)[None]
        tints = (_tints(pixels) - _tints(background).clamp(min=MIN_TINT)).relu() * TINT_SCALE
        change = (pixels - background).abs().sum(1, keepdim=True) * CHANGE_SCALE
        centres, weights, pooling = [], [], []
        for profile in (tints.sum(3), tints.sum(2)):
            places = torch.arange(size := profile.shape[2])
            centres.append((profile * places).sum(2) / (profile.sum(2) + MIN_MASS))
            cells = (places - centres[-1][..., None]) / self.cell + (WINDOW_CELLS - 1) / 2
            weights.append((1 - (cells[:, :, None] - torch.arange(WINDOW_CELLS)[:, None]).abs()).relu())
            pooling.append((places * MAP_CELLS // size == torch.arange(MAP_CELLS)[:, None]).float())
        planes = torch.stack([tints, change.expand_as(tints)], 2)
        windows = weights[0][:, :, None] @ planes @ weights[1][:, :, None].mT
        return torch.stack(centres, 2), windows, pooling[0] @ change[:, 0] @ pooling[1].T

    def look_sparsely(self, pictures: Tensor) -> tuple[Tensor, ...]:
        """Computes `look_densely` from the pixels that differ from the background."""
        count, height, width, _ = pictures.shape
        shapes = (COLOURS, 2), (COLOURS, 2, WINDOW_CELLS, WINDOW_CELLS), (MAP_CELLS, MAP_CELLS)
        results = [np.zeros((count, *shape), np.float32) for shape in shapes]
        lines, background = pictures.cpu().contiguous().flatten(2), self.background.cpu().flatten(1).byte()
        found, masses = np.empty(height * width, _PIXEL), np.empty(COLOURS, np.float32)
        _look(lines.numpy(), background.numpy(), np.float32(1 / self.cell), found, masses, *results)
        return tuple(torch.as_tensor(each, device=self.background.device) for each in results)


def _tints(planes: Tensor) -> Tensor:
    return planes - torch.maximum(planes.roll(1, 1), planes.roll(2, 1))


_PIXEL = np.dtype([("y", "f4"), ("x", "f4"), ("tint", "f4"), ("change", "f4"), ("colour", "i4")])


@compiled
def _look(
    lines: Array,
    background: Array,
    cells_per_pixel: np.float32,
    found: Array,
    masses: Array,
    centres: Array,
    windows: Array,
    coarse: Array,
) -> None:
    for picture in range(len(lines)):
        pixels = found[: _find_foreground(lines[picture], background, found, coarse[picture])]
        centre = centres[picture]
        masses[0] = masses[1] = masses[2] = MIN_MASS
        for pixel in pixels:
            masses[pixel.colour] += pixel.tint
            centre[pixel.colour, 0] += pixel.tint * pixel.y
            centre[pixel.colour, 1] += pixel.tint * pixel.x
        for colour in range(COLOURS):
            centre[colour, 0] /= masses[colour]
            centre[colour, 1] /= masses[colour]
            _fill_window(pixels, colour, centre[colour], cells_per_pixel, windows[picture, colour])


@inline
def _find_foreground(lines: Array, background: Array, found: Array, coarse: Array) -> int:
    """Lists the pixels that differ from the background, adds them to the map, and returns their number."""
    count, height, width = 0, len(lines), lines.shape[1] // COLOURS
    for y in range(height):
        line, behind, differs = lines[y], background[y], np.uint8(0)
        for byte in range(len(line)):
            differs = np.uint8(differs | (line[byte] ^ behind[byte]))
        for x in range(width if differs else 0):
            at = np.uint64(COLOURS * x)
            red, green, blue = _channels(line, at)
            back_red, back_green, back_blue = _channels(behind, at)
            change = abs(red - back_red) + abs(green - back_green) + abs(blue - back_blue)
            if not change:
                continue
            colour = 0 if red >= max(green, blue) else 1 if green >= blue else 2
            floor = max(MIN_TINT, _tint(back_red, back_green, back_blue, colour))
            pixel = found[count]
            pixel.y, pixel.x, pixel.colour, pixel.change = y, x, colour, change * CHANGE_SCALE
            pixel.tint = max(0, _tint(red, green, blue, colour) - floor) * TINT_SCALE
            coarse[y * MAP_CELLS // height, x * MAP_CELLS // width] += pixel.change
            count += 1
    return count


@inline
def _channels(line: Array, at: np.uint64) -> tuple[Any, Any, Any]:
    return np.int64(line[at]), np.int64(line[at + np.uint64(1)]), np.int64(line[at + np.uint64(2)])


@inline
def _tint(red: int, green: int, blue: int, colour: int) -> int:
    if colour == 0:
        return red - max(green, blue)
    return green - max(red, blue) if colour == 1 else blue - max(red, green)


@inline
def _fill_window(
    pixels: Array, colour: int, centre: Array, cells_per_pixel: np.float32, window: Array
) -> None:
    """Shares each pixel among the four cells around it."""
    middle = np.float32((WINDOW_CELLS + 1) / 2)  # counted from a cell outside, so that `int` rounds down
    for pixel in pixels:
        y, x = (
            (pixel.y - centre[0]) * cells_per_pixel + middle,
            (pixel.x - centre[1]) * cells_per_pixel + middle,
        )
        if 0 < y < WINDOW_CELLS + 1 and 0 < x < WINDOW_CELLS + 1:
            tint = pixel.tint * (pixel.colour == colour)
            for row in (int(y), int(y) + 1):
                for column in (int(x), int(x) + 1):
                    if 0 < row <= WINDOW_CELLS and 0 < column <= WINDOW_CELLS:
                        share = (1 - abs(y - row)) * (1 - abs(x - column))
                        window[0, row - 1, column - 1] += share * tint
                        window[1, row - 1, column - 1] += share * pixel.change
