"""An encoder, a core and one head, which gives each action's logit and the state's value."""

import threading

import numpy as np
import torch
from torch import Tensor, nn

from sparring.agents.deep.cores import CORES
from sparring.agents.deep.encoders import Standardiser, make_encoder
from sparring.agents.deep.settings import NetworkSettings
from sparring.core.arrays import Array, Arrays, fill, flatten
from sparring.game import Spec

_SEEDING = threading.Lock()


class Network(nn.Module):
    def __init__(self, spec: Spec, settings: NetworkSettings, seed: int = 0) -> None:
        super().__init__()
        self.output = np.dtype([("logits", "f4", (spec.actions,)), ("value", "f4")])
        with _SEEDING, torch.random.fork_rng(devices=[]):  # layers draw from PyTorch's one global generator
            torch.default_generator.manual_seed(seed)
            self.encoder = make_encoder(spec.observations, spec.scaled, settings.hidden, settings.layers)
            self.core = CORES[settings.memory](settings.hidden)
            self.head = nn.Linear(settings.hidden, spec.actions + 1)
            for layer in (*self.encoder, self.head):
                if isinstance(layer, nn.Linear | nn.Conv2d) and layer.bias is not None:
                    nn.init.orthogonal_(layer.weight, 0.01 if layer is self.head else 2**0.5)
                    nn.init.zeros_(layer.bias)

    def forward(self, observations: Array, memory: Array, fresh: Array) -> tuple[Tensor, Tensor]:
        """From [step, copy] observations to an output for each, flattened, and the memory after one step."""
        device = self.head.weight.device
        features = self.encoder(torch.as_tensor(observations, device=device).flatten(0, 1))
        if not self.core.size:
            return self.head(features), features
        features, after = self.core(features.view(*fresh.shape, -1), memory, np.ascontiguousarray(fresh))
        return self.head(features.flatten(0, 1)), after

    @torch.inference_mode()
    def think(self, observations: Array, memory: Array, fresh: Array) -> Array:
        """One step for each copy, without gradients. Updates `memory`, and returns `output` records."""
        outputs, after = self.forward(observations[None], memory, fresh[None])
        if self.core.size:
            memory[:] = after.numpy()
        return self.records(outputs)

    def records(self, outputs: Tensor) -> Array:
        return outputs.detach().cpu().numpy().view(self.output)[:, 0]

    def blank_memory(self, copies: int) -> Array:
        return np.zeros((copies, self.core.size), np.float32)

    def standardise_by(self, observations: Array) -> None:
        for layer in self.encoder:
            if isinstance(layer, Standardiser):
                layer.absorb(torch.as_tensor(observations, device=layer.mean.device))

    def state(self) -> Arrays:
        return flatten(
            network={name: tensor.cpu().numpy().copy() for name, tensor in self.state_dict().items()}
        )

    def restore(self, state: Arrays) -> None:
        arrays = self.state()
        fill(arrays, state, exactly=True)
        self.load_state_dict(
            {name.removeprefix("network."): torch.as_tensor(array) for name, array in arrays.items()}
        )
