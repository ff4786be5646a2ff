"""REINFORCE with a baseline (Williams, 1992; Sutton and Barto, section 13.4).

sparring train gym:CartPole-v1 --agent reinforce:Reinforce
"""

import sparring


class Reinforce(sparring.PolicyGradient):
    @classmethod
    def default_settings(cls, spec, preset):
        # With lambda at 1, `batch.returns` are sums of rewards, up to the end of the episode or rollout.
        return super().default_settings(spec, preset) | {"lambda": 1.0, "horizon": 128, "envs": 8}

    def loss(self, policy, values, batch):
        """`policy` is a torch distribution. `values` and `batch`'s fields have an entry for each step."""
        advantages = batch.returns - values.detach()
        policy_loss = -(advantages * policy.log_prob(batch.actions)).mean()
        baseline_loss = (values - batch.returns).square().mean()
        loss = policy_loss + self.settings.value_weight * baseline_loss
        return loss, {"policy_loss": policy_loss, "baseline_loss": baseline_loss}
