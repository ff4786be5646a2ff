import random
import re

import gymnasium
import numpy as np
import pytest
from conftest import command, command_json
from gymnasium import spaces

import sparring


class Sound(gymnasium.Env):
    action_space, observation_space = spaces.Discrete(2), spaces.Box(0, 1, (2,))

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.observe(), self.info()

    def step(self, action):
        self.steps += 1
        return self.observe(), self.reward(action), self.steps == 5, False, self.info()

    def observe(self):
        return self.np_random.random(2, np.float32)

    def reward(self, action):
        return float(action)

    def info(self):
        return {}


FAULTS = {
    "outside its space": {"observe": lambda self: np.float32([self.steps, 0])},
    r"shape \(3,\), but its space has \(2,\)": {"observe": lambda self: np.zeros(3, np.float32)},
    "NaN or infinity at index .1.": {"observe": lambda self: np.float32([self.steps / 9, np.nan])},
    "same seed and actions gave another": {"observe": lambda self: np.float32([random.random(), 0])},
    "never changed": {"observe": lambda self: np.zeros(2, np.float32)},
    "No reward came": {"reward": lambda self, action: 0.0},
    "reward of inf": {"reward": lambda self, action: np.inf},
    r"ZeroDivisionError.*test_check.py, line \d+": {"reward": lambda self, action: 1 / (3 - self.steps)},
    "mask allows nothing": {"info": lambda self: {"action_mask": np.full(2, self.steps != 2)}},
    "old Gym API": {"step": lambda self, action: (self.observe(), 1.0, False, {})},
}


@pytest.mark.parametrize("message", FAULTS)
def test_each_fault_is_one_problem(message):
    [problem] = sparring.check(type("Faulty", (Sound,), FAULTS[message]), steps=300).problems
    assert re.search(message, problem)


@pytest.mark.parametrize("game", [Sound, "maze:easy", "fight", "gym:Taxi-v4", "gym:Pendulum-v1"])
def test_a_sound_game_has_no_problems(game):
    result = sparring.check(game, steps=50_000 if game == "fight" else 2000)
    assert result.problems == []
    assert result.compiled == (game in ("maze:easy", "fight"))


def test_the_command():
    assert command_json("check", "gym:CartPole-v1")["steps_per_second"] > 0
    assert command("check", "gym:Nothing-v0").returncode == 2


def test_an_old_environment_is_told_how_to_update_before_training():
    with pytest.raises(sparring.InputError, match="terminated, truncated, info"):
        sparring.train(type("Old", (Sound,), FAULTS["old Gym API"]))
