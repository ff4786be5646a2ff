import itertools
import json

import numpy as np
import pytest
from conftest import ROOT
from hypothesis import given
from hypothesis import strategies as st

import sparring
from sparring import InputError
from sparring.games.fight import observation, rounds
from sparring.games.fight.game import Fight
from sparring.games.fight.keys import ACTIONS, action_of
from sparring.games.fight.moves import NAMES
from sparring.games.fight.settings import FightSettings

MIRRORED = np.array([action_of(*({0: 1, 1: 0}.get(key, key) for key in keys)) for keys in ACTIONS])


def action(keys):
    return action_of(*map(int, keys))


def begin(x=None, copies=1, seed=0, **settings):
    game = Fight(FightSettings.read(settings), copies)
    game.reset(np.random.default_rng(seed).integers(2**63, size=copies).astype(np.uint64), x)
    return game


def play(game, first, second=()):
    """Each seat's keys, such as ["3", "35", ""]. Returns the rewards of each step."""
    rewards = []
    for both in itertools.zip_longest(first, second, fillvalue=""):
        game.step(np.array([[action(keys) for keys in both]]))
        rewards.append(game.reward[0].tolist())
    return rewards


def lives(game):
    return game.fighters["life"][0].tolist()


def test_actions_are_in_the_documented_order():
    assert len(ACTIONS) == 82
    assert [ACTIONS[index] for index in (0, 1, 9, 10, 17, 18, 19, 81)] == [
        (),
        (0,),
        (8,),
        (0, 1),
        (0, 8),
        (1, 0),
        (1, 2),
        (8, 7),
    ]


@pytest.mark.parametrize(("file", "share"), [("mkjs-scenarios.jsonl", 0.97), ("mkjs-free-play.jsonl", 0.97)])
def test_the_twin_replays_recordings_of_the_real_game(file, share):
    path = ROOT.parent / "shared/fight" / file
    if not path.exists():
        pytest.skip("the recordings of mk.js are not in ../shared/fight")
    matches = []
    for recording in map(json.loads, path.read_text().splitlines()):
        game, hits = begin(recording["x"], rules="mkjs"), []
        for step, keys in enumerate(zip(recording["p1"], recording["p2"], strict=True)):
            for ms in range(0, 100, 10):
                before = lives(game)
                rounds.play_part(game.rounds, *map(action, keys), ms, ms + 10)
                hits += [
                    (100 * step + ms + 10, 2 - seat, round(lost, 6))
                    for seat, lost in enumerate(np.subtract(before, lives(game)))
                    if lost
                ]
        same_hits = sorted(hits) == sorted(
            (ms, seat, round(damage, 6)) for ms, seat, damage in recording["hits"]
        )
        near = np.abs(game.fighters["x"][0] - recording["x_end"]).max() <= 10
        matches.append(same_hits and near and lives(game) == pytest.approx(recording["life"]))
    print(f"{sum(matches)} of {len(matches)} match")
    assert np.mean(matches) >= share


@pytest.mark.parametrize(
    ("keys", "damage", "left_reach", "right_reach"),
    [
        (["5"], 8, 81, 59),
        (["6"], 5, 79, 56),
        (["7"], 6, 68, 69),
        (["8"], 10, 78, 59),
        (["3", "35"], 13, 95, 64),
        (["3", "37"], 4, 96, 46),
    ],
)
def test_reach_and_damage_under_mkjs(keys, damage, left_reach, right_reach):
    for seat, reach in enumerate((left_reach, right_reach)):
        for gap, lost in ((reach, damage), (reach + 1, 0)):
            game, padded = begin([200, 200 + gap], rules="mkjs"), [*keys, "", "", ""]
            play(game, *((padded, []) if seat == 0 else ([], padded)))
            assert lives(game)[1 - seat] == 100 - lost


@pytest.mark.parametrize(("rules", "expected"), [("mkjs", [100, 92]), ("fair", [92, 92])])
def test_simultaneous_blows(rules, expected):
    game = begin([200, 240], rules=rules)
    play(game, ["5", ""], ["5", ""])
    assert lives(game) == expected


def test_blocks_squats_and_taps():
    for settings, guard, blow, left in (
        ({}, "4", "5", 98.4),
        ({}, "3", "5", 100),
        ({}, "3", "6", 95),
        ({"keys": "tap"}, "0", "5", 92),
    ):
        game = begin([200, 240], **settings)
        play(game, [guard] * 3, ["", blow, ""])
        assert lives(game)[0] == pytest.approx(left)
    for keys, walked in (("hold", 60), ("tap", 10)):
        game = begin([100, 500], keys=keys, decision_ms=420)
        play(game, ["0"])
        assert game.fighters["x"][0, 0] == 100 + walked


@pytest.mark.parametrize(("delay", "step"), [(0, 1), (70, 1), (90, 2), (200, 3), (290, 4)])
def test_reaction_delay(delay, step):
    game = begin([200, 240], reaction_ms=delay)
    rewards = play(game, ["5"] + [""] * 5)
    assert [first > 0 for first, _ in rewards].index(True) == step


