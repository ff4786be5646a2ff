import numpy as np
import pytest
from conftest import ROOT
from sample_games import Lamp, Matching, Recall

import sparring

onnxruntime = pytest.importorskip("onnxruntime")  # it is not built for the newest Python


@pytest.mark.parametrize(
    ("game", "agent", "settings"),
    [
        (Recall, "drqn", {"warm_up": 0, "memory": "lstm"}),
        (Lamp, "a2c", {"env.shape": (12, 8, 3), "memory": "mingru", "activation": "elu"}),
        (Matching, "ppo", {}),
    ],
)
def test_onnxruntime_plays_as_the_player_does(game, agent, settings):
    run = sparring.train(game, agent=agent, settings=settings, steps=1000)
    path, player = sparring.export(run, "agent.onnx"), sparring.load(run)
    session, network, seen = onnxruntime.InferenceSession(path), player.network, player.spec.observations
    rng, memory = np.random.default_rng(0), network.blank_memory(5)
    inputs = {"memory": memory.copy()} if memory.size else {}
    for step in range(6):
        shown = (rng.random((5, *seen.shape)) * (255 if seen.is_picture else 3)).astype(seen.dtype)
        scores, action, *after = session.run(None, {"observation": shown, **inputs})
        inputs = dict(zip(inputs, after, strict=True))
        ours = network.action_scores(shown, memory, np.full(5, step == 0))
        offset = ours["value"] - ours["logits"].mean(axis=1) if agent == "drqn" else np.zeros(5)
        assert scores == pytest.approx(ours["logits"] + offset[:, None], abs=1e-3)
        assert inputs.get("memory", memory) == pytest.approx(memory, abs=1e-3)
        assert np.array_equal(action, scores.argmax(axis=1) + player.spec.actions.start)
    assert str(ROOT).encode() not in path.read_bytes()


def test_a_table_is_no_network():
    with pytest.raises(sparring.InputError, match="holds a Q-table"):
        sparring.export(sparring.train("maze:easy", steps=1), "agent.onnx")


def test_an_export_is_a_player_wherever_a_run_is():
    settings = {"envs": 16, "horizon": 4, "hidden": 16, "memory": "lstm"}
    run = sparring.train("fight", opponent="bot:random", settings=settings, steps=1)
    path = sparring.export(run, "fighter.onnx")
    ours = sparring.evaluate(run, episodes=4, settings={"policy": "greedy"})
    assert sparring.evaluate(path, game="fight", episodes=4).mean_return == ours.mean_return
    assert len(sparring.tournament("fight", [path, "bot:random"], rounds=1).players) == 2
    rival = sparring.train("fight", opponent=path, settings=settings, steps=1)
    path.unlink()
    assert sparring.resume(rival, steps=128).steps == 128


@pytest.mark.parametrize("content", [b"text", b""])
def test_a_file_that_is_no_model_is_refused(content, tmp_path):
    (tmp_path / "bad.onnx").write_bytes(content)
    with pytest.raises(sparring.InputError, match="not a readable ONNX"):
        sparring.evaluate("bad.onnx", game="gym:CartPole-v1")
