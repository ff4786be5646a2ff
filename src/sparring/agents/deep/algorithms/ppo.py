"""Proximal policy optimisation (Schulman et al., 2017): collect, estimate, update."""

import math
from typing import NamedTuple

import numpy as np

from sparring.agents.deep.buffers.episode_stats import RolloutStats
from sparring.agents.deep.buffers.rollout import RolloutLearner
from sparring.agents.deep.fused.categorical import log_normaliser, policy_gradient
from sparring.agents.deep.settings import PpoSettings
from sparring.api.game import Game
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled

LOSSES = ("policy_loss", "value_loss", "entropy", "clipped_share")


class Played(NamedTuple):
    actions: Array
    log_probs: Array
    advantages: Array
    returns: Array


class PpoLearner(RolloutLearner[PpoSettings]):
    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        settings, rollout, network = self.settings, self.rollout, self.network
        stats = rollout.collect(game, self.totals)
        records = rollout.actions, rollout.log_probs, *rollout.estimate()

        # A minibatch is some copies' whole stretch, so that a network with memory can replay it in order.
        minibatches = min(settings.envs, max(1, round(rollout.actions.size / settings.minibatch)))
        weights = settings.clip, settings.value_weight, self.now(settings.entropy)
        learning_rate, sums = self.now(settings.learning_rate), np.zeros(len(LOSSES))
        for _ in range(settings.epochs):
            for copies in np.array_split(rng.permutation(settings.envs), minibatches):
                seen, episode_start = (
                    array.take(copies, axis=1) for array in (rollout.observations, rollout.episode_start[:-1])
                )
                outputs, _ = network(seen, rollout.first_memory[copies], episode_start)
                played = Played(*(array.take(copies, axis=1).ravel() for array in records))
                by_outputs = np.empty(len(outputs), network.output)
                loss_gradient(network.records(outputs), played, *weights, by_outputs, sums)
                self.optimiser.step(network.backward(outputs, by_outputs), learning_rate)

        network.adapt_to(rollout.observations)
        count = settings.epochs * rollout.actions.size
        stats.measures.update({name: (total, count) for name, total in zip(LOSSES, sums, strict=True)})
        return stats


@compiled
def loss_gradient(
    outputs: Array,
    played: Played,
    clip: float,
    value_weight: float,
    entropy_weight: float,
    gradient: Array,
    sums: Array,
) -> None:
    """The gradient, by the network's outputs, of the mean of

        -min(ratio * advantage, clipped ratio * advantage)
        + value_weight * error^2 / 2
        - entropy_weight * entropy

    Written out, it takes one pass over the logits where autograd takes a dozen.
    """
    share = 1 / len(outputs)
    for index in range(len(outputs)):
        logits, action, advantage = outputs[index].logits, played.actions[index], played.advantages[index]
        normaliser = log_normaliser(logits)
        ratio = math.exp(logits[action] - normaliser - played.log_probs[index])
        gain = min(ratio * advantage, min(max(ratio, 1 - clip), 1 + clip) * advantage)
        clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
        pull = share * ratio * advantage * (not clipped)
        entropy = policy_gradient(
            logits, normaliser, action, pull, share * entropy_weight, gradient[index].logits
        )
        error = outputs[index].value - played.returns[index]
        gradient[index].value = share * value_weight * error
        for place, term in enumerate((-1.0 * gain, 0.5 * error * error, 1.0 * entropy, 1.0 * clipped)):
            sums[place] += term
