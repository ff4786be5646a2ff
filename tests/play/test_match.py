"""The match runner, on all that the game interface describes."""

import numpy as np
import pytest

import sparring
from sparring import ActionSpace, InputError, ObservationSpace, Spec
from sparring.agents.bots.random import RandomPlayer
from sparring.games.fight.bots import Bot
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings
from sparring.play.match import Match
from sparring.runs.replay import Replay
from sparring.wrappers.seating import SeatedPlayer


class Sticks(sparring.Game):
    """Four seats in two teams take one or two of four sticks in turn. The team that takes the last wins."""

    max_copies = 64

    def __init__(self, copies):
        spaces = ObservationSpace.numbered(5), ActionSpace.discrete(2)
        super().__init__(
            Spec(*spaces, max_steps=4, seats=4, teams=(0, 1, 0, 1), turns=True, masked=True), copies
        )
        self.left, self.turn = np.zeros((2, copies), int)

    def reset(self, seeds):
        self.restart(np.ones(self.copies, bool))

    def step(self, actions):
        taken = (1 + actions[self.acting]) * ~self.paused
        assert (taken <= self.left).all()
        self.left -= taken
        self.terminated[:] = self.left == 0
        is_mover_s_team = np.array(self.spec.teams) == self.turn[:, None] % 2
        self.won[:], self.lost[:] = self.terminated[:, None] & [is_mover_s_team, ~is_mover_s_team]
        self.reward[:] = 1.0 * self.won - self.lost
        self.turn += ~self.paused
        self.restart(self.terminated)

    def restart(self, copies):
        self.left[copies], self.turn[copies] = 4, 0
        self.observation[:], self.acting[:] = self.left[:, None], np.arange(4) == self.turn[:, None]
        self.legal[:] = (np.arange(2) < self.left[:, None])[:, None]


class SticksFactory(sparring.GameFactory):
    def make(self, settings, copies=1, training=False):
        return Sticks(copies)


def test_teams_take_turns_within_their_masks_and_swap_sides():
    played = sparring.evaluate("bot:random", game=SticksFactory, episodes=4000)
    assert (played.draws, played.win_rate) == (0, pytest.approx(0.5, abs=0.03))
    assert played.mean_steps == pytest.approx(2 / 4 + 3 * 5 / 8 + 4 / 8, abs=0.04)


def test_teams_that_take_turns_are_trained():
    run = sparring.train(SticksFactory, steps=6000, settings={"envs": 32, "horizon": 8, "entropy": 0})
    assert run.eval.win_rate > 0.7


@pytest.mark.parametrize(
    ("space", "legal", "lowest", "highest"),
    [
        (ActionSpace((2, 3), shape=(2,)), None, [0, 0], [1, 2]),
        (ActionSpace((2, 3), shape=(2,)), [False, True, True, True, False], [1, 0], [1, 1]),
        (ActionSpace(low=(-2, 5), high=(0, 6), shape=(2,)), None, [-2, 5], [0, 6]),
    ],
)
def test_the_random_bot_covers_each_kind_of_action(space, legal, lowest, highest):
    player = RandomPlayer(Spec(ObservationSpace(), space, 1))
    player.seed(np.arange(2000, dtype=np.uint64))
    actions = player.act_batch(None, None, legal and np.tile(legal, (2000, 1)))
    assert (actions.min(axis=0), actions.max(axis=0)) == (
        pytest.approx(lowest, abs=0.02),
        pytest.approx(highest, abs=0.02),
    )


def start(settings, **timing):
    game = Fight(FightSettings(**settings), 3)
    game.reset(np.arange(3, dtype=np.uint64))
    seated = [
        SeatedPlayer(game, Bot("rusher", game.spec), 2 * np.arange(3) + seat, **timing) for seat in range(2)
    ]
    for each in seated:
        each.player.seed(each.places.astype(np.uint64))
    return Match(game, seated)


def test_a_seat_s_delay_is_the_game_s_reaction_time():
    in_game, in_seat = start({"reaction_ms": 300}), start({}, delay=3)
    rounds = 0
    for _ in range(1500):
        in_game.step(), in_seat.step()
        rounds += in_game.game.terminated.sum()
        np.testing.assert_array_equal(in_game.game.observation, in_seat.game.observation)
    assert rounds > 3


def test_a_seat_decides_at_its_own_period():
    match, decided = start({}, period=4), []
    for _ in range(9):
        match.step()
        decided.append(match.game.deciding[0, 0])
    assert np.flatnonzero(decided).tolist() == [0, 4, 8]


def test_a_replay_under_other_rules_is_refused(monkeypatch):
    path = sparring.watch("bot:rusher", settings={"round_seconds": 1}, to="round.json")
    assert Replay.read(path).game.rules_version == 1
    monkeypatch.setattr("sparring.games.fight.game.FightFactory.rules_version", 2)
    with pytest.raises(InputError, match="version 1 of the rules"):
        sparring.export(path, "round.gif")
