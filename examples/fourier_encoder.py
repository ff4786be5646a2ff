"""An encoder of one's own: learned Fourier features of a vector (Li and Pathak, 2021).

sparring train gym:CartPole-v1 --set network=fourier_encoder:FourierEncoder
"""

import math

import torch


class FourierEncoder(torch.nn.Module):
    """Maps observations[batch, ...] to features[batch, feature]. The usual dense layers follow it."""

    def __init__(self, observations):
        super().__init__()
        self.frequencies = torch.nn.Linear(math.prod(observations.shape), 16)

    def forward(self, obs):
        obs = obs.flatten(1).float()
        angles = self.frequencies(obs)
        return torch.cat([obs, angles.sin(), angles.cos()], dim=1)
