import dataclasses
import shutil
from pathlib import Path

import numpy as np
import pytest
from conftest import command, command_json, start_command, wait_until
from sample_games import Hands

import sparring
from sparring import InputError
from sparring.experiments.tournament import batch as batches
from sparring.experiments.tournament import tournament as tournaments
from sparring.experiments.tournament.standings import SavedTournament
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import FightSettings
from sparring.games.fight.tracks import COLUMNS, track_rounds
from sparring.play.players import PlayerRef
from sparring.runs.folder import Folder

BOTS = ["bot:random", "bot:rusher", "bot:turtle", "bot:expert"]
TINY = {"envs": 2, "hidden": 8, "round_seconds": 1, "horizon": 1}


def saved(result):
    return SavedTournament(Folder(result), Folder(result).read_plan())


def tiny_run(out, agent="a2c", opponent="bot:random", **settings):
    return sparring.train(
        "fight", agent=agent, opponent=opponent, settings=TINY | settings, steps=1, out=out
    ).run


def test_the_command_gives_the_promised_keys():
    result = command_json("tournament", "fight", *BOTS, "--rounds", 6)
    assert result["players"][0]["name"] == "bot:expert"
    assert all(
        each["low"] < each["rating"] < each["high"] and each["nash"] <= 0 for each in result["players"]
    )
    assert [each["wins1"] + each["wins2"] + each["draws"] for each in result["pairs"]] == [6] * 12
    first, second = (sum(each[key] for each in result["pairs"]) for key in ("wins1", "wins2"))
    assert result["p1_share"] == first / (first + second)
    assert command_json("resume", result["run"]) == result


def test_entering_a_player_twice_changes_nobody_s_nash_results():
    once, twice = (
        {each.name: each for each in sparring.tournament("fight", players, rounds=8).players}
        for players in (BOTS[:3], [*BOTS[:3], "bot:turtle"])
    )
    assert all(once[name].nash == twice[name].nash for name in once)
    assert twice["bot:turtle (2)"].rating == pytest.approx(twice["bot:turtle"].rating)
    assert twice["bot:rusher"].nash_weight == once["bot:rusher"].nash_weight


def test_results_do_not_depend_on_batches_or_workers(monkeypatch):
    players = [
        *BOTS[:2],
        tiny_run("slow", decision_ms=250, memory="lstm"),
        tiny_run("eyes", "drqn", observation="pixels"),
    ]
    options = {"rounds": 12, "settings": {"round_seconds": 20, "reaction_ms": 70}}
    apart = sparring.tournament("fight", players, workers=2, **options)
    plan, factory = saved(apart).plan, tournaments.find_game("fight")
    monkeypatch.setattr(batches, "MIN_COPIES", 10**6)  # so finished rounds are never dropped
    pairs = np.argwhere(plan.meetings)
    player_refs = {
        number: PlayerRef(each.bot or Folder(apart).opponent(number).path)
        for number, each in enumerate(plan.players)
    }
    together = batches.play_batch(batches.RoundBatch(plan, factory, player_refs, pairs, np.arange(12)), None)
    assert np.array_equal(together.rounds, saved(apart).rounds[plan.meetings])
    assert len(np.unique(together.rounds["ticks"])) > 10
    # Each decides at its own pace: 5 ticks of 50 ms for one, and 2 for the others.
    assert [each.ticks for each in plan.players] == [2, 2, 5, 2]
    ticks = together.rounds["ticks"][(pairs == 2).any(axis=1)]
    assert together.actions[2].sum() == np.ceil(ticks / 5).sum()


@pytest.mark.parametrize("rules", ["fair", "mkjs"])
def test_sitting_steps_out_is_the_same_as_deciding_more_slowly(rules):
    slow, quick = (Fight(FightSettings(rules=rules, decision_ms=ms, reaction_ms=50), 50) for ms in (120, 40))
    for game in (slow, quick):
        game.reset(np.arange(50, dtype=np.uint64))
    for actions in np.random.default_rng(0).integers(82, size=(60, 50, 2)):
        slow.step(actions)
        for tick in range(3):
            quick.deciding[:] = tick == 0
            quick.step(actions if tick == 0 else actions[::-1].copy())
        assert np.array_equal(slow.observation, quick.observation)
    assert slow.fighters["life"].min() < 80


def test_a_cell_s_replay_is_the_round_that_was_played():
    held = saved(sparring.tournament("fight", BOTS[1:], rounds=1))
    recordings = held.store.recorded_actions(np.arange(3))
    seed = int(batches.round_seeds(held.plan)[0])
    tracks, frame_ms = track_rounds(FightSettings(), seed, list(recordings.values()))
    assert len(tracks) == 6
    for pair, track in zip(recordings, tracks, strict=True):
        played, lives = held.rounds[pair][0], track[:, COLUMNS.index("life"), -1]
        assert lives[0] - lives[1] == pytest.approx(played["lead"], abs=1)
        assert track.shape[2] * frame_ms == pytest.approx(100 * played["ticks"], abs=50)


