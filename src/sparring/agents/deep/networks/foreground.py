"""The base of picture encoders that take away a fixed background."""

import torch
from torch import Tensor, nn

SAMPLE_SIZE, RECENTRE_RATE = 32, 0.1
"""At each update, the centre moves this share of the way to the mean of so many pictures."""


class Foreground(nn.Module):
    """Encodes bytes[batch, row, column, channel] as `features` numbers, less their recent mean, `centre`."""

    background: Tensor
    centre: Tensor

    def __init__(self, height: int, width: int, channels: int, features: int) -> None:
        super().__init__()
        self.features = features
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("background", torch.zeros(height, width, channels))

    def fit_background(self, pictures: Tensor) -> None:
        """Sets the background to the median of the first pictures."""
        self.background.copy_(pictures.median(0).values)
        self.recentre(pictures, share=1)

    @torch.no_grad()
    def recentre(self, pictures: Tensor, share: float = RECENTRE_RATE) -> None:
        self.centre += share * self(pictures[:: -(-len(pictures) // SAMPLE_SIZE)]).mean(0)
