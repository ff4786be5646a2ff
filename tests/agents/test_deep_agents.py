import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from conftest import assert_same_arrays, command, saved_arrays, start_command, wait_until
from gymnasium import spaces
from sample_games import Lamp, Matching, Recall, Treadmill

import sparring
from sparring import InputError
from sparring.core.arrays import section
from sparring.runs.saved_run import SavedRun

SMALL = {"envs": 16, "horizon": 16, "hidden": 16, "pool_steps": 512, "pool": 3, "round_seconds": 4}


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "name", "goal"),
    [*((agent, "CartPole-v1", 475) for agent in ("ppo", "drqn", "a2c", "a3c")), ("ppo", "Acrobot-v1", -100)],
)
def test_the_defaults_solve_the_classics(agent, name, goal):
    assert sparring.train(f"gym:{name}", agent=agent).eval.mean_return >= goal


@pytest.mark.parametrize("agent", ["ppo", "drqn", "a2c", "a3c"])
@pytest.mark.parametrize(
    ("memory", "low", "high"), [("none", 0.4, 0.6), ("lstm", 0.99, 1), ("mingru", 0.99, 1)]
)
def test_recall_needs_memory(agent, memory, low, high):
    steps = 80_000 if agent in ("a2c", "a3c") else 25_000  # they take one gradient step a rollout
    run = sparring.train(Recall, agent=agent, settings={"memory": memory}, steps=steps)
    assert low <= run.eval.win_rate <= high


@pytest.mark.parametrize(("agent", "shape"), [("ppo", (3, 8, 12)), ("a2c", (12, 8, 3)), ("drqn", (12, 8))])
def test_pictures_are_read_whichever_way_round(agent, shape):
    settings = {"env.shape": shape, "envs": 8} | (
        {"warm_up": 200, "minibatch": 64} if agent == "drqn" else {}
    )
    assert sparring.train(Lamp, agent=agent, settings=settings, steps=3000).eval.win_rate == 1


def test_arrays_nested_among_whole_numbers_are_read():
    class Mixed(Matching):
        observation_space = spaces.Dict({"speed": spaces.Box(0, 9, (2,)), "rest": Matching.observation_space})

        def reset(self, *, seed=None, options=None):
            self.observation = {"rest": super().reset(seed=seed)[0], "speed": np.float32([1, 2])}
            return self.observation, {}

    run = sparring.train(Mixed, steps=5000)
    assert run.eval.win_rate == 1
    assert (
        sparring.load(run).act({"speed": [1, 2], "rest": {"noise": [0, 1], "hints": (-1, {"more": [8]})}})
        == 2
    )


def test_an_ambiguous_picture_is_refused():
    with pytest.raises(InputError, match="channels first or last"):
        sparring.train(Lamp, settings={"env.shape": (3, 8, 3)})


def test_a_time_limit_bootstraps_from_the_last_observation():
    run = sparring.train(
        Treadmill, agent="ppo", settings={"max_steps": 2, "critic": "shared", "gamma": 0.5}, steps=20_000
    )
    network = sparring.load(run).network
    values = network.action_scores(np.arange(2), network.blank_memory(2), np.ones(2, bool))["value"]
    # The true values are 1 and 2. The network's are less the typical 1, over the returns' root mean square.
    assert values * np.sqrt(0.5) + 1 == pytest.approx([1, 2], abs=0.05)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("agent", "settings", "steps"),
    [
        ("ppo", {"envs": 256, "minibatch": 1024}, 1_200_000),
        ("a2c", {}, 1_000_000),
        ("drqn", {"memory": "none"}, 800_000),
    ],
)
def test_a_fighter_learns_to_beat_a_bot(agent, settings, steps):
    run = sparring.train("fight", agent=agent, opponent="bot:rusher", settings=settings, steps=steps)
    assert (run.eval.opponent, run.eval.win_rate > 0.8) == ("bot:rusher", True)


