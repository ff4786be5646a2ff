"""The parts of the deep learners, against hand-computed numbers and against autograd."""

import numpy as np
import pytest
import torch
from conftest import saved_arrays

import sparring
from sparring import A2C, PPO, ActionSpace, Budget
from sparring.agents.deep.buffers.returns import generalised_advantages
from sparring.agents.deep.buffers.rollout import Minibatch
from sparring.agents.deep.fused.categorical import epsilon_greedy, sample
from sparring.agents.deep.networks.encoders import Standardiser
from sparring.agents.deep.networks.glimpses import Glimpses
from sparring.agents.deep.networks.network import Network
from sparring.agents.deep.networks.recurrent import CORES
from sparring.agents.deep.networks.sprites import Sprites
from sparring.agents.deep.optimiser import Adam
from sparring.agents.deep.settings import NetworkSettings
from sparring.api.game import Spec
from sparring.api.metrics import MAX_ROWS, Metrics
from sparring.api.spaces import ObservationSpace
from sparring.core.arrays import section
from sparring.core.rng import GENERATOR


def records(tensor):
    return tensor.detach().numpy().view([("logits", "f4", (tensor.shape[1] - 1,)), ("value", "f4")])[:, 0]


def test_advantages_stop_at_the_start_of_an_episode():
    rewards, values = np.float32([[1], [2], [3]]), np.float32([[10], [20], [30], [40]])
    advantages = np.empty_like(rewards)
    generalised_advantages(
        rewards, values, np.array([[True], [False], [True], [False]]), 0.5, 0.8, advantages
    )
    assert advantages[:, 0] == pytest.approx([(1 + 10 - 10) + 0.4 * (2 - 20), 2 - 20, 3 + 20 - 30])


def one_step_of(kind, actions, **settings):
    spec = Spec(ObservationSpace((3,), "float32"), ActionSpace.discrete(actions), 1)
    return kind(spec, kind.settings_type(value_weight=0.7, entropy=0.1, **settings), 0, Budget(), 2)


@pytest.mark.parametrize(("kind", "actions"), [(PPO, 2), (PPO, 82), (A2C, 5)])
def test_the_fused_gradient_is_autograd_s_of_the_loss(kind, actions):
    torch.manual_seed(0)
    algorithm = one_step_of(kind, actions)
    outputs, chosen = (3 * torch.randn(500, actions + 1)).requires_grad_(), torch.randint(actions, (500,))
    policy = torch.distributions.Categorical(logits=outputs[:, :-1])
    batch = Minibatch(chosen, policy.log_prob(chosen).detach() + 0.3 * torch.randn(500), *torch.randn(2, 500))
    loss, terms = algorithm.loss(policy, outputs[:, -1], batch)
    loss.backward()

    arrays = Minibatch(*(each.numpy() for each in batch))
    fused, acting = algorithm.network.policy.fused(), np.ones(500, bool)
    gradient, scalars = kind.fused_gradient(fused, records(outputs), arrays, acting, algorithm.settings, 0.1)
    assert gradient.view("f4").reshape(500, -1) == pytest.approx(outputs.grad.numpy(), abs=1e-6)
    assert scalars == pytest.approx({name: term.item() for name, term in terms.items()}, rel=1e-4)
    assert kind is A2C or 0.1 < scalars["clipped_share"] < 0.6  # both sides of the clip were tried


def test_the_actor_critic_s_loss():
    policy = torch.distributions.Categorical(torch.tensor([[0.75, 0.25]]))
    batch = Minibatch(torch.tensor([1]), None, advantages=torch.tensor([2.0]), returns=torch.tensor([5.0]))
    loss, _ = one_step_of(A2C, 2).loss(policy, torch.tensor([2.0]), batch)
    entropy = 0.75 * np.log(4 / 3) + 0.25 * np.log(4)
    assert loss.item() == pytest.approx(2 * np.log(4) + 0.7 * 4.5 - 0.1 * entropy)


