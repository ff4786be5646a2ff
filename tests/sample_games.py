"""Small outside games. Worker processes and commands import them by name."""

import random
import time

import gymnasium
import numpy as np
import pettingzoo
from gymnasium import spaces


class Corridor:
    actions = 2

    def __init__(self, length=5, pause=0):
        self.length, self.pause = length, pause

    def reset(self, seed):
        self.rng, self.position = random.Random(seed), 0
        return ("at", self.position)

    def step(self, action):
        if self.pause:
            time.sleep(self.pause)
        if self.rng.random() < 0.9:
            self.position = max(0, self.position + (1 if action else -1))
        done = self.won = self.position == self.length
        return ("at", self.position), 10 if done else -1, done


class Forgetful(Corridor):
    """Ignores its seed, so it cannot be replayed."""

    def reset(self):
        self.rng, self.position = random.Random(), 0
        return random.random()


class Matching(gymnasium.Env):
    """One step, which rewards the action that the observation names. Nothing is numbered from zero."""

    action_space = spaces.Discrete(3, start=2)
    observation_space = spaces.Dict(
        {
            "noise": spaces.MultiBinary(2),
            "hints": spaces.Tuple(
                [spaces.Discrete(3, start=-1), spaces.Dict({"more": spaces.MultiDiscrete([2], start=[7])})]
            ),
        }
    )

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.hint = int(self.np_random.integers(-1, 2))
        noise = self.np_random.integers(2, size=2).astype(np.int8)
        self.observation = {"noise": noise, "hints": (self.hint, {"more": np.array([8])})}
        return self.observation, {}

    def step(self, action):
        assert self.action_space.contains(action)
        return self.observation, float(won := action == self.hint + 3), True, False, {"is_success": won}


class Treadmill(gymnasium.Env):
    """Starts in state 0, then stays in state 1 for ever. Only steps from state 1 are rewarded."""

    action_space = spaces.Discrete(1)
    observation_space = spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.state = 0
        return 0, {}

    def step(self, action):
        reward, self.state = float(self.state), 1
        return 1, reward, False, False, {}


class Paying(Treadmill):
    def __init__(self, reward):
        self.reward = reward

    def step(self, action):
        return 1, self.reward, True, False, {}


class Recall(gymnasium.Env):
    """Shows a cue, then nothing for a few steps, and rewards naming the cue at the last."""

    action_space = spaces.Discrete(2)
    observation_space = spaces.Box(-1, 1, (2,), np.float32)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.cue, self.left = int(self.np_random.integers(2)), int(self.np_random.integers(3, 7))
        return np.float32([2 * self.cue - 1, 0]), {}

    def step(self, action):
        self.left -= 1
        done = self.left == 0
        won = done and action == self.cue
        return np.float32([0, self.left == 1]), float(won), done, False, {"is_success": won}


class Lamp(gymnasium.Env):
    """A picture that is lit on the left or on the right, and rewards saying which."""

    action_space = spaces.Discrete(2, start=5)

    def __init__(self, shape):
        self.observation_space = spaces.Box(0, 255, tuple(shape), np.uint8)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.side = int(self.np_random.integers(2))
        self.picture = np.zeros(self.observation_space.shape, np.uint8)
        self.picture[:, 4 * self.side : 4 * self.side + 4] = 255
        return self.picture, {}

    def step(self, action):
        return self.picture, float(won := action - 5 == self.side), True, False, {"is_success": won}


class Hands(pettingzoo.ParallelEnv):
    """Three throws of rock, paper, scissors. With a `favourite`, only throwing that is rewarded."""

    possible_agents = ("left", "right")

    def __init__(self, favourite=None):
        self.favourite = favourite

    def observation_space(self, agent):
        return spaces.Discrete(4)

    def action_space(self, agent):
        return spaces.Discrete(3, start=1)

    def reset(self, seed=None, options=None):
        self.throws = 0
        return dict.fromkeys(self.possible_agents, 0), {}

    def step(self, actions):
        self.throws += 1
        gain = (actions["left"] - actions["right"] + 1) % 3 - 1
        rewards = {"left": gain, "right": -gain}
        if self.favourite is not None:
            rewards = {name: float(hand - 1 == self.favourite) for name, hand in actions.items()}
        obs, terminated = dict.fromkeys(actions, self.throws), dict.fromkeys(actions, self.throws == 3)
        return obs, rewards, terminated, dict.fromkeys(actions, False), {}


def damage_dealt(facts):
    return facts.damage_dealt


def always_punch(observation):
    return 6


class Counter:
    """A bot with its own memory and random generator: it walks for a random time, then kicks."""

    def reset(self, seed):
        self.left = random.Random(seed).randrange(5, 40)

    def act(self, observation):
        self.left -= 1
        return 9 if self.left < 0 else 1 if observation[67] > 0 else 2
