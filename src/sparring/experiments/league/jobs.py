"""The jobs of a league's workers. A job carries all that it needs, so it can run anywhere."""

import threading
from dataclasses import dataclass

import numpy as np

from sparring.api.algorithm import Algorithm, Budget
from sparring.api.factory import GameFactory
from sparring.api.registry import find_algorithm
from sparring.core.arrays import Array, Arrays
from sparring.core.rng import Stream, spawn
from sparring.experiments.train.opponents import count_game_copies
from sparring.play.matchup import Matchup
from sparring.play.players import PlayerRef
from sparring.runs.plans import SELF, Setup
from sparring.wrappers.base import WrapperSettings, reset_for_training
from sparring.wrappers.shaping import ShapedReward
from sparring.wrappers.turns import seat_opponents

CURVE_POINTS = 2**10
EVALUATION_ROUNDS = 64


@dataclass
class TrainingJob:
    """One phase of a member's training, against one draw of opponents. None stands for the member itself."""

    member: int
    factory: GameFactory
    setup: Setup
    seed: int
    steps: int
    state: Arrays
    """A learner's whole state, or only a network to start from, or nothing."""
    opponents: list[PlayerRef | None]


def train_member(job: TrainingJob, stop: threading.Event | None) -> tuple[int, Arrays, int]:
    """Returns the member's number, its new state, and its episodes since its last restart."""
    learner, settings = _make_learner(job), job.factory.settings_type.read(job.setup.game_settings)
    wrapper_settings = WrapperSettings.read(job.setup.wrapper_settings)
    copies, _ = count_game_copies(job.setup.spec, learner.copies, wrapper_settings.seat_index, False)
    with job.factory.make(settings, copies, training=True) as both_seats:
        opponents = [
            ("the league", each.make_for(job.factory, both_seats)) if each else (SELF, learner.live_player())
            for each in job.opponents
        ]
        shaped = ShapedReward(both_seats, wrapper_settings.shaping)
        game = seat_opponents(shaped, opponents, wrapper_settings.seat_index)
        reset_for_training(game, spawn(job.seed + learner.steps, Stream.GAME, game.copies))
        learner.begin(game)
        learner.advance(game, -(-job.steps // game.copies))
    return job.member, learner.state(), learner.episodes


def _make_learner(job: TrainingJob) -> Algorithm:
    agent = find_algorithm(job.setup.agent)
    settings = agent.settings_type.read(job.setup.agent_settings)
    learner = agent(job.setup.spec, settings, job.seed, Budget(), CURVE_POINTS)
    if not all(map(agent.is_policy_array, job.state)):
        learner.restore(job.state)
    elif job.state:
        learner.adopt(job.state)
    return learner


@dataclass
class EvaluationJob:
    """Rounds between two frozen players. `numbers` are their numbers in the pool."""

    numbers: tuple[int, int]
    matchup: Matchup


def evaluate_pair(job: EvaluationJob, stop: threading.Event | None) -> Array:
    """Returns rows for `LeaguePool.results`, one for each seating."""
    won, lost = job.matchup.play(EVALUATION_ROUNDS)[:, 2:].reshape(-1, 2, 2).sum(axis=0).astype(np.int64).T
    drawn = EVALUATION_ROUNDS // 2 - won - lost
    return np.array(
        [[*job.numbers, won[0], drawn[0], lost[0]], [*job.numbers[::-1], lost[1], drawn[1], won[1]]]
    )
