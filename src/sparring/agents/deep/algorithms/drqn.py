"""Deep recurrent Q-learning (Hausknecht and Stone, 2015): play into a replay, and learn from windows of it.

It is double (van Hasselt et al., 2016) and dueling (Wang et al., 2016), and replays from stored memory
with a burn-in (Kapturowski et al., 2019). With all three switched off it is DQN (Mnih et al., 2015).
"""

import functools
from typing import NamedTuple

import numpy as np

from sparring.agents.deep.algorithms.base import DeepLearner
from sparring.agents.deep.buffers.episode_stats import RolloutStats, standardise
from sparring.agents.deep.buffers.replay import Batch, Replay
from sparring.agents.deep.buffers.replay_collector import Explorer
from sparring.agents.deep.buffers.returns import N_STEP, n_step_returns
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.player import NetworkPlayer
from sparring.agents.deep.settings import PLAY_EPSILON, DrqnSettings
from sparring.api.game import Game
from sparring.core.arrays import Array, Arrays, flatten, section
from sparring.core.jit.compiled import Record, compiled, inline
from sparring.core.jit.simd import added, largest, store, vector

LOSSES = ("q_loss", "q_value")


class Judged(NamedTuple):
    """All are [step, window], from the end of the burn-in on. `returns` covers the trace alone."""

    online: Array
    target: Array
    steps: Array
    returns: Array


class DrqnLearner(DeepLearner[DrqnSettings]):
    player = staticmethod(functools.partial(NetworkPlayer, epsilon=PLAY_EPSILON))

    def prepare(self) -> None:
        self.target = Network(self.network.spec, self.settings)
        self.replay = Replay(self.network.spec.observations, self.network.core.size, self.settings)
        self.explorer = Explorer(self.network, self.settings, self.seed)

    def iterate(self, game: Game, rng: np.random.Generator) -> RolloutStats:
        settings, sums = self.settings, np.zeros(len(LOSSES) + 1)
        stats = self.explorer.play(game, self.replay, self.totals)
        self.network.adapt_to(self.explorer.observations)
        # How many steps a budget of episodes takes is not known in advance, so half of it ends the warm-up.
        is_warm = self.steps >= settings.warm_up or self.budget.spent(0, self.episodes) >= 0.5
        if is_warm and not self.replay.is_empty:
            for update in range(self.stretches * settings.updates, (self.stretches + 1) * settings.updates):
                batch = self.replay.draw(max(1, round(settings.minibatch / settings.trace)), rng)
                if not game.spec.scaled:
                    totals = self.totals + stats.totals
                    standardise(batch.steps["reward"], batch.steps["terminated"], totals, settings.gamma)
                self.learn(batch, sums)
                if update % settings.target_period == 0:
                    self.target.follow(self.network, settings.target_share)
        stats.measures.update(
            {name: (total, sums[-1]) for name, total in zip(LOSSES, sums[:-1], strict=True)}
        )
        return stats

    def learn(self, batch: Batch, sums: Array) -> None:
        settings, network, burn_in = self.settings, self.network, self.settings.burn_in
        episode_start, steps = batch.steps["episode_start"], batch.steps[burn_in:]
        target = self.target.unroll(batch.observations, batch.memory.copy(), episode_start).reshape(
            episode_start.shape
        )
        if burn_in:
            network.unroll(batch.observations[:burn_in], batch.memory, episode_start[:burn_in])
        outputs, _ = network(batch.observations[burn_in:], batch.memory, episode_start[burn_in:])

        returns = np.empty((settings.trace, len(batch.windows)), N_STEP)
        n_step_returns(steps, settings.gamma, settings.lookahead, returns)
        judged = Judged(network.records(outputs).reshape(steps.shape), target[burn_in:], steps, returns)
        weights = (batch.probs.min() / batch.probs) ** self.now(settings.importance)
        by_outputs, errors = np.zeros(steps.shape, network.output), np.zeros(returns.shape)
        loss_gradient(judged, weights, settings.double, settings.dueling, by_outputs, errors, sums)
        self.optimiser.step(network.backward(outputs, by_outputs), self.now(settings.learning_rate))

        if settings.priority:  # mostly by the worst step, or long traces would all look alike
            td_error = 0.9 * errors.max(axis=0) + 0.1 * errors.mean(axis=0)
            self.replay.prioritise(batch.windows, (td_error + 1e-4) ** settings.priority)

    def begin(self, game: Game) -> None:
        super().begin(game)
        self.explorer.begin(self.replay)
        if not self.steps:
            self.target.follow(self.network)

    def use_device(self, name: str) -> None:
        super().use_device(name)
        self.target.block.move_to(self.network.block.flat.device)

    def own_state(self) -> Arrays:
        return self.explorer.state()

    def state(self) -> Arrays:
        return super().state() | flatten(target=self.target.state(), replay=self.replay.state())

    def restore(self, state: Arrays) -> None:
        super().restore(state)
        self.target.restore(section(state, "target"))
        self.replay.restore(section(state, "replay"), self.network.spec.actions)


@inline
def q_value(output: Record, action: int, dueling: bool) -> float:
    """Dueling, it is the state's value plus how far the action's advantage is above the mean."""
    mean = added(vector(output.logits)) / len(output.logits)
    return output.logits[action] + (output.value - mean if dueling else 0.0)


@inline
def best_action(output: Record) -> int:
    best = largest(vector(output.logits))
    for action in range(len(output.logits)):
        if output.logits[action] == best:
            return action
    return 0


@compiled
def loss_gradient(
    judged: Judged, weights: Array, double: bool, dueling: bool, gradient: Array, errors: Array, sums: Array
) -> None:
    """The gradient, by the online outputs, of the weighted mean of Huber's loss of

        Q(state, action) - (n-step return + discount * target's Q(later state, best action there))

    Double Q-learning lets the online network say which action is best, so that noise is not taken for gain.
    """
    online, target, steps, returns = judged
    for step in range(returns.shape[0]):
        for window in range(returns.shape[1]):
            if not steps[step, window].played:
                continue
            action, ahead = steps[step, window].action, returns[step, window]
            best = best_action((online if double else target)[ahead.step, window])
            goal = ahead.reward + ahead.discount * q_value(target[ahead.step, window], best, dueling)
            value = q_value(online[step, window], action, dueling)
            slope = min(1.0, max(-1.0, value - goal))
            pull, by = weights[window] * slope / returns.size, gradient[step, window]
            if dueling:
                store(by.logits, vector(by.logits) - pull / len(by.logits))
                by.value = pull
            by.logits[action] += pull
            errors[step, window] = abs(value - goal)
            for place, term in enumerate((slope * (value - goal - slope / 2), 1.0 * value, 1.0)):
                sums[place] += term
