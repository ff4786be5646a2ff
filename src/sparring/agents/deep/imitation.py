"""Behavioural cloning: fits a policy to a player's decisions, by maximum likelihood."""

import numpy as np
import torch
from torch import Tensor

from sparring.agents.deep.distributions import mask_logits
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.optimiser import Adam
from sparring.api.algorithm import Demonstrations
from sparring.core.arrays import Array

UPDATES, BATCH, LEARNING_RATE, WINDOW = 3000, 256, 0.003, 16
"""A recurrent network learns from windows of so many steps."""
WEIGHT_DECAY, DECAY_DECISIONS = 0.5, 4000
"""It keeps a few rounds from being learned by heart, and falls in proportion beyond so many decisions."""


def clone_behaviour(network: Network, shown: Demonstrations, seed: int) -> None:
    rng, optimiser, count = np.random.default_rng(seed), Adam(network, max_norm=1), len(shown.actions)
    window = min(WINDOW, count) if network.core.size else 1
    decay = WEIGHT_DECAY * min(1, DECAY_DECISIONS / count)
    sample = shown.obs[rng.integers(count, size=BATCH)][None]
    for is_first in (True, False):
        network.update_input_stats(sample, is_first)
    for update in range(UPDATES):
        steps = np.arange(window)[:, None] + rng.integers(count - window + 1, size=BATCH // window)
        rate = LEARNING_RATE * (1 - update / UPDATES)
        optimiser.step(network.backward(-_log_likelihoods(network, shown, steps).mean()), rate)
        for weights in network.trainable:
            weights.data *= 1 - rate * decay


def _log_likelihoods(network: Network, shown: Demonstrations, steps: Array) -> Tensor:
    """Returns the log probability of the action at each of steps[step, window]."""
    outputs, _ = network(shown.obs[steps], network.blank_memory(steps.shape[1]), shown.episode_start[steps])
    logits = mask_logits(outputs[:, :-1], None if shown.legal is None else shown.legal[steps.ravel()])
    actions = network.policy.from_game(shown.actions[steps.ravel()])
    return torch.as_tensor(network.policy(logits).log_prob(torch.as_tensor(actions)))
