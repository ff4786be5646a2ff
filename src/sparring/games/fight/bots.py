"""Scripted fighters. Each decides from its own state vector alone, as an agent does."""

import dataclasses
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.api.game import Seeds, Spec
from sparring.api.player import Player
from sparring.core.arrays import Array, Arrays, flatten
from sparring.core.jit.compiled import Record, compiled, inline, kernel
from sparring.core.rng import below, uniform
from sparring.games.fight import keys, moves
from sparring.games.fight import observation as layout
from sparring.games.fight.keys import ACTIONS, action_of

BOTS = ("masher", "rusher", "turtle", "kiter", "expert")

_MEMORY = np.dtype([("action", "i8"), ("patience", "i8"), ("random", "u8")])
_ACTION_COUNT = len(ACTIONS)
WAIT, RIGHT, LEFT, BLOCK = action_of(), action_of(keys.RIGHT), action_of(keys.LEFT), action_of(keys.GUARD)
LEAP_RIGHT, LEAP_LEFT = action_of(keys.RIGHT, keys.UP), action_of(keys.LEFT, keys.UP)
SPIN_FACING_RIGHT = action_of(keys.LEFT, keys.HIGH_KICK)
SPIN_FACING_LEFT = action_of(keys.RIGHT, keys.HIGH_KICK)
PUNCH, LOW_PUNCH = action_of(keys.HIGH_PUNCH), action_of(keys.LOW_PUNCH)
KICK = action_of(keys.HIGH_KICK)
SQUAT, UPPERCUT = action_of(keys.DOWN), action_of(keys.DOWN, keys.HIGH_PUNCH)


@kernel
class StateReader(NamedTuple):
    """Answers a bot's questions about a state vector. Distances are in pixels and times in ms."""

    state: Array

    def spare_reach(self) -> float:
        """Returns how much farther away the opponent could stand and still be punched."""
        return self.state[layout.OWN_RANGE] * layout.RANGE_UNIT

    def is_threatened(self) -> bool:
        flying = self.state[layout.OTHER + layout.HEIGHT] > 0.2
        near = self.state[layout.OTHER_RANGE] * layout.RANGE_UNIT > -20
        return self.state[layout.OTHER + layout.THREAT] > 0 and (flying or near)

    def opening(self) -> float:
        """Returns for how long the opponent can neither strike nor block."""
        if self.state[layout.OTHER + layout.THREAT] > 0 or self.opponent_does(moves.BLOCK):
            return 0.0
        return self.state[layout.OTHER + layout.BUSY] * layout.TIME_UNIT

    def opponent_does(self, move: int) -> bool:
        return self.state[layout.OTHER + layout.MOVE + move] > 0

    def is_cornered(self) -> bool:
        return self.state[layout.ROOM_BEHIND] * layout.DISTANCE_UNIT < 25

    def toward(self, if_right: int, if_left: int) -> int:
        return if_right if self.state[layout.OFFSET] > 0 else if_left

    def quick_attack(self) -> int:
        return LOW_PUNCH if self.opponent_does(moves.SQUAT) else PUNCH


@inline
def masher(view: StateReader, memory: Record) -> int:
    """Holds a random action for a while, mostly for a moment but now and then for many seconds."""
    if memory.patience <= 0:
        memory.action, memory.patience = below(memory, _ACTION_COUNT), 1 + int(300 * uniform(memory) ** 12)
    memory.patience -= 1
    return memory.action


@inline
def rusher(view: StateReader, memory: Record) -> int:
    """Closes in, at times with a flying kick, and never stops attacking."""
    if view.state[layout.HEIGHT] > 0.5:
        return KICK
    if view.spare_reach() < 0:
        leaps = 0.9 < view.state[layout.GAP] < 1.1 and uniform(memory) < 0.15
        return view.toward(LEAP_RIGHT, LEAP_LEFT) if leaps else view.toward(RIGHT, LEFT)
    choice = uniform(memory)
    if choice < 0.6 or view.opponent_does(moves.SQUAT):
        return view.quick_attack()
    return KICK if choice < 0.85 else view.toward(SPIN_FACING_RIGHT, SPIN_FACING_LEFT)