@pytest.mark.slow
def test_a_killed_tournament_resumes_to_the_same_result_without_its_players():
    rival = tiny_run("rival")
    arguments = "tournament", "fight", *BOTS, rival, "--rounds", 60, "--workers", 1
    whole = command_json(*arguments)
    with start_command(*arguments, "--out", "killed") as process:
        wait_until(lambda: list(Path("killed/parts").glob("*.safetensors")))
        process.kill()
    shutil.rmtree(rival)
    with pytest.raises(InputError, match="has not finished"):
        sparring.report("killed")
    resumed = dataclasses.asdict(sparring.resume("killed"))
    assert (resumed["players"], resumed["pairs"]) == (whole["players"], whole["pairs"])


def test_the_thesis_s_rules_keep_seats_and_cancel_endless_pairings():
    runs = [tiny_run(name, opponent="self") for name in ("global", "other")]
    runs += [tiny_run(f"seat {seat}", seat=seat) for seat in (1, 2)]
    result = sparring.tournament("fight", *runs, "bot:turtle", "bot:kiter", preset="thesis", rounds=4)
    met = {(each.p1, each.p2) for each in result.pairs} | set(result.cancelled)
    assert {("seat 1", "seat 2"), ("global", "seat 2"), ("seat 1", "global")} <= met
    assert not {("seat 2", "seat 1"), ("global", "seat 1"), ("global", "other")} & met
    assert ("bot:turtle", "bot:kiter") in result.cancelled
    assert result.rounds == 4 * len(result.pairs)


def test_rock_paper_scissors_in_pettingzoo_gives_equal_ratings_and_a_named_cycle():
    for hand, name in enumerate(("rock", "paper", "scissors")):
        run = sparring.train(
            Hands, agent="a2c", opponent="self", settings={"env.favourite": hand}, steps=30_000, out=name
        )
        assert run.eval.opponent == "bot:random"
    result = sparring.tournament(Hands, "rock", "paper", "scissors", rounds=10)
    assert [each.rating for each in result.players] == pytest.approx([1000] * 3)
    assert [each.nash_weight for each in result.players] == pytest.approx([1 / 3] * 3, abs=1e-3)
    assert result.cycles == [["rock", "scissors", "paper"]]
    assert "rock beats scissors beats paper beats rock" in sparring.report(result).read_text()
    assert sparring.report("rock").exists()


def test_a_best_response_beats_a_frozen_player_in_that_player_s_game():
    frozen = tiny_run("frozen", decision_ms=200, round_seconds=40)
    result = command_json(
        "eval",
        frozen,
        "--exploit",
        "--steps=600000",
        "--set=shaping=1",
        "--set=envs=256",
        "--set=minibatch=512",
    )
    assert (result["opponent"], result["episodes"], result["win_rate"] > 0.8) == ("frozen", 1000, True)
    assert result["score"] == pytest.approx((result["wins"] + result["draws"] / 2) / 1000)
    assert {each["name"] for each in result["attacks"]} == {"from-nothing", "from-its-network"}
    assert result["score"] == max(each["score"] for each in result["attacks"])
    assert Folder(result["run"]).read_plan().setup.game_settings["decision_ms"] == 200
    assert command("eval", frozen, "--steps=5").returncode == 2


def test_a_bad_player_is_named_before_any_round(tmp_path):
    broken = tiny_run("broken")
    (broken / "checkpoint.safetensors").write_bytes(b"junk")
    for player, message in (
        ("broken", "broken/checkpoint.safetensors is damaged"),
        ("gone", "gone is not a run"),
        ("bot:rush", "'bot:rusher'"),
    ):
        done = command("tournament", "fight", "bot:random", player)
        assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    with pytest.raises(InputError, match="has one seat"):
        sparring.tournament("maze:easy", "bot:random", "bot:random")
    assert [path.name for path in tmp_path.iterdir()] == ["broken"]


def test_rounds_that_repeat_each_other_do_not_narrow_the_seat_s_interval():
    two, five = (sparring.tournament("fight", *["bot:masher"] * count, rounds=60) for count in (2, 5))
    assert five.rounds == 10 * two.rounds
    assert 0 < two.p1_share < 1
    assert five.p1_share_interval == pytest.approx(two.p1_share_interval, abs=1e-3)
    assert five.seat_advantage_interval == pytest.approx(two.seat_advantage_interval, abs=3)
