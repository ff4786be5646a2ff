"""Advantage actor-critic (Mnih et al., 2016): one gradient step on each rollout."""

from typing import TypeVar

from torch import Tensor
from torch.distributions import Distribution

from sparring.agents.deep.algorithms.policy_gradient import PolicyGradient, PolicyGradientSettings
from sparring.agents.deep.buffers.rollout import Minibatch
from sparring.agents.deep.fused.losses import a2c_gradient

_Settings = TypeVar("_Settings", bound=PolicyGradientSettings)


class A2C(PolicyGradient[_Settings]):
    fused_gradient = a2c_gradient  # a faster equivalent of `loss`, used unless fused=false

    def loss(
        self, policy: Distribution, values: Tensor, batch: Minibatch[Tensor]
    ) -> tuple[Tensor, dict[str, Tensor]]:
        policy_loss = -(batch.advantages * policy.log_prob(batch.actions)).mean()
        value_loss = 0.5 * (values - batch.returns).square().mean()
        entropy = policy.entropy().mean()
        settings = self.settings
        loss = policy_loss + settings.value_weight * value_loss - self.scheduled(settings.entropy) * entropy
        return loss, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}
