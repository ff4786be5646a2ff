import random

import numpy as np
import pytest
from conftest import saved_arrays

import sparring
from sparring import InputError


def test_a_loop_agent_waits_until_ready_and_adds_up_rewards():
    with sparring.LoopAgent(2, states=3, settings={"alpha": 1, "gamma": 0}, out="loop") as agent:
        assert agent.frame(0, reward=50, ready=False) is None
        first = agent.frame(0, reward=50)
        assert [agent.frame(2, reward=1, ready=False) for _ in range(3)] == [None] * 3
        second = agent.frame(1, reward=2)
        assert [agent.frame(2, reward=-7, ready=False, terminated=True) for _ in range(3)] == [None] * 3
        assert (agent.steps, agent.episodes) == (2, 1)
    expected = np.zeros((3, 2))
    expected[0, first], expected[1, second] = 5, -7
    assert np.array_equal(saved_arrays("loop")["learner.rows.q"][0], expected)


def test_a_loop_agent_goes_on_where_it_closed_and_guards_its_folder():
    for total in (5000, 10_000):
        with sparring.LoopAgent(2, out="loop") as agent:
            for _ in range(5001):
                agent.frame(random.random(), reward=1)
            assert agent.steps == total
            with pytest.raises(InputError, match="in use"):
                sparring.LoopAgent(2, out="loop")
    with pytest.raises(InputError, match="already exists"):
        sparring.LoopAgent(3, out="loop")
