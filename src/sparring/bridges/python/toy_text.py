"""Compiled twins of FrozenLake, CliffWalking and Taxi, built from their transition tables."""

from collections.abc import Container
from typing import Any, NamedTuple

import numpy as np

from sparring.api.game import Game, Spec
from sparring.core.arrays import Array
from sparring.core.jit.compiled import kernel
from sparring.core.jit.simd import position, vector
from sparring.core.rng import uniform
from sparring.games.twin import COPY, TwinGame

_OUTCOME = np.dtype([("reward", "f8"), ("state", "u4"), ("terminal", "?"), ("won", "?")], align=True)

_LAKE = "gymnasium.envs.toy_text.frozen_lake.FrozenLakeEnv"
_CLIFF = "gymnasium.envs.toy_text.cliffwalking.CliffWalkingEnv"
_TAXI = "gymnasium.envs.toy_text.taxi.TaxiEnv"


@kernel
class TransitionRules(NamedTuple):
    positions: Array
    outcomes: Array
    """Indexed by [state * actions + action, outcome]."""
    bounds: Array
    """The cumulative probabilities of those outcomes."""
    actions: int
    first_states: Array
    """The start states, which are equally likely."""
    max_steps: int

    def start(self, copy: int) -> int:
        record = self.positions[copy]
        record.state, record.steps = self.first_states[int(uniform(record) * len(self.first_states))], 0
        return record.state

    def play(self, copy: int, action: int) -> tuple[int, float, bool, bool, bool]:
        record = self.positions[copy]
        pair = np.uint32(record.state * self.actions + action)
        drawn = position(vector(self.bounds[pair].sums), uniform(record))
        outcome = self.outcomes[pair, drawn]
        record.state = outcome.state
        record.steps += 1
        truncated = record.steps >= self.max_steps and not outcome.terminal
        return outcome.state, outcome.reward, outcome.terminal, truncated, outcome.won


class ToyText(NamedTuple):
    spec: Spec
    rules: TransitionRules

    def make(self, copies: int) -> Game:
        positions = np.zeros(copies, COPY)
        return TwinGame(self.spec, self.rules._replace(positions=positions), positions)


def _winning_states(env: Any) -> Container[int] | None:
    """Returns the states in which a terminated episode is won, or None for an unknown game."""
    class_name = f"{type(env).__module__}.{type(env).__qualname__}"
    if class_name == _LAKE:
        return set(np.flatnonzero(env.desc == b"G").tolist())
    return range(len(env.P)) if class_name in (_CLIFF, _TAXI) else None


def read_toy_text(env: Any, spec: Spec) -> ToyText | None:
    """Returns the twin, or None if a subclass, wrapper or option may add a rule that the table lacks."""
    unwrapped, winning = env.unwrapped, _winning_states(env.unwrapped)
    if winning is None or env.spec.additional_wrappers or getattr(unwrapped, "fickle_passenger", False):
        return None
    transitions = [
        unwrapped.P[state][action] for state in range(len(unwrapped.P)) for action in range(spec.actions.n)
    ]
    max_outcomes = max(map(len, transitions))
    outcomes = np.zeros((len(transitions), max_outcomes), _OUTCOME)
    bounds = np.zeros(len(transitions), [("sums", "f8", (max_outcomes,))])
    bounds["sums"] = np.inf
    for pair, possible in enumerate(transitions):
        bounds["sums"][pair, : len(possible) - 1] = np.cumsum(
            [probability for probability, *_ in possible[:-1]]
        )
        for index, (_, state, reward, terminal) in enumerate(possible):
            outcomes[pair, index] = reward, state, terminal, terminal and state in winning
    first_states = np.flatnonzero(unwrapped.initial_state_distrib)
    rules = TransitionRules(np.zeros(0, COPY), outcomes, bounds, spec.actions.n, first_states, spec.max_steps)
    return ToyText(spec, rules)
