"""From an observation to a vector of features."""

import itertools
import math

import torch
from torch import Tensor, nn

from sparring.core.observations import Observations


class Standardiser(nn.Module):
    """Rescales by the mean and spread of all that was seen in training. They are saved with the weights."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(1, dtype=torch.float64))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * (self.variance + 1e-6).rsqrt()).clamp(-10, 10)

    def absorb(self, values: Tensor) -> None:
        """Chan's rule for merging two samples."""
        values = values.reshape(-1, len(self.mean)).float()
        self.count += len(values)
        share, shift = len(values) / self.count.item(), values.mean(0) - self.mean
        self.variance += share * (values.var(0, correction=0) - self.variance + (1 - share) * shift**2)
        self.mean += share * shift


class _AsFloats(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.reshape(len(values), -1).float()


class _AsPicture(nn.Module):
    """Bytes to [batch, channel, row, column], stored channel-last, which convolves fastest on a CPU."""

    def __init__(self, channel_axis: int | None) -> None:
        super().__init__()
        self.channel_axis = channel_axis

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = pixels[:, None] if self.channel_axis is None else pixels.movedim(1 + self.channel_axis, 1)
        return pixels.to(torch.float32, memory_format=torch.channels_last).mul_(1 / 255)


def make_encoder(observations: Observations, scaled: bool, hidden: int, layers: int) -> nn.Sequential:
    parts: list[nn.Module]
    if observations.discrete:
        parts, widths = [nn.Embedding(observations.states or 0, hidden)], [hidden] * layers
    elif observations.is_picture:
        parts = _convolutions(observations)
        features = nn.Sequential(*parts)(torch.zeros(1, *observations.shape, dtype=torch.uint8)).shape[1]
        widths = [features] + [hidden] * layers
    else:
        size = math.prod(observations.shape)
        parts, widths = [_AsFloats()] + ([] if scaled else [Standardiser(size)]), [size] + [hidden] * layers
    for inputs, outputs in itertools.pairwise(widths):
        parts += [nn.Linear(inputs, outputs), nn.ReLU(inplace=True)]
    return nn.Sequential(*parts)


def _convolutions(observations: Observations) -> list[nn.Module]:
    axis = observations.channel_axis()
    channels = 1 if axis is None else observations.shape[axis]
    side = min(size for index, size in enumerate(observations.shape) if index != axis)
    patch = 4 if side >= 32 else 1
    parts: list[nn.Module] = [_AsPicture(axis), nn.Conv2d(channels, 16, patch, patch), nn.ReLU(inplace=True)]
    channels, side = 16, side // patch
    while side > 5:
        parts += [nn.Conv2d(channels, 32, 3, 2, 1), nn.ReLU(inplace=True)]
        channels, side = 32, (side + 1) // 2
    return [*parts, nn.Flatten()]
