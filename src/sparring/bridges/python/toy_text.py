"""Compiled twins of FrozenLake, CliffWalking and Taxi, drawn from the transition tables that they publish."""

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
    """[state * actions + action, outcome]"""
    bounds: Array
    """The running sum of those outcomes' chances."""
    actions: int
    first_states: Array
    """All equally likely."""
    max_steps: int

    def start(self, copy: int) -> int:
        me = self.positions[copy]
        me.state, me.steps = self.first_states[int(uniform(me) * len(self.first_states))], 0
        return me.state

    def play(self, copy: int, action: int) -> tuple[int, float, bool, bool, bool]:
        me = self.positions[copy]
        pair = np.uint32(me.state * self.actions + action)
        drawn = position(vector(self.bounds[pair].sums), uniform(me))
        outcome = self.outcomes[pair, drawn]
        me.state = outcome.state
        me.steps += 1
        truncated = me.steps >= self.max_steps and not outcome.terminal
        return outcome.state, outcome.reward, outcome.terminal, truncated, outcome.won


class ToyText(NamedTuple):
    spec: Spec
    rules: TransitionRules

    def make(self, copies: int) -> Game:
        positions = np.zeros(copies, COPY)
        return TwinGame(self.spec, self.rules._replace(positions=positions), positions)


def _winning_states(env: Any) -> Container[int] | None:
    """Where an episode that terminates is won, or None if this is not a game that we know."""
    core = getattr(env, "unwrapped", env)
    if _class_name(env) == _LAKE:
        return set(np.flatnonzero(core.desc == b"G").tolist())
    return range(len(core.P)) if _class_name(env) in (_CLIFF, _TAXI) else None


def read_toy_text(env: Any, spec: Spec) -> ToyText | None:
    """None unless the table is known to be the whole truth: no subclass, wrapper or option adds a rule."""
    core, winning = env.unwrapped, _winning_states(env)
    if winning is None or env.spec.additional_wrappers:
        return None
    if getattr(core, "fickle_passenger", False):
        return None
    choices = [core.P[state][action] for state in range(len(core.P)) for action in range(spec.actions.n)]
    most = max(map(len, choices))
    outcomes = np.zeros((len(choices), most), _OUTCOME)
    bounds = np.zeros(len(choices), [("sums", "f8", (most,))])
    bounds["sums"] = np.inf
    for pair, choice in enumerate(choices):
        bounds["sums"][pair, : len(choice) - 1] = np.cumsum([chance for chance, *_ in choice[:-1]])
        for index, (_, state, reward, terminal) in enumerate(choice):
            won = terminal and state in winning
            outcomes[pair, index] = reward, state, terminal, won
    first_states = np.flatnonzero(core.initial_state_distrib)
    return ToyText(
        spec,
        TransitionRules(np.zeros(0, COPY), outcomes, bounds, spec.actions.n, first_states, spec.max_steps),
    )


def _class_name(env: Any) -> str:
    kind = type(getattr(env, "unwrapped", env))
    return f"{kind.__module__}.{kind.__qualname__}"
