"""Stepping a Python game in worker processes, or through its own vector entry point."""

import multiprocessing
import os

import numpy as np
import pytest
from conftest import assert_same_arrays, saved_arrays

import sparring
from sparring.bridges.python.vector_game import VectorGame
from sparring.experiments.train.opponents import TrainingGame
from sparring.runs.saved_run import SavedRun
from sparring.runs.stored_games import find_game

SMALL = {"envs": 4, "horizon": 32, "hidden": 8}


class Fragile:
    """It fails after some steps in all, but only in a worker."""

    actions = 2

    def __init__(self, way):
        self.way, self.steps = way, 0

    def reset(self, seed):
        return (0.5,)

    def step(self, action):
        self.steps += 1
        if self.steps > 100 and multiprocessing.parent_process():
            self.crash() if self.way == "raise" else os._exit(1)
        return (0.5,), action, self.steps % 5 == 0

    def crash(self):
        raise ZeroDivisionError("the game's own fault")


def test_workers_change_no_result_and_resume_exactly():
    alone = sparring.train("gym:Pendulum-v1", steps=512, settings=SMALL | {"processes": 1})
    shared = sparring.train("gym:Pendulum-v1", steps=256, settings=SMALL | {"processes": 2})
    assert_same_arrays(saved_arrays(alone), saved_arrays(sparring.resume(shared, steps=512)))


@pytest.mark.parametrize(
    ("way", "error", "text"), [("raise", ZeroDivisionError, "in crash"), ("die", OSError, "has died")]
)
def test_a_worker_s_fault_is_told_and_the_last_save_stays(way, error, text, monkeypatch):
    monkeypatch.setattr("sparring.runs.folder.SaveTimer.due", True)
    with pytest.raises(error, match=text):
        sparring.train(Fragile, steps=10_000, settings=SMALL | {"processes": 2, "env.way": way}, out="run")
    with pytest.warns(sparring.UnfinishedWarning):
        assert sparring.load("run").steps > 0


def test_a_vector_environment_s_reset_is_no_transition():
    run = SavedRun(sparring.train("gym:CartPole-v1", steps=1, settings=SMALL | {"horizon": 200}))
    learner = run.make_algorithm()
    with TrainingGame.of(run, find_game("gym:CartPole-v1"), learner, None)() as game:
        assert isinstance(game, VectorGame)
        game.reset(np.zeros(4, np.uint64))
        learner.begin(game)
        episodes, rollout = learner.collect(game).episodes, learner.rollout
    acting, starts = rollout.acting[:-1], rollout.episode_start[:-1]
    assert len(episodes) > 20
    assert np.array_equal(episodes["steps"], episodes["return"])
    assert np.array_equal(~acting[1:], rollout.terminated[:-1])
    assert np.array_equal(rollout.unscaled_rewards == 1, acting)
    assert np.abs(rollout.obs[starts & acting]).max() <= 0.05  # CartPole starts within that


def test_a_vector_environment_resumes_exactly_across_a_change_of_seed(monkeypatch):
    monkeypatch.setattr("sparring.bridges.python.vector_game.RESEED_AFTER", 1)
    settings = SMALL | {"max_steps": 20}
    whole, half = (sparring.train("gym:CartPole-v1", steps=steps, settings=settings) for steps in (768, 384))
    assert len(saved_arrays(half)["game.actions"]) == 96 - 80
    assert_same_arrays(saved_arrays(whole), saved_arrays(sparring.resume(half, steps=768)))


def test_an_agent_that_cannot_wait_gets_single_environments():
    run = sparring.train("gym:CartPole-v1", agent="drqn", steps=1, settings={"vector": True})
    assert "game.actions.0" in saved_arrays(run)
