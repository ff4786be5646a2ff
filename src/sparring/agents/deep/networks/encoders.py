"""Encoders, which turn an observation into a vector of features."""

import itertools
import math

import torch
from torch import Tensor, nn

from sparring.agents.deep.networks.sprites import Sprites
from sparring.agents.deep.settings import NetworkSettings
from sparring.api.registry import user_class
from sparring.api.spaces import ObservationSpace
from sparring.core.errors import InputError

_ACTIVATIONS = {"relu": nn.ReLU, "elu": nn.ELU}


class Standardiser(nn.Module):
    """Standardises inputs by their running mean and variance, which are saved with the weights."""

    count: Tensor
    mean: Tensor
    variance: Tensor

    def __init__(self, size: int) -> None:
        super().__init__()
        self.register_buffer("count", torch.zeros(1))
        self.register_buffer("mean", torch.zeros(size))
        self.register_buffer("variance", torch.ones(size))

    def forward(self, values: Tensor) -> Tensor:
        return ((values - self.mean) * (self.variance + 1e-6).rsqrt()).clamp(-10, 10)

    def update(self, values: Tensor) -> None:
        """Merges a batch into the running statistics by Chan's rule."""
        values = values.reshape(-1, len(self.mean)).float()
        self.count += len(values)
        # From copies: if two of A3C's workers both added their change, the variance could turn negative.
        mean, variance = self.mean.clone(), self.variance.clone()
        share, shift = len(values) / self.count.item(), values.mean(0) - mean
        variance += share * (values.var(0, correction=0) - variance + (1 - share) * shift**2)
        self.variance.copy_(variance)
        self.mean.copy_(mean + share * shift)


class _AsFloats(nn.Module):
    def forward(self, values: Tensor) -> Tensor:
        return values.reshape(values.shape[0], -1).float()


class _ChannelsLast(nn.Module):
    def __init__(self, channel_axis: int | None) -> None:
        super().__init__()
        self.channel_axis = channel_axis

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels[..., None] if self.channel_axis is None else pixels.movedim(1 + self.channel_axis, 3)


class _AsPlanes(nn.Module):
    """Converts bytes to floats[batch, channel, row, column], stored channel-last for speed on a CPU."""

    def forward(self, pixels: Tensor) -> Tensor:
        return pixels.movedim(3, 1).to(torch.float32, memory_format=torch.channels_last).mul_(1 / 255)


def make_encoder(observations: ObservationSpace, settings: NetworkSettings) -> nn.Sequential:
    hidden, layers = settings.hidden, settings.layers
    parts: list[nn.Module]
    if settings.network:
        parts, width = _user_encoder(settings.network, observations)
    elif observations.discrete:
        parts, width = [nn.Embedding(observations.states or 0, hidden)], hidden
        layers = max(0, layers - 1)  # the embedding is the first
    elif observations.is_picture:
        parts, width = _picture_layers(observations, settings)
    else:
        width = math.prod(observations.shape)
        parts = [_AsFloats()] + ([Standardiser(width)] if settings.standardise else [])
    if not layers and width != hidden:
        raise InputError(
            f"with layers=0 the network has {width} features, not hidden={hidden}. Set layers=1."
        )
    for inputs, outputs in itertools.pairwise([width] + [hidden] * layers):
        parts += [nn.Linear(inputs, outputs), _ACTIVATIONS[settings.activation](inplace=True)]
    return nn.Sequential(*parts)


def _user_encoder(name: str, observations: ObservationSpace) -> tuple[list[nn.Module], int]:
    """Returns the user's module, and how many features it gives."""
    encoder_type = user_class(name)
    if not issubclass(encoder_type, nn.Module):
        raise InputError(f"network={name} should be a subclass of torch.nn.Module.")
    encoder = encoder_type(observations).eval()
    features = encoder(torch.zeros(2, *observations.shape, dtype=getattr(torch, observations.dtype)))
    if not (isinstance(features, Tensor) and features.ndim == 2 and features.dtype == torch.float32):
        raise InputError(f"network={name} should return a float32 tensor of shape [batch, features].")
    return [encoder], features.shape[1]


def _picture_layers(observations: ObservationSpace, settings: NetworkSettings) -> tuple[list[nn.Module], int]:
    """Returns the layers that encode pictures, and how many features they give."""
    axis = observations.channel_axis()
    channels = 1 if axis is None else observations.shape[axis]
    sides = [size for index, size in enumerate(observations.shape) if index != axis]
    if not settings.convolutions:
        sprites = Sprites(sides[0], sides[1], channels)
        return [_ChannelsLast(axis), sprites], sprites.features
    parts: list[nn.Module] = [_ChannelsLast(axis), _AsPlanes()]
    for layer in settings.convolutions.split("/"):
        filters, kernel, stride = map(int, layer.split(":"))
        parts += [
            nn.Conv2d(channels, filters, kernel, stride),
            _ACTIVATIONS[settings.activation](inplace=True),
        ]
        channels, sides = filters, [(side - kernel) // stride + 1 for side in sides]
        if min(sides) < 1:
            raise InputError(f"convolutions={settings.convolutions} leave nothing of {observations}.")
    return [*parts, nn.Flatten()], channels * math.prod(sides)
