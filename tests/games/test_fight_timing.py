"""Delays, decision periods and the observations that tell of them."""

import numpy as np
import pytest

import sparring
from sparring.games.fight import observation
from sparring.games.fight.game import Fight
from sparring.games.fight.keys import (
    DOWN,
    GUARD,
    HIGH_KICK,
    HIGH_PUNCH,
    LEFT,
    RIGHT,
    UP,
    action_of,
    action_of_held,
)
from sparring.games.fight.moves import NAMES, STAND
from sparring.games.fight.settings import FightSettings


def started(copies, training=False, **settings):
    game = Fight(FightSettings(observation="timed", **settings), copies, training)
    game.reset(np.arange(copies, dtype=np.uint64))
    return game


@pytest.mark.parametrize("reaction_ms", [100, 300])
def test_the_forecast_comes_true_if_the_opponent_does_nothing(reaction_ms):
    delayed, prompt = started(8, reaction_ms=reaction_ms), started(8)
    for _ in range(reaction_ms // 100):
        prompt.step(np.zeros((8, 2), np.int64))
    for actions in np.random.default_rng(0).integers(82, size=(40, 8, 1)) * [1, 0]:
        delayed.step(actions), prompt.step(actions)
        np.testing.assert_array_equal(
            delayed.observation[:, 0, : observation.TIME_LEFT],
            prompt.observation[:, 0, : observation.TIME_LEFT],
        )
    assert (delayed.observation[..., observation.DELAY] == reaction_ms / 200).all()


def test_the_forecast_does_not_reveal_the_opponent_s_pending_actions():
    game = started(1, reaction_ms=330)
    game.step(np.array([[0, action_of(HIGH_KICK)]]))
    moves = game.observation[0, :, observation.MOVE : observation.OTHER].argmax(1)
    assert [NAMES[move] for move in moves] == ["stand", "high-kick"]
    assert game.observation[0, 0, observation.OTHER + observation.MOVE + STAND] == 1


def test_timing_varies_in_training_alone_and_not_once_it_is_chosen():
    def varied_share(game):
        return game.observation[:, 0, observation.DELAY :].any(axis=1).mean()

    assert 0.35 < varied_share(started(500, training=True)) < 0.55
    assert varied_share(started(500)) == 0
    assert (
        len(np.unique(started(500, training=True, decision_ms=200).observation[..., observation.PERIOD])) == 1
    )


def test_cut_rounds_are_truncated_and_see_the_whole_clock():
    game = started(200, training=True, cut_seconds=2)
    assert game.observation[:, 0, observation.TIME_LEFT].min() < 0.2
    for _ in range(20):
        game.step(np.zeros((200, 2), np.int64))
    assert (game.truncated | game.terminated).all()
    assert game.truncated.mean() > 0.9


def test_a_timed_player_takes_the_plain_state_as_the_default_timing():
    one, other, game = sparring.load("bot:champion"), sparring.load("bot:champion"), started(20)
    assert [one.act(obs) for obs in game.observation[:, 0]] == [
        other.act(obs[:74]) for obs in game.observation[:, 0]
    ]


@pytest.mark.parametrize(
    ("held", "move", "keys"),
    [
        ([RIGHT, HIGH_PUNCH], "walk-right", [HIGH_PUNCH]),
        ([HIGH_KICK, RIGHT], "stand", [HIGH_KICK]),
        ([LEFT, HIGH_KICK], "walk-left", [LEFT, HIGH_KICK]),
        ([DOWN, RIGHT, HIGH_PUNCH], "squat", [DOWN, HIGH_PUNCH]),
        ([RIGHT, UP, HIGH_PUNCH], "leap-right", [HIGH_PUNCH]),
        ([GUARD, RIGHT, UP], "stand", [GUARD]),
        ([RIGHT, UP], "stand", [RIGHT, UP]),
    ],
)
def test_a_person_s_attack_is_not_swallowed_by_a_direction(held, move, keys):
    assert action_of_held(held, NAMES.index(move), faces_right=True) == action_of(*keys)