@pytest.mark.parametrize(
    ("game", "agent", "settings"),
    [
        ("gym:CartPole-v1", "ppo", {"memory": "lstm"}),
        ("gym:CartPole-v1", "ppo", {"minibatch": 16, "epochs": 2}),
        ("gym:CartPole-v1", "a2c", {}),
        ("gym:CartPole-v1", "drqn", {"warm_up": 0, "max_steps": 9, "priority": 0.5}),
        ("gym:CartPole-v1", "drqn", {"warm_up": 0, "double": False, "dueling": False}),
        ("gym:Pendulum-v1", "ppo", {"minibatch": 16, "epochs": 2}),
        ("gym:Pendulum-v1", "a2c", {"memory": "mingru"}),
    ],
)
def test_training_by_autograd_gives_the_same_weights(game, agent, settings, monkeypatch):
    settings = settings | {"envs": 4, "horizon": 16, "hidden": 8}
    losses, backward = [], Network.backward

    def spy(network, result, *gradient):
        losses.append(not gradient)
        return backward(network, result, *gradient)

    def train(is_fused):
        run = sparring.train(game, agent=agent, settings=settings | {"fused": is_fused}, steps=192)
        assert any(losses) != is_fused
        return section(saved_arrays(run), "learner")

    monkeypatch.setattr(Network, "backward", spy)
    fused, plain = train(True), train(False)
    assert fused["network.head.bias"].any()
    for name in fused:
        if name.startswith(("network.", "metrics.")):
            np.testing.assert_allclose(fused[name], plain[name], atol=1e-4, rtol=1e-3, err_msg=name)


def test_adam_over_one_block_is_pytorch_s():
    ours, theirs = (
        Network(Spec(ObservationSpace((3,), "float32"), ActionSpace.discrete(2), 1), NetworkSettings())
        for _ in range(2)
    )
    optimiser, reference = Adam(ours, max_norm=5), torch.optim.Adam(theirs.parameters(), 0.01, eps=1e-5)
    for scale in (1, 0.01, 3):
        gradient = scale * torch.randn(len(ours.tensors.flat))
        parts = gradient.clone().split([each.numel() for each in theirs.parameters()])
        for parameter, part in zip(theirs.parameters(), parts, strict=True):
            parameter.grad = part.view(parameter.shape)
        torch.nn.utils.clip_grad_norm_(theirs.parameters(), 5)
        reference.step(), optimiser.step(gradient, 0.01)
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict())


def test_epsilon_greedy_shares_ties():
    actions, outputs = np.empty(50_000, np.int64), records(torch.tensor([2.0, 1, 2, -5, 9]).repeat(50_000, 1))
    epsilon_greedy(outputs, 0.2, np.arange(50_000).astype(GENERATOR), actions)
    assert np.bincount(actions) / 50_000 == pytest.approx([0.45, 0.05, 0.45, 0.05], abs=0.01)


def test_sampling_follows_the_softmax():
    row, draws = torch.tensor([100.0, 101, -1000, 98.5, 0]), 50_000
    actions, log_probs = np.empty(draws, np.int64), np.empty(draws, np.float32)
    sample(records(row.repeat(draws, 1)), np.arange(draws).astype(GENERATOR), actions, log_probs)
    expected = row[:-1].softmax(0).numpy()
    assert np.bincount(actions) / draws == pytest.approx(expected, abs=0.01)
    assert np.exp(log_probs) == pytest.approx(expected[actions], rel=1e-4)


@pytest.mark.parametrize("name", ["lstm", "mingru"])
def test_a_core_agrees_with_autograd_and_forgets_between_episodes(name):
    torch.manual_seed(0)
    core, features, weights = CORES[name](8), torch.randn(9, 5, 8, requires_grad=True), torch.randn(9, 5, 8)
    first, episode_start = torch.randn(5, core.size), np.random.default_rng(0).random((9, 5)) < 0.3
    memory, stepped = first, []
    for step in range(9):
        memory = memory * torch.tensor(~episode_start[step])[:, None]
        if name == "lstm":
            layers = core.from_input.weight, core.from_output.weight, core.from_input.bias, torch.zeros(32)
            expected = torch.cat(torch.lstm_cell(features[step], memory.chunk(2, 1), *layers), 1)
            torch.testing.assert_close(core.step(features[step], memory)[1], expected)
        output, memory = core.step(features[step], memory)
        stepped.append(output[None])
    outputs = core(features, first.numpy(), episode_start)[0], torch.cat(stepped)
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad((each * weights).sum(), [features, *core.parameters()]) for each in outputs),
        atol=1e-4,
        rtol=1e-3,
    )


