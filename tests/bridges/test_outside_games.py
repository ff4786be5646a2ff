from collections import Counter

import numpy as np
import pytest
from sample_games import Corridor, Forgetful, Matching

import sparring
from sparring import InputError
from sparring.api.protocols import HasTwin
from sparring.api.spaces import ObservationSpace
from sparring.runs.stored_games import find_game


def test_offsets_and_nested_observations_are_honoured():
    run = sparring.train(Matching, steps=3000)
    assert run.eval.win_rate == 1
    observation = {"noise": np.array([1, 0]), "hints": (1, {"more": np.array([8])})}
    assert sparring.load(run).act(observation) == 4
    with pytest.raises(InputError, match="holds 2, outside -1 to 1"):
        sparring.load(run).act(observation | {"hints": (2, {"more": [8]})})


def test_a_plain_class_is_learned():
    run = sparring.train(Corridor, settings={"env.length": "7"}, steps=20_000)
    assert run.eval.mean_steps == pytest.approx(7 / 0.9, rel=0.05)
    assert sparring.load(run).act(["at", 3]) == 1


def test_a_game_that_cannot_be_replayed_resumes_with_a_new_episode():
    run = sparring.train(Forgetful, settings={"max_steps": 1}, steps=50)
    assert sparring.resume(run, steps=80, game=Forgetful).steps == 80


def test_equal_states_get_one_number_and_different_ones_two():
    number = ObservationSpace()._compute_number
    assert number((1, {"a": 2, "b": {3, 4}})) == number([1.0, {"b": {4, 3}, "a": np.int8(2)}])
    assert len({number(state) for state in (1, "1", (1,), {1}, ((1,),), None, 1.5)}) == 7


@pytest.mark.parametrize(
    ("name", "settings"),
    [("FrozenLake8x8-v1", {}), ("CliffWalkingSlippery-v1", {}), ("Taxi-v4", {"env.is_rainy": "True"})],
)
def test_a_twin_behaves_like_its_environment(name, settings):
    factory, counts = find_game(f"gym:{name}"), []
    for twin, copies in ((True, 300), (False, 3)):
        game = factory.make(
            factory.settings_type.read({"twin": twin, "max_steps": 3, **settings}), copies, training=True
        )
        assert isinstance(game, HasTwin) == twin
        game.reset(np.arange(copies, dtype=np.uint64) << np.uint64(40))
        transitions = Counter()
        for step in range(12_000 // copies):
            before = game.observation.copy()
            game.step(np.full((copies, 1), step % 3))
            after = np.where(
                (game.terminated | game.truncated)[:, None], game.final_observation, game.observation
            )
            transitions.update(zip((after - before).flat, game.reward.flat, game.terminated, strict=True))
        counts.append(transitions)
    assert counts[0].keys() == counts[1].keys()
    assert max(abs(counts[0][key] - counts[1][key]) for key in counts[0]) < 400


def test_no_twin_is_used_where_the_table_is_not_the_whole_truth():
    factory = find_game("gym:Taxi-v4")
    assert not isinstance(
        factory.make(factory.settings_type.read({"env.fickle_passenger": True}), training=True), HasTwin
    )


def test_a_reward_that_is_not_a_number_stops_training():
    class Broken(Corridor):
        def step(self, action):
            return 0, float("nan"), False

    with pytest.raises(InputError, match="reward of nan"):
        sparring.train(Broken)


def test_a_class_with_fractions_goes_to_a_network_and_a_crash_is_no_win():
    class Hover:
        actions = 2

        def reset(self):
            self.height = 0
            return (0, 0)

        def step(self, action):
            self.height += action - 0.5
            return (self.height, action), 1, abs(self.height) > 1

    run = sparring.train(Hover, steps=4000, settings={"max_steps": 20, "envs": 4})
    at_random = sparring.evaluate("bot:random", game=Hover, settings={"max_steps": 20})
    assert (run.agent, run.eval.mean_return, at_random.win_rate) == ("ppo", 20, None)
    assert at_random.mean_return < 12
    Hover.won = True
    assert sparring.evaluate("bot:random", game=Hover).win_rate == 1
