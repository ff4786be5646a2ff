"""Advantage actor-critic (Mnih et al., 2016), synchronous: play all copies, then take one gradient step."""

import numpy as np
from torch import Tensor

from sparring.agents.deep.buffers.episode_stats import RolloutStats, clock
from sparring.agents.deep.buffers.rollout import Rollout, RolloutLearner
from sparring.agents.deep.fused.categorical import log_normaliser, policy_gradient
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.settings import A2cSettings
from sparring.agents.schedules import value_at
from sparring.api.game import Game
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled

LOSSES = ("policy_loss", "value_loss", "entropy")


class A2cLearner(RolloutLearner[A2cSettings]):
    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        gradient, stats = play_and_criticise(game, self.network, self.rollout, self.settings, self.totals)
        self.optimiser.step(gradient, self.now(self.settings.learning_rate))
        self.network.adapt_to(self.rollout.observations)
        return stats


def play_and_criticise(
    game: Game, network: Network, rollout: Rollout, settings: A2cSettings, totals: Array
) -> tuple[Tensor, RolloutStats]:
    """One rollout, and the loss's gradient by the weights that played it."""
    stats = rollout.collect(game, totals)
    advantages, returns = rollout.estimate()
    outputs, _ = network(rollout.observations, rollout.first_memory, rollout.episode_start[:-1])
    by_outputs, sums = np.empty(len(outputs), network.output), np.zeros(len(LOSSES))
    played = rollout.actions.ravel(), advantages.ravel(), returns.ravel()
    weights = settings.value_weight, value_at(settings.entropy, clock(totals))
    loss_gradient(network.records(outputs), *played, *weights, by_outputs, sums)
    stats.measures.update({name: (total, len(outputs)) for name, total in zip(LOSSES, sums, strict=True)})
    return network.backward(outputs, by_outputs), stats


@compiled
def loss_gradient(
    outputs: Array,
    actions: Array,
    advantages: Array,
    returns: Array,
    value_weight: float,
    entropy_weight: float,
    gradient: Array,
    sums: Array,
) -> None:
    """The gradient, by the network's outputs, of the mean of

    -advantage * log chance(action) + value_weight * error^2 / 2 - entropy_weight * entropy
    """
    share = 1 / len(outputs)
    for index in range(len(outputs)):
        logits, action, advantage = outputs[index].logits, actions[index], advantages[index]
        normaliser = log_normaliser(logits)
        entropy = policy_gradient(
            logits, normaliser, action, share * advantage, share * entropy_weight, gradient[index].logits
        )
        error = outputs[index].value - returns[index]
        gradient[index].value = share * value_weight * error
        sums[0] -= advantage * (logits[action] - normaliser)
        sums[1] += error * error / 2
        sums[2] += entropy