@pytest.mark.parametrize(
    ("game", "agent", "settings"),
    [
        ("fight", "ppo", SMALL | {"minibatch": 128}),
        ("fight", "a2c", SMALL | {"memory": "lstm", "reaction_ms": 150}),
        (
            "fight",
            "drqn",
            SMALL | {"warm_up": 500, "replay": 1500, "priority": 0.6, "draws": 9, "epsilon": 0.1},
        ),
        ("gym:CartPole-v1", "ppo", {"envs": 8, "memory": "mingru"}),
        ("gym:CartPole-v1", "drqn", {"max_steps": 15, "target_period": 7, "updates": 2}),
    ],
)
def test_a_run_resumed_in_pieces_equals_an_unbroken_one(game, agent, settings):
    whole, pieces = (
        sparring.train(game, agent=agent, settings=settings, steps=steps, seed=2) for steps in (6000, 2500)
    )
    assert_same_arrays(saved_arrays(whole), saved_arrays(sparring.resume(pieces, steps=6000)))


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["ppo", "drqn"])
def test_a_killed_run_ends_with_the_same_weights(agent):
    settings = [f"--set={key}={value}" for key, value in SMALL.items()]
    with start_command(
        "train", "fight", "--agent", agent, *settings, "--steps", 10**9, "--out", "killed"
    ) as process:
        wait_until(Path("killed/checkpoint.safetensors").exists)
        process.kill()
    total = sparring.load("killed").steps + 2000
    assert_same_arrays(
        saved_arrays(sparring.resume("killed", steps=total)),
        saved_arrays(sparring.train("fight", agent=agent, settings=SMALL, steps=total)),
    )


def test_past_selves_are_copies_and_the_expert_is_never_met():
    run = sparring.train("fight", settings=SMALL | {"pool": 9}, steps=600)
    early = saved_arrays(run)["learner.pool.selves.1"]
    later = saved_arrays(sparring.resume(run, steps=3000))
    assert np.array_equal(early, later["learner.pool.selves.1"])
    assert not np.array_equal(early, later["learner.pool.selves.5"])
    columns = (run.run / "metrics.csv").read_text().splitlines()[0]
    assert ("win_rate/self" in columns, "expert" in columns) == (True, False)


def test_a_run_keeps_its_trained_opponent_and_can_start_from_it():
    rival = sparring.train("fight", settings=SMALL, steps=500)
    options = {
        "opponent": rival,
        "start_from": rival,
        "settings": {"observation": "state", "envs": 4, "round_seconds": 2},
    }
    whole, pieces = (sparring.train("fight", **options, steps=steps) for steps in (600, 200))
    shutil.rmtree(rival.run)
    assert_same_arrays(saved_arrays(whole), saved_arrays(sparring.resume(pieces, steps=600)))


def test_a_run_goes_on_as_another_agent_and_in_another_game():
    first = sparring.train("fight", settings=SMALL | {"rules": "mkjs"}, opponent="bot:kiter", steps=500)
    frozen = {"learning_rate": 0, "envs": 9, "warm_up": 0}
    second = sparring.train("fight", agent="drqn", start_from=first, settings=frozen, steps=200)
    third = sparring.train("gym:sparring/Fight-v0", start_from=second, settings=frozen, steps=200)
    weights = [section(saved_arrays(run), "learner.network") for run in (first, second, third)]
    untimed = {"encoder.1.weight": weights[0]["encoder.1.weight"][:, :74]}
    assert_same_arrays(weights[0] | untimed, weights[2])
    assert_same_arrays(weights[0], section(saved_arrays(second), "learner.target.network"))
    assert (third.agent, SavedRun(second).plan.setup.game_settings["rules"]) == ("drqn", "mkjs")
    assert sparring.evaluate(third, game="fight", episodes=2).episodes == 2


def test_any_player_can_face_one_that_sees_pixels():
    seeing = sparring.train(
        "fight", settings=SMALL | {"observation": "pixels", "width": 30, "height": 20}, steps=1
    )
    assert (
        sparring.evaluate(
            "bot:rusher",
            game="fight",
            opponent=seeing,
            settings={"observation": "state", "round_seconds": 60},
            episodes=4,
        ).wins
        == 4
    )


