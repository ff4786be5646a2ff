"""Our environments against Gymnasium's own autoreset, vector wrappers and time limit."""

import gymnasium
import numpy as np
import pytest
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers import vector as wrappers

from sparring import InputError

MAZE, FIGHT = "sparring/Maze-v0", "sparring/Fight-v0"
# No chance is left in these, so the batch and the single environments can be compared across resets.
STILL_FIGHT = {"opponent": "bot:test_vector_envs:puncher", "start_variation": 0, "round_seconds": 9}


def puncher(observation):
    """Walks up to its opponent and punches."""
    return 6 if observation[70] >= 0 else 1 if observation[67] > 0 else 2


def masked(infos):
    """The values that Gymnasium's masks mark as present."""
    return {name: infos[name][infos[f"_{name}"]].tolist() for name in infos if not name.startswith("_")}


@pytest.mark.parametrize(
    ("name", "options"),
    [
        (MAZE, {"max_steps": 150, "reward": "repeated-states", "render_mode": "ansi"}),
        (MAZE, {"max_steps": 1}),
        (FIGHT, STILL_FIGHT | {"reaction_ms": 130}),
        (FIGHT, STILL_FIGHT | {"observation": "pixels", "width": 32, "height": 20, "max_episode_steps": 47}),
    ],
)
def test_by_default_the_batch_resets_on_the_next_step_as_gymnasium_s_does(name, options):
    native = gymnasium.make_vec(name, 4, **options)
    singles = gymnasium.make_vec(name, 4, vectorization_mode="sync", **options)
    assert native.metadata["autoreset_mode"] is AutoresetMode.NEXT_STEP
    np.testing.assert_equal(native.reset(seed=0)[0], singles.reset(seed=0)[0])
    endings = 0
    for actions in np.random.default_rng(0).integers(native.single_action_space.n, size=(400, 4)):
        (*ours, infos), (*theirs, their_infos) = native.step(actions), singles.step(actions)
        np.testing.assert_equal(ours[:3], theirs[:3])
        np.testing.assert_equal(ours[2] | ours[3], theirs[2] | theirs[3])
        assert masked(infos) == masked(their_infos)
        if native.render_mode:
            assert native.render() == singles.render()
        endings += (ours[2] | ours[3]).sum()
    assert endings >= 8


def test_a_reset_just_after_an_ending_loses_no_step():
    envs = gymnasium.make_vec(MAZE, 2, max_steps=1)
    for _ in range(2):
        envs.reset(seed=0)
        assert envs.step([0, 0])[3].all()


@pytest.mark.parametrize("name", [MAZE, FIGHT])
def test_gymnasium_s_vector_wrappers_accept_the_batch(name):
    envs = wrappers.RecordEpisodeStatistics(gymnasium.make_vec(name, 3, max_episode_steps=5))
    envs = wrappers.DtypeObservation(wrappers.FlattenObservation(envs), np.float32)
    envs = wrappers.DictInfoToList(wrappers.NormalizeReward(wrappers.NormalizeObservation(envs)))
    envs.reset(seed=0)
    infos = [info for _ in range(18) for info in envs.step(np.zeros(3, int))[4]]
    assert [info["episode"]["l"] for info in infos if "episode" in info] == [5] * 9


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, "SameStep"])
def test_same_step_autoreset_can_be_chosen(mode):
    envs = gymnasium.make_vec(FIGHT, 2, autoreset_mode=mode, round_seconds=0.1)
    envs.reset(seed=0)
    for _ in range(2):
        observations, _, terminated, _, infos = envs.step([0, 0])
        assert (terminated.all(), observations[0, -1], infos["final_obs"][0, -1]) == (True, 1, 0)


@pytest.mark.parametrize("options", [{"autoreset_mode": AutoresetMode.DISABLED}, {"max_episode_steps": 0}])
def test_a_mode_or_limit_that_cannot_be_served_is_named(options):
    with pytest.raises(InputError, match=next(iter(options))):
        gymnasium.make_vec(MAZE, 2, **options)


def idle(observation):
    return 0


def first_ending(env, action):
    """Returns the episode's length and whether it was terminated, or None after 1,000 steps."""
    env.reset(seed=0)
    for steps in range(1, 1001):
        _, _, terminated, truncated, _ = env.step(action)
        if np.any(terminated | truncated):
            return steps, bool(np.any(terminated))
    return None


IDLE_FIGHT = {"opponent": "bot:test_vector_envs:idle"}


@pytest.mark.parametrize(
    ("name", "options", "limit", "ending"),
    [
        (MAZE, {"maze": "cell.txt"}, None, (100, False)),
        (MAZE, {"maze": "cell.txt"}, 7, (7, False)),
        (MAZE, {"maze": "cell.txt"}, 700, (700, False)),
        (MAZE, {"maze": "cell.txt"}, -1, None),
        (MAZE, {"maze": "cell.txt", "max_steps": 30}, 700, (30, False)),
        (FIGHT, IDLE_FIGHT, None, (600, True)),
        (FIGHT, IDLE_FIGHT, 7, (7, False)),
        (FIGHT, IDLE_FIGHT, 700, (700, False)),
        (FIGHT, IDLE_FIGHT, -1, None),
        (FIGHT, IDLE_FIGHT | {"round_seconds": 3}, 700, (30, True)),
        (FIGHT, IDLE_FIGHT | {"round_seconds": None, "decision_ms": 5000}, 700, (700, False)),
    ],
)
def test_max_episode_steps_shortens_and_lengthens_episodes(name, options, limit, ending, tmp_path):
    (tmp_path / "cell.txt").write_text("###\n#S#\n###\n#G#\n")
    env = gymnasium.make(name, max_episode_steps=limit, **options)
    assert first_ending(env, 0) == ending
    assert first_ending(gymnasium.make_vec(name, 2, max_episode_steps=limit, **options), [0, 0]) == ending
    if limit != -1:  # Gymnasium leaves that out of the spec
        assert first_ending(gymnasium.make(env.spec), 0) == ending
