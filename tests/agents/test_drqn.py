"""The replay, the targets and the loss, against hand-computed numbers."""

import numpy as np
import pytest
import torch
from conftest import command, saved_arrays
from hypothesis import given
from hypothesis import strategies as st
from sample_games import Lamp, Treadmill

import sparring
from sparring import ActionSpace, InputError, Spec
from sparring.agents.bots.random import RandomPlayer
from sparring.agents.deep.algorithms.drqn import DRQN, DrqnSettings
from sparring.agents.deep.buffers.replay import STEP, Replay
from sparring.agents.deep.buffers.returns import N_STEP, n_step_returns
from sparring.agents.deep.fused.losses import drqn_gradient
from sparring.api.algorithm import Budget
from sparring.api.spaces import ObservationSpace
from sparring.games.fight.game import Fight
from sparring.games.fight.settings import THESIS, FightSettings
from sparring.wrappers.seating import Versus

OUTPUT = np.dtype([("logits", "f4", (2,)), ("value", "f4")])


def window(rewards, terminated=(), unplayed=(), actions=0):
    steps = np.zeros((len(rewards), 1), STEP)
    steps["reward"][:, 0], steps["action"][:, 0], steps["played"] = rewards, actions, True
    steps["terminated"][list(terminated)], steps["played"][list(unplayed)] = True, False
    return steps


def returns_of(steps, lookahead):
    returns = np.empty((len(steps) - lookahead, 1), N_STEP)
    n_step_returns(steps, 0.5, lookahead, returns)
    return returns


def test_returns_look_ahead_but_never_into_the_next_episode():
    returns = returns_of(window([1, 2, 4, 8, 16, 0, 32, 64, 128], terminated=[2], unplayed=[5]), 2)
    assert returns[:, 0].tolist() == [
        (1 + 1, 0.25, 2),
        (2 + 2, 0, 3),  # a true ending
        (4, 0, 3),
        (8 + 8, 0.25, 5),  # a time limit: on from its last observation
        (16, 0.5, 5),
        (0, 1, 5),
        (32 + 32, 0.25, 8),
    ]


@pytest.mark.parametrize(
    ("double", "dueling", "value", "td_target", "gradients"),
    [
        (False, False, 3, 0.25 + 0.5 * 6, [0, 1, 0]),
        (True, False, 3, 0.25 + 0.5 * 4, [0, 1, 0]),
        (False, True, 2 + 3 - 2, 0.25 + 0.5 * (1 + 6 - 5), [-0.5, 0.5, 1]),
        (True, True, 2 + 3 - 2, 0.25 + 0.5 * (1 + 4 - 5), [-0.5, 0.5, 1]),
    ],
)
def test_the_target_and_the_loss(double, dueling, value, td_target, gradients):
    online = np.array([[([1, 3], 2)], [([9, 7], 0)]], OUTPUT)  # it prefers action 0 later
    target = np.array([[([0, 0], 0)], [([4, 6], 1)]], OUTPUT)  # and this one action 1
    steps = window([0.25, 0], actions=1)
    settings = DrqnSettings(double=double, dueling=dueling)
    gradient, errors, chosen = drqn_gradient(
        online, target, steps, returns_of(steps, 1), np.array([0.5]), settings
    )
    error = value - td_target
    assert (errors.item(), chosen.item()) == (error, value)
    pull = 0.5 * np.clip(error, -1, 1)
    assert gradient.view("f4").tolist() == [[pull * slope for slope in gradients], [0, 0, 0]]


def test_a_slot_that_was_not_played_is_left_out_of_the_loss():
    outputs, steps = np.ones((2, 1), OUTPUT), window([5, 5], unplayed=[0])
    gradient, errors, chosen = drqn_gradient(
        outputs, np.zeros_like(outputs), steps, returns_of(steps, 1), np.ones(1), DrqnSettings()
    )
    assert not any(each.any() for each in (gradient.view("f4"), errors, chosen))


def filled_replay(writes, **settings):
    """Each observation and memory is its copy's number and how many steps that copy had written."""
    replay = Replay(
        Spec(ObservationSpace((2,), "float32"), ActionSpace.discrete(2), 9),
        2,
        DrqnSettings(envs=2, **settings),
    )
    written = np.zeros(2, int)
    for copies in map(np.array, writes):
        marks = np.float32([copies, written[copies]]).T.copy()
        replay.add(copies, marks, marks, np.zeros(len(copies), STEP))
        written[copies] += 1
    return replay, written


@given(
    st.lists(st.sampled_from([[0], [1], [0, 1]]), max_size=90),
    st.integers(1, 5),
    st.integers(0, 6),
    st.integers(1, 3),
)
def test_a_window_is_consecutive_steps_of_one_copy_with_the_memory_before_them(
    writes, trace, burn_in, lookahead
):
    replay, written = filled_replay(writes, replay=30, trace=trace, burn_in=burn_in, lookahead=lookahead)
    length = burn_in + trace + lookahead
    assert replay.is_empty == (written.max() < length)
    if not replay.is_empty:
        batch = replay.sample(200, np.random.default_rng(0))
        assert np.array_equal(batch.observations, batch.memory + np.arange(length)[:, None, None] * [0, 1])
        for copy in np.flatnonzero(written >= length):  # the newest whole window is among them
            newest = batch.memory[batch.memory[:, 0] == copy, 1].max()
            assert newest == (written[copy] - length) // trace * trace


