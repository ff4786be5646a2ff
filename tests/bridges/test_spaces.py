"""Games with every kind of observation and action learn under the defaults."""

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces
from PIL import Image, ImageSequence

import sparring
from sparring import InputError

BOARD = spaces.MultiBinary((8, 8))


class Spot(gymnasium.Env):
    """One step. The observation is random, and one part of it names the right action."""

    action_space = spaces.Discrete(2)

    def __init__(self, space, read):
        self.observation_space, self.read = space, read

    def reset(self, *, seed=None, options=None):
        self.observation_space.seed(seed) if seed is not None else None
        self.observation = self.observation_space.sample()
        return self.observation, {}

    def step(self, action):
        return self.observation, float(action == self.read(self.observation)), True, False, {}


@pytest.mark.parametrize(
    ("space", "read"),
    [
        (BOARD, lambda board: board[2, 5]),
        (spaces.Box(0, 255, (32,), np.uint8), lambda ram: ram[7] > 127),
        (spaces.Box(0, 10**6, (3,), np.int64), lambda counters: counters[1] > 500_000),
        (spaces.Box(0, 1, (40,), np.bool_), lambda bits: bits[3]),
        (spaces.Box(0, 2, (9, 9), np.int8), lambda board: board[4, 4] == 1),
        (spaces.Dict(board=BOARD, goal=spaces.Discrete(5), note=spaces.Text(4)), lambda obs: obs["goal"] % 2),
    ],
    ids=["board", "RAM", "counters", "booleans", "large board", "nested"],
)
def test_a_large_observation_of_whole_numbers_goes_to_a_network(space, read):
    run = sparring.train(lambda: Spot(space, read), steps=8000, settings={"processes": 1, "epochs": 4})
    assert run.agent == "ppo"
    assert run.eval.mean_return > 0.9
    assert any("note is a Text" in note for note in run.notes) == isinstance(space, spaces.Dict)


def test_few_states_go_to_a_table_even_as_arrays():
    class Wrapped(Spot):
        def reset(self, *, seed=None, options=None):
            return np.array([super().reset(seed=seed)[0]]), {}

    run = sparring.train(lambda: Wrapped(spaces.Discrete(6), lambda state: state % 2), steps=2000)
    assert (run.agent, run.eval.mean_return) == ("q-learning", 1)


def test_a_plain_class_whose_states_never_repeat_goes_to_a_network():
    class Bits:
        actions = 2

        def reset(self, seed):
            self.bits = np.random.default_rng(seed).integers(2, size=30)
            return tuple(self.bits)

        def step(self, action):
            return tuple(self.bits), float(action == self.bits[4]), True

    run = sparring.train(Bits, steps=16_000)
    assert run.agent == "ppo"
    assert run.eval.mean_return > 0.95


class Aim(gymnasium.Env):
    """One step, which pays less the further the action is from a target. It checks the action's bounds."""

    observation_space = spaces.Discrete(2)

    def __init__(self, space, targets):
        self.action_space, self.targets = space, np.array(targets)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.state = int(self.np_random.integers(2))
        return self.state, {}

    def step(self, action):
        assert self.action_space.contains(action), action
        return 0, -float(np.abs(action - self.targets[self.state]).mean()), True, False, {}


AIMS = {
    "MultiDiscrete": (spaces.MultiDiscrete([3, 5], start=[-1, 2]), [[-1, 6], [1, 3]]),
    "MultiBinary": (spaces.MultiBinary((2, 2)), [[[1, 0], [0, 1]], [[0, 0], [1, 1]]]),
    "Box": (spaces.Box(np.float32([0, -4]), np.float32([1, -2])), [[1, -3.5], [0.3, -2]]),
}


@pytest.mark.parametrize(("kind", "agent"), [*((kind, "ppo") for kind in AIMS), ("Box", "a2c")])
def test_every_kind_of_action_is_learned_within_its_bounds(kind, agent):
    space, targets = AIMS[kind]
    settings = {"envs": 8, "horizon": 32, "processes": 1}
    run = sparring.train(lambda: Aim(space, targets), agent=agent, steps=20_000, settings=settings)
    assert run.eval.mean_return > -0.1
    assert sparring.load(run).act(1) == pytest.approx(np.array(targets[1]), abs=0.25)


@pytest.mark.parametrize("agent", ["drqn", "q-learning"])
def test_value_learners_name_one_that_takes_continuous_actions(agent):
    with pytest.raises(InputError, match=r"continuous actions.*ppo can"):
        sparring.train(lambda: Aim(*AIMS["Box"]), agent=agent)


@pytest.mark.slow
@pytest.mark.parametrize(("name", "goal"), [("MountainCar-v0", -160), ("MountainCarContinuous-v0", 85)])
def test_exploration_finds_a_reward_that_random_play_never_does(name, goal):
    assert sparring.train(f"gym:{name}", steps=60_000).eval.mean_return > goal


def test_a_network_can_be_chosen_for_a_class_that_suits_a_table():
    class Pair:
        actions = 2

        def reset(self, seed):
            self.state = seed % 2, 0
            return self.state

        def step(self, action):
            return self.state, float(action == self.state[0]), True

    assert sparring.train(Pair, steps=500).agent == "q-learning"
    assert sparring.train(Pair, agent="ppo", steps=4000).eval.mean_return == 1


@pytest.mark.parametrize(
    "space", [spaces.Box(0, 1, (3, 48, 48)), spaces.Box(0, 255, (4, 24, 24, 3), np.uint8)]
)
def test_pictures_of_floats_and_stacks_of_frames_are_convolved(space):
    class Lit(Spot):
        def reset(self, *, seed=None, options=None):
            self.observation = super().reset(seed=seed)[0]
            self.observation[:, :12] *= int(self.observation[0, -1, 0].max() > space.high.max() * 0.7)
            return self.observation, {}

    run = sparring.train(
        lambda: Lit(space, lambda obs: obs[:, :12].any()), steps=4000, settings={"processes": 1}
    )
    assert run.eval.mean_return > 0.95


def test_a_gif_ends_with_the_last_state():
    class Counter:
        actions = 1

        def reset(self):
            self.count = 0
            return 0

        def step(self, action):
            self.count += 1
            return self.count, 0, self.count == 3

        def render(self):
            return np.full((4, 4, 3), self.count / 3)

    gif = Image.open(sparring.watch("bot:random", game=Counter, to="count.gif"))
    assert [frame.convert("L").getpixel((0, 0)) for frame in ImageSequence.Iterator(gif)] == [0, 85, 170, 255]
