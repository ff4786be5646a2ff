"""The default encoder of pictures, which costs CPU time only where they differ from the background.

Take away the background, cut what is left into square patches, and pass each through one convolution with
no bias and a ReLU. An empty patch then gives zeros, and need not be computed. The results are summed along
each row of patches, which says what things look like wherever they stand, and along each column, which
says where they stand.

Without any one of three details, a fighter is much slower to learn to walk toward its opponent:
filters begin as detectors of colours, columns are summed up from the left so that neighbouring places look
alike, and the features' recent mean is taken off.
"""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.agents.deep.networks.foreground import Foreground
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled

FILTERS = 32
PATCHES_ACROSS = 8
"""Along the shorter side."""
SCALE = np.float32(1 / 512)


class Sprites(Foreground):
    def __init__(self, height: int, width: int, channels: int) -> None:
        side = max(1, min(height, width) // PATCHES_ACROSS)
        rows, columns = -(-height // side), -(-width // side)
        super().__init__(height, width, channels, (rows + columns) * FILTERS)
        self.side, self.rows, self.columns = side, rows, columns
        colours, shapes = torch.randn(FILTERS, 1, 1, channels), torch.randn(FILTERS, side, side, channels)
        if channels == 3:  # respond to hue more than to brightness
            colours -= 0.8 * colours.mean(3, keepdim=True)
        self.kernels = nn.Parameter((6 * colours / side + 0.3 * shapes) / side)

    def forward(self, pictures: Tensor) -> Tensor:
        if torch.compiler.is_exporting():
            sums = self.sum_densely(pictures)
        else:
            with torch.autocast("cpu", enabled=False):  # bfloat16 is compiled anew for each count of patches
                sums = self.sum_sparsely(pictures)
        from_left = sums[:, self.rows :].cumsum(1)
        column_features = from_left - from_left[:, -1:] / 2
        return torch.cat([sums[:, : self.rows], column_features], 1).flatten(1) - self.centre

    def sum_sparsely(self, pictures: Tensor) -> Tensor:
        """Returns the summed activations as [picture, each row and then each column, filter]."""
        lines = pictures.cpu().contiguous().flatten(2).numpy()
        background = self.background.cpu().flatten(1).byte().numpy()
        patch_bytes, grid = self.side * pictures.shape[3], (self.rows, self.columns)
        indexes = np.empty((3, len(lines) * self.rows * self.columns), np.int64)
        changed = np.empty(self.columns * patch_bytes, np.uint8)
        count = _find_patches(lines, background, self.side, patch_bytes, changed, grid, indexes)
        patches = np.empty((count, self.side, patch_bytes), np.float32)
        _cut_patches(lines, background, grid, indexes[0], patches)

        device = self.background.device
        activations = (torch.as_tensor(patches, device=device).flatten(1) @ self.kernels.flatten(1).T).relu_()
        sums = torch.zeros(len(lines) * sum(grid), FILTERS, device=device)
        for line in indexes[1:, :count]:
            sums.index_add_(0, torch.as_tensor(line, device=device), activations)
        return sums.view(len(lines), -1, FILTERS)

    def sum_densely(self, pictures: Tensor) -> Tensor:
        """Computes `sum_sparsely` in plain PyTorch, for reading and for export."""
        height, width, _ = self.background.shape
        margins = (0, self.columns * self.side - width, 0, self.rows * self.side - height)
        change = nn.functional.pad(((pictures - self.background) * float(SCALE)).permute(0, 3, 1, 2), margins)
        kernels = self.kernels.permute(0, 3, 1, 2)
        activations = nn.functional.conv2d(change, kernels, stride=self.side).relu().permute(0, 2, 3, 1)
        return torch.cat([activations.sum(2), activations.sum(1)], 1)


@compiled
def _find_patches(
    lines: Array,
    background: Array,
    side: int,
    patch_bytes: int,
    changed: Array,
    grid: tuple[int, int],
    indexes: Array,
) -> int:
    """Writes each non-empty patch's number, and those of its two sums, to `indexes`. Returns how many."""
    (rows, columns), count = grid, 0
    for picture in range(len(lines)):
        for row in range(rows):
            for byte in range(len(changed)):
                changed[byte] = 0
            for y in range(row * side, min(row * side + side, len(background))):
                line, background_line = lines[picture, y], background[y]
                for byte in range(len(line)):
                    changed[byte] |= line[byte] ^ background_line[byte]
            for column in range(columns):
                part, differs = changed[column * patch_bytes : column * patch_bytes + patch_bytes], 0
                for byte in range(len(part)):
                    differs |= part[byte]
                if differs:
                    indexes[0, count] = (picture * rows + row) * columns + column
                    indexes[1, count] = picture * (rows + columns) + row
                    indexes[2, count] = picture * (rows + columns) + rows + column
                    count += 1
    return count


@compiled
def _cut_patches(
    lines: Array, background: Array, grid: tuple[int, int], numbers: Array, patches: Array
) -> None:
    (rows, columns), (_, side, patch_bytes) = grid, patches.shape
    for index in range(len(patches)):
        picture, place = divmod(numbers[index], rows * columns)
        top, left = place // columns * side, place % columns * patch_bytes
        for y in range(side):
            part, inside = patches[index, y], 0
            if top + y < len(background):
                line, background_line = lines[picture, top + y, left:], background[top + y, left:]
                inside = min(patch_bytes, len(line))
                for byte in range(inside):
                    part[byte] = (np.float32(line[byte]) - np.float32(background_line[byte])) * SCALE
            for byte in range(inside, patch_bytes):  # beyond the picture's edge
                part[byte] = 0