@given(
    st.integers(0, 10**6),
    st.sampled_from(["hold", "tap"]),
    st.sampled_from([30, 100, 420]),
    st.sampled_from([0, 130]),
)
def test_fair_rounds_mirror_exactly(seed, keys, decision_ms, reaction_ms):
    settings = {
        "keys": keys,
        "decision_ms": decision_ms,
        "reaction_ms": reaction_ms,
        "start_variation": 190,
        "round_seconds": 20,
    }
    game, mirror = (begin(copies=32, seed=seed, **settings) for _ in range(2))
    for actions in np.random.default_rng(seed).integers(82, size=(100, 32, 2)).repeat(1 + seed % 4, axis=0):
        game.step(actions)
        mirror.step(np.ascontiguousarray(MIRRORED[actions[:, ::-1]]))
        assert np.array_equal(game.fighters["x"], 570 - mirror.fighters["x"][:, ::-1])
        assert np.array_equal(game.fighters["life"], mirror.fighters["life"][:, ::-1])
        assert np.array_equal(game.reward, mirror.reward[:, ::-1])


def first_seat_share(steps, **settings):
    game, wins, rng = begin(copies=2048, **settings), np.zeros(2), np.random.default_rng(1)
    for _ in range(steps):
        game.step(rng.integers(82, size=(2048, 2)))
        wins += game.won.sum(axis=0)
        assert np.abs(game.observation).max() <= 3
    assert wins.sum() > 20_000
    return wins[0] / wins.sum()


@pytest.mark.slow
def test_random_play_favours_no_seat_under_fair_rules_and_the_first_under_the_thesis_s():
    assert first_seat_share(20_000, round_seconds="none") == pytest.approx(0.5, abs=0.01)
    assert first_seat_share(10_000, rules="mkjs", keys="tap", decision_ms=400, round_seconds="none") > 0.7


def test_each_seat_sees_itself_first_and_knows_its_way():
    game = begin([100, 400])
    play(game, ["5"], ["4"])
    one, two = game.observation[0]
    assert np.array_equal(one[: observation.OTHER], two[observation.OTHER : 2 * observation.OTHER])
    assert (
        one[observation.MOVE + NAMES.index("high-punch")] == two[observation.MOVE + NAMES.index("block")] == 1
    )
    assert (one[observation.OFFSET], two[observation.OFFSET]) == (1.5, -1.5)
    assert one[[observation.THREAT_TIME, observation.BUSY]] * observation.TIME_UNIT == pytest.approx(
        [20, 220]
    )


def test_in_pixels_each_seat_is_blue_and_every_move_looks_different():
    game = begin([100, 400], observation="pixels", width=120, height=80)
    for picture, side in zip(game.observation[0].astype(int), (0, 1), strict=True):
        columns = np.flatnonzero((picture[20:, :, 2] > picture[20:, :, 0] + 100).any(axis=0))
        assert set(columns // 60) == {side}
    pictures = set()
    for keys in ("", "2", "3", "4", "5", "6", "7", "8", "18"):
        game = begin([100, 400], observation="pixels")
        play(game, [keys])
        pictures.add(game.observation[0, 0].tobytes())
    assert len(pictures) == 9


@pytest.mark.parametrize(
    ("style", "win"), [("vanilla", 1), ("aggro", 600 / 50), ("kite", 1 / 50), ("tank", 2 / 50)]
)
def test_reward_styles_for_a_win(style, win):
    game = begin([200, 240], reward=style)
    rewards = play(game, ["4", "43", "0", *["8", "", "", "", ""] * 9, "8", ""])
    assert rewards[4][0] == pytest.approx(0.05 / 100 * 100 / 420)
    assert (rewards[-1], game.terminated[0]) == (pytest.approx([win, -1]), True)


@pytest.mark.parametrize(
    ("style", "shares"), [("vanilla", (1, 1)), ("aggro", (1, 1)), ("kite", (0.2, 0)), ("tank", (0, 0.1))]
)
def test_the_clock_ends_a_round_in_a_draw(style, shares):
    game = begin([200, 240], reward=style, round_seconds=1)
    rewards = play(game, ["5", "", "", "", "1", "13", "", "", "", ""], [""] * 9 + ["4"])
    assert rewards[-1] == pytest.approx([0.04 * shares[0], -0.04 * shares[1]])
    assert (game.terminated[0], game.truncated[0], game.won.any()) == (True, False, False)


def test_a_user_s_own_reward():
    assert play(begin([200, 240], reward="sample_games:damage_dealt"), ["5", "", ""]) == [
        [0, 0],
        [8, 0],
        [0, 0],
    ]


@pytest.mark.parametrize("bot", ["random", "masher", "rusher", "turtle", "kiter"])
def test_the_expert_beats_every_other_bot(bot):
    played = sparring.evaluate("bot:expert", opponent=f"bot:{bot}", episodes=300)
    assert played.win_rate > 0.9
    assert played.wins + played.draws + played.losses == 300


def test_an_unknown_bot_is_named():
    with pytest.raises(InputError, match="Did you mean 'bot:expert'"):
        sparring.load("bot:exprt")