@pytest.mark.parametrize("shape", [(64, 96, 3), (19, 35, 1), (5, 3, 4)])
def test_sprites_skip_only_what_is_empty(shape):
    torch.manual_seed(0)
    layer, scenery = Sprites(*shape), torch.randint(256, shape, dtype=torch.uint8)
    pictures = scenery.repeat(7, 1, 1, 1)
    pictures[0], pictures[1, -1, -1], pictures[2, 2:9, 1:7] = 255 - scenery, 255 - scenery[-1, -1], 3
    layer.fit_background(pictures)
    outputs = layer.sum_sparsely(pictures), layer.sum_densely(pictures)
    assert outputs[0].flatten(1).any(dim=1).tolist() == [True] * 3 + [False] * 4
    torch.testing.assert_close(*outputs)
    gradients = (torch.autograd.grad(each.square().mean(), layer.kernels) for each in outputs)
    torch.testing.assert_close(*gradients)
    assert not layer.sum_sparsely(pictures[3:]).any()
    torch.testing.assert_close(layer(pictures).mean(0), torch.zeros(layer.features))


@pytest.mark.parametrize("size", [(64, 96), (19, 35)])
def test_glimpses_follow_a_coloured_thing_and_skip_only_what_is_empty(size):
    torch.manual_seed(0)
    layer, pictures = Glimpses(*size), torch.full((7, *size, 3), 40, dtype=torch.uint8)
    thing = torch.randint(100, (5, 4, 3), dtype=torch.uint8) + torch.tensor([150, 0, 0], dtype=torch.uint8)
    pictures[0, 3:8, 2:6], pictures[1, 9:14, 20:24], pictures[2] = (
        thing,
        thing,
        torch.randint(256, (*size, 3)),
    )
    layer.fit_background(pictures)
    centres, windows, _ = sparse = layer.look_sparsely(pictures)
    torch.testing.assert_close(sparse, layer.look_densely(pictures), rtol=1e-3, atol=1e-2)
    assert (centres[1, 0] - centres[0, 0]).tolist() == pytest.approx([6, 18], abs=0.01)
    torch.testing.assert_close(windows[0, 0], windows[1, 0], rtol=0, atol=0.01)
    assert windows[0, 0].any()


def test_the_standardiser_merges_batches_exactly():
    values, layer = 5 + 3 * torch.randn(100, 2), Standardiser(2)
    layer.update(values[:30]), layer.update(values[30:])
    torch.testing.assert_close((layer.mean, layer.variance), (values.mean(0), values.var(0, correction=0)))


def test_metrics_stay_bounded_and_lose_nothing():
    metrics = Metrics()
    for update in range(5 * MAX_ROWS + 3):
        metrics.add(update, update + 1, {"loss": (update, 1)})
    assert len(metrics.steps) <= MAX_ROWS
    assert np.array_equal(metrics.sums()["loss"][:, 1].cumsum(), metrics.steps)


@pytest.mark.parametrize("settings", [{}, {"memory": "lstm"}, {"convolutions": "8:3:1"}])
def test_bfloat16_gives_nearly_the_same_gradient(settings, monkeypatch):
    monkeypatch.setattr("sparring.agents.deep.networks.network.has_fast_bfloat16", lambda: True)
    space = (
        ObservationSpace((8, 8, 3), "uint8")
        if "convolutions" in settings
        else ObservationSpace((9,), "float32")
    )
    obs = (np.random.default_rng(0).random((2, 256, *space.shape)) * 9).astype(space.dtype)
    gradients = []
    for precision in ("float32", "bfloat16"):
        chosen = PPO.settings_type(precision=precision, **settings)
        network = Network(Spec(space, ActionSpace.discrete(3), 1), chosen)
        inputs = obs, network.blank_memory(256), np.zeros((2, 256), bool), np.arange(256)
        outputs, backward = network.fused_forward(*inputs)
        gradients.append(backward(np.ones_like(outputs), np.zeros(0, "f4")))
    assert 0 < (gradients[0] - gradients[1]).norm() < 0.05 * gradients[0].norm()
