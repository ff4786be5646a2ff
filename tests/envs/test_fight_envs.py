import copy
import pickle
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test
from PIL import Image

import sparring
from sparring import InputError


@pytest.mark.parametrize("options", [{}, {"opponent": "bot:expert", "observation": "pixels", "seat": 2}])
def test_gymnasium_s_checker(options):
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make("sparring/Fight-v0", **options).unwrapped)


def test_pettingzoo_s_checkers():
    with warnings.catch_warnings(action="error"):
        parallel_api_test(sparring.parallel_env("fight", round_seconds=5), num_cycles=200)
        parallel_seed_test(sparring.parallel_env)


def test_a_knock_out_through_pettingzoo():
    env = sparring.parallel_env("fight", rules="mkjs", decision_ms=100)
    _, infos = env.reset(seed=1, options={"x": [200, 260]})
    assert infos["player_2"] == {"life": 100, "x": 260, "move": "stand"}
    with pytest.raises(InputError, match="action 82 is out of range"):
        env.step({"player_1": 82, "player_2": 0})
    while env.agents:
        _, rewards, terminated, _, infos = env.step({"player_1": 9, "player_2": 0})
    assert (rewards, all(terminated.values()), infos["player_2"]["life"]) == (
        {"player_1": 1, "player_2": -1},
        True,
        0,
    )


def test_a_loaded_bot_plays_either_seat_of_the_batch():
    envs, bot = (
        gymnasium.make_vec("sparring/Fight-v0", num_envs=8, opponent="bot:random", seat="both"),
        sparring.load("bot:rusher"),
    )
    observations, infos = envs.reset(seed=0)
    assert (infos["x"] > 285).tolist() == [False, True] * 4
    wins = np.zeros(8)
    for _ in range(600):
        observations, rewards, terminated, _, infos = envs.step([bot.act(each) for each in observations])
        if terminated.any():
            assert np.array_equal(infos["is_success"] & infos["_is_success"], rewards == 1)
            wins += rewards == 1
    assert wins.all()


def test_stable_baselines_trains_on_it_unchanged():
    from stable_baselines3 import PPO

    model = PPO(
        "MlpPolicy", gymnasium.make("sparring/Fight-v0", round_seconds=3), n_steps=128, n_epochs=1, seed=0
    )
    before = model.policy.action_net.weight.detach().clone()
    model.learn(256)
    assert [episode["l"] for episode in model.ep_info_buffer] == [30] * 8
    assert not model.policy.action_net.weight.equal(before)


def test_a_replay_shows_the_very_round_that_was_watched():
    options = {"opponent": "bot:rusher", "seed": 3, "settings": {"reaction_ms": 30}}
    watched, replay = (
        sparring.watch("bot:expert", to=name, **options) for name in ("round.gif", "round.json")
    )
    assert sparring.export(replay, "again.gif").read_bytes() == watched.read_bytes()
    with Image.open(watched) as gif:
        gif.seek(gif.n_frames - 1)
        bars = np.array(gif.convert("RGB")).astype(int)[21]
    assert sorted([(bars[:297, 2] > 200).any(), (bars[297:, 0] > 200).any()]) == [
        False,
        True,
    ]  # one is knocked out


def test_a_maze_can_be_watched():
    with Image.open(sparring.watch(sparring.train("maze:easy"), to="walk.gif")) as gif:
        assert gif.n_frames == 15


def test_a_single_copy_takes_both_seats_in_turn():
    env = gymnasium.make("sparring/Fight-v0", seat="both", decision_ms=200)
    assert {env.reset(seed=seed)[1]["x"] < 285 for seed in range(9)} == {True, False}
    assert env.metadata["render_fps"] == 5


@pytest.mark.parametrize("observation", ["state", "pixels"])
@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_of_an_environment_goes_on_alike(observation, duplicate):
    env = gymnasium.make("sparring/Fight-v0", opponent="bot:rusher", observation=observation).unwrapped
    env.reset(seed=1), env.step(1)
    saved = duplicate(env)
    first, second = ([each.step(action)[0] for action in range(40)] for each in (env, saved))
    assert np.array_equal(first, second)
