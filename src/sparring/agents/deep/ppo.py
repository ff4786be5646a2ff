"""Proximal policy optimisation (Schulman et al., 2017): collect, estimate, update."""

import math
from typing import NamedTuple

import numpy as np
import torch

from sparring.agents.deep.categorical import softmax
from sparring.agents.deep.learner import DeepLearner
from sparring.agents.deep.returns import generalised_advantages
from sparring.agents.metrics import Measures
from sparring.core.arrays import Array
from sparring.core.compiled import compiled
from sparring.core.vectors import added, store, vector
from sparring.game import Game

LOSSES = ("policy_loss", "value_loss", "entropy", "clipped_share")


class Played(NamedTuple):
    actions: Array
    log_chances: Array
    advantages: Array
    returns: Array


class PpoLearner(DeepLearner):
    def iterate(self, game: Game, chance: np.random.Generator) -> Measures:
        settings, rollout = self.settings, self.rollout
        rollout.collect(game)

        advantages = np.empty_like(rollout.rewards)
        generalised_advantages(
            rollout.rewards, rollout.values, rollout.fresh, settings.gamma, settings.trace_decay, advantages
        )
        returns = advantages + rollout.values[:-1]
        advantages = (advantages - advantages.mean()) / (advantages.std() + np.float32(1e-8))

        # A minibatch is some copies' whole stretch, so that a network with memory can replay it in order.
        minibatches = min(settings.envs, max(1, round(advantages.size / settings.minibatch)))
        entropy_weight, sums = self.now(settings.entropy), np.zeros(len(LOSSES))
        records = rollout.actions, rollout.log_chances, advantages, returns
        for _ in range(settings.epochs):
            for copies in np.array_split(chance.permutation(settings.envs), minibatches):
                seen, fresh = (
                    rollout.observations.take(copies, axis=1),
                    rollout.fresh[:-1].take(copies, axis=1),
                )
                outputs, _ = self.network(seen, rollout.first_memory[copies], fresh)
                played = Played(*(array.take(copies, axis=1).ravel() for array in records))
                gradient, as_records = torch.empty(outputs.shape), self.network.records
                loss_gradient(
                    as_records(outputs),
                    played,
                    settings.clip,
                    settings.value_weight,
                    entropy_weight,
                    as_records(gradient),
                    sums,
                )
                self.descend(outputs, gradient)
        return {
            name: (total, settings.epochs * advantages.size) for name, total in zip(LOSSES, sums, strict=True)
        }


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
    """The gradient, with respect to the network's outputs, of the mean of

        -min(ratio * advantage, clipped ratio * advantage)
        + value_weight * error^2 / 2
        - entropy_weight * entropy

    Written out, it takes one pass over the logits where autograd takes a dozen.
    """
    share = 1 / len(outputs)
    for index in range(len(outputs)):
        logits, action, advantage = outputs[index].logits, played.actions[index], played.advantages[index]
        chances, log_total = softmax(logits)
        log_chances = vector(logits) - log_total
        entropy = -added(chances * log_chances)
        ratio = math.exp(logits[action] - log_total - played.log_chances[index])
        gain = min(ratio * advantage, min(max(ratio, 1 - clip), 1 + clip) * advantage)
        clipped = ratio > 1 + clip if advantage > 0 else ratio < 1 - clip
        pull = share * ratio * advantage * (not clipped)
        error = outputs[index].value - played.returns[index]

        store(gradient[index].logits, chances * (pull + share * entropy_weight * (log_chances + entropy)))
        gradient[index].logits[action] -= pull
        gradient[index].value = share * value_weight * error
        for place, term in enumerate((-1.0 * gain, 0.5 * error * error, 1.0 * entropy, 1.0 * clipped)):
            sums[place] += term