def test_a_checkpoint_from_another_game_or_observation_is_refused():
    run = sparring.train("fight", settings=SMALL, steps=1)
    with pytest.raises(
        InputError, match=r"shape \(76,\).* but fight has uint8 observations of shape \(64, 96, 3\)"
    ):
        sparring.evaluate(run, settings={"observation": "pixels"})
    with pytest.raises(InputError, match="82 actions, but gym:CartPole-v1"):
        sparring.evaluate(run, game="gym:CartPole-v1")
    with pytest.raises(InputError, match="190 states"):
        sparring.evaluate(run, opponent=sparring.train("maze:easy", steps=1))


def test_a_stored_reward_function_is_imported_only_when_named():
    Path("mine.py").write_text("open('imported', 'w')\ndef reward(facts): return facts.won")
    run = sparring.train("fight", settings=SMALL | {"reward": "mine:reward"}, steps=1).run
    Path("imported").unlink()
    assert "--set reward=mine:reward" in command("resume", run, "--steps", 999).stderr
    assert command("report", run).returncode == 0
    assert not Path("imported").exists()
    assert sparring.resume(run, steps=999, settings={"reward": "mine:reward"}).steps == 1024


def test_a_reward_function_that_fails_is_named():
    Path("broken.py").write_text("def reward(facts):\n    return facts.damage")
    done = command("train", "fight", "--set", "reward=broken:reward")
    assert (done.returncode, "broken.py, line 2" in done.stderr, "damage_dealt" in done.stderr) == (
        2,
        True,
        True,
    )


def test_nan_weights_leave_the_last_save():
    class Spoiled(Recall):
        spoiled = False

        def step(self, action):
            observation, *rest = super().step(action)
            return observation * np.float32(np.nan if Spoiled.spoiled else 1), *rest

    run = sparring.train(Spoiled, steps=1)
    before, Spoiled.spoiled = saved_arrays(run), True
    with pytest.raises(InputError, match="became NaN"):
        sparring.resume(run, steps=5000, game=Spoiled)
    assert_same_arrays(saved_arrays(run), before)


def test_tensorboard_gets_the_metrics():
    from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

    run = sparring.train("gym:CartPole-v1", steps=3000, tensorboard=True)
    assert [
        event.step for event in EventAccumulator(str(run.run / "tensorboard")).Reload().Scalars("entropy")
    ] == [2048, 4096]


def test_cuda_learns_where_there_is_a_gpu_and_is_refused_elsewhere():
    if torch.cuda.is_available():
        assert (
            sparring.train(Recall, settings={"memory": "lstm"}, steps=25_000, device="cuda").eval.win_rate
            > 0.99
        )
    else:
        with pytest.raises(InputError, match="device 'cuda' is not available"):
            sparring.train(Recall, device="cuda")


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="threads adapt to the load only under GNU OpenMP")
def test_a_seed_gives_the_same_weights_on_a_busy_machine():
    script = """
import sys, threading, sparring, sparring.agents.deep.threads as threads
threads.SECONDS_BETWEEN_CHECKS, threads.TOLERATED_CORES, counts = 0, float(sys.argv[1]), set()
watcher = lambda progress: counts.add(threading.active_count())
options = {"opponent": "bot:random", "settings": {"round_seconds": 1}, "steps": 50_000}
sparring.train("fight", **options, out=sys.argv[2], watcher=watcher)
print(max(counts))
"""
    counts = [
        int(
            subprocess.check_output(
                [sys.executable, "-c", script, tolerated, out], env=os.environ | {"OMP_NUM_THREADS": "2"}
            )
        )
        for tolerated, out in (("inf", "quiet"), ("-inf", "busy"))
    ]
    assert counts[0] < counts[1]
    assert_same_arrays(saved_arrays("quiet"), saved_arrays("busy"))
