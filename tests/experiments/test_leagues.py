import collections
import dataclasses
import itertools
from pathlib import Path

import numpy as np
import pytest
from conftest import assert_same_arrays, command, saved_arrays
from sample_games import Hands

import sparring
from sparring import InputError
from sparring.experiments.league.pool import LeaguePool
from sparring.games.fight.bots import BOTS
from sparring.play.matchup import Matchup
from sparring.play.players import PlayerRef

TINY = {"envs": 16, "horizon": 4, "hidden": 8, "round_seconds": 1, "pool_steps": 256, "pool": 3}


def pool_of(*records):
    """Player 3's wins, draws and losses against each of a bot and two frozen players."""
    pool = LeaguePool(["bot:random"], bots=1)
    for name in ("main 1, generation 1", "exploiter 1, generation 1", "main 1, generation 2"):
        pool.join(name, {})
    pool.results = np.array([[3, 0, *records[0]], [1, 3, *records[1][::-1]], [3, 2, *records[2]]])
    return pool


def test_opponents_are_drawn_by_the_square_of_their_score():
    weights = np.array([0, (3.5 / 8) ** 2, 0.5**2, 0.5**2]) + 0.01  # it has not yet met itself
    assert pool_of((8, 0, 0), (4, 1, 3), (0, 8, 0)).priorities(3) == pytest.approx(weights / weights.sum())


def test_the_best_beaten_retire_first_and_bots_never():
    pool = pool_of((8, 0, 0), (4, 0, 4), (8, 0, 0))
    pool.retire([3], max_size=2)
    assert pool.active == [0, 1, 3]


@pytest.mark.slow
def test_a_resumed_league_equals_an_unbroken_one_with_any_workers():
    settings = TINY | {"mains": 2, "exploiter_generations": 2, "learning_rate": 0.01, "entropy": 0.01}
    whole = sparring.league("fight", steps=768, settings=settings, workers=2, out="whole")

    def stop_midway(now):
        if now.done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        sparring.league("fight", steps=512, settings=settings, workers=1, out="broken", watcher=stop_midway)
    resumed = sparring.resume("broken", steps=768, workers=1)
    assert resumed.players == whole.players
    assert len(whole.players) == 6 + 3 * 3
    assert sum(each.in_pool for each in whole.players) == 6 + 3
    assert_same_arrays(saved_arrays("whole"), saved_arrays("broken"))
    assert_same_arrays(saved_arrays(whole.champion), saved_arrays(resumed.champion))
    assert dataclasses.asdict(sparring.resume("whole")) == dataclasses.asdict(whole)
    assert sparring.evaluate(whole, episodes=2).episodes == 2
    assert "exploiter 1 wins" in sparring.report(whole).read_text()
    assert "in_pool" in sparring.export(whole, "players.csv").read_text()
    with pytest.raises(InputError, match="train --from"):
        sparring.resume(whole.champion)


def test_a_league_plays_a_pettingzoo_game():
    result = sparring.league(
        Hands, steps=256, settings={"envs": 16, "horizon": 4, "pool_steps": 256}, workers=1
    )
    assert {each.name for each in result.players} == {
        "bot:random",
        "main 1, generation 1",
        "exploiter 1, generation 1",
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["maze:easy"], "two seats"),
        (["fight", "--set", "main=2"], "'mains'"),
        (["fight", "--set", "pool_steps=1", "--steps", 10**9], "pool_steps"),
    ],
)
def test_a_wrong_league_is_refused(arguments, message):
    done = command("league", *arguments, "--out", "out")
    assert (done.returncode, message in done.stderr, Path("out/run.json").exists()) == (2, True, False)


@pytest.mark.parametrize("bot", ["random", *BOTS])
def test_the_champion_beats_every_bot(bot):
    assert sparring.evaluate("bot:champion", opponent=f"bot:{bot}").win_rate >= 0.9


@pytest.mark.parametrize(("reaction_ms", "least"), [(130, 0.95), (270, 0.9), (430, 0.75)])
def test_the_champion_wins_with_a_delay(reaction_ms, least):
    for bot in ("bot:random", "bot:rusher", "bot:kiter"):
        played = sparring.evaluate("bot:champion", opponent=bot, settings={"reaction_ms": reaction_ms})
        assert played.win_rate >= least


def test_the_champion_is_small_and_stays_within_reach_of_itself():
    assert sum(each.stat().st_size for each in PlayerRef("bot:champion").run.folder.path.iterdir()) < 2e6
    match, distances = Matchup.from_names("bot:champion", "bot:champion", None, 0, {}).start(64), []
    for _ in range(600):
        match.step()
        distances.append(match.game.distance.mean())
    assert np.mean(distances) < 120


def test_each_level_beats_the_one_below_in_most_rounds_but_not_all():
    names = [f"bot:level-{number}" for number in range(1, 6)]
    result = sparring.tournament("fight", names, rounds=200, workers=1)
    assert [each.name for each in result.players] == names[::-1]
    wins = collections.Counter()
    for pair in result.pairs:
        wins.update({(pair.p1, pair.p2): pair.wins1, (pair.p2, pair.p1): pair.wins2})
    assert all(0.65 <= wins[higher, lower] / 400 <= 0.9 for lower, higher in itertools.pairwise(names))


def test_the_champion_is_an_opponent_and_a_starting_point_like_any_run():
    run = sparring.train(
        "fight",
        start_from="bot:champion",
        opponent="bot:champion",
        steps=1,
        settings={"envs": 2, "horizon": 1, "round_seconds": 1},
    )
    assert run.eval.opponent == "bot:champion"
    assert sparring.load("bot:champion").act(np.zeros(74)) in range(82)
