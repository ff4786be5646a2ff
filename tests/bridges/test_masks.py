"""Action masks, in each of their usual places, for every learner, bot and export."""

import gymnasium
import numpy as np
import pytest
from conftest import saved_arrays
from gymnasium import spaces

import sparring
from sparring import InputError
from sparring.api.registry import TABULAR


class Doors(gymnasium.Env):
    """Two steps among four doors, of which the highest open one pays most. A locked one raises."""

    action_space = spaces.Discrete(4)

    def __init__(self, place="info", locks_all=False):
        self.place, self.locks_all, self.observation_space = place, locks_all, spaces.Discrete(4)
        if place == "observation":
            self.observation_space = spaces.Dict(
                observation=spaces.Discrete(4), action_mask=spaces.MultiBinary(4)
            )
        if place == "method":
            self.action_masks = lambda: self.mask

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.steps = 0
        return self.show()

    def show(self):
        self.highest = int(self.np_random.integers(4))
        self.mask = np.int8((np.arange(4) <= self.highest) & (not (self.locks_all and self.steps == 1)))
        if self.place == "observation":
            return {"observation": self.highest, "action_mask": self.mask}, {}
        return self.highest, {"action_mask": self.mask} if self.place == "info" else {}

    def step(self, action):
        assert self.mask[action], "a locked door was tried"
        reward, self.steps = float(action - self.highest - 1), self.steps + 1
        observation, info = self.show()
        return observation, reward, self.steps == 2, False, info


def first_legal(observation, legal):
    return int(np.flatnonzero(legal)[0])


def last_door(observation):
    return 3


@pytest.mark.parametrize(
    ("place", "agent", "settings"),
    [
        ("observation", "ppo", {"horizon": 16}),
        ("method", "ppo", {"horizon": 16, "memory": "lstm"}),
        ("info", "a2c", {"horizon": 8, "fused": False}),
        ("info", "drqn", {"warm_up": 100}),
        ("method", "q-learning", {}),
        *(pytest.param("info", name, {}, marks=pytest.mark.slow) for name in TABULAR[1:]),
    ],
)
def test_learners_never_try_a_masked_action(place, agent, settings):
    run = sparring.train(Doors, agent=agent, settings=settings | {"env.place": place}, steps=6000)
    assert run.eval.mean_return == pytest.approx(-2, abs=0.05)
    if place != "observation":
        assert sparring.load(run).act(3, legal=[1, 0, 0, 0]) == 0


def test_a_masked_action_is_left_out_of_the_next_state_s_maximum():
    """Its value stays at 0, above every real one, and would make the first step's value -1."""
    settings = {"gamma": 1, "alpha": 0.02, "initial_value": 0}
    run = sparring.train(Doors, agent="q-learning", settings=settings, steps=30_000)
    assert saved_arrays(run)["learner.rows.q"][0, 0, 0] < -1.5


def test_a_plain_class_may_give_its_mask_as_a_property():
    class Plain:
        actions, legal = 2, property(lambda self: [True, False])

        def reset(self):
            return 0

        def step(self, action):
            return 0, action, True

    assert sparring.evaluate("bot:random", game=Plain).mean_return == 0


def test_bots_honour_masks():
    assert sparring.evaluate("bot:random", game=Doors).mean_steps == 2
    assert sparring.evaluate("bot:test_masks:first_legal", game=Doors).mean_return < -3
    with pytest.raises(InputError, match=r"not legal there. Give it a parameter `legal`"):
        sparring.evaluate("bot:test_masks:last_door", game=Doors)


def test_an_export_takes_the_mask():
    onnxruntime = pytest.importorskip("onnxruntime")
    path = sparring.export(sparring.train(Doors, agent="ppo", steps=1), "doors.onnx")
    inputs = {"observation": np.arange(4), "action_mask": np.eye(4, dtype=bool)[::-1].copy()}
    assert onnxruntime.InferenceSession(path).run(["action"], inputs)[0].tolist() == [3, 2, 1, 0]
    assert sparring.evaluate(path, game=Doors).mean_steps == 2


@pytest.mark.parametrize("agent", ["ppo", "q-learning"])
def test_a_mask_that_allows_nothing_is_an_error(agent):
    with pytest.raises(InputError, match="mask allows nothing"):
        sparring.train(Doors, agent=agent, settings={"env.locks_all": True}, steps=100)
