"""An encoder, a core and one head, which gives a number for each action and one for the state.

An actor-critic reads them as the policy's logits and the state's value. A Q-learner reads them as the
actions' advantages and the state's value.
"""

import threading
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sparring.agents.deep.networks.encoders import Standardiser, make_encoder
from sparring.agents.deep.networks.flat_parameters import FlatParameters
from sparring.agents.deep.networks.recurrent import CORES
from sparring.agents.deep.networks.sprites import Sprites
from sparring.agents.deep.settings import NetworkSettings
from sparring.agents.deep.threads import adapt_to_load
from sparring.api.game import Spec
from sparring.api.registry import with_user_classes
from sparring.core.arrays import Array, Arrays, fill, flatten

NAN_WEIGHTS = (
    "the network's weights became NaN. Any earlier save is intact. "
    "Check the game's observations, or lower learning_rate."
)
_SEEDING = threading.Lock()

# Having freed one block this large, glibc recycles smaller ones, where it would map fresh pages for every
# layer's output. That is worth a tenth of the speed.
np.empty(31 * 2**20, np.uint8)


class Network(nn.Module):
    def __init__(self, spec: Spec, settings: NetworkSettings, seed: int = 0) -> None:
        super().__init__()
        self.spec, self.settings = spec, settings
        self.output = np.dtype([("logits", "f4", (spec.actions.n,)), ("value", "f4")])
        with _SEEDING, torch.random.fork_rng(devices=[]):  # layers draw from PyTorch's one global generator
            torch.default_generator.manual_seed(seed)
            self.encoder = make_encoder(spec.observations, settings)
            self.core = CORES[settings.memory](settings.hidden)
            self.head = nn.Linear(settings.hidden, spec.actions.n + 1)
            for layer in (*self.encoder, self.head):
                if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                    nn.init.orthogonal_(layer.weight, 0.01 if layer is self.head else 2**0.5)
                    nn.init.zeros_(layer.bias)
        self.trainable = [each for each in self.parameters() if each.requires_grad]
        frozen = [each for each in self.parameters() if not each.requires_grad]
        self.tensors = FlatParameters([*self.trainable, *frozen, *self.buffers()])
        self.eval()  # acting and learning must compute the same function, even in a user's encoder

    def forward(self, observations: Array, memory: Array, episode_start: Array) -> tuple[Tensor, Tensor]:
        """Returns outputs[step * copy, output] for observations[step, copy], and the last step's memory."""
        features = self.encoder(torch.as_tensor(observations, device=self.tensors.flat.device).flatten(0, 1))
        if not self.core.size:
            return self.head(features), features
        starts = np.ascontiguousarray(episode_start)
        features, next_memory = self.core(features.view(*starts.shape, -1), memory, starts)
        return self.head(features.flatten(0, 1)), next_memory

    @torch.inference_mode()
    def unroll(self, observations: Array, memory: Array, episode_start: Array) -> Array:
        """Runs `forward` without gradients. Updates `memory`, and returns flattened `output` records."""
        adapt_to_load()
        outputs, next_memory = self.forward(observations, memory, episode_start)
        if self.core.size:
            memory[:] = next_memory.numpy()
        return self.records(outputs)

    def action_scores(self, observations: Array, memory: Array, episode_start: Array) -> Array:
        """Returns an `output` record for each of observations[copy], and updates `memory`."""
        return self.unroll(observations[None], memory, episode_start[None])

    def backward(self, result: Tensor, output_grad: Array | None = None) -> Tensor:
        """Returns the gradient of a loss by the weights, as one vector.

        `result` is the loss or, given the loss's gradient by them as `output` records, the network's outputs.
        """
        grad = None
        if output_grad is not None:
            grad = torch.as_tensor(output_grad.view(np.float32), device=result.device).view(result.shape)
        parts = torch.autograd.grad(result, self.trainable, grad, materialize_grads=True)
        return torch.cat([part.flatten() for part in parts])

    def records(self, outputs: Tensor) -> Array:
        return outputs.detach().cpu().numpy().view(self.output)[:, 0]

    def blank_memory(self, copies: int) -> Array:
        return np.zeros((copies, self.core.size), np.float32)

    def calibrate(self, observations: Array) -> None:
        """Initialises the encoder's statistics from each copy's first observation, before any learning."""
        for layer in self.encoder:
            if isinstance(layer, Sprites):
                layer.fit_background(self.encoder[0](torch.as_tensor(observations)))

    def update_input_stats(self, observations: Array) -> None:
        """Moves the statistics that inputs are rescaled by, given the latest [step, copy] observations."""
        for layer in self.encoder:
            if isinstance(layer, Standardiser):
                layer.update(torch.as_tensor(observations, device=layer.mean.device))
            elif isinstance(layer, Sprites):
                layer.recentre(self.encoder[0](torch.as_tensor(observations[-1])))

    def move_toward(self, other: "Network", share: float = 1.0) -> None:
        """Moves a share of the way to another network's weights."""
        self.tensors.flat.lerp_(other.tensors.flat, share)

    def state(self) -> Arrays:
        arrays = {name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        return flatten(network=arrays)

    def restore(self, state: Arrays) -> None:
        fill(arrays := self.state(), state, exactly=True)
        for name, tensor in self.state_dict().items():
            tensor.copy_(torch.as_tensor(arrays[f"network.{name}"]))

    def __reduce__(self) -> tuple[Any, ...]:
        return with_user_classes(Network), (self.spec, self.settings), self.tensors.pack()

    def __setstate__(self, packed: bytes) -> None:
        self.tensors.unpack(packed)


def q_values(outputs: Tensor, dueling: bool) -> Tensor:
    """Returns outputs[..., output] as Q-values. With `dueling` they are advantages, then the value."""
    advantages, value = outputs[..., :-1], outputs[..., -1:]
    return value + advantages - advantages.mean(-1, keepdim=True) if dueling else advantages
