"""Regularises self-play toward a slowly moving copy of the policy, the magnet.

Plain policy gradients circle around a mixed equilibrium: rock, then paper, then scissors. A penalty on the
KL divergence from a fixed policy damps the circling, but moves the equilibrium toward that policy. If the
magnet follows the learner slowly, that bias vanishes too. This is magnetic mirror descent (Sokota et al.,
2023), with the moving reference of R-NaD (Perolat et al., 2022).
"""

import torch

from sparring.agents.deep.buffers.rollout import Rollout
from sparring.agents.deep.networks.network import Network
from sparring.core.arrays import Arrays, flatten

MAX_LOG_RATIO = 5
"""So that an action which the magnet has ruled out can still be taken up."""


class Magnet:
    def __init__(self, network: Network, envs: int) -> None:
        self._learner, self._network = network, Network(network.spec, network.settings)
        self._memory = network.blank_memory(envs)

    def follow(self, share: float) -> None:
        """Moves that share of the way to the learner's weights."""
        self._network.tensors.flat.lerp_(self._learner.tensors.flat.cpu(), share)

    def penalise(self, rollout: Rollout, weight: float) -> None:
        """Subtracts `weight` times log(policy / magnet) from each advantage.

        The policy gradient of that term is, on average, the gradient of the KL divergence.
        """
        for step, actions in enumerate(rollout.actions):
            legal = None if rollout.legal is None else rollout.legal[step]
            outputs = self._network.action_scores(
                rollout.obs[step], self._memory, rollout.episode_start[step], legal
            )
            policy = self._network.policy(torch.as_tensor(outputs["logits"]))
            log_ratios = rollout.log_probs[step] - policy.log_prob(torch.as_tensor(actions)).detach().numpy()
            rollout.advantages[step] -= weight * log_ratios.clip(-MAX_LOG_RATIO, MAX_LOG_RATIO)

    def state(self) -> Arrays:
        return flatten(weights=self._network.tensors.flat.numpy(), memory=self._memory)
