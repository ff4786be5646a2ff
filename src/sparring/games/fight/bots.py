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
from sparring.games.fight import observation as seen
from sparring.games.fight.keys import ACTIONS, action_of

BOTS = ("masher", "rusher", "turtle", "kiter", "expert")

_MEMORY = np.dtype([("action", "i8"), ("patience", "i8"), ("random", "u8")])
_ACTION_COUNT = len(ACTIONS)
WAIT, RIGHT, LEFT, BLOCK = action_of(), action_of(keys.RIGHT), action_of(keys.LEFT), action_of(keys.GUARD)
LEAP_RIGHT, LEAP_LEFT = action_of(keys.RIGHT, keys.UP), action_of(keys.LEFT, keys.UP)
SPIN_FACING_RIGHT, SPIN_FACING_LEFT = (
    action_of(keys.LEFT, keys.HIGH_KICK),
    action_of(keys.RIGHT, keys.HIGH_KICK),
)
PUNCH, LOW_PUNCH, LOW_KICK, KICK = (
    action_of(key) for key in (keys.HIGH_PUNCH, keys.LOW_PUNCH, keys.LOW_KICK, keys.HIGH_KICK)
)
SQUAT, UPPERCUT = action_of(keys.DOWN), action_of(keys.DOWN, keys.HIGH_PUNCH)


@kernel
class Scene(NamedTuple):
    """A state vector, in a bot's words. Distances are in pixels and times in ms."""

    state: Array

    def spare_reach(self) -> float:
        """How much farther away the opponent could stand and still be punched."""
        return self.state[seen.OWN_RANGE] * seen.RANGE_UNIT

    def is_threatened(self) -> bool:
        flying = self.state[seen.OTHER + seen.HEIGHT] > 0.2
        return self.state[seen.OTHER + seen.THREAT] > 0 and (
            flying or self.state[seen.OTHER_RANGE] * seen.RANGE_UNIT > -20
        )

    def opening(self) -> float:
        """For how long the opponent can neither strike nor block."""
        if self.state[seen.OTHER + seen.THREAT] > 0 or self.they_do(moves.BLOCK):
            return 0.0
        return self.state[seen.OTHER + seen.BUSY] * seen.TIME_UNIT

    def they_do(self, move: int) -> bool:
        return self.state[seen.OTHER + seen.MOVE + move] > 0

    def is_cornered(self) -> bool:
        return self.state[seen.ROOM_BEHIND] * seen.DISTANCE_UNIT < 25

    def toward(self, if_right: int, if_left: int) -> int:
        return if_right if self.state[seen.OFFSET] > 0 else if_left

    def quick_blow(self) -> int:
        return LOW_PUNCH if self.they_do(moves.SQUAT) else PUNCH


@inline
def masher(scene: Scene, me: Record) -> int:
    """Holds a random action for a while, mostly for a moment but now and then for many seconds."""
    if me.patience <= 0:
        me.action, me.patience = below(me, _ACTION_COUNT), 1 + int(300 * uniform(me) ** 12)
    me.patience -= 1
    return me.action


@inline
def rusher(scene: Scene, me: Record) -> int:
    """Closes in, at times with a flying kick, and never stops attacking."""
    if scene.state[seen.HEIGHT] > 0.5:
        return KICK
    if scene.spare_reach() < 0:
        leaps = 0.9 < scene.state[seen.GAP] < 1.1 and uniform(me) < 0.15
        return scene.toward(LEAP_RIGHT, LEAP_LEFT) if leaps else scene.toward(RIGHT, LEFT)
    choice = uniform(me)
    if choice < 0.6 or scene.they_do(moves.SQUAT):
        return scene.quick_blow()
    return KICK if choice < 0.85 else scene.toward(SPIN_FACING_RIGHT, SPIN_FACING_LEFT)