def test_windows_are_drawn_by_priority_and_a_new_one_gets_the_highest():
    replay, _ = filled_replay([[0]] * 4, trace=1, burn_in=0, lookahead=1)
    replay.prioritise(np.array([0, 2, 4]), np.array([1.0, 2.0, 3.5]))
    replay.add(np.array([0]), np.zeros((1, 2)), np.zeros((1, 2), np.float32), np.zeros(1, STEP))
    batch = replay.sample(1000, np.random.default_rng(0))
    assert np.bincount(batch.windows)[::2] == pytest.approx([100, 200, 350, 350], abs=1)
    assert np.unique(batch.probs) == pytest.approx([0.1, 0.2, 0.35])


def learner_in_a_fight(game_settings, **settings):
    fight = Fight(FightSettings(**game_settings), settings["envs"])
    game = Versus(fight, [("random", RandomPlayer(fight.spec))])
    game.reset(np.arange(game.copies, dtype=np.uint64))
    learner = DRQN(game.spec, DrqnSettings(hidden=8, **settings), 0, Budget(), 16)
    learner.begin(game)
    return learner, game


def test_replay_from_stored_memory_gives_the_values_that_were_played():
    learner, game = learner_in_a_fight(
        {"round_seconds": 1.3}, envs=3, horizon=40, epsilon=0, learning_rate=0, warm_up=0
    )
    learner.advance(game, 1)
    batch = learner.replay.sample(20, np.random.default_rng(0))
    outputs = learner.network.unroll(batch.observations, batch.memory.copy(), batch.steps["episode_start"])
    assert batch.memory.any()
    assert batch.steps["episode_start"][1:].any()
    assert np.array_equal(outputs["logits"].argmax(axis=1), batch.steps["action"].ravel())


@pytest.mark.parametrize(("share", "period"), [(0.25, 1), (1, 3)])
def test_the_target_follows_softly_or_periodically(share, period):
    options = {"target_share": share, "target_period": period, "learning_rate": 0.01}
    learner, game = learner_in_a_fight({}, envs=2, horizon=20, warm_up=0, **options)
    for update in range(5):
        before = learner.target.tensors.flat.clone()
        learner.advance(game, 1)
        moved = share * (update % period == 0)
        assert not torch.equal(before, learner.network.tensors.flat)
        torch.testing.assert_close(
            learner.target.tensors.flat, before + moved * (learner.network.tensors.flat - before)
        )


def test_the_thesis_s_exploration_falls_and_rises_again_after_draws():
    spec = Fight(FightSettings(**THESIS), 1).spec
    thesis = DRQN.complete_settings(spec, "thesis", {"replay": 100})
    chosen = {key: getattr(thesis, key) for key in ("warm_up", "epsilon", "draws", "envs")}
    learner, game = learner_in_a_fight({"round_seconds": 0.2}, horizon=2, **chosen)  # every round is a draw

    def epsilon(steps):
        return learner.collector.epsilon(np.array([steps, 0]))

    assert [epsilon(144 * rounds) for rounds in (0, 100, 200, 300, 700)] == pytest.approx(
        [1, 1, 0.55, 0.1, 0.1]
    )
    learner.totals[0] = 50_000
    for _ in range(thesis.draws):
        assert epsilon(learner.steps) == pytest.approx(0.1)
        learner.collector.play(game, learner.replay, learner.totals)
    assert [epsilon(50_002 + later) for later in (0, 3200, 9999)] == pytest.approx([0.3, 0.2, 0.1])


def test_a_time_limit_bootstraps_from_the_last_observation():
    settings = {"max_steps": 2, "gamma": 0.5, "memory": "none", "dueling": False}
    network = sparring.load(sparring.train(Treadmill, agent="drqn", settings=settings, steps=20_000)).network
    values = network.action_scores(np.arange(2), network.blank_memory(2), np.ones(2, bool))["logits"][:, 0]
    assert values * np.sqrt(0.5) + 1 == pytest.approx([1, 2], abs=0.05)  # standardised, as PPO's are


def test_frames_are_stored_once_as_bytes():
    settings = {"env.shape": (12, 8), "envs": 2, "replay": 96}
    frames = saved_arrays(sparring.train(Lamp, agent="drqn", settings=settings, steps=200))
    [frames] = [array for array in frames.values() if array.shape[-2:] == (12, 8) and len(array) > 2]
    assert (frames.shape, frames.dtype) == ((48, 2, 12, 8), np.uint8)


def test_a_replay_that_does_not_fit_is_refused_before_training(tmp_path):
    done = command("train", "fight", "--agent=drqn", "--set=observation=pixels", "--set=replay=100000000")
    assert done.returncode == 2
    assert "replay=100000000 would take 1,72" in done.stderr
    assert "Lower replay" in done.stderr
    with pytest.raises(InputError, match=r"replay_gb is 0\.01"):
        sparring.train("fight", agent="drqn", settings={"replay": 100_000, "replay_gb": 0.01})
    assert not list(tmp_path.iterdir())
