import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env


@pytest.mark.parametrize("reward", ["basic", "repeated-states"])
def test_the_maze_passes_gymnasium_s_checker(reward):
    with warnings.catch_warnings(action="error"):
        check_env(gymnasium.make("sparring/Maze-v0", maze="hard", reward=reward).unwrapped)


def test_the_native_batch_equals_a_batch_of_single_environments():
    options = {
        "id": "sparring/Maze-v0",
        "num_envs": 5,
        "maze": "easy",
        "max_steps": 150,
        "reward": "euclidean",
    }
    same_step = {"autoreset_mode": gymnasium.vector.AutoresetMode.SAME_STEP}
    native = gymnasium.make_vec(**options, **same_step)
    singles = gymnasium.make_vec(**options, vectorization_mode="sync", vector_kwargs=same_step)
    assert not isinstance(native, gymnasium.vector.SyncVectorEnv)
    np.testing.assert_equal(native.reset(seed=0), singles.reset(seed=0))
    wins = 0
    for actions in np.random.default_rng(0).integers(8, size=(1000, 5)):
        (*ours, info), (*theirs, their_info) = native.step(actions), singles.step(actions)
        np.testing.assert_equal(ours, theirs)
        assert info.keys() == their_info.keys()
        if info:
            ended = their_info["_final_obs"]
            assert info["final_obs"][ended].tolist() == their_info["final_obs"][ended].tolist()
            np.testing.assert_equal(info["final_info"], their_info["final_info"])
            wins += info["final_info"]["is_success"].sum()
    assert wins


@pytest.mark.parametrize("imports", ["sparring, gymnasium", "gymnasium, sparring"])
def test_the_environment_is_registered_in_either_order_of_imports(imports):
    subprocess.run(
        [sys.executable, "-c", f"import {imports}; gymnasium.spec('sparring/Maze-v0')"], check=True
    )
