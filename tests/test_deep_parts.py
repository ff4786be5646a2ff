"""The parts of the deep learners, against hand-computed numbers and against autograd."""

import numpy as np
import pytest
import torch

from sparring.agents.deep.categorical import sample
from sparring.agents.deep.cores import CORES
from sparring.agents.deep.encoders import Standardiser
from sparring.agents.deep.ppo import Played, loss_gradient
from sparring.agents.deep.returns import generalised_advantages
from sparring.agents.metrics import MOST_ROWS, Metrics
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


@pytest.mark.parametrize("actions", [2, 82])
def test_the_written_out_gradient_is_autograd_s(actions):
    torch.manual_seed(0)
    outputs, chosen = (3 * torch.randn(500, actions + 1)).requires_grad_(), torch.randint(actions, (500,))
    policy = torch.distributions.Categorical(logits=outputs[:, :-1])
    old, advantages, returns = policy.log_prob(chosen).detach() + 0.3 * torch.randn(500), *torch.randn(2, 500)
    ratio = (policy.log_prob(chosen) - old).exp()
    terms = (
        -torch.min(ratio * advantages, ratio.clamp(0.8, 1.2) * advantages),
        (outputs[:, -1] - returns) ** 2 / 2,
        policy.entropy(),
    )
    (terms[0] + 0.7 * terms[1] - 0.1 * terms[2]).mean().backward()

    gradient, sums = torch.empty_like(outputs), np.zeros(4)
    played = Played(*(each.numpy() for each in (chosen, old, advantages, returns)))
    loss_gradient(records(outputs), played, 0.2, 0.7, 0.1, records(gradient), sums)
    assert gradient.numpy() == pytest.approx(outputs.grad.numpy(), abs=1e-6)
    assert sums[:3] == pytest.approx([term.sum().item() for term in terms], rel=1e-4)
    assert 50 < sums[3] < 300  # both sides of the clip were tried


def test_sampling_follows_the_softmax():
    row, draws = torch.tensor([100.0, 101, -1000, 98.5, 0]), 50_000
    actions, log_chances = np.empty(draws, np.int64), np.empty(draws, np.float32)
    sample(records(row.repeat(draws, 1)), np.arange(draws).astype(GENERATOR), actions, log_chances)
    expected = row[:-1].softmax(0).numpy()
    assert np.bincount(actions) / draws == pytest.approx(expected, abs=0.01)
    assert np.exp(log_chances) == pytest.approx(expected[actions], rel=1e-4)


@pytest.mark.parametrize("name", ["lstm", "mingru"])
def test_a_core_agrees_with_autograd_and_forgets_between_episodes(name):
    torch.manual_seed(0)
    core, features, weights = CORES[name](8), torch.randn(9, 5, 8, requires_grad=True), torch.randn(9, 5, 8)
    first, fresh = torch.randn(5, core.size), np.random.default_rng(0).random((9, 5)) < 0.3
    memory, stepped = first, []
    for step in range(9):
        memory = memory * torch.tensor(~fresh[step])[:, None]
        if name == "lstm":
            both = torch.lstm_cell(
                features[step],
                memory.chunk(2, 1),
                core.from_input.weight,
                core.from_output.weight,
                core.from_input.bias,
                torch.zeros(32),
            )
            output, memory = both[0][None], torch.cat(both, 1)
        else:
            memory = memory + core.gate(features[step]).sigmoid() * (features[step] - memory)
            output = (features[step] + memory)[None]
        stepped.append(output)
    outputs = core(features, first.numpy(), fresh)[0], torch.cat(stepped)
    torch.testing.assert_close(*outputs, atol=1e-4, rtol=1e-4)
    torch.testing.assert_close(
        *(torch.autograd.grad((each * weights).sum(), [features, *core.parameters()]) for each in outputs),
        atol=1e-4,
        rtol=1e-3,
    )


def test_the_standardiser_merges_batches_exactly():
    values, layer = 5 + 3 * torch.randn(100, 2), Standardiser(2)
    layer.absorb(values[:30]), layer.absorb(values[30:])
    torch.testing.assert_close((layer.mean, layer.variance), (values.mean(0), values.var(0, correction=0)))


def test_metrics_stay_bounded_and_lose_nothing():
    metrics = Metrics()
    for update in range(5 * MOST_ROWS + 3):
        metrics.add(update, update + 1, {"loss": (update, 1)})
    assert len(metrics.steps) <= MOST_ROWS
    assert np.array_equal(metrics.sums()["loss"][:, 1].cumsum(), metrics.steps)
