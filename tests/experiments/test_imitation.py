from pathlib import Path

import numpy as np
import pytest

import sparring
from sparring import InputError
from sparring.experiments.train.demonstrations import _main_action
from sparring.play.matchup import Matchup
from sparring.runs.replay import Replay

OPPONENTS = ("bot:random", "bot:masher", "bot:rusher", "bot:expert")


def record(player, rounds):
    for seed in range(rounds):
        sparring.watch(player, opponent=OPPONENTS[seed % 4], seed=seed, to=f"replays/{seed}.json")


def habits(player, opponent):
    """Returns the player's share of time in each move, and its mean distance."""
    match, moves, distances = Matchup.from_names(player, opponent, None, 1, {}).start(200), [], []
    for _ in range(400):
        match.step()
        moves.append(match.game.fighters["move"].take(match.seated[0].places))
        distances.append(match.game.distance.mean())
    return np.bincount(np.ravel(moves), minlength=26) / np.size(moves), np.mean(distances)


@pytest.mark.slow
def test_a_ghost_has_its_player_s_moves_and_range_and_can_learn_on():
    record("bot:kiter", 20)
    ghost = sparring.train("fight", start_from="replays", out="ghost")
    assert ghost.steps == 0
    for opponent in ("bot:rusher", "bot:turtle"):  # it has not seen the second
        (moves, distance), (ghost_moves, ghost_distance) = (
            habits("bot:kiter", opponent),
            habits(ghost, opponent),
        )
        assert np.abs(moves - ghost_moves).sum() / 2 < 0.1
        assert ghost_distance == pytest.approx(distance, rel=0.15)
    assert sparring.report(ghost).exists()
    assert sparring.resume(ghost, steps=1).steps > 0


def test_a_short_tap_stands_for_its_period():
    keys = np.array([1, 1, 1, 6, 0, 1, 1, 1, 1, -1, -1, -1])
    assert [_main_action(keys, first, 3) for first in (0, 6, 9)] == [1, 1, -1]
    assert _main_action(np.array([1, 1, 1, 1, 6, 0]), 3, 3) == 6


def test_replays_that_leave_a_choice_or_do_not_fit_are_refused():
    record("bot:kiter", 1)
    replay = Replay.read(Path("replays/0.json"))
    replay.model_copy(update={"players": ["human:Ann", "human:Bo"]}).write(Path("replays/1.json"))
    for game, options, message in (
        ("fight", {}, "several people: human:Ann, human:Bo"),
        ("fight", {"settings": {"imitate": "human:An"}}, "human:Ann"),
        ("fight", {"settings": {"imitate": "Ann"}, "agent": "drqn"}, "cannot learn from replays"),
        ("maze:easy", {}, "none of maze:easy"),
    ):
        with pytest.raises(InputError, match=message):
            sparring.train(game, start_from="replays", **options)
