"""Who plays whom in training."""

import json
import shutil
from pathlib import Path

import numpy as np
import psutil
import pytest
from conftest import assert_same_arrays, command, command_json, saved_arrays

import sparring
from sparring import InputError
from sparring.experiments.train.opponents import TrainingGame
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import THESIS, FightSettings
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import find_game
from sparring.wrappers.seating import AllSeats

SMALL = {"envs": 4, "hidden": 16, "round_seconds": 2}


def test_both_seats_are_each_other_s_opponents():
    fight = Fight(FightSettings(), 1)
    game = AllSeats(fight)
    fight.reset(np.zeros(1, np.uint64), x=[200, 250])
    while not game.terminated.any():
        assert not game.won.any()
        game.step(np.array([[6], [2]]))  # walks into a stream of punches
    assert game.terminated.all()
    assert (game.reward[:, 0].tolist(), game.won[:, 0].tolist()) == ([1, -1], [True, False])
    assert np.array_equal(game.lost, game.won[::-1])
    assert np.array_equal(game.observation[:, 0], fight.observation[0])


def test_one_agent_learns_from_both_seats():
    run = sparring.train("fight", agent="a2c", opponent="self", settings=SMALL | {"envs": 3}, steps=640)
    saved = saved_arrays(run)
    assert len(saved["game.game.clocks.now"]) == 2
    assert (run.steps, run.episodes) == (640, 32)  # two games of 8 rounds, from each side


def test_a_pair_of_different_algorithms_styles_and_views_resumes_exactly():
    own = {"reward": "aggro", "warm_up": 50, "rival.reward": "kite", "rival.observation": "pixels"}
    options = {"agent": "drqn", "rival": "a2c", "settings": SMALL | own | {"width": 24, "height": 16}}
    whole, pieces = (sparring.train("fight", **options, steps=steps) for steps in (640, 320))
    assert_same_arrays(saved_arrays(whole), saved_arrays(sparring.resume(pieces, steps=640)))
    assert (whole.eval.opponent, whole.rival.agent, whole.rival.steps) == ("rival", "a2c", 640)
    assert sparring.resume(whole) == whole
    setups = [run.plan.setup for run in SavedRun(whole).with_rival()]
    assert [setup.game_settings["reward"] for setup in setups] == ["aggro", "kite"]

    with pytest.raises(InputError, match="is the rival of a pair"):
        sparring.resume(whole.rival, steps=999)
    shutil.move(whole.rival.run, "alone")
    assert sparring.load("alone").spec.observations.shape == (16, 24, 3)
    assert sparring.report("alone").exists()


def test_each_of_a_pair_meets_the_other_as_it_is_now():
    pair = sparring.train("fight", rival="drqn", settings=SMALL | {"seat": 2}, steps=1)
    runs = SavedRun(pair).with_rival()
    first, second = (run.make_algorithm() for run in runs)
    arenas = (
        TrainingGame.of(runs[0], find_game("fight"), first, second),
        TrainingGame.of(runs[1], find_game("fight"), second, first),
    )
    assert [arena.opponents[0][1].network for arena in arenas] == [second.network, first.network]
    assert [set(arena().places % 2) for arena in arenas] == [{1}, {0}]


def test_a_pair_plays_one_game_wherever_each_starts_from():
    base = sparring.train("fight", opponent="bot:random", settings=SMALL | {"decision_ms": 200}, steps=1)
    for options, period in (({"start_from": base, "rival": "a2c"}, 200), ({"rival": base}, 100)):
        runs = SavedRun(sparring.train("fight", settings=SMALL, steps=1, **options)).with_rival()
        assert [run.plan.setup.game_settings["decision_ms"] for run in runs] == [period] * 2


def test_the_replays_of_a_pair_must_fit_together():
    frames = int(0.4 * psutil.virtual_memory().total / (64 * 96 * 3))
    settings = {"observation": "pixels", "replay": frames, "replay_gb": 10**6}
    with pytest.raises(InputError, match="this machine has room for"):
        sparring.train("fight", agent="drqn", rival="drqn", settings=settings, steps=1)


@pytest.mark.slow
def test_a3c_s_workers_meet_a_rival_that_learns():
    # This one never learns, and so is beaten only if its workers see the other's progress.
    settings = {
        "workers": 1,
        "learning_rate": 0,
        "envs": 128,
        "rival.learning_rate": 0.003,
        "round_seconds": 30,
    }
    result = command_json(
        "train",
        "fight",
        "--agent=a3c",
        "--rival=a2c",
        "--steps=600000",
        *(f"--set={k}={v}" for k, v in settings.items()),
    )
    assert result["rival"]["eval"]["win_rate"] > 0.8
    rounds = saved_arrays(result["run"])["learner.history.recent"][0]
    assert rounds[:, 1].mean() < -0.7


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fight", "--set=rival.reward=kite"], "there is no rival"),
        (["fight", "--rival=a3x"], "Did you mean 'a3c'"),
        (["fight", "--rival=a2c", "--set=rival.rules=mkjs"], "cannot have its own rules"),
        (["fight", "--rival=a2c", "--set=rival.seat=1"], "cannot have its own seat"),
        (["fight", "--rival=bot:random"], "A bot is an --opponent"),
        (["fight", "--opponent=self", "--set=seat=1"], "takes no seat"),
        (["fight", "--set=envs=2"], "Set envs=9"),
        (["fight", "--rival=sarsa"], "tabular agents need"),
        (["gym:CartPole-v1", "--rival=a2c"], "has one seat"),
        (["fight", "--opponent=expert"], "write bot:expert"),
    ],
)
def test_a_pairing_that_cannot_be_is_refused(arguments, message):
    done = command("train", *arguments)
    assert (done.returncode, message in done.stderr) == (2, True), done.stderr
    assert not Path("runs").exists()


def test_the_thesis_s_frames_are_the_same_for_both_seats():
    fight = Fight(FightSettings(**THESIS), 1)
    fight.reset(np.zeros(1, np.uint64))
    first, second = fight.observation[0].astype(int)
    assert (first.shape, first[100, 150].tolist()) == ((197, 300, 3), [188, 120, 83])
    assert np.array_equal(first, second)
    blueness = first[100:, :, 2] - first[100:, :, 0]
    assert blueness[:, :150].max() > 100 > 0 > blueness[:, 150:].min()
    assert blueness[:, 150:].max() < 100


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "shapes"),
    [
        (
            "drqn",
            [
                (32, 3, 14, 14),
                (64, 32, 10, 10),
                (64, 64, 6, 6),
                (512, 64, 3, 3),
                (2048, 512),
                (2048, 512),
                (83, 512),
            ],
        ),
        ("a3c", [(16, 3, 8, 8), (32, 16, 4, 4), (256, 32 * 23 * 36), (1024, 256), (1024, 256), (83, 256)]),
    ],
)
def test_the_thesis_preset_trains_the_original_networks(agent, shapes):
    few = {"round_seconds": 2} | ({"replay": 20, "warm_up": 0} if agent == "drqn" else {"workers": 1})
    run = sparring.train("fight", agent=agent, preset="thesis", settings=few, steps=15)
    network = sparring.load(run).network
    assert [tuple(each.shape) for each in network.parameters() if each.ndim > 1] == shapes
    assert network.head.bias.any()  # it began at zero
    assert json.loads((run.run / "run.json").read_text())["setup"]["wrapper_settings"]["seat"] == 1
