"""A value function with layers of its own, so that its errors do not disturb the policy's features."""

import numpy as np
import torch
from torch import Tensor, nn

from sparring.agents.deep.networks.encoders import ACTIVATIONS, make_encoder
from sparring.agents.deep.settings import NetworkSettings
from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import Array


class Critic(nn.Module):
    """With `critic=team` it also sees the mean of the team's features, as in MAPPO (Yu et al., 2022).

    Only learning uses it, so each teammate still acts on its own observation alone.
    """

    def __init__(self, observations: ObservationSpace, settings: NetworkSettings) -> None:
        super().__init__()
        self.encoder, width = make_encoder(observations, settings), settings.hidden
        self.mix = None
        if settings.critic == "team":
            self.mix = nn.Sequential(nn.Linear(2 * width, width), ACTIVATIONS[settings.activation]())
        self.head = nn.Linear(width, 1)

    def forward(self, observations: Array, team_index: Array) -> Tensor:
        """Returns values[step * copy, 1] for observations[step, copy]. Teammates share a `team_index`."""
        device = self.head.weight.device
        features = self.encoder(torch.as_tensor(observations, device=device).flatten(0, 1))
        if self.mix is None:
            return self.head(features)
        _, inverse, sizes = np.unique(team_index, return_inverse=True, return_counts=True)
        teams, own = torch.as_tensor(inverse, device=device), features.unflatten(0, observations.shape[:2])
        sums = own.new_zeros(len(own), len(sizes), own.shape[2]).index_add(1, teams, own)
        means = (sums / torch.as_tensor(sizes[:, None], device=device)).index_select(1, teams)
        return self.head(self.mix(torch.cat([own, means], 2).flatten(0, 1)))