@inline
def turtle(view: StateReader, memory: Record) -> int:
    """Stands its ground behind a block, and sometimes hits back."""
    can_strike = view.spare_reach() >= 0 and not view.is_threatened()
    if can_strike and uniform(memory) < (0.5 if view.opening() else 0.05):
        return view.quick_attack()
    return BLOCK if view.spare_reach() > -55 else WAIT


@inline
def kiter(view: StateReader, memory: Record) -> int:
    """Backs away, pokes whoever follows too closely, and leaps out of corners."""
    if view.spare_reach() >= 0 and uniform(memory) < 0.5:
        return view.quick_attack()
    if view.spare_reach() < -45:
        return view.toward(RIGHT, LEFT) if view.state[layout.GAP] > 0.9 else WAIT
    return view.toward(LEAP_RIGHT, LEAP_LEFT) if view.is_cornered() else view.toward(LEFT, RIGHT)


@inline
def expert(view: StateReader, memory: Record) -> int:
    """Hovers at the edge of reach, blocks nine blows in ten, and punishes every opening."""
    reach, opening = view.spare_reach(), view.opening()
    memory.patience = memory.patience + 1 if view.opponent_does(moves.BLOCK) else 0
    if view.is_threatened():
        if reach >= 0 and view.state[layout.OTHER + layout.THREAT_TIME] * layout.TIME_UNIT > 125:
            return view.quick_attack()  # ours lands first
        if uniform(memory) < 0.9:
            return BLOCK
    if view.state[layout.MOVE + moves.SQUAT] > 0:  # left there by a key that came a moment too soon
        return UPPERCUT if reach > -10 else WAIT
    if opening:
        if opening > 250 and reach > 2 and not view.opponent_does(moves.KNOCKED_DOWN):
            return view.toward(SPIN_FACING_RIGHT, SPIN_FACING_LEFT) if opening > 400 else KICK
        return view.quick_attack() if reach >= 0 else view.toward(RIGHT, LEFT)
    outranged = view.state[layout.OTHER_RANGE] > view.state[layout.OWN_RANGE]
    if outranged and 0.4 < view.state[layout.GAP] < 0.55:  # under mkjs the left is the better side
        return view.toward(LEAP_RIGHT, LEAP_LEFT)
    if reach >= 0 and 0 < memory.patience < 60:
        return WAIT  # a blocked blow gets punished, so first let the blocker try one
    if reach >= 0:
        attacks = uniform(memory) < 0.5 or outranged or view.is_cornered()
        return view.quick_attack() if attacks else view.toward(LEFT, RIGHT)
    return view.toward(RIGHT, LEFT) if reach < -20 or uniform(memory) < 0.4 else WAIT


@compiled
def _decide_all(kind: int, states: Array, memories: Array, actions: Array) -> None:
    for copy in range(len(actions)):
        view, memory = StateReader(states[copy]), memories[copy]
        if kind == 0:
            actions[copy] = masher(view, memory)
        elif kind == 1:
            actions[copy] = rusher(view, memory)
        elif kind == 2:
            actions[copy] = turtle(view, memory)
        elif kind == 3:
            actions[copy] = kiter(view, memory)
        else:
            actions[copy] = expert(view, memory)


class Bot(Player):
    def __init__(self, name: str, spec: Spec) -> None:
        self.spec = dataclasses.replace(spec, observations=layout.STATE)
        self._kind = BOTS.index(name)

    def seed(self, seeds: Seeds) -> None:
        self._memories = np.zeros(len(seeds), _MEMORY)
        self._memories["random"] = seeds

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> NDArray[np.int64]:
        actions = np.empty(len(self._memories), np.int64)
        states = np.ascontiguousarray(obs, np.float32).reshape(len(actions), layout.SIZE)
        _decide_all(self._kind, states, self._memories, actions)
        return actions

    def state(self) -> Arrays:
        return flatten(memories=self._memories)