@inline
def turtle(scene: Scene, me: Record) -> int:
    """Stands its ground behind a block, and sometimes hits back."""
    if (
        scene.spare_reach() >= 0
        and not scene.is_threatened()
        and uniform(me) < (0.5 if scene.opening() else 0.05)
    ):
        return scene.quick_blow()
    return BLOCK if scene.spare_reach() > -55 else WAIT


@inline
def kiter(scene: Scene, me: Record) -> int:
    """Backs away, pokes whoever follows too closely, and leaps out of corners."""
    if scene.spare_reach() >= 0 and uniform(me) < 0.5:
        return scene.quick_blow()
    if scene.spare_reach() < -45:
        return scene.toward(RIGHT, LEFT) if scene.state[seen.GAP] > 0.9 else WAIT
    return scene.toward(LEAP_RIGHT, LEAP_LEFT) if scene.is_cornered() else scene.toward(LEFT, RIGHT)


@inline
def expert(scene: Scene, me: Record) -> int:
    """Hovers at the edge of reach, blocks nine blows in ten, and punishes every opening."""
    reach, opening = scene.spare_reach(), scene.opening()
    me.patience = me.patience + 1 if scene.they_do(moves.BLOCK) else 0
    if scene.is_threatened():
        if reach >= 0 and scene.state[seen.OTHER + seen.THREAT_TIME] * seen.TIME_UNIT > 125:
            return scene.quick_blow()  # ours lands first
        if uniform(me) < 0.9:
            return BLOCK
    if scene.state[seen.MOVE + moves.SQUAT] > 0:  # left there by a key that came a moment too soon
        return UPPERCUT if reach > -10 else WAIT
    if opening:
        if opening > 250 and reach > 2 and not scene.they_do(moves.KNOCKED_DOWN):
            return scene.toward(SPIN_FACING_RIGHT, SPIN_FACING_LEFT) if opening > 400 else KICK
        return scene.quick_blow() if reach >= 0 else scene.toward(RIGHT, LEFT)
    outranged = scene.state[seen.OTHER_RANGE] > scene.state[seen.OWN_RANGE]
    if outranged and 0.4 < scene.state[seen.GAP] < 0.55:  # under mkjs the left is the better side
        return scene.toward(LEAP_RIGHT, LEAP_LEFT)
    if reach >= 0 and 0 < me.patience < 60:  # a blocked blow gets punished, so first let the blocker try one
        return WAIT
    if reach >= 0:
        return (
            scene.quick_blow()
            if uniform(me) < 0.5 or outranged or scene.is_cornered()
            else scene.toward(LEFT, RIGHT)
        )
    return scene.toward(RIGHT, LEFT) if reach < -20 or uniform(me) < 0.4 else WAIT


@compiled
def _decide_all(kind: int, states: Array, memories: Array, actions: Array) -> None:
    for copy in range(len(actions)):
        scene, me = Scene(states[copy]), memories[copy]
        if kind == 0:
            actions[copy] = masher(scene, me)
        elif kind == 1:
            actions[copy] = rusher(scene, me)
        elif kind == 2:
            actions[copy] = turtle(scene, me)
        elif kind == 3:
            actions[copy] = kiter(scene, me)
        else:
            actions[copy] = expert(scene, me)


class Bot(Player):
    def __init__(self, name: str, spec: Spec) -> None:
        self.spec = dataclasses.replace(spec, observations=seen.STATE)
        self._kind = BOTS.index(name)

    def seed(self, seeds: Seeds) -> None:
        self._memories = np.zeros(len(seeds), _MEMORY)
        self._memories["random"] = seeds

    def act_batch(self, obs: Array, episode_start: Array, legal: Array | None = None) -> NDArray[np.int64]:
        actions = np.empty(len(self._memories), np.int64)
        states = np.ascontiguousarray(obs, np.float32).reshape(len(actions), seen.SIZE)
        _decide_all(self._kind, states, self._memories, actions)
        return actions

    def state(self) -> Arrays:
        return flatten(memories=self._memories)
