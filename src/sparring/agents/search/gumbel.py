"""Choosing at the root by Gumbel sampling and sequential halving (Danihelka et al., 2022).

Actions are sampled without replacement by adding Gumbel noise to their logits. They get equal visits, the
worse half is dropped, and so on. That improves on the prior policy with however few simulations.
"""

import functools
import math

import numpy as np

from sparring.agents.search.tree import ILLEGAL, ROOT, Trees
from sparring.core.arrays import Array
from sparring.core.jit.compiled import compiled, inline
from sparring.core.rng import uniform

MAX_CONSIDERED = 16
VISITS_OFFSET, Q_WEIGHT = 50, 0.1
"""The paper's c_visit and c_scale."""
MIN_Q_RANGE = 0.25
"""Values are rescaled by their range at the root, but by no less than this share of a typical return."""
PROVED = 1e4


@functools.lru_cache(16)
def halving_schedule(simulations: int) -> Array:
    """Returns [actions considered, simulation]: how many visits the action to be visited has had."""
    schedule = np.tile(np.arange(simulations, dtype=np.int32), (MAX_CONSIDERED + 1, 1))
    for first in range(2, MAX_CONSIDERED + 1):
        sequence: list[int] = []
        considered, visits, phases = first, 0, math.ceil(math.log2(first))
        while len(sequence) < simulations:
            for _ in range(max(1, simulations // (phases * considered))):
                sequence += [visits] * considered
                visits += 1
            considered = max(2, considered // 2)
        schedule[first] = sequence[:simulations]
    return schedule


@inline
def improved_logits(trees: Trees, tree: int, logits: Array, q_values: Array) -> None:
    """Fills the logits of the improved policy, and the values. An untried action gets the root's mean."""
    edges, root = trees.edges[tree, ROOT], trees.nodes[tree, ROOT]
    weighted, weights, most_visits = 0.0, 1e-30, 0
    for action in range(len(edges)):
        if edges[action].visits:
            weighted, weights = (
                weighted + edges[action].prior * edges[action].q,
                weights + edges[action].prior,
            )
            most_visits = max(most_visits, edges[action].visits)
    mixed = (root.estimate + root.visits * weighted / weights) / (1 + root.visits)
    lowest, highest = math.inf, -math.inf
    for action in range(len(edges)):
        q_values[action] = edges[action].q if edges[action].visits else mixed
        if edges[action].prior != ILLEGAL:
            lowest, highest = min(lowest, q_values[action]), max(highest, q_values[action])
    weight = (VISITS_OFFSET + most_visits) * Q_WEIGHT / max(highest - lowest, MIN_Q_RANGE * trees.scale)
    for action in range(len(edges)):
        edge = edges[action]
        logits[action] = (
            -math.inf
            if edge.prior == ILLEGAL
            else math.log(edge.prior) + weight * (q_values[action] - highest)
        )
        if root.is_solved:
            logits[action] -= PROVED * (not edge.is_exact or edge.q < root.estimate)
        elif trees.is_win_or_loss and edge.is_exact and edge.q < 0:
            logits[action] -= PROVED


@compiled
def draw_gumbel_noise(generators: Array, weight: float, noise: Array) -> None:
    for tree in range(len(noise)):
        for action in range(noise.shape[1]):
            noise[tree, action] = -weight * math.log(1e-20 - math.log(1 - uniform(generators[tree])))


@compiled
def choose_root_actions(
    trees: Trees, noise: Array, wanted_visits: Array, logits: Array, q_values: Array, actions: Array
) -> None:
    """Of the actions that have had `wanted_visits[tree]`, chooses the best by noise and improved logit."""
    for tree in range(len(actions)):
        improved_logits(trees, tree, logits[tree], q_values[tree])
        best = -math.inf
        for action in range(noise.shape[1]):
            score = noise[tree, action] + logits[tree, action]
            score -= PROVED / 2 * (trees.edges[tree, ROOT, action].visits != wanted_visits[tree])
            if score > best:
                actions[tree], best = action, score
