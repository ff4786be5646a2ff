"""What a league's workers do. A job carries all that it needs, so it can run anywhere."""

import threading
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sparring.api.algorithm import Budget, Learner
from sparring.api.game import GameFactory
from sparring.core.arrays import Array, Arrays
from sparring.core.rng import Stream, spawn
from sparring.experiments.setup import find_agent
from sparring.play.match import Match
from sparring.play.players import PlayerRef
from sparring.runs.plans import SELF, Setup
from sparring.wrappers.seating import Versus

CURVE_POINTS = 2**10
EXAM_ROUNDS = 64


class Urge(NamedTuple):
    blow_bonus: float
    draw_cost: float


class Pressing(Versus):
    """Urges a learner to attack unless it is behind.

    Where a perfect defence punishes every attack, plain self-play ends in two players who wait. A learner
    that is always urged is beaten by one who waits. This one risks its lead, and no more.
    """

    urge = Urge(0, 0)

    def step(self, actions: NDArray[np.int64]) -> None:
        signs = 1 - 2 * self.seats
        was_level = self._episode_start | (signs * self.game.lead >= 0)
        super().step(actions)
        drawn = self.terminated & ~(self.won | self.lost)[:, 0]
        self.progress[:, 0] += self.urge.blow_bonus * (was_level & (self.progress[:, 0] > 0))
        self.progress[:, 0] -= self.urge.draw_cost * (drawn & (signs * self.game.lead >= 0))


@dataclass
class Leg:
    """One member's training against one draw of opponents. None among them is the member itself."""

    member: int
    factory: GameFactory
    setup: Setup
    urge: Urge
    seed: int
    steps: int
    state: Arrays
    """A learner's whole state, or only a network to start from, or nothing."""
    opponents: list[PlayerRef | None]


def train_leg(job: Leg, stop: threading.Event | None) -> tuple[int, Arrays, int]:
    """Returns the member's number, its new state, and the episodes of its life."""
    learner, settings = _learner(job), job.factory.settings_type.read(job.setup.game_settings)
    with job.factory.make(settings, learner.copies, training=True) as both_seats:
        opponents = [
            ("the league", each.opponent(job.factory, both_seats)) if each else (SELF, learner.present_self())
            for each in job.opponents
        ]
        game = Pressing(both_seats, opponents, learner.seat and learner.seat - 1)
        game.urge = job.urge
        game.reset(spawn(job.seed + learner.steps, Stream.GAME, game.copies))
        learner.begin(game)
        learner.advance(game, -(-job.steps // game.copies))
    return job.member, learner.state(), learner.episodes


def _learner(job: Leg) -> Learner:
    agent = find_agent(job.setup.agent)
    settings = agent.settings_type.read(job.setup.agent_settings)
    learner = agent.learner(job.setup.spec, settings, [job.seed], Budget(), CURVE_POINTS)
    if not all(map(agent.is_policy_array, job.state)):
        learner.restore(job.state)
    elif job.state:
        learner.adopt(job.state)
    return learner


@dataclass
class Exam:
    """Rounds between two frozen players, who have those numbers in the pool."""

    numbers: tuple[int, int]
    match: Match


def sit_exam(job: Exam, stop: threading.Event | None) -> Array:
    """Returns rows for `LeaguePool.results`, one for each seating."""
    won, lost = job.match.play(EXAM_ROUNDS)[:, 2:].reshape(-1, 2, 2).sum(axis=0).astype(np.int64).T
    drawn = EXAM_ROUNDS // 2 - won - lost
    return np.array(
        [[*job.numbers, won[0], drawn[0], lost[0]], [*job.numbers[::-1], lost[1], drawn[1], won[1]]]
    )
